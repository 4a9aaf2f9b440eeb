package query_test

import (
	"math/rand/v2"
	"testing"

	"spangraph/internal/query"
)

func TestASetCountsEachValueOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, values := range []uint64{1, 50, 5000, 1 << 62} {
		var all, part query.Set
		want := map[uint64]bool{}
		for i := range 20_000 {
			hash := random.Uint64N(values)
			want[hash] = true
			if part.Merge(query.SetOf([]uint64{hash})); i%1000 == 999 {
				all.Merge(part)
				if part = (query.Set{}); len(all.Hashes()) != len(want) {
					t.Fatalf("%d of %d values were counted as %d", len(want), values, len(all.Hashes()))
				}
			}
		}
	}
}
