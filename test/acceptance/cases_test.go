package acceptance

import (
	"fmt"
	"testing"
	"time"

	"spangraph/internal/store"
	"spangraph/internal/store/storetest/fixture"
	"spangraph/internal/testenv"
	"spangraph/internal/trace"
	"spangraph/test/harness"
)

func at(text string) time.Time {
	parsed, err := time.Parse("2006-01-02 15:04", text)
	if err != nil {
		panic(err)
	}
	return parsed
}

// TestCases holds the small cases that only the API can answer. Each has days of its own.
func TestCases(t *testing.T) {
	t.Parallel()
	space := testenv.Space(t)
	turn := func(conversation, title string) trace.Attributes {
		return trace.Attributes{"gen_ai.conversation.id": conversation, "elastic.conversation.title": title, "user.id": "user-1"}
	}
	delegating := newRun("delegating", at("2026-07-01 09:00"))
	outer := delegating.add(delegating.add("", "CHAIN", "support", 0, 900, turn("handed-on", "Refund")), "AGENT", "support", 0, 800)
	delegating.add(outer, "LLM", "small", 0, 100, tokens(100, 10))
	inner := delegating.add(delegating.add(outer, "TOOL", "ask_billing", 100, 700), "AGENT", "billing", 100, 600)
	delegating.add(inner, "LLM", "small", 100, 200, tokens(200, 20))
	delegating.add(inner, "TOOL", "orders.get", 200, 300)

	batches := []store.Batch{delegating.Batch}
	for i, count := range []string{`{"intValue": "25"}`, `{"intValue": 25}`, `{"stringValue": "25"}`} {
		batches = append(batches, fixture.Decode(t, fmt.Appendf(nil, `{"resourceSpans": [{"scopeSpans": [{"spans": [{
			"traceId": "%032x", "spanId": "00000000000000a1", "name": "chat counted", "startTimeUnixNano": "%d", "endTimeUnixNano": "%[2]d",
			"attributes": [{"key": "gen_ai.usage.input_tokens", "value": %s}]}]}]}]}`, i+1, at("2026-02-01 12:00").UnixNano(), count)))
	}
	for i, c := range []struct {
		start  string
		onRoot trace.Attributes
	}{
		{"2026-05-11 06:30", nil}, {"2026-05-11 07:30", nil},
		{"2026-03-28 22:30", nil}, {"2026-03-29 21:30", nil}, {"2026-03-29 22:30", nil},
		{"2026-04-10 00:10", nil}, {"2026-04-10 00:20", nil},
		{"2026-06-01 23:30", turn("long", "Old title")}, {"2026-06-02 00:30", turn("long", "New title")}, {"2026-06-02 09:00", turn("short", "Other")},
		{"2026-08-01 12:00", nil}, {"2026-08-01 12:00", nil}, {"2026-08-01 12:00", nil}, {"2026-08-01 12:00", nil}, {"2026-08-01 12:00", nil},
	} {
		batches = append(batches, oneCall(fmt.Sprint("case ", i), at(c.start), c.onRoot).Batch)
	}
	series := func(from, to, groupBy string) string {
		return `spanMetrics(range: {from: "` + from + `", to: "` + to + `"}, filter: {kind: [MODEL]}, groupBy: {` + groupBy + `}) { rows { key { time } stats { count } } }`
	}
	const points, june, july = "rows.#.[key.time,stats.count]", `range: {from: "2026-06-01", to: "2026-06-03"}`, `range: {from: "2026-07-01", to: "2026-07-02"}`

	// With the test's prices, each oneCall costs $0.012.
	cases := []struct{ name, field, path, want string }{
		{"by day in Los Angeles", series("2026-05-11", "2026-05-12", `interval: DAY, timeZone: "America/Los_Angeles"`), points,
			`[["2026-05-10T07:00:00Z", 1], ["2026-05-11T07:00:00Z", 1]]`},
		{"a day of 23 hours", series("2026-03-28", "2026-03-30", `interval: DAY, timeZone: "Europe/Berlin"`), points,
			`[["2026-03-27T23:00:00Z", 1], ["2026-03-28T23:00:00Z", 1], ["2026-03-29T22:00:00Z", 1]]`},
		{"hours that begin at a quarter past, gaps filled", series("2026-04-10", "2026-04-10T02:00:00Z", `interval: HOUR, timeZone: "Asia/Kathmandu"`), points,
			`[["2026-04-09T23:15:00Z", 1], ["2026-04-10T00:15:00Z", 1], ["2026-04-10T01:15:00Z", 0]]`},
		{"by month", series("2026-03-01", "2026-06-01", `interval: MONTH`), points,
			`[["2026-03-01T00:00:00Z", 3], ["2026-04-01T00:00:00Z", 2], ["2026-05-01T00:00:00Z", 2]]`},

		{"a count in each of its JSON forms", `spans(range: {from: "2026-02-01", to: "2026-02-02"}) { nodes { usage { inputTokens } } }`,
			"nodes.#.usage.inputTokens", `[25, 25, 25]`},
		{"a conversation adds up its traces and has the latest title",
			`conversation(conversationId: "long") { title traceCount startTime endTime cost { usd } user { userId } }`, "@this",
			`{"title": "New title", "traceCount": 2, "startTime": "2026-06-01T23:30:00Z", "endTime": "2026-06-02T00:30:01Z", "cost": {"usd": 0.024}, "user": {"userId": "user-1"}}`},
		{"two short traces an hour apart are a long conversation",
			`conversations(` + june + `, filter: {durationMs: {gte: 1800000}}) { nodes { conversationId } }`, "nodes.#.conversationId", `["long"]`},
		{"conversations by cost", `conversations(` + june + `, filter: {costUsd: {gt: 0.01}}, orderBy: {by: COST, direction: ASC}) { nodes { conversationId } }`,
			"nodes.#.conversationId", `["short", "long"]`},
		{"a node covers its life and an edge the range",
			`conversations(range: {from: "2026-06-01", to: "2026-06-02"}) { edges { node { title traceCount } stats { count } } }`, "edges",
			`[{"node": {"title": "New title", "traceCount": 2}, "stats": {"count": 1}}]`},
		{"the root's user has the call's tokens",
			`user(key: "` + hashed("user-1") + `") { stats(` + june + `) { count conversationCount usage { totalTokens } } }`, "stats",
			`{"count": 3, "conversationCount": 2, "usage": {"totalTokens": 2700}}`},

		{"a sub-agent is charged its own calls and has its own tools",
			`agent(key: "billing") { stats(` + july + `) { count usage { totalTokens } } tools(` + july + `) { nodes { name } } traces(` + july + `) { nodes { agent { key } } } }`,
			"[stats.count,stats.usage.totalTokens,tools.nodes.#.name,traces.nodes.#.agent.key]", `[1, 220, ["orders.get"], ["support"]]`},
		{"a tool knows its agents", `tool(name: "ask_billing") { agents(` + july + `) { edges { node { key } stats { count durationMs { max } } } } }`,
			"agents.edges.#.[node.key,stats.count,stats.durationMs.max]", `[["support", 1, 600]]`},
		{"a conversation knows its sub-agents", `conversation(conversationId: "handed-on") { agents { key } }`, "agents.#.key", `["billing", "support"]`},
		{"one range against another",
			`compare(` + july + `, baselineRange: {from: "2026-06-01", to: "2026-06-03"}) { totalTokens { baseline candidate difference differenceLow } }`,
			"0.totalTokens", `{"baseline": 900, "candidate": 330, "difference": -570, "differenceLow": null}`},
	}

	harness.EachStore(t, harness.PriceFlags(t), func(t *testing.T, backend *harness.Backend) {
		backend.Write(t, space, batches...)
		client := backend.Reader(t, space)
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				harness.Expect(t, client.Query(t, `{ space { it: `+c.field+` } }`).Get("space.it").Get(c.path), c.want)
			})
		}
		t.Run("cursors", func(t *testing.T) { checkCursors(t, client) })
		t.Run("late spans show within 2 s", func(t *testing.T) { checkLateSpans(t, backend, space) })
	})
}

func checkCursors(t *testing.T, client harness.Client) {
	const query = `query($after: String, $order: Order) { space { traces(range: {from: "2026-08-01", to: "2026-08-02"}, first: 2, after: $after, orderBy: $order) {
		totalCount nodes { traceId } pageInfo { hasNextPage endCursor } } } }`
	seen, cursor := map[string]bool{}, any(nil)
	for _, want := range []string{`[5, 2, true]`, `[5, 2, true]`, `[5, 1, false]`} {
		page := client.With(object{"after": cursor}).Query(t, query).Get("space.traces")
		harness.Expect(t, page.Get("[totalCount,nodes.#,pageInfo.hasNextPage]"), want)
		for _, id := range page.Get("nodes.#.traceId").Array() {
			seen[id.Str] = true
		}
		cursor = page.Get("pageInfo.endCursor").Str
	}
	if len(seen) != 5 {
		t.Errorf("the pages held %d of five traces with one start time", len(seen))
	}

	for _, c := range []struct{ name, query, code string }{
		{"a cursor of another order", query, "BAD_USER_INPUT"},
		{"an unknown zone", `{ space { spanMetrics(groupBy: {interval: DAY, timeZone: "Mars/Olympus"}) { truncated } } }`, "BAD_USER_INPUT"},
		{"from after to", `{ space { traces(range: {from: "2026-02-01", to: "2026-01-01"}) { totalCount } } }`, "BAD_USER_INPUT"},
		{"too many rows", `{ space { spanMetrics(range: {from: "2025-01-01", to: "2027-01-01"}, groupBy: {interval: MINUTE}) { rows { stats { count } } } } }`, "LIMIT_EXCEEDED"},
	} {
		reply := client.With(object{"after": cursor, "order": object{"by": "COST"}}).Post(t, c.query)
		if reply.Get("errors.0.extensions.code").Str != c.code {
			t.Errorf("%s: got %.300s, want %s", c.name, reply.Raw, c.code)
		}
	}
}

func checkLateSpans(t *testing.T, backend *harness.Backend, space string) {
	r := newRun("late", at("2026-09-01 10:00"))
	root := r.add("", "CHAIN", "support", 0, 1000, trace.Attributes{"user.id": "user-2"})
	r.add(root, "LLM", "small", 0, 400, tokens(100, 10))
	r.add(root, "LLM", "small", 500, 900, tokens(200, 20))
	client := backend.Reader(t, space)
	for _, step := range []struct {
		span int
		want string
	}{{1, `[[null, 110]]`}, {0, `[[{"userId": "user-2"}, 110]]`}, {2, `[[{"userId": "user-2"}, 330]]`}} {
		backend.Write(t, space, store.Batch{Records: r.Records[step.span : step.span+1]})
		time.Sleep(2 * time.Second)
		got := client.Query(t, `{ space { spanMetrics(range: {from: "2026-09-01", to: "2026-09-02"}, groupBy: {dimensions: [USER]}) {
			rows { key { user { userId } } stats { usage { totalTokens } } } } } }`)
		harness.Expect(t, got.Get("space.spanMetrics.rows.#.[key.user,stats.usage.totalTokens]"), step.want)
	}
}
