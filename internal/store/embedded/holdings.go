package embedded

import (
	"hash/maphash"
	"time"

	"github.com/maypok86/otter/v2"

	"spangraph/internal/store/embedded/chunk"
	"spangraph/internal/store/embedded/pieces"
)

// holdings is what a write must know of a trace that is stored. Those of traces that keep growing stay in
// memory, so that a write's work follows what it adds.
type holdings struct {
	items map[itemHash]int // how often each is there
	spans map[string]bool
	size  int64 // about, in memory, without large values
	pool  pieces.Pool
}

// itemHash is never stored, so its seeds can be secret.
type itemHash [2]uint64

var itemSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func hashItem(data []byte) itemHash {
	return itemHash{maphash.Bytes(itemSeeds[0], data), maphash.Bytes(itemSeeds[1], data)}
}

// itemOverhead is about what an item takes in memory beyond its encoded size.
const itemOverhead = 512

func newHoldings() *holdings { return &holdings{items: map[itemHash]int{}, spans: map[string]bool{}} }

func (h *holdings) note(data []byte) {
	h.items[hashItem(data)]++
	h.size += int64(len(data)) + itemOverhead
}

func (h *holdings) weight() uint32 { return uint32(100*len(h.items) + 40*h.pool.Len()) }

func newHoldingsCache() *otter.Cache[int64, *holdings] {
	return otter.Must(&otter.Options[int64, *holdings]{
		MaximumWeight: 48 << 20, Weigher: func(_ int64, h *holdings) uint32 { return h.weight() },
		ExpiryCalculator: otter.ExpiryWriting[int64, *holdings](10 * time.Minute),
	})
}

// takeHoldings leaves none in memory, since the commit that changes them may fail.
func (s *Store) takeHoldings(t *transaction, number int64) *holdings {
	if h, cached := s.growing.Invalidate(number); cached {
		return h
	}
	h := newHoldings()
	var data []byte
	t.each("SELECT data FROM chunks WHERE trace = ?", []any{number}, []any{&data}, func() {
		var contents chunk.Contents
		t.fail(contents.Add(data, h.note))
		for i := range contents.Records {
			h.spans[contents.Records[i].SpanID] = true
		}
	})
	t.each("SELECT data FROM blocks WHERE trace = ? ORDER BY first", []any{number}, []any{&data}, func() { h.pool.Recall(unpackBlock(t, data)) })
	return h
}
