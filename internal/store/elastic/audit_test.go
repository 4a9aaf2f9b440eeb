package elastic_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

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
