package resolvers_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"spangraph/internal/fault"
	"spangraph/internal/store"
	"spangraph/internal/testenv"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// pageThrough follows endCursor through the list at a path, and gives one field of every node.
func (c *client) pageThrough(text, field string, path ...any) (values []string) {
	c.t.Helper()
	text = "query($after: String) " + strings.ReplaceAll(text, "PAGE", `{ edges { cursor node { `+field+` } } pageInfo { hasNextPage hasPreviousPage startCursor endCursor } }`)
	for after := any(nil); ; {
		page := c.get(text, vars{"after": after}, path...)
		edges, info := dig(page, "edges").([]any), dig(page, "pageInfo").(vars)
		for _, edge := range edges {
			values = append(values, dig(edge, "node", field).(string))
		}
		if info["hasPreviousPage"] != (after != nil) || info["startCursor"] != dig(edges, 0, "cursor") || info["endCursor"] != dig(edges, len(edges)-1, "cursor") {
			c.t.Fatalf("pageInfo does not fit its page: %v", page)
		}
		if after = info["endCursor"]; info["hasNextPage"] == false {
			return values
		}
	}
}

func TestEveryListPages(t *testing.T) {
	c := newClient(t, shopSpace())
	for _, list := range []struct{ fields, field, path, want string }{
		{`traces(first: 3, after: $after) PAGE`, "traceId", "traces", "#e #c #b #a"},
		{`traces(first: 1, after: $after, orderBy: {by: COST}) PAGE`, "traceId", "traces", "#a #b #c #e"},
		{`spans(first: 2, after: $after, filter: {kind: [MODEL]}) PAGE`, "spanId", "spans", "@2 @3 @7 @6 @3"},
		{`trace(traceId: "#a") { spans(first: 3, after: $after) PAGE }`, "spanId", "trace spans", "@1 @2 @3 @4 @5 @6 @7"},
		{`conversations(first: 1, after: $after) PAGE`, "conversationId", "conversations", "chat-2 CHAT1"},
		{`conversation(conversationId: "chat-1") { traces(first: 2, after: $after) PAGE }`, "traceId", "conversation traces", "#d #a #b"},
		{`agents(first: 1, after: $after) PAGE`, "key", "agents", "shopper CLERK"},
		{`agent(key: "shopper") { tools(first: 1, after: $after) PAGE }`, "name", "agent tools", "stock custom"},
		{`users(first: 1, after: $after, orderBy: {by: COST}) PAGE`, "key", "users", "U17 U18"},
		{`user(key: "U17") { traces(first: 1, after: $after) PAGE }`, "traceId", "user traces", "#b #a"},
	} {
		t.Run(list.fields, func(t *testing.T) {
			path := []any{"space"}
			for name := range strings.FieldsSeq(list.path) {
				path = append(path, name)
			}
			got := strings.Join(c.in(t).pageThrough(short.Replace(shop(list.fields)), list.field, path...), " ")
			if want := short.Replace(list.want); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}

func TestGroupsPage(t *testing.T) {
	c := newClient(t, shopSpace())
	const text = `query($after: String) { space(id: "shop") { spanMetrics(groupBy: {dimensions: [KIND]}, first: 3, after: $after) {
		truncated rows { key { kind } stats { count } } %s } } }`
	c.expect(fmt.Sprintf(text, ""), `true MODEL 5 AGENT 3 TOOL 3`)
	cursor := c.get(fmt.Sprintf(text, "endCursor"), nil, "space", "spanMetrics", "endCursor")
	c.expect(fmt.Sprintf(text, ""), `false OTHER 2 ROUND 2`, vars{"after": cursor})
}

// The newest traces belong to one old conversation, and many conversations start in one millisecond.
func TestNewestConversationsMissNone(t *testing.T) {
	batch, want := store.Batch{Space: "shop"}, []string{}
	add := func(conversation string, ago time.Duration) {
		batch.Records = append(batch.Records, run{len(batch.Records) + 1, now.Add(-ago)}.span(1, 0, "turn", 0, 1, attrs{"gen_ai.conversation.id": conversation}))
	}
	for i := range 60 {
		want = append(want, fmt.Sprintf("chat-%02d", i))
		add(want[i], time.Duration(1+i/40*i)*time.Minute)
		add(want[i], time.Duration(60-i)*time.Second)
		add("old", time.Duration(i+1)*time.Millisecond)
	}
	add("old", 10*time.Hour)
	got := newClient(t, batch).pageThrough(shop(`conversations(first: 3, after: $after) PAGE`), "conversationId", "space", "conversations")
	if want = append(want, "old"); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestConversationsWithATraceMissNone(t *testing.T) {
	const conversations = 700
	batch := store.Batch{Space: "shop"}
	says := func(i int) string { return fmt.Sprintf("every %t often %t seldom %t", true, i%3 == 0, i%290 == 1) }
	for i := range conversations { // only the second turn speaks, and a higher number is both older and longer
		id, began := fmt.Sprintf("chat-%03d", i), now.Add(-time.Hour-time.Duration(i)*time.Second)
		batch.Records = append(batch.Records,
			run{2*i + 1, began}.span(1, 0, "turn", 0, 1, attrs{"gen_ai.conversation.id": id}),
			run{2*i + 2, now.Add(-time.Minute)}.span(1, 0, says(i), 0, 1, attrs{"gen_ai.conversation.id": id, "gen_ai.operation.name": "chat", "gen_ai.input.messages": says(i)}))
	}
	c := newClient(t, batch)
	for _, words := range []string{"every true", "often true", "seldom true"} {
		var want []string
		for i := range conversations {
			if strings.Contains(says(i), words) {
				want = append(want, fmt.Sprintf("chat-%03d", i))
			}
		}
		for _, order := range []string{"{by: START_TIME}", "{by: DURATION, direction: ASC}"} {
			list := `conversations(filter: {hasTrace: {text: "` + words + `"}}, orderBy: ` + order + `, first: 30`
			if got := c.pageThrough(shop(list+", after: $after) PAGE"), "conversationId", "space", "conversations"); !slices.Equal(got, want) {
				t.Errorf("%s by %s:\ngot  %v\nwant %v", words, order, got, want)
			}
			c.expect(shop(list+") { totalCount nodes { conversationId } }"), fmt.Sprint(len(want), " ", strings.Join(want[:min(30, len(want))], " ")))
		}
	}
}

func TestConversationsByScoreMissNone(t *testing.T) {
	for _, steps := range []int{2, 8, 1 << 16} { // of a score; few make many ties
		random, batch := rand.New(rand.NewPCG(testenv.Seed(t), 0)), store.Batch{Space: "shop"}
		means := map[string]float64{}
		for i := range 200 {
			id, sum, count := fmt.Sprintf("chat-%03d", i), 0.0, 0.0
			score := func(target trace.Target) {
				value := float64(random.IntN(steps))/float64(steps) - 0.25
				batch.Logs, sum, count = append(batch.Logs, dialect.LogOf(&trace.Score{Target: target, Name: "good", Value: &value, Time: now})), sum+value, count+1
			}
			for range 1 + random.IntN(3) {
				batch.Records = append(batch.Records, run{len(batch.Records) + 1, now.Add(-time.Hour)}.span(1, 0, "turn", 0, 1, attrs{"gen_ai.conversation.id": id}))
				if random.IntN(4) > 0 {
					score(trace.Target{TraceID: traceID(len(batch.Records))})
				}
			}
			if random.IntN(10) == 0 {
				score(trace.Target{Conversation: id})
			}
			means[id] = sum / count
		}
		c := newClient(t, batch)
		for direction, sign := range map[string]float64{"ASC": -1, "DESC": 1} {
			want := slices.SortedFunc(maps.Keys(means), func(a, b string) int { // NaN is least, and so last
				return cmp.Or(cmp.Compare(sign*means[b], sign*means[a]), cmp.Compare(a, b))
			})
			got := c.pageThrough(shop(`conversations(orderBy: {by: SCORE, score: "good", direction: `+direction+`}, first: 4, after: $after) PAGE`), "conversationId", "space", "conversations")
			if !slices.Equal(got, want) {
				t.Errorf("%d steps, %s:\ngot  %v\nwant %v", steps, direction, got, want)
			}
		}
	}
}

func TestACursorKeepsNowAndItsQuery(t *testing.T) {
	c := newClient(t, shopSpace(), labSpace())
	const text = `query($after: String, $space: ID = "shop", $from: DateTime = "now-3h", $filter: TraceFilter) {
		space(id: $space) { traces(range: {from: $from}, filter: $filter, first: 3, after: $after) { nodes { traceId } %s } } }`
	cursor := c.get(fmt.Sprintf(text, "pageInfo { endCursor }"), nil, "space", "traces", "pageInfo", "endCursor")
	c.clock = func() time.Time { return now.AddDate(0, 0, 1) }
	c.expect(fmt.Sprintf(text, ""), traceID(0xa), vars{"after": cursor})
	for _, other := range []vars{{"space": "lab"}, {"from": "now-4h"}, {"filter": vars{"name": []string{}}}} {
		other["after"] = cursor
		c.refused(fmt.Sprintf(text, ""), fault.BadUserInput, "another query", other)
	}

	const spans = `query($id: ID!, $after: String) { space(id: "shop") { trace(traceId: $id) { spans(first: 1, after: $after) { pageInfo { endCursor } } } } }`
	cursor = c.get(spans, vars{"id": traceID(0xa)}, "space", "trace", "spans", "pageInfo", "endCursor")
	c.refused(spans, fault.BadUserInput, "another query", vars{"id": traceID(0xb), "after": cursor})
}

func TestNodesComeBackByID(t *testing.T) {
	c := newClient(t, shopSpace())
	const text = `query($id: ID!) { node(id: $id) { __typename ... on Trace { traceId } ... on Span { attribute(key: "error.type") }
		... on Conversation { title } ... on Agent { key } ... on Tool { name } ... on User { userId } } }`
	span := c.get(short.Replace(spanOfA("@4", `id trace { id } conversation { id } agent { id } user { id } toolCall { tool { id } }`)), nil, "space", "trace", "span")
	ids := map[string]any{
		"Span Timeout": dig(span, "id"), "Trace " + traceID(0xa): dig(span, "trace", "id"), "Conversation Cups": dig(span, "conversation", "id"),
		"Agent shopper": dig(span, "agent", "id"), "User user-17": dig(span, "user", "id"), "Tool stock": dig(span, "toolCall", "tool", "id"),
	}
	stranger := c.in(t)
	stranger.grant.Spaces = []string{"lab"}
	for want, id := range ids {
		c.expect(text, want, vars{"id": id})
		c.expect(`query($id: ID!) { node(id: $id) { id } }`, id.(string), vars{"id": id})
		stranger.refused(text, fault.Forbidden, "shop", vars{"id": id})
	}
	c.expect(`mutation { clearSpace(id: "shop") }`, `17`)
	for _, id := range ids {
		c.expect(text, "null", vars{"id": id})
	}
}
