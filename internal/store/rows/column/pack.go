package column

import (
	"encoding/hex"
	"math"
	"slices"
	"strings"
)

// OfIntegers packs integers.
func OfIntegers(values []int64) *Column {
	c := &Column{Kind: Integers}
	if len(values) == 0 {
		return c
	}
	c.base = slices.Min(values)
	c.cells = newCells(len(values), uint64(slices.Max(values)-c.base))
	for i, value := range values {
		c.cells.set(uint32(i), uint64(value-c.base))
	}
	c.bytes = len(c.cells.data)
	return c
}

// OfCounts is OfIntegers for a column that is never read as codes. It leaves out the zeros of large counts, such as those of tokens.
func OfCounts(values []int64) *Column {
	var zeros int
	var least, greatest int64
	for _, value := range values {
		if least, greatest = min(least, value), max(greatest, value); value == 0 {
			zeros++
		}
	}
	if zeros <= len(values)/2 || least < 0 || greatest <= math.MaxUint8 {
		return OfIntegers(values)
	}
	return ofSparse(Integers, values, uint64(greatest), func(value int64) (uint64, bool) { return uint64(value), value > 0 })
}

// OfMarks gives integers that are 1 in some rows, and 0 in the others.
func OfMarks(count int, rows []uint32) *Column {
	c := &Column{Kind: Integers, cells: newCells(count, 1)}
	for _, row := range rows {
		c.cells.data[row/8] |= 1 << (row % 8)
	}
	c.bytes = len(c.cells.data)
	return c
}

// scales are those of counts, and of nanoseconds that are given in milliseconds.
var scales = []float64{1, 1e6}

// OfNumbers packs numbers, as integers if that loses nothing.
func OfNumbers(values []float64) *Column {
	c := &Column{Kind: Numbers}
	least, greatest := math.Inf(1), math.Inf(-1)
	for _, value := range values {
		if !math.IsNaN(value) {
			least, greatest = min(least, value), max(greatest, value)
		}
	}
	if least > greatest {
		return c
	}
	for _, scale := range scales {
		const exactUpTo = 1 << 52
		inexact := func(value float64) bool { return math.RoundToEven(value*scale)/scale != value && !math.IsNaN(value) }
		if max(-least, greatest)*scale < exactUpTo && !slices.ContainsFunc(values, inexact) {
			c.scale, c.base = scale, int64(math.RoundToEven(least*scale))-1
			break
		}
	}
	if c.scale == 0 {
		return ofSparse(Numbers, values, math.MaxUint64, func(value float64) (uint64, bool) { return math.Float64bits(value), !math.IsNaN(value) })
	}
	cellOf := func(value float64) uint64 { return uint64(int64(math.RoundToEven(value*c.scale)) - c.base) }
	c.cells = newCells(len(values), cellOf(greatest))
	for i, value := range values {
		if !math.IsNaN(value) {
			c.cells.set(uint32(i), cellOf(value))
		}
	}
	c.bytes = len(c.cells.data)
	return c
}

// ofSparse packs the cells of some rows. One more lies past the last, which is read for the rows after it.
func ofSparse[T int64 | float64](kind Kind, values []T, greatest uint64, cellOf func(T) (cell uint64, has bool)) *Column {
	c := &Column{Kind: kind, cells: newCells(len(values), 1)}
	var present []uint64
	for i, value := range values {
		if cell, has := cellOf(value); has {
			c.cells.set(uint32(i), 1)
			present = Push(present, cell)
		}
	}
	c.sparse = newCells(len(present)+1, greatest)
	for i, cell := range present {
		c.sparse.set(uint32(i), cell)
	}
	c.countSparse()
	c.bytes = len(c.cells.data) + len(c.sparse.data)
	return c
}

// OfIDs packs texts that seldom repeat.
func OfIDs(texts []string) *Column {
	c := &Column{Kind: IDs, cells: newCells(len(texts), math.MaxUint64)}
	for i, text := range texts {
		id, ok := parseID(text)
		if !ok {
			var plain TextList
			for row, text := range texts {
				plain.Add(uint32(row), text)
			}
			return plain.Pack(len(texts))
		}
		c.cells.set(uint32(i), id)
	}
	return c
}

func parseID(text string) (id uint64, ok bool) {
	for i := range len(text) {
		switch c := text[i]; {
		case c >= '0' && c <= '9':
			id = id<<4 | uint64(c-'0')
		case c >= 'a' && c <= 'f':
			id = id<<4 | uint64(c-'a'+10)
		default:
			return 0, false
		}
	}
	return id, len(text) == 16
}

func isLongID(text string) bool {
	_, first := parseID(text[:len(text)/2])
	_, second := parseID(text[len(text)/2:])
	return first && second
}

// TextList gathers texts for a column. Rows that it is not told of have the empty text. The zero value is ready.
type TextList struct {
	Distinct []string // in the order of their first use; only NewPlace can repeat one
	Rows     []uint32
	Places   []uint32 // in Distinct, one for each of Rows

	known  map[string]uint32
	recent [2]placed
}

// Add gives a row its text.
func (l *TextList) Add(row uint32, text string) {
	if text != "" {
		l.AddPlace(row, l.PlaceOf(text))
	}
}

// AddPlace is Add for a text whose place is known.
func (l *TextList) AddPlace(row, place uint32) {
	l.Rows, l.Places = Push(l.Rows, row), Push(l.Places, place)
}

// NewPlace is PlaceOf for a caller that keeps track of its texts.
func (l *TextList) NewPlace(text string) uint32 {
	l.Distinct = append(l.Distinct, text)
	return uint32(len(l.Distinct) - 1)
}

// Push is append for a list that will be long. Append grows those by a quarter, and so copies each item five times.
func Push[T any](list []T, item T) []T {
	if len(list) == cap(list) {
		list = slices.Grow(list, 2*len(list)+1)
	}
	return append(list, item)
}

// PlaceOf gives the place of a text that is not empty, and a new one if it has none.
func (l *TextList) PlaceOf(text string) uint32 {
	// Spans share their texts, which then compare by address however long they are.
	for _, recent := range l.recent {
		if recent.text == text {
			return recent.place
		}
	}
	given := text
	place, known := l.known[text]
	if !known {
		if l.known == nil {
			l.known = map[string]uint32{}
		}
		text = strings.Clone(text) // it may be part of something large
		place = l.NewPlace(text)
		l.known[text] = place
	}
	l.recent[1], l.recent[0] = l.recent[0], placed{given, place}
	return place
}

type placed struct {
	text  string
	place uint32
}

// Pack gives the column of this many rows.
func (l *TextList) Pack(rows int) *Column {
	all := make([]placed, len(l.Distinct))
	for place, text := range l.Distinct {
		all[place] = placed{text, uint32(place)}
	}
	slices.SortFunc(all, func(a, b placed) int { return strings.Compare(a.text, b.text) })
	sorted, codes := make([]string, 0, len(all)), make([]uint64, len(all))
	for i, next := range all {
		if i == 0 || next.text != all[i-1].text {
			sorted = append(sorted, next.text)
		}
		codes[next.place] = uint64(len(sorted))
	}
	c := &Column{Kind: Texts, cells: newCells(rows, uint64(len(sorted)))}
	c.texts, c.count = strings.Join(sorted, ""), len(sorted)
	digitsPerByte := 1
	if !slices.ContainsFunc(sorted, func(text string) bool { return !isLongID(text) }) {
		bytes, _ := hex.DecodeString(c.texts) // it is all digits
		c.texts, c.halved, digitsPerByte = string(bytes), true, 2
	}
	c.ends = newCells(len(sorted)+1, uint64(len(c.texts)))
	var end uint64
	for i, text := range sorted {
		end += uint64(len(text) / digitsPerByte)
		c.ends.set(uint32(i+1), end)
	}
	for i, row := range l.Rows {
		c.cells.set(row, codes[l.Places[i]])
	}
	c.bytes = len(c.cells.data) + len(c.ends.data) + len(c.texts)
	return c
}
