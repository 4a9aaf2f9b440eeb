package acceptance

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"spangraph/internal/corpus"
	"spangraph/internal/testenv"
	"spangraph/test/harness"
	"spangraph/test/panels"
)

var corpusEnd = time.Date(2026, time.October, 8, 0, 0, 0, 0, time.UTC)

func fill(t *testing.T, backend *harness.Backend, options corpus.Options) []corpus.Round {
	t.Helper()
	ledger, err := corpus.Write(t.Context(), backend.Writer, options)
	if err != nil {
		t.Fatal(err)
	}
	return ledger
}

// messyWeek is a corpus in a store, with the truth about it.
type messyWeek struct {
	space  string
	ledger []corpus.Round
}

func (w messyWeek) client(t *testing.T, server *harness.Server) harness.Client {
	return server.Reader(t, w.space).With(object{"space": w.space, "range": between(corpusEnd.Add(-7*day), corpusEnd)})
}

func TestMessyWeek(t *testing.T) {
	t.Parallel()
	options := corpus.Options{Space: testenv.Space(t), Spans: 100_000, Days: 7, End: corpusEnd, Content: 0.1, Messy: true}
	prices := harness.PriceFlags(t)
	check := func(t *testing.T, backend *harness.Backend) messyWeek {
		week := messyWeek{options.Space, fill(t, backend, options)}
		client := week.client(t, backend.Server)
		t.Run("tokens by model", func(t *testing.T) { week.expectTokensByModel(t, client) })
		t.Run("dashboard", func(t *testing.T) {
			panels.Expect(t, client.Query(t, operation(t, "dashboard.graphql")), panels.OfLedger(week.ledger, corpusEnd.Add(-7*day), corpusEnd))
		})
		t.Run("owners", func(t *testing.T) { week.checkOwners(t, client) })
		t.Run("lists", func(t *testing.T) { week.checkLists(t, client) })
		t.Run("a page takes a fixed number of requests", func(t *testing.T) {
			expectFixedRequests(t, func(size int) int64 { return backendWork(t, richPage(t, client, size)).requests })
		})
		return week
	}

	t.Run("embedded", func(t *testing.T) { check(t, harness.Embedded(t, prices...)) })
	t.Run("elasticsearch", func(t *testing.T) {
		week := check(t, harness.Elasticsearch(t, prices...))
		t.Run("plain ES|QL counts too much", func(t *testing.T) {
			plain, truth := dashboardByESQL(t, week.space, corpusEnd.Add(-7*day), corpusEnd), panels.OfLedger(week.ledger, corpusEnd.Add(-7*day), corpusEnd)
			for _, number := range []int{1, 2, 3, 7, 13, 19} {
				if plain.Single(number) <= truth.Single(number) {
					t.Errorf("panel %d: ES|QL gives %v and the ledger %v, so the corpus tests nothing", number, plain[number], truth[number])
				}
			}
		})
		t.Run("replicas share Redis", func(t *testing.T) { week.checkReplicas(t, prices) })
		t.Run("work follows the page", func(t *testing.T) { week.checkPageWork(t) })
	})
}

// expectTokensByModel returns the whole reply.
func (w messyWeek) expectTokensByModel(t *testing.T, client harness.Client) gjson.Result {
	t.Helper()
	reply := client.Post(t, `query($range: TimeRange) { space {
		spanMetrics(range: $range, filter: {kind: [MODEL]}, groupBy: {dimensions: [MODEL]}) { rows { key { model } stats { `+billFields+` } } } } }`)
	harness.Expect(t, keyed(harness.Data(t, reply).Get("space.spanMetrics.rows").Array(), "key.model"),
		w.billsOfCalls(func(_ corpus.Round, call corpus.Call) string { return call.Model }))
	return reply
}

func (w messyWeek) checkOwners(t *testing.T, client harness.Client) {
	const user, conversation, agent = "key.user.key", "key.conversation.conversationId", "key.agent.key"
	const ownerRow = `key { time model user { key } conversation { conversationId } agent { key } } stats { ` + billFields + ` }`
	groupings := []struct {
		field, groupBy string
		paths          []string
		want           object
	}{
		{"spanMetrics", "dimensions: [USER]", []string{user}, w.billsOfCalls(func(r corpus.Round, _ corpus.Call) string { return r.User })},
		{"spanMetrics", "dimensions: [CONVERSATION]", []string{conversation}, w.billsOfCalls(func(r corpus.Round, _ corpus.Call) string { return r.Conversation })},
		{"spanMetrics", "dimensions: [AGENT]", []string{agent}, w.billsOfCalls(func(_ corpus.Round, c corpus.Call) string { return c.Agent })},
		{"spanMetrics", "dimensions: [USER, MODEL]", []string{user, "key.model"},
			w.billsOfCalls(func(r corpus.Round, c corpus.Call) string { return r.User + " " + c.Model })},
		{"spanMetrics", "dimensions: [AGENT], interval: DAY", []string{agent, "key.time"},
			w.billsOfCalls(func(_ corpus.Round, c corpus.Call) string {
				return c.Agent + " " + c.Start.Truncate(day).Format(time.RFC3339)
			})},
		{"traceMetrics", "dimensions: [USER]", []string{user}, w.billsOfRounds(func(r corpus.Round) string { return r.User })},
		{"traceMetrics", "dimensions: [CONVERSATION]", []string{conversation}, w.billsOfRounds(func(r corpus.Round) string { return r.Conversation })},
		{"traceMetrics", "dimensions: [AGENT]", []string{agent}, w.billsOfRounds(func(r corpus.Round) string { return r.Agent })},
	}

	// One request asks them all, as a billing page would.
	var aggregates strings.Builder
	for i, c := range groupings {
		fmt.Fprintf(&aggregates, "by%d: %s(range: $range, first: 10000, groupBy: {%s}) { truncated rows { %s } }\n", i, c.field, c.groupBy, ownerRow)
	}
	got := client.Query(t, `query($range: TimeRange) { space { `+aggregates.String()+` } }`)
	for i, c := range groupings {
		t.Run(c.field+" "+c.groupBy, func(t *testing.T) {
			metrics := got.Get(fmt.Sprint("space.by", i))
			harness.Expect(t, metrics.Get("truncated"), false)
			harness.Expect(t, keyed(metrics.Get("rows").Array(), c.paths...), c.want)
		})
	}

	t.Run("over 10,000 groups come in pages", func(t *testing.T) {
		var rows []gjson.Result
		for _, truncated := range []bool{true, false} {
			page := client.Query(t, `query($range: TimeRange, $after: String) { space {
				spanMetrics(range: $range, filter: {kind: [MODEL]}, groupBy: {dimensions: [CONVERSATION, MODEL]}, first: 10000, after: $after) {
					truncated endCursor rows { `+ownerRow+` } } } }`).Get("space.spanMetrics")
			harness.Expect(t, page.Get("truncated"), truncated)
			rows, client = append(rows, page.Get("rows").Array()...), client.With(object{"after": page.Get("endCursor").Str})
		}
		want := w.billsOfCalls(func(r corpus.Round, c corpus.Call) string { return r.Conversation + " " + c.Model })
		harness.Expect(t, keyed(rows, conversation, "key.model"), want)
		if len(rows) != len(want) {
			t.Errorf("got %d rows for %d groups", len(rows), len(want))
		}
	})
}

func (w messyWeek) checkLists(t *testing.T, client harness.Client) {
	newest := slices.SortedFunc(slices.Values(w.ledger), func(a, b corpus.Round) int {
		return cmp.Or(cmp.Compare(b.Start.UnixMilli(), a.Start.UnixMilli()), cmp.Compare(a.TraceID, b.TraceID))
	})
	byTrace := w.billsOfRounds(func(r corpus.Round) string { return r.TraceID })
	byUser := w.billsOfRounds(func(r corpus.Round) string { return r.User })
	byConversation := w.billsOfRounds(func(r corpus.Round) string { return r.Conversation })
	got := client.Query(t, `query($range: TimeRange) { space {
		traces(range: $range) { totalCount nodes { traceId spanCount modelCallCount `+billFields+` } }
		agents(range: $range) { edges { node { key } stats { `+billFields+` } } }
		users(range: $range, first: 20) { totalCount edges { node { key } stats { `+billFields+` } } }
		conversations(range: $range, first: 20, orderBy: {by: COST}) { totalCount nodes { conversationId `+billFields+` } }
	} }`).Get("space")

	harness.Expect(t, got.Get("[traces.totalCount,users.totalCount,conversations.totalCount,traces.nodes.#,users.edges.#,conversations.nodes.#]"),
		[]int{len(w.ledger), len(byUser) - 1, len(byConversation), 50, 20, 20}) // anonymous callers are no user
	for i, node := range got.Get("traces.nodes").Array() {
		harness.Expect(t, node.Get("[traceId,spanCount,modelCallCount,{usage,cost}]"), []any{newest[i].TraceID, newest[i].Spans, len(newest[i].Calls), byTrace[newest[i].TraceID]})
	}
	harness.Expect(t, keyed(got.Get("agents.edges").Array(), "node.key"), w.billsOfCalls(func(_ corpus.Round, call corpus.Call) string { return call.Agent }))
	for _, edge := range got.Get("users.edges").Array() {
		harness.Expect(t, edge.Get("stats"), byUser[edge.Get("node.key").Str])
	}
	var costs []float64
	for _, bill := range byConversation {
		costs = append(costs, gjson.Get(jsonText(bill), "cost.usd").Float())
	}
	slices.SortFunc(costs, func(a, b float64) int { return cmp.Compare(b, a) })
	harness.Expect(t, got.Get("conversations.nodes.#.cost.usd"), costs[:20])

	for _, name := range []string{"TracePage", "OneTrace", "TokensByModel", "LatencySeries", "SessionPage"} {
		client.Operation = name
		data := client.With(object{"id": newest[0].TraceID}).Query(t, operation(t, "reads.graphql"))
		if rows := data.Get("space.*.[nodes,rows,spans.nodes].0.#").Int(); rows == 0 {
			t.Errorf("%s gave no rows: %.200s", name, data.Raw)
		}
	}
}

// richPage asks for traces with all that a list shows beside them.
func richPage(t *testing.T, client harness.Client, size int) gjson.Result {
	t.Helper()
	reply := client.Post(t, fmt.Sprintf(`query($range: TimeRange) { space { traces(range: $range, first: %d) { nodes {
		traceId input user { key name } agent { name } conversation { title traceCount usage { totalTokens } }
		spans(first: 100) { nodes { name attributes user { key } conversation { conversationId } } } } } } }`, size))
	harness.Expect(t, harness.Data(t, reply).Get("space.traces.nodes.#"), size)
	return reply
}

func expectFixedRequests(t *testing.T, requests func(pageSize int) int64) {
	t.Helper()
	few, many := requests(5), requests(50)
	t.Logf("%d requests for 5 traces, %d for 50", few, many)
	// One request more for each trace would add 45. Their owners and conversations may need a few more rounds.
	if few == 0 || many > few+15 || many > 70 {
		t.Errorf("%d requests for a page of 5 traces, and %d for a page of 50", few, many)
	}
}
