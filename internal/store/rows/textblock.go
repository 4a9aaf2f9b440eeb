package rows

import (
	"bytes"
	"slices"

	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
)

// textBlock is the search text of some spans. An agent resends its history with every call, so each piece is there once.
type textBlock struct {
	compressed  []byte
	ends        []uint32 // of each piece in the text
	firsts      []uint32 // piece i is said by spans[firsts[i]:firsts[i+1]]
	spans       []uint32
	withContent []uint32
	weight      int64
}

// readPerWeight has reading weigh too, so that a size also bounds what is fetched, of which little may be text.
const readPerWeight = 32

type textBlockBuilder struct {
	text        []byte
	ends        []uint32
	numbers     map[string]int // of pieces as they were said
	sayers      [][]uint32
	withContent []uint32
	read        int64 // bytes
}

func (b *textBlockBuilder) add(row uint32, span *trace.Span) {
	b.read += span.Size()
	hasContent := content.Say(span, func(piece string) {
		number, known := b.numbers[piece]
		if !known {
			number, b.numbers[piece] = len(b.ends), len(b.ends)
			b.text = append(append(b.text, content.Fold(piece)...), content.Separator...)
			b.ends, b.sayers = append(b.ends, uint32(len(b.text))), append(b.sayers, nil)
		}
		b.sayers[number] = append(b.sayers[number], row)
	})
	if hasContent {
		b.withContent = append(b.withContent, row)
	}
}

func (b *textBlockBuilder) block() *textBlock {
	block := &textBlock{
		compressed: slices.Clone(compressor.EncodeAll(b.text, nil)), ends: slices.Clone(b.ends), withContent: slices.Clone(b.withContent),
		firsts: make([]uint32, len(b.sayers)+1), spans: slices.Concat(b.sayers...),
	}
	for i, sayers := range b.sayers {
		block.firsts[i+1] = block.firsts[i] + uint32(len(sayers))
	}
	block.weight = max(int64(len(block.compressed)+4*(2*len(block.ends)+len(block.spans)+len(block.withContent))), b.read/readPerWeight)
	return block
}

// markSaying marks the spans that say a folded needle, which is not empty.
func (b *textBlock) markSaying(needle []byte, spans []bool) (err error) {
	buffers := spareBuffers.Get().(*loadBuffers)
	defer spareBuffers.Put(buffers)
	if buffers.plain, err = decompressor.DecodeAll(b.compressed, buffers.plain[:0]); err != nil {
		return err
	}
	for from := uint32(0); ; {
		at := bytes.Index(buffers.plain[from:], needle)
		if at < 0 {
			return nil
		}
		piece, _ := slices.BinarySearch(b.ends, from+uint32(at)+1)
		for _, span := range b.spans[b.firsts[piece]:b.firsts[piece+1]] {
			spans[span] = true
		}
		from = b.ends[piece]
	}
}
