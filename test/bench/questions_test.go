package bench

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"spangraph/internal/corpus"
	"spangraph/internal/store/storetest/fixture"
	"spangraph/internal/testenv"
	"spangraph/test/harness"
	"spangraph/test/questions"
)

func BenchmarkQuestions(b *testing.B) {
	for _, name := range []string{"embedded", "elasticsearch"} {
		b.Run(name, func(b *testing.B) { newQuestioner(b, name, 1_000_000, 5).measure() })
	}
}

func TestQuestions(t *testing.T) { newQuestioner(t, "embedded", 6000, 1).measure() }

// questioner times questions about a week with a score on every trace, each in turns with the read that it is held to.
type questioner struct {
	tb      testing.TB
	label   string
	runs    int
	space   string
	server  *harness.Server
	client  harness.Client
	ledger  *questions.Ledger
	windows *slider
}

func newQuestioner(tb testing.TB, storeName string, spans, runs int) *questioner {
	start := map[string]func(testing.TB, ...string) *harness.Backend{"embedded": harness.Embedded, "elasticsearch": harness.Elasticsearch}[storeName]
	metrics, options := testenv.FreeAddress(tb), corpusOf(testenv.Space(tb), spans)
	backend := start(tb, append(harness.PriceFlags(tb), "--open-attribute", "app.*", "--metrics-listen", metrics)...)
	options.End = time.Date(2025, time.December, 8, 0, 0, 0, 0, time.UTC)
	q := &questioner{
		tb: tb, label: fmt.Sprintf("%s, %d scored spans: ", storeName, spans), runs: runs, space: options.Space, server: backend.Server,
		client: backend.Reader(tb, options.Space), ledger: questions.Write(tb, backend, options), windows: &slider{options.End},
	}
	if waitUntilComplete(tb, q.client, metrics); storeName == "embedded" { // a search waits for the indexing of text, which would else take a core from the first questions
		q.client.With(q.windows.next().variables()).Query(tb, `query($range: TimeRange) { space { traces(range: $range, filter: {text: "nowhere"}) { totalCount } } }`)
	}
	return q
}

func (q *questioner) measure() {
	r, document := newReads(q.tb, q.server, q.space, q.ledger.Rounds, q.windows), string(fixture.Read(q.tb, "operations/questions.graphql"))
	ask := func(name, document string) func() func() {
		return func() func() {
			w := q.windows.next()
			client := q.client.With(w.variables())
			client.Operation = name
			reply := client.Send(q.tb, document)
			return func() { q.ledger.Expect(q.tb, name, harness.Data(q.tb, gjson.ParseBytes(reply)), w.from, w.to) }
		}
	}
	tokensByModel := func() func() { return r.ask("TokensByModel") }
	report(q.tb, q.label+"TokensByModel, the first time", "%10s", ms(once(tokensByModel)))
	for _, name := range questions.Names {
		q.beside(name, "TokensByModel", ask(name, document), tokensByModel)
	}
	q.beside("WorstConversations, counted", "TokensByModel", ask("WorstConversations", strings.Replace(document, "edges {", "totalCount edges {", 1)), tokensByModel)

	board := newDashboard(q.tb, q.space, q.ledger.Rounds)
	dashboard := func() func() { return board.ask(q.client, q.windows.next()) }
	for _, measure := range []string{"COST", "LATENCY"} {
		q.beside("explainChange of "+measure, "the dashboard", func() func() { return q.explain(measure) }, dashboard)
	}
	q.beside("insights", "the dashboard", q.insights, dashboard)
}

func (q *questioner) beside(work, other string, ours, baseline func() func()) {
	first := once(ours)
	turn := func(run func() func()) func() time.Duration {
		// A few runs of a millisecond say little, and a check takes a hundred times as long.
		const runsPerCheck = 10
		return func() time.Duration {
			var done int
			return median(runsPerCheck*q.runs, func() func() {
				check := run()
				if done++; done%runsPerCheck != 1 {
					return func() {}
				}
				return check
			})
		}
	}
	a, b := medians(q.runs/2+1, turn(ours), turn(baseline))
	report(q.tb, q.label+work, "%10s, %.1f times as long as %s (%s); the first time %s", ms(a), a.Seconds()/b.Seconds(), other, ms(b), ms(first))
}

const keyAndExamples = `message key { agent { name } modelFamily tool { name } } examples { traceId }`

// explain sets the second half of the week against the first.
func (q *questioner) explain(measure string) (check func()) {
	w := q.windows.next()
	halves := [2]window{{w.from, w.from.Add(week / 2)}, {w.from.Add(week / 2), w.to}}
	reply := q.client.With(halves[1].variables()).With(harness.Variables{"before": halves[0].variables()["range"]}).Send(q.tb, `query($range: TimeRange, $before: TimeRange) {
		space { explainChange(measure: `+measure+`, range: $range, baselineRange: $before) { baseline candidate rest causes { factor contribution `+keyAndExamples+` } } } }`)
	return func() {
		e := harness.Data(q.tb, gjson.ParseBytes(reply)).Get("space.explainChange")
		harness.Expect(q.tb, e.Get("[baseline,candidate]"), []float64{q.figure(measure, halves[0]), q.figure(measure, halves[1])})
		sum := e.Get("baseline").Float() + e.Get("rest").Float()
		for _, part := range e.Get("causes.#.contribution").Array() {
			sum += part.Float()
		}
		if math.Abs(sum/e.Get("candidate").Float()-1) > 1e-6 {
			q.tb.Errorf("the parts add up to %v: %s", sum, e.Raw)
		}
	}
}

func (q *questioner) figure(measure string, w window) float64 {
	var calls []corpus.Call
	var millis, count float64
	for _, round := range q.ledger.Rounds {
		if w.holds(round.Start) {
			calls, millis, count = append(calls, round.Calls...), millis+round.Duration.Seconds()*1000, count+1
		}
	}
	if measure == "LATENCY" {
		return millis / count
	}
	return *costOf(calls)
}

func (q *questioner) insights() (check func()) {
	w := q.windows.next()
	reply := q.client.With(w.variables()).Send(q.tb, `query($range: TimeRange) { space { insights(range: $range, first: 1000) { kind usd durationMs traceCount
		key { agent { key } } } top: insights(range: $range) { kind `+keyAndExamples+` } } }`)
	return func() {
		var want int64
		for _, round := range q.ledger.Rounds {
			agents := map[string]bool{}
			for _, call := range round.Calls {
				if _, priced := harness.CostOf(call); !priced && w.holds(round.Start) {
					agents[call.Agent] = true
				}
			}
			want += int64(len(agents))
		}
		if got := sumOf(harness.Data(q.tb, gjson.ParseBytes(reply)).Get(`space.insights.#(kind=="UNPRICED_MODEL")#.traceCount`)); got != want {
			q.tb.Errorf("agents have unpriced calls in %d traces, want %d", got, want)
		}
	}
}
