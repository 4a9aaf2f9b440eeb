package elastic_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"spangraph/internal/cache"
	"spangraph/internal/query"
	"spangraph/internal/store/elastic"
	"spangraph/internal/store/storetest/indexer"
	"spangraph/internal/testenv"
	"spangraph/internal/trace"
)

const checkForCopies = "COUNT_DISTINCT(span_id)"

func TestTheAuditDividesTracesEvenlyThoughTheirIDsBeginAlike(t *testing.T) {
	space, p := testenv.Space(t), newProxy(t, httptest.NewServer)
	var records []trace.Record
	for n := 1; n <= 100; n++ { // each with a copy, so that a trace in no share would count twice
		records = append(records, call(n, tokens(int64(n))), call(n, tokens(int64(n))))
	}
	index(t, indexer.Indexer{URL: testenv.Elasticsearch(t)}, space, records...)
	s := open(t, elastic.Config{Config: p.config(), PushdownFrom: 1, TracesPerCheck: 30})
	if got, _ := inputByGroup(t, s, tokensByModel(space, hours(0, 24))); got["m"] != 5050 {
		t.Errorf("got %v, want 5050", got)
	}
	var checked []float64
	for _, request := range p.take() {
		if body := string(request.body); strings.Contains(body, checkForCopies) {
			checked = append(checked, admin(t, "POST", streamOf(t, space)+"/_count", `{"query":`+gjson.Get(body, "filter").Raw+`}`)["count"].(float64))
		}
	}
	if want := []float64{50, 50, 50, 50}; !slices.Equal(checked, want) {
		t.Errorf("the checks read %v spans, want %v", checked, want)
	}
}

func TestTracesAreLoadedIfTheClusterLacksTheMemoryForAnAudit(t *testing.T) {
	t.Parallel()
	p := newProxy(t, httptest.NewServer)
	var refused atomic.Int64
	p.inject(func(w http.ResponseWriter, r *http.Request) bool {
		return strings.Contains(bodyOf(r), checkForCopies) && refused.Add(1) > 0 && reply(w, 429, `{"error":{"type":"circuit_breaking_exception"}}`)
	})
	if expectLedger(t, open(t, elastic.Config{Config: p.config(), PushdownFrom: 1}), hours(0, 96)); refused.Load() == 0 {
		t.Error("there was no audit")
	}
}

func TestSumsOfLoadedTimeAreCachedIfNoRowsAreKept(t *testing.T) {
	const day = 24 * 60
	space, p, shared := testenv.Space(t), newProxy(t, httptest.NewServer), cache.NewLocal()
	root := run(1, "user-1")
	// The trace is loaded for each of its two days.
	index(t, indexer.Indexer{URL: testenv.Elasticsearch(t)}, space, root, below(root, call(2, tokens(int64(1)))), below(root, call(2*day+2, tokens(int64(10)))))
	p.inject(func(w http.ResponseWriter, r *http.Request) bool {
		return strings.Contains(bodyOf(r), checkForCopies) && reply(w, 429, `{"error":{"type":"circuit_breaking_exception"}}`)
	})
	for _, hits := range []int64{0, 2} {
		got, tally := inputByGroup(t, open(t, elastic.Config{Config: p.config(), PushdownFrom: 1, Cache: shared}), tokensByModel(space, hours(0, 72)))
		if got["m"] != 11 || tally.CacheHits.Load() != hits {
			t.Errorf("got %v with %d hits, want 11 with %d", got, tally.CacheHits.Load(), hits)
		}
	}
}

func TestWorkThatSpansKeepSpoilingIsNotCounted(t *testing.T) {
	for _, c := range []struct {
		spoiled  int64 // after the second time, all traces are loaded
		slowLoad bool
	}{{1, false}, {2, false}, {1, true}, {2, true}} {
		space, writer, p := testenv.Space(t), indexer.Indexer{URL: testenv.Elasticsearch(t)}, newProxy(t, httptest.NewServer)
		copied := call(1, tokens(int64(100)))
		index(t, writer, space, copied, copied, call(2, tokens(int64(1))))
		var sums, looks atomic.Int64
		p.inject(func(_ http.ResponseWriter, r *http.Request) bool {
			body := bodyOf(r)
			if strings.Contains(body, "slot =") && sums.Add(1) <= c.spoiled {
				index(t, writer, space, copied)
			} else if c.slowLoad && strings.Contains(body, `"track_total_hits":1}`) && looks.Add(1) == 1 { // the look for scores
				<-r.Context().Done()
				return true
			}
			return false
		})
		got, _ := inputByGroup(t, open(t, elastic.Config{Config: p.config(), PushdownFrom: 1}), tokensByModel(space, hours(0, 24)))
		if got["m"] != 101 || sums.Load() != 2 {
			t.Errorf("%+v: got %v after %d sums, want 101 after 2", c, got, sums.Load())
		}
	}
}

func TestTheAuditEndsAtItsSampleIfMostTracesAreIrregular(t *testing.T) {
	space, p := testenv.Space(t), newProxy(t, httptest.NewServer)
	var records []trace.Record
	for n := range 12_800 { // 50 for each first byte of an id
		record := call(n%600+1, tokens(int64(1)))
		record.TraceID = fmt.Sprintf("%02x%030x", n%256, n+1)
		records = append(records, record, record)
	}
	index(t, indexer.Indexer{URL: testenv.Elasticsearch(t)}, space, records...)
	p.inject(func(_ http.ResponseWriter, r *http.Request) bool {
		body := bodyOf(r)
		ofAll := strings.Contains(body, checkForCopies) && !strings.Contains(body, `"gte":"ff`)
		if ofAll { // which is never answered
			<-r.Context().Done()
		}
		return ofAll
	})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	results, err := open(t, elastic.Config{Config: p.config(), PushdownFrom: 1}).Aggregate(ctx, []query.Aggregate{tokensByModel(space, hours(0, 24))})
	if err != nil {
		t.Fatal(err)
	} else if got := results[0].Compact()[0].Usage.Input; got != 12_800 {
		t.Errorf("got %d tokens, want 12800", got)
	}
}

func TestTheAuditSeesACopyBeforeBetweenOrAfterItsRanges(t *testing.T) {
	const day = 24 * 60
	space := testenv.Space(t)
	records := []trace.Record{call(day+9, tokens(int64(1))), call(3*day+9, tokens(int64(2)))}
	for i, copiedOn := range []int{0, 2, 4} {
		first, again := call(day+i+1, tokens(int64(100))), call(copiedOn*day+1, tokens(int64(100)))
		again.TraceID, again.SpanID, again.End = first.TraceID, first.SpanID, midnight.AddDate(0, 0, 9) // so it counts, and the first does not
		records = append(records, first, again)
	}
	index(t, indexer.Indexer{URL: testenv.Elasticsearch(t)}, space, records...)
	results, err := open(t, elastic.Config{PushdownFrom: 1}).Aggregate(t.Context(), []query.Aggregate{tokensByModel(space, hours(24, 48)), tokensByModel(space, hours(72, 96))})
	if err != nil {
		t.Fatal(err)
	}
	if got := []int64{results[0].Compact()[0].Usage.Input, results[1].Compact()[0].Usage.Input}; !slices.Equal(got, []int64{1, 2}) {
		t.Errorf("got %v tokens, want 1 and 2", got)
	}
}
