// Package column packs a list of numbers or texts into few bytes, from which any item can be read in place.
package column

import (
	"encoding/binary"
	"encoding/hex"
	"hash/maphash"
	"math"
	"math/bits"
	"slices"
	"sort"
	"sync"
)

// Kind says what a column holds.
type Kind uint8

// The kinds.
const (
	Integers Kind = iota
	Numbers       // floats, of which NaN stands for none
	Texts
	IDs // texts that are all 16 lower-case hex digits, and seldom repeat
)

// Column is a packed list. Each item is a cell of the same few bits. The zero value reads as zeros, NaNs or empty texts.
type Column struct {
	Kind  Kind
	cells cells
	base  int64   // of integers, and of numbers that have a scale
	scale float64 // numbers are whole multiples of its inverse; 0 if they are floats
	// sparse has only the floats that exist, or the counts above 0, since most spans have no cost and no tokens. A cell of one bit says which rows those are.
	sparse       cells
	sparseBefore []uint32 // each word of cells

	Dictionary // of texts, whose cells are their codes
	bytes      int
}

// Bytes is the memory that the column takes.
func (c *Column) Bytes() int { return c.bytes + c.count*wordBytes/textsPerWord }

// Constant reports whether all items are known to be equal.
func (c *Column) Constant() bool { return c.cells.width == 0 }

// Integer gives one item.
func (c *Column) Integer(row uint32) int64 {
	if c.isSparse() {
		return int64(c.sparseAt(row))
	}
	return c.base + int64(c.cells.at(row))
}

// Number gives one item.
func (c *Column) Number(row uint32) float64 {
	switch cell := c.cells.at(row); {
	case cell == 0:
		return math.NaN()
	case c.scale == 0:
		return c.floatAt(row)
	default:
		return float64(c.base+int64(cell)) / c.scale
	}
}

func (c *Column) floatAt(row uint32) float64 { return math.Float64frombits(c.sparseAt(row)) }

// sparseAt gives 0 for a row that has nothing.
func (c *Column) sparseAt(row uint32) uint64 {
	upToRow := binary.LittleEndian.Uint64(c.cells.data[row/wordBits*wordBytes:]) << (wordBits - 1 - row%wordBits)
	has := upToRow >> (wordBits - 1)
	return c.sparse.at(c.sparseBefore[row/wordBits]+uint32(bits.OnesCount64(upToRow<<1))) * has
}

func (c *Column) isSparse() bool { return c.sparse.width > 0 }

func (c *Column) countSparse() {
	var count int
	for word := c.cells.data; len(word) >= wordBytes && c.isSparse(); word = word[wordBytes:] {
		c.sparseBefore, count = append(c.sparseBefore, uint32(count)), count+bits.OnesCount64(binary.LittleEndian.Uint64(word))
	}
}

// Lacks reports whether an item is the empty text or NaN.
func (c *Column) Lacks(row uint32) bool { return c.cells.at(row) == 0 }

// Code gives the place of an item's text in the dictionary, or a small integer.
func (c *Column) Code(row uint32) uint32 { return uint32(c.base) + uint32(c.cells.at(row)) }

// Text gives one item.
func (c *Column) Text(row uint32) string {
	if c.Kind == IDs {
		return hex.EncodeToString(binary.BigEndian.AppendUint64(make([]byte, 0, wordBytes), c.cells.at(row)))
	}
	return c.At(c.Code(row))
}

// Finder gives a function that finds the row of a text, among some rows whose texts differ.
func (c *Column) Finder(first, end uint32) func(text string) (row uint32, found bool) {
	const few = 64
	if c.Kind == IDs && end-first <= few {
		return func(text string) (uint32, bool) {
			id, valid := parseID(text)
			for row := first; row < end && valid; row++ {
				if c.cells.at(row) == id {
					return row, true
				}
			}
			return 0, false
		}
	}
	rows := make(map[string]uint32, end-first)
	for row := first; row < end; row++ {
		rows[c.Text(row)] = row
	}
	return func(text string) (uint32, bool) {
		row, found := rows[text]
		return row, found
	}
}

// Codes puts the codes of some rows, or their small integers, into a list of the same length.
func (c *Column) Codes(rows, into []uint32) []uint32 {
	return unpack(c.cells, uint32(c.base), rows, into)
}

// Integers puts the integers of some rows into a list of the same length.
func (c *Column) Integers(rows []uint32, into []int64) []int64 {
	if !c.isSparse() {
		return unpack(c.cells, c.base, rows, into)
	}
	marks, before, values, into := c.cells.data, c.sparseBefore, c.sparse, into[:len(rows)]
	for i, row := range rows { // as sparseAt does, which is too long to be inlined
		upToRow := binary.LittleEndian.Uint64(marks[row/wordBits*wordBytes:]) << (wordBits - 1 - row%wordBits)
		into[i] = int64(values.at(before[row/wordBits]+uint32(bits.OnesCount64(upToRow<<1))) * (upToRow >> (wordBits - 1)))
	}
	return into
}

// unpack is cells.at for many rows, and the innermost loop of every question.
func unpack[T uint32 | int64](c cells, base T, rows []uint32, into []T) []T {
	data, width, mask, into := c.data, c.width, c.mask, into[:len(rows)]
	if width == 0 {
		data = make([]byte, wordBytes)
	}
	for i, row := range rows {
		bit := uint64(row) * width
		into[i] = base + T(binary.LittleEndian.Uint64(data[bit/8:bit/8+wordBytes])>>(bit%8)&mask)
	}
	return into
}

// Chosen puts those of some ascending, distinct rows whose code is chosen into a list of the same length, and gives that much of it.
func (c *Column) Chosen(rows []uint32, chosen []bool, into []uint32) []uint32 {
	const narrowBits, rowsPerGap = 4, 64
	cells, base, count := c.cells, uint64(c.base), 0
	if last := len(rows) - 1; last > 0 && cells.width > 0 && cells.width <= narrowBits && base == 0 {
		if gaps := int(rows[last]-rows[0]) - last; gaps == 0 {
			return cells.chosenInRun(rows[0], rows[last]+1, chosen, into)
		} else if gaps*rowsPerGap < len(rows) { // as the spans of a few replaced traces leave
			count = len(c.Chosen(rows[:len(rows)/2], chosen, into))
			return into[:count+len(c.Chosen(rows[len(rows)/2:], chosen, into[count:]))]
		}
	}
	for _, row := range rows {
		step := 0
		if chosen[base+cells.at(row)] { // which compiles to no branch
			step = 1
		}
		into[count], count = row, count+step
	}
	return into[:count]
}

// chosenInRun is Chosen for consecutive rows and narrow cells, as when a question starts from the kind of span. It compares all cells of a word at once.
func (c *cells) chosenInRun(row, end uint32, chosen []bool, into []uint32) []uint32 {
	var ones uint64 // the lowest bit of each cell
	var cellOfBit [wordBits]uint8
	perWord := uint32(shiftableBits / c.width)
	for cell := range uint64(perWord) {
		ones, cellOfBit[(cell+1)*c.width-1] = ones|1<<(cell*c.width), uint8(cell)
	}
	tops := ones << (c.width - 1)
	lows, patterns := tops-ones, make([]uint64, 0, wordBits)
	for code, is := range chosen {
		if is && uint64(code) <= c.mask {
			patterns = append(patterns, uint64(code)*ones)
		}
	}
	count := 0
	for ; row < end; row += perWord {
		if left := end - row; left < perWord {
			tops &= 1<<(uint64(left)*c.width) - 1
		}
		bit := uint64(row) * c.width
		word, equal := binary.LittleEndian.Uint64(c.data[bit/8:])>>(bit%8), uint64(0)
		for _, pattern := range patterns {
			differing := word ^ pattern
			equal |= ^(differing&lows + lows | differing) // any low bit of a cell carries into its top one
		}
		for equal &= tops; equal != 0; equal &= equal - 1 {
			into[count], count = row+uint32(cellOfBit[bits.TrailingZeros64(equal)%wordBits]), count+1
		}
	}
	return into[:count]
}

// Known puts the places of those rows that have a number or a text into a list of the same length, and gives that much of it.
func (c *Column) Known(rows, into []uint32) []uint32 {
	cells, count := c.cells, 0
	for place, row := range rows {
		if into[count] = uint32(place); cells.at(row) != 0 {
			count++
		}
	}
	return into[:count]
}

// Values puts the numbers of some rows into a list of the same length.
func (c *Column) Values(rows []uint32, into []float64) []float64 {
	cells, base, scale := c.cells, c.base, c.scale
	for i, row := range rows {
		switch cell := cells.at(row); { // as Number does, which is too long to be inlined
		case cell == 0:
			into[i] = math.NaN()
		case scale == 0:
			into[i] = c.floatAt(row)
		case scale == 1:
			into[i] = float64(base + int64(cell))
		default:
			into[i] = float64(base+int64(cell)) / scale
		}
	}
	return into
}

// Dictionary is distinct texts in ascending order. The first is the empty text.
type Dictionary struct {
	ends  cells
	texts string
	count int // without the first
	// halved says that the texts are all 32 lower-case hex digits, as trace ids are, and that it has their bytes.
	halved bool

	// sieve has two bits set for each text. It is made when many texts are first looked for at once.
	sieve struct {
		sync.Once
		words []uint64
	}
}

// Len is the number of texts.
func (d *Dictionary) Len() int { return d.count + 1 }

// At gives the text with a code.
func (d *Dictionary) At(code uint32) string {
	if code == 0 {
		return ""
	}
	text := d.texts[d.ends.at(code-1):d.ends.at(code)]
	if d.halved {
		return hex.EncodeToString([]byte(text))
	}
	return text
}

// Seek gives the code of the first text that is not before this one, and whether they are equal.
func (d *Dictionary) Seek(text string) (uint32, bool) {
	code := uint32(sort.Search(d.Len(), func(code int) bool { return d.At(uint32(code)) >= text }))
	return code, int(code) < d.Len() && d.At(code) == text
}

// Find gives the codes of those of some texts that it has.
func (d *Dictionary) Find(texts []string) (codes []uint32) {
	const many = 8
	sifts := len(texts) >= many && d.count >= many
	if sifts {
		d.sieve.Do(func() {
			d.sieve.words = make([]uint64, d.count/textsPerWord+1)
			for code := range uint32(d.Len()) {
				word, set := d.inSieve(d.At(code))
				*word |= set
			}
		})
	}
	for _, text := range texts {
		if sifts {
			if word, set := d.inSieve(text); *word&set != set {
				continue
			}
		}
		if code, found := d.Seek(text); found {
			codes = append(codes, code)
		}
	}
	return codes
}

// textsPerWord lets about one in sixty absent texts through the sieve.
const textsPerWord = 4

var sieveSeed = maphash.MakeSeed()

func (d *Dictionary) inSieve(text string) (word *uint64, set uint64) {
	hash := maphash.String(sieveSeed, text)
	place, _ := bits.Mul64(hash, uint64(len(d.sieve.words)))
	return &d.sieve.words[place], 1<<(hash%64) | 1<<(hash/64%64)
}

// cells are unsigned integers of one width in bits. The data has room for a word to be read at the last.
type cells struct {
	width uint64
	mask  uint64
	data  []byte
}

const wordBytes, wordBits = 8, 64

// shiftableBits is what a word still has when it is read from any bit of its first byte.
const shiftableBits = wordBits - 7

func (c *cells) at(i uint32) uint64 {
	if c.width == 0 {
		return 0
	}
	bit := uint64(i) * c.width
	return binary.LittleEndian.Uint64(c.data[bit/8:]) >> (bit % 8) & c.mask
}

func (c *cells) set(i uint32, value uint64) {
	if value != 0 {
		bit := uint64(i) * c.width
		binary.LittleEndian.PutUint64(c.data[bit/8:], binary.LittleEndian.Uint64(c.data[bit/8:])|value<<(bit%8))
	}
}

func newCells(count int, greatest uint64) cells {
	width := uint64(bits.Len64(greatest))
	if width > shiftableBits {
		width = 64
	}
	return cellsOver(width, make([]byte, (uint64(count)*width+7)/8+wordBytes))
}

func cellsOver(width uint64, data []byte) cells { return cells{width, 1<<width - 1, data} }

// Append adds the column's bytes.
func (c *Column) Append(to []byte) []byte {
	header := []uint64{
		uint64(c.Kind), uint64(c.base), uint64(c.scale), c.cells.width, uint64(len(c.cells.data)), uint64(c.count), c.ends.width, uint64(len(c.ends.data)),
		c.sparse.width, uint64(len(c.sparse.data)), 0,
	}
	if c.halved {
		header[len(header)-1] = 1
	}
	for _, number := range header {
		to = binary.AppendUvarint(to, number)
	}
	return append(append(append(append(to, c.cells.data...), c.ends.data...), c.sparse.data...), c.texts...)
}

// Parse is the reverse of Append. The caller has checked the bytes, which the column does not keep.
func Parse(data []byte) *Column {
	c := new(Column)
	next := func() uint64 {
		number, width := binary.Uvarint(data)
		data = data[width:]
		return number
	}
	c.Kind, c.base, c.scale = Kind(next()), int64(next()), float64(next())
	width, size, count, endsWidth, endsSize, sparseWidth, sparseSize := next(), next(), next(), next(), next(), next(), next()
	c.halved = next() == 1
	c.texts, data = string(data[size+endsSize+sparseSize:]), slices.Clone(data[:size+endsSize+sparseSize])
	c.cells, c.ends, c.count = cellsOver(width, data[:size]), cellsOver(endsWidth, data[size:size+endsSize]), int(count)
	c.sparse = cellsOver(sparseWidth, data[size+endsSize:])
	c.countSparse()
	c.bytes = cap(data) + len(c.texts)
	return c
}
