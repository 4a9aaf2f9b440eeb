package resolvers_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"spangraph/internal/fault"
	"spangraph/internal/store"
	"spangraph/internal/trace"
)

const (
	variants = `baseline: {attributes: [{key: "app.variant", equals: "baseline"}]}, candidate: {attributes: [{key: "app.variant", equals: "candidate"}]}`
	change   = `{ baseline candidate difference relative }`
)

var metricExamples = []example{
	{"axis", shop(`spanMetrics { from to interval truncated priceVersion }`), `2026-05-10T12:00:00Z 2026-05-11T12:00:00Z null false round`},
	{"the day before a time", shop(`spanMetrics(range: {to: "2026-05-11T12:30:00+02:00"}, groupBy: {interval: AUTO}) { from to interval total { count } }`),
		`2026-05-10T10:30:00Z 2026-05-11T10:30:00Z FIFTEEN_MINUTES 7`},
	{"counts", shop(`spanMetrics { total { count errorCount traceCount conversationCount userCount usage { totalTokens } cost { usd unpricedCalls } } }
		traceMetrics { total { count errorCount errorRate traceCount usage { totalTokens } } }`), `15 2 4 2 2 726 1.11 1  4 1 0.25 4 726`},
	{"distributions", lab(`traceMetrics(filter: {attributes: [{key: "app.variant", equals: "baseline"}]}) { total {
		durationMs { count sum mean min max stdDev p95 p99 percentile(p: 0) histogram(bounds: [1000, 3000]) coarse: histogram(bounds: 2500.5) }
		totalTokens { p50 } costUsd { sum } attribute(key: "app.passed") { mean } } }`),
		`3 6000 2000 1000 3000 1000 3000 3000 1000  0 2 1  2 1  100 0.03 1`},
	{"no numbers", shop(`traceMetrics { total { attribute(key: "app.none") { count sum mean min max stdDev p50 histogram(bounds: [1]) } } }`),
		`0 null null null null null null 0 0`},
	{"the top groups and the whole total", shop(`spanMetrics(filter: {kind: [MODEL]}, groupBy: {dimensions: [MODEL, REQUEST_MODEL, PROVIDER]},
		orderBy: {by: TOTAL_TOKENS}, first: 2) { truncated total { count } rows { key { model requestModel provider name time } stats { usage { totalTokens } } } }`),
		`true 5  large large acme null null 550  large-v2 large acme null null 110`},
	{"ties by key, the missing one last", shop(`spanMetrics(filter: {status: [ERROR]}, groupBy: {dimensions: [ERROR_TYPE, KIND, STATUS, SERVICE, NAME, SPACE]}) {
		rows { key { errorType kind status service name space } } }`),
		`Timeout TOOL ERROR kibana execute_tool stock shop  null OTHER ERROR web request shop`},
	{"owners", shop(`spanMetrics(filter: {kind: [MODEL]}, groupBy: {dimensions: [AGENT, USER, CONVERSATION]}, orderBy: {by: COST}) {
		rows { key { agent { name } user { userId } conversation { traceCount } } stats { cost { usd } } } }`),
		`Buyer user-17 3 1.1  custom user-17 3 0.01  null user-18 1 null`},
	{"every order", shop(`a: spanMetrics(filter: {kind: [TOOL]}, groupBy: {dimensions: [TOOL]}, orderBy: {by: ERROR_RATE}) { rows { key { tool { name } } } }
		b: tools(orderBy: {by: ERROR_COUNT, direction: ASC}) { nodes { name } } c: tools(orderBy: {by: MEAN_DURATION, direction: ASC}) { edges { node { name } stats { count } } }
		d: tools(orderBy: {by: P95_DURATION, direction: ASC}) { nodes { name } } e: tools(orderBy: {by: MAX_DURATION, direction: ASC}) { nodes { name } }
		f: users(orderBy: {by: INPUT_TOKENS, direction: ASC}) { nodes { userId } } g: users(orderBy: {by: OUTPUT_TOKENS}) { nodes { userId } }`),
		`stock custom  custom stock  stock 2 custom 1  stock custom  stock custom  user-18 user-17  user-17 user-18`},
	{"equal texts are one group", shop(`traceMetrics(groupBy: {attributes: [{key: "app.size"}]}) { rows { key { attribute(key: "app.size", on: ROOT) } stats { count } } }`),
		`{"space": {"traceMetrics": {"rows": [{"key": {"attribute": 30}, "stats": {"count": 2}},
		{"key": {"attribute": 2.5}, "stats": {"count": 1}}, {"key": {"attribute": null}, "stats": {"count": 1}}]}}}`},
	{"attributes of the root and the resource", shop(`spanMetrics(filter: {kind: [TOOL]},
		groupBy: {attributes: [{key: "app.tags", on: ROOT}, {key: "service.name", on: RESOURCE}]}) {
		rows { key { tags: attribute(key: "app.tags", on: ROOT) service: attribute(key: "service.name", on: RESOURCE) own: attribute(key: "app.tags") } stats { count } } }`),
		`null kibana null 2  big red kibana big red 1`},
	{"gaps filled, oldest first", shop(`traceMetrics(range: {from: "now-150m"}, groupBy: {dimensions: [STATUS], interval: HOUR}, filter: {agentic: true}) {
		rows { key { time status } stats { count durationMs { max } } } }`),
		`2026-05-11T09:00:00Z OK 0 null  2026-05-11T09:00:00Z ERROR 0 null  2026-05-11T10:00:00Z OK 1 1000  2026-05-11T10:00:00Z ERROR 0 null
		2026-05-11T11:00:00Z OK 1 2000  2026-05-11T11:00:00Z ERROR 1 4000`},
	{"days that start at 11:15 UTC", shop(`traceMetrics(groupBy: {interval: DAY, timeZone: "Pacific/Chatham"}) { rows { key { time } stats { count } } }`),
		`2026-05-10T11:15:00Z 2  2026-05-11T11:15:00Z 2`},
	{"a conversation over its own days", shop(`traceMetrics(filter: {conversationId: ["chat-1"]}, groupBy: {interval: DAY}) { from rows { stats { count } } }`),
		`2026-05-09T10:00:00Z 1 0 2`},
	{"an empty range", shop(`traceMetrics(range: {from: "now", to: "now"}, groupBy: {interval: AUTO}) { total { count } rows { stats { count } } }`), `0`},
	{"one key in two spaces is two agents", `{ spanMetrics(filter: {agentKey: ["shopper"], kind: [AGENT]}, groupBy: {dimensions: [AGENT]}) {
		rows { key { space agent { name stats { count } } } stats { count } } } }`, `lab Trial 7 7  shop Buyer 2 2`},
	{"chosen spaces", `{ all: traceMetrics(groupBy: {dimensions: [SPACE]}) { rows { key { space } stats { count } } }
		one: traceMetrics(spaces: ["shop", "shop"]) { total { count } } none: traceMetrics(spaces: []) { total { count } } }`, `lab 7 shop 4  4  0`},

	{"variants by case", lab(`compare(` + variants + `, groupBy: {attributes: [{key: "app.case"}]}) { key { attribute(key: "app.case") }
		baseline { count } candidate { count } durationMs ` + change + ` totalTokens { difference differenceLow differenceHigh } costUsd { candidate } }`),
		`x 3 3  2000 4000 2000 1  0 0 0  0.01   y 0 1  null 5000 null null  null null null  0.01`},
	{"an attribute's change", lab(`compare(` + variants + `) { attribute(key: "app.passed") ` + change + ` }`), `1 0.25 -0.75 -0.75`},
	{"this week against last", lab(`compare(range: {from: "2026-05-10"}, baselineRange: {from: "2026-05-03", to: "2026-05-06"},
		filter: {attributes: [{key: "app.variant", equals: "baseline"}]}, groupBy: {interval: DAY}) { key { time } durationMs ` + change + ` }`),
		`2026-05-10T00:00:00Z null null null null  2026-05-11T00:00:00Z 8000 2000 -6000 -0.75  null null null null null`},
}

func TestCompareGivesWelchsInterval(t *testing.T) {
	got := newClient(t, labSpace()).get(lab(`compare(`+variants+`, filter: {attributes: [{key: "app.case", equals: "x"}]}) {
		durationMs { differenceLow differenceHigh } }`), nil, "space", "compare", 0, "durationMs").(vars)
	// Variances of 1 and 4 s² in three values each: a standard error of 1.291 s, and t = 3.219 at 50/17 degrees of freedom.
	for name, want := range map[string]float64{"differenceLow": -2155.5, "differenceHigh": 6155.5} {
		if math.Abs(got[name].(float64)-want) > 1 {
			t.Errorf("%s is %v, want %v", name, got[name], want)
		}
	}
}

// Only trace d, of 9 May, is short, and the other two of its conversation are of 11 May.
func TestCompareKeepsEachSideInItsOwnDayWithoutARange(t *testing.T) {
	newClient(t, shopSpace()).expect(shop(`compare(filter: {conversationId: ["chat-1"]}, groupBy: {interval: DAY},
		baseline: {durationMs: {lt: 1000}}, candidate: {durationMs: {gte: 1000}}) { baseline { count } candidate { count } }`), `1 0 0 0 0 2`)
}

func TestNullForAConditionIsBadInput(t *testing.T) {
	const text = `query($wanted: Boolean = true) { ...Who } fragment Who on Query { viewer @include(if: $wanted) { scopes } }`
	c := newClient(t, shopSpace())
	c.refused(text, fault.BadUserInput, "$wanted", vars{"wanted": nil})
	if response := c.run(text); len(response.Errors) > 0 {
		t.Errorf("with the default: %v", response.Errors)
	}
}

func TestATraceCountsOnceInEachGroupBucketAndTotal(t *testing.T) {
	midnight := now.Truncate(24 * time.Hour)
	early, across, late := run{1, midnight.Add(-14 * time.Hour)}, run{2, midnight.Add(-time.Second)}, run{3, midnight.Add(9 * time.Hour)}
	large, small := chat("large", 1, 1), chat("small", 1, 1)
	c := newClient(t, store.Batch{Space: "shop", Records: []trace.Record{
		early.span(1, 0, "request", 0, 4000),
		early.span(2, 1, "chat", 0, 10, large, attrs{"app.size": "30"}),
		early.span(3, 1, "chat", 2000, 2010, large, attrs{"app.size": int64(30), "gen_ai.provider.name": "other"}),
		early.span(4, 1, "chat", 3000, 3010, small),
		across.span(1, 0, "request", 0, 4000),
		across.span(2, 1, "chat", 0, 10, large), across.span(3, 1, "chat", 2000, 2010, large), across.span(4, 1, "chat", 3000, 3010, small),
		late.span(1, 0, "chat", 0, 10, small),
	}})
	var together, wantTogether string
	for i, example := range []struct{ from, groupBy, want string }{ // the total, and then the rows
		{"2026-05-10", `dimensions: [MODEL, PROVIDER]`, `3  2 3 1`},
		{"2026-05-10", `dimensions: [MODEL]`, `3  2 3`},
		{"2026-05-10", `dimensions: [KIND]`, `3  3`},
		{"2026-05-10", `interval: DAY`, `3  2 2`},
		{"2026-05-10", `dimensions: [MODEL], interval: DAY`, `3  2 1  1 2`},
		{"2026-05-10", `attributes: [{key: "app.size"}]`, `3  3 1`},
		{"2026-05-11", `dimensions: [MODEL]`, `2  2 1`},
	} {
		field := fmt.Sprintf(`m%d: spanMetrics(range: {from: %q}, filter: {kind: [MODEL]}, groupBy: {%s}) { total { traceCount } rows { stats { traceCount } } } `,
			i, example.from, example.groupBy)
		c.expect(shop(field), example.want)
		together, wantTogether = together+field, wantTogether+" "+example.want
	}
	c.expect(shop(together), wantTogether)
}
