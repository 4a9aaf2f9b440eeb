package pieces

import (
	"encoding/binary"
	"errors"
	"iter"
	"strings"
)

// Runs lists the numbers of pieces, as pairs of a first one and a count.
type Runs []uint32

// With adds a number at the end.
func (r Runs) With(number uint32) Runs {
	if n := len(r); n > 0 && r[n-2]+r[n-1] == number {
		r[n-1]++
		return r
	}
	return append(r, number, 1)
}

// All yields the numbers.
func (r Runs) All() iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for i := 0; i+1 < len(r); i += 2 {
			for number := r[i]; number < r[i]+r[i+1]; number++ {
				if !yield(number) {
					return
				}
			}
		}
	}
}

// Pool numbers the distinct pieces of one trace. The zero value is empty.
type Pool struct {
	numbers map[Key]uint32
	count   uint32
	bytes   int64
	added   []string // those that no block has yet
}

// Len is the number of pieces.
func (p *Pool) Len() int { return int(p.count) }

// Bytes is their size.
func (p *Pool) Bytes() int64 { return p.bytes }

// Add gives a piece's number, which is new if the pool lacked it.
func (p *Pool) Add(piece Piece) uint32 {
	number, known := p.numbers[piece.Key]
	if !known {
		number, p.added = p.count, append(p.added, piece.Text)
		p.note(piece)
	}
	return number
}

func (p *Pool) note(piece Piece) {
	if p.numbers == nil {
		p.numbers = map[Key]uint32{}
	}
	p.numbers[piece.Key] = p.count
	p.count, p.bytes = p.count+1, p.bytes+int64(len(piece.Text))
}

// Recall takes in the pieces of the next stored block.
func (p *Pool) Recall(block []string) {
	for _, text := range block {
		p.note(Whole(text))
	}
}

// blockBytes is about how much must be read to get one piece.
const blockBytes = 256 << 10

// Blocks yields the pieces that were added since it was last called, in blocks, each with the number of its first.
func (p *Pool) Blocks() iter.Seq2[uint32, []string] {
	return func(yield func(uint32, []string) bool) {
		for len(p.added) > 0 {
			count := 0
			for size := 0; count < len(p.added) && size < blockBytes; count++ {
				size += len(p.added[count])
			}
			first, block := p.count-uint32(len(p.added)), p.added[:count]
			if p.added = p.added[count:]; !yield(first, block) {
				return
			}
		}
		p.added = nil
	}
}

// Pack gives a block's bytes: the count, the lengths, and the texts.
func Pack(block []string) []byte {
	data := binary.AppendUvarint(nil, uint64(len(block)))
	for _, text := range block {
		data = binary.AppendUvarint(data, uint64(len(text)))
	}
	return append(data, strings.Join(block, "")...)
}

// ErrDamaged says that stored pieces cannot be read.
var ErrDamaged = errors.New("stored content is damaged")

// Unpack is the reverse of Pack.
func Unpack(data []byte) ([]string, error) {
	var lengths []uint64
	for count := uint64(1); count > 0; count-- {
		length, width := binary.Uvarint(data)
		if width <= 0 {
			return nil, ErrDamaged
		} else if data = data[width:]; lengths == nil {
			count, lengths = length+1, []uint64{}
		} else {
			lengths = append(lengths, length)
		}
	}
	block, texts := make([]string, len(lengths)), string(data)
	for i, length := range lengths {
		if length > uint64(len(texts)) {
			return nil, ErrDamaged
		}
		block[i], texts = texts[:length], texts[length:]
	}
	return block, nil
}
