package acceptance

import (
	"net/http"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"spangraph/internal/corpus"
	"spangraph/internal/testenv"
	"spangraph/test/harness"
	"spangraph/test/panels"
)

func TestDashboardEqualsPlainESQLOnCleanSpans(t *testing.T) {
	t.Parallel()
	// Over three days, the ES|QL's 75 buckets and the API's AUTO both come to an hour.
	options := corpus.Options{Space: testenv.Space(t), Spans: 15_000, Days: 3, End: corpusEnd}
	from := corpusEnd.Add(-3 * day)
	embedded, elasticsearch := harness.Embedded(t), harness.Elasticsearch(t)
	ledger := fill(t, embedded, options)
	fill(t, elasticsearch, options)

	want, truth := dashboardByESQL(t, options.Space, from, corpusEnd), panels.OfLedger(ledger, from, corpusEnd)
	for _, number := range panels.Percentiles {
		want[number] = truth[number] // Elasticsearch's own are approximate
	}
	for name, backend := range map[string]*harness.Backend{"embedded": embedded, "elasticsearch": elasticsearch} {
		t.Run(name, func(t *testing.T) {
			reply := backend.Reader(t, options.Space).With(object{"space": options.Space, "range": between(from, corpusEnd)}).Query(t, operation(t, "dashboard.graphql"))
			panels.Expect(t, reply, want)
			if rows := len(reply.Get("space.tokens.rows").Array()); rows != 6*72 {
				t.Errorf("got %d rows for 6 models over 72 hours, gaps included", rows)
			}
		})
	}
}

// dashboardByESQL runs dashboard.esql directly.
func dashboardByESQL(t *testing.T, space string, from, to time.Time) panels.Dashboard {
	t.Helper()
	var replies []gjson.Result
	for _, statement := range panels.Statements(t, space, from, to) {
		replies = append(replies, harness.AskElasticsearch(t, http.MethodPost, "/_query", statement))
	}
	return panels.OfESQL(replies)
}
