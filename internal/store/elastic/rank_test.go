package elastic_test

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"spangraph/internal/cache"
	"spangraph/internal/corpus"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/elastic"
	"spangraph/internal/store/storetest/indexer"
	"spangraph/internal/testenv"
	"spangraph/internal/trace"
)

func longestFirst(space string, within query.Range, limit int) query.Page {
	return query.Page{Space: space, Range: within, Order: query.Order{By: query.Duration, Descending: true}, Limit: limit}
}

func tracesOn(t *testing.T, reader store.Reader, page query.Page) (ids []string, last *query.Position, tally *store.Tally) {
	t.Helper()
	ctx, tally := store.WithTally(t.Context())
	hits, err := reader.FindTraces(ctx, page)
	if err != nil {
		t.Fatal(err)
	}
	for _, hit := range hits {
		ids, last = append(ids, hit.Item.TraceID), &hit.Position
	}
	return ids, last, tally
}

func longestInLedger(within query.Range) (ids []string) {
	for _, round := range slices.SortedFunc(slices.Values(messy.ledger), func(a, b corpus.Round) int {
		return cmp.Or(cmp.Compare(b.Duration, a.Duration), cmp.Compare(a.TraceID, b.TraceID))
	}) {
		if within.Contains(round.Start.Truncate(time.Millisecond)) {
			ids = append(ids, round.TraceID)
		}
	}
	return ids
}

func TestARankingIsSharedByASlidingWindowAndTheNextPage(t *testing.T) {
	space, s := messySpace(t), open(t, elastic.Config{PlainLaneFrom: 1, Cache: cache.NewLocal()})
	tracesOn(t, s, longestFirst(space, hours(10.01, 60.01), 20))
	page := longestFirst(space, hours(10.02, 60.02), 20)
	for want := range slices.Chunk(longestInLedger(page.Range)[:40], 20) {
		got, last, tally := tracesOn(t, s, page)
		if !slices.Equal(got, want) || tally.CacheMisses.Load() > 0 || tally.Requests.Load() > 8 {
			t.Errorf("%d requests and %d misses gave %v, want %v", tally.Requests.Load(), tally.CacheMisses.Load(), got, want)
		}
		page.After = last
	}
}

// Each of these days has more traces than a slice keeps.
func TestARankingGoesOnPastWhatIsCached(t *testing.T) {
	s, page := open(t, elastic.Config{PlainLaneFrom: 1, Cache: cache.NewLocal()}), longestFirst(messySpace(t), hours(0, 72), 170)
	all := longestInLedger(page.Range)
	if len(all) < 900 {
		t.Fatalf("the ledger has only %d traces", len(all))
	}
	for want := range slices.Chunk(all, page.Limit) {
		var got []string
		if got, page.After, _ = tracesOn(t, s, page); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}

func lasting(n int, length time.Duration) trace.Record {
	record := call(n, trace.Attributes{})
	record.End = record.Start.Add(length)
	return record
}

func TestALateSpanChangesACachedRanking(t *testing.T) {
	space, writer := testenv.Space(t), indexer.Indexer{URL: testenv.Elasticsearch(t)}
	s, late := open(t, elastic.Config{Cache: cache.NewLocal()}), lasting(2, time.Minute)
	index(t, writer, space, lasting(1, time.Second))
	tracesOn(t, s, longestFirst(space, hours(0, 24), 1))
	index(t, writer, space, late)
	if got, _, _ := tracesOn(t, s, longestFirst(space, hours(0, 24), 1)); !slices.Equal(got, []string{late.TraceID}) {
		t.Errorf("got %v, want %s", got, late.TraceID)
	}
}

func TestALeaderThatFallsBackWhileItIsLoadedGivesUpItsPlace(t *testing.T) {
	space, writer, p := testenv.Space(t), indexer.Indexer{URL: testenv.Elasticsearch(t)}, newProxy(t, httptest.NewServer)
	orphan, second, third := lasting(1, 30*time.Second), lasting(2, 20*time.Second), lasting(3, 10*time.Second)
	briefRoot := lasting(1, time.Second)
	orphan.SpanID, orphan.ParentID = "000000000000000c", briefRoot.SpanID
	index(t, writer, space, orphan, second, third)
	statements := 0
	p.inject(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/_query" {
			if statements++; statements == 2 { // the first read the rows for the ranking
				index(t, writer, space, briefRoot)
			}
		}
		return false
	})
	got, _, _ := tracesOn(t, open(t, elastic.Config{URL: p.URL}), longestFirst(space, hours(0, 24), 2))
	if want := []string{second.TraceID, third.TraceID}; !slices.Equal(got, want) || statements != 3 {
		t.Errorf("got %v after %d statements, want %v after a second load", got, statements, want)
	}
}
