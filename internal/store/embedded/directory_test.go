package embedded

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/trace"
)

func TestDirectoryFindsEveryChunkOfAKey(t *testing.T) {
	const step, first, last = 1 << 14, 5_000_000_000, 5_000_000_000 + 201<<14
	random, d := rand.New(rand.NewPCG(1, 2)), &directory{}
	keys, want := make([]int64, 50), map[int64][]int64{}
	for i := range keys {
		keys[i] = int64(random.Uint64())
	}
	for from := int64(first); from < last; from += step {
		next := listing{from: from, to: from + step}
		for _, chunk := range []int64{from, from + 1 + random.Int64N(step-2), from + step - 1} {
			key := keys[random.IntN(len(keys))]
			next.add(key, chunk)
			want[key] = append(want[key], chunk)
		}
		d = d.with(next, first)
	}
	for key, chunks := range want {
		if got := d.find([]int64{key}); !slices.Equal(got, chunks) {
			t.Errorf("key %d: got %v, want %v", key, got, chunks)
		}
	}
	if len(d.listings) != 5 { // 201 is 3 times 64, 8 and 1
		t.Errorf("%d listings", len(d.listings))
	}
	if left := d.with(listing{from: last, to: last + step}, last).find(keys); len(left) > 0 {
		t.Errorf("%d deleted chunks are still listed", len(left))
	}
}

func TestAStaleTraceIsFoundByTheConversationThatItGains(t *testing.T) {
	s := open(t, Config{directoryStep: 2})
	awaitDirectory := func(upTo int64) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); s.db.directory.Load().upTo < upTo; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("the directory never reached chunk %d", upTo)
			}
		}
	}
	root := calls("a", 1, 1, 1)
	root.Records[0].Attributes = trace.Attributes{"gen_ai.conversation.id": "talk"}
	for _, batch := range []store.Batch{calls("a", 1, 2, 1000), calls("a", 2, 1, 1), root, calls("a", 3, 1, 1), calls("a", 4, 1, 1), calls("a", 5, 1, 1)} {
		put(t, s, batch)
	}
	awaitDirectory(3)
	if rowCounts(t, s)["stale"] != 1 {
		t.Fatal("the large trace was resolved at once")
	}

	expect := func() {
		t.Helper()
		hits, err := s.FindTraces(t.Context(), query.Page{Space: "a", Range: query.AllTime, Filter: query.Is(query.Conversation, "talk"), Order: query.Order{By: query.Start}})
		if err != nil || len(hits) != 1 || hits[0].Item.SpanCount != 1000 || load(t, s, 1).SpanCount != 1000 {
			t.Errorf("got %+v, %v; want the one trace of 1000 spans", hits, err)
		}
	}
	expect()
	put(t, s, calls("a", 6, 1, 1))
	awaitDirectory(7)
	expect()
	s = reopen(t, s, Config{directoryStep: 2})
	awaitDirectory(7)
	expect()
}
