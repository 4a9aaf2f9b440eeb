package resolvers_test

import (
	"strings"
	"testing"
	"time"

	"spangraph/auth"
	"spangraph/internal/fault"
	"spangraph/internal/store"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// shopScores are, all named "good": 1 on trace a's first call, 0.5 on trace a, 0.25 on trace b, "no" on trace c, and 0 on its conversation.
func shopScores() (batch store.Batch) {
	for i, score := range []trace.Score{
		{Target: trace.Target{TraceID: traceID(0xa), SpanID: spanID(3)}, Value: new(1.0), Label: "yes", Explanation: "Right tool", Source: trace.ScoreByModel},
		{Target: trace.Target{TraceID: traceID(0xa)}, Value: new(0.5), Label: "yes"},
		{Target: trace.Target{TraceID: traceID(0xb)}, Value: new(0.25)},
		{Target: trace.Target{TraceID: traceID(0xc)}, Label: "no"},
		{Target: trace.Target{Conversation: "chat-2"}, Value: new(0.0)},
	} {
		score.Name, score.Author, score.Time = "good", "judge", now.Add(time.Duration(i)*time.Second)
		batch.Space, batch.Logs = "shop", append(batch.Logs, dialect.LogOf(&score))
	}
	return batch
}

var analysisExamples = []example{
	{"scores", traceA(`scores { name value label explanation source author time span { spanId } } span(spanId: "@3") { scores { value } }`),
		`good 1 yes Right tool MODEL judge 2026-05-11T12:00:00Z @3  good 0.5 yes null null judge 2026-05-11T12:00:01Z null  1`},
	{"a conversation's own scores", shop(`scoreNames conversation(conversationId: "chat-2") { scores { value span { spanId } } }`), `good 0 null`},
	{"stats of scores", shop(`traceMetrics { total { score(name: "good") { count value { count mean } labels { label count } } } }`), `4 3 0.583333333333 yes 2 no 1`},
	{"scores obey the filter", shop(`traceMetrics(filter: {traceId: ["#b"]}) { total { score(name: "good") { count } } }
		spanMetrics(filter: {score: {name: "good"}}, groupBy: {dimensions: [MODEL]}) { rows { key { model } stats { score(name: "good") { value { mean } } } } }`), `1 large-v2 1`},
	{"by score", shop(`traces(orderBy: {by: SCORE, score: "good", direction: ASC}) { nodes { traceId } }
		low: traces(filter: {score: {name: "good", value: {lt: 0.5}}}) { nodes { traceId } } no: traces(filter: {score: {name: "good", label: ["no"]}}) { nodes { traceId } }`),
		`#b #a #c #e  #b  #c`},
	{"the worst conversations", shop(`conversations(orderBy: {by: SCORE, score: "good", direction: ASC}) {
			edges { stats { score(name: "good") { count } } node { conversationId traces(orderBy: {by: SCORE, score: "good"}) { nodes { traceId } } } } }
		own: conversations(filter: {score: {name: "good", value: {lte: 0}}}) { nodes { conversationId } }
		ofTraces: conversations(filter: {score: {name: "good", label: ["yes"]}}) { nodes { conversationId } }`), `2 chat-2 #c  3 CHAT1 #a #b #d  chat-2  CHAT1`},

	{"who calls whom", shop(`spanMetrics(filter: {kind: [AGENT]}, groupBy: {dimensions: [CALLER, AGENT]}) { rows { key { caller { key name } agent { key } } stats { count } } }`),
		`null shopper 2  shopper Buyer CLERK 1`},
	{"under, above and after", shop(`under: spans(filter: {under: {tool: ["stock"]}}) { nodes { spanId } } above: spans(filter: {kind: [TOOL], above: {model: ["small"]}}) { nodes { traceId } }
		after: spans(filter: {kind: [TOOL], after: {tool: ["stock"]}}) { nodes { name } }
		trace(traceId: "#a") { spans(filter: {after: {errorText: "TOO slow"}}) { nodes { spanId } } }`), `@6 @5  #a  execute_tool custom  @7`},
	{"counts and findings", shop(`many: traces(filter: {modelCallCount: {gt: 1}}) { nodes { traceId } } tools: traces(filter: {toolCallCount: {gte: 2}}) { nodes { traceId } }
		relays: traces(filter: {finding: [RELAY_CALL]}) { nodes { traceId } } none: traces(filter: {finding: [REPEATED_TOOL_CALL]}) { totalCount }`), `#a #b #a 0`},
	{"a tool's cost with all that it called", shop(`tools(orderBy: {by: COST}) { edges { node { name } stats { cost { usd } totalCost { usd } modelCalls { max } selfTimeMs { sum } } } }`),
		`stock null 0.01 1 200  custom null null 0 500`},
	{"a tool's tokens with all that it called", shop(`tools { edges { node { name } stats { usage { totalTokens } totalUsage { inputTokens outputTokens } } } }
		traceMetrics(filter: {traceId: ["#a"]}) { total { totalUsage { totalTokens } } }`),
		`stock 0 50 5  custom 0 0 0  385`},
	{"time by kind", shop(`traceMetrics(filter: {traceId: ["#a", "#c"]}) { total { timeByKind { kind durationMs share } totalCost { usd } } }`),
		`MODEL 2600 0.52 OTHER 2000 0.4 AGENT 200 0.04 ROUND 100 0.02 TOOL 100 0.02  0.61`},
	{"model health", shop(`spanMetrics(filter: {finishReason: ["tool_calls"], timeToFirstTokenMs: {lt: 200}, costUsd: {gt: 0.1}}, groupBy: {dimensions: [FINISH_REASON]}) {
		rows { key { finishReason } stats { inputTokens { max } timeToFirstTokenMs { p95 } outputTokensPerSecond { mean } } } }`), `tool_call 100 125 33.333333`},
	{"filtered lists", shop(`users(filter: {userId: ["user-18"]}) { nodes { key } } agents(filter: {costUsd: {lte: 0.5}}) { nodes { key } }
		tools(filter: {hasError: true}) { edges { stats { count } } } resourceAttributeKeys`), `U18 shopper 1 service.name`},
	{"days in a zone", shop(`spanMetrics(range: {from: "2026-05-09", to: "2026-05-12", timeZone: "Pacific/Auckland"}, filter: {kind: [MODEL]},
		groupBy: {attributes: [{key: "app.size", on: INHERITED}], interval: DAY, timeZone: "Pacific/Auckland", fillEmpty: false}, orderBy: {by: COST}) {
		from rows { key { localDate attribute(key: "app.size") } stats { cost { usd } } } }`),
		`2026-05-08T12:00:00Z  2026-05-09 null 0.2  2026-05-11 30 0.61  2026-05-11 2.5 0.5`},

	{"one denominator", shop(`compare { totalTokens { baselineCount candidate } costUsd { candidateCount } durationMs { candidateCount } errorRate { baseline } score(name: "good") { candidate candidateCount } }`),
		`3 242 2 4 0.25 0.5 2`},
	{"cases weighed alike", lab(`compare(` + variants + `, cases: {key: "app.case"}) { candidate { count } durationMs { candidate candidateCount } durationPercentile(p: 100) { difference differenceLow } }`),
		`4 4000 3 3000 null`},
	{"why tokens rose", lab(`explainChange(measure: TOKENS, ` + variants + `) { baseline candidate rest warnings { code }
		causes { factor contribution message key { agent { key } modelFamily } examples { usage { totalTokens } } } }`),
		`300 400 0  TRAFFIC 100 For agent "shopper", the number of traces went from 3 to 4. That added 100 tokens. shopper null 100 100 100`},
	{"what to fix", shop(`insights { kind traceCount usd durationMs key { modelFamily } examples { traceId } }`), `RELAY_CALLS 1 0.4 200 large #a  UNPRICED_MODEL 1 null null odd #c`},
	{"two runs", traceA(`diff(otherTraceId: "#b") { change own { spanId } other { spanId } } none: diff(otherTraceId: "nobody's") { change }`),
		`SAME @2 @2  SAME @3 @3  SAME @4 @4  REMOVED null @5  ADDED @5 null  ADDED @6 null  ADDED @7 null  null`},
}

func TestBadArgumentsOfAnalysesNameTheirMend(t *testing.T) {
	c := newClient(t, shopSpace())
	for text, mention := range map[string]string{
		`traces(orderBy: {by: SCORE}) { totalCount }`:                 `score: "correctness"`,
		`conversations(orderBy: {score: "good"}) { totalCount }`:      "by: SCORE",
		`traces(filter: {score: {name: ""}}) { totalCount }`:          "scoreNames",
		`traces(range: {timeZone: "Berlin"}) { totalCount }`:          "Europe/Berlin",
		`spanMetrics { rows { key { attribute(key: "app.size") } } }`: "groupBy.attributes",
		`compare { durationPercentile(p: 101) { baseline } }`:         "0 to 100",
		`explainChange(measure: COST) { rest }`:                       "baselineRange",
		`spanMetrics(groupBy: {attributes: [{key: "app.a", on: ROOT}, {key: "app.a", on: RESOURCE}]}) { rows { key { attribute(key: "app.a") } } }`: "ROOT or RESOURCE",
	} {
		c.refused(shop(text), fault.BadUserInput, mention)
	}
	c.refused(shop(`spans(filter: {or: [`+strings.Repeat(`{under: {above: {}}} `, 101)+`]}) { totalCount }`), fault.LimitExceeded, "200 tests")

	c.grant.Scopes = []auth.Scope{auth.TracesRead}
	for filter, mention := range map[string]string{
		`attributes: [{key: "team", on: INHERITED}]`: "--open-attribute", `userId: ["user-17"]`: "identity:read",
		`hasSpan: {errorText: "slow"}`: "content:read", `finding: [REPEATED_TOOL_CALL]`: "content:read",
	} {
		c.refused(shop(`traces(filter: {`+filter+`}) { totalCount }`), fault.Forbidden, mention)
	}
}

func TestPuttingAndDeletingScores(t *testing.T) {
	c := newClient(t, shopSpace())
	mutation := func(text string) string { return short.Replace(`mutation { ` + text + ` }`) }
	put := func(input string) string {
		return mutation(`putScore(space: "shop", input: {name: "thumbs", ` + input + `}) { value author source span { name } }`)
	}
	expectScores := func(want string) {
		t.Helper()
		c.expect(short.Replace(traceA(`scores { value author } conversation { scores { value } }`)), want)
	}
	c.expect(put(`traceId: "#A", value: 0`), `0 tester HUMAN null`)
	c.expect(put(`traceId: "#a", value: 1`), `1 tester HUMAN null`)
	c.expect(put(`conversationId: "chat-1", value: 2`), `2 tester HUMAN null`)
	c.grant.Subject = "another"
	c.expect(put(`traceId: "#a", spanId: "@4", value: 3, source: CODE`), `3 another CODE execute_tool stock`)
	c.expect(shop(`traceMetrics { total { score(name: "thumbs") { value { count sum } } } }`), `2 4`)
	c.expect(mutation(`others: deleteScore(space: "shop", traceId: "#a", name: "thumbs") own: deleteScore(space: "shop", traceId: "#a", spanId: "@4", name: "thumbs")
		again: deleteScore(space: "shop", traceId: "#a", spanId: "@4", name: "thumbs")`), `false true false`)
	expectScores(`1 tester 2`)
	c.expect(shop(`traceMetrics { total { score(name: "thumbs") { value { count sum } } } }`), `1 1`)

	for input, mention := range map[string]string{
		`value: 1`: "conversationId", `traceId: "#a"`: "`value`", `traceId: "a", value: 1`: "32 hex", `conversationId: "c", spanId: "@1", value: 1`: "traceId",
		`traceId: "#a", label: "` + strings.Repeat("x", 201) + `"`: "200 bytes", `traceId: "#a", value: 1e300`: "within",
	} {
		c.refused(put(input), fault.BadUserInput, mention)
	}

	c.grant.User, c.grant.Scopes = "user-17", []auth.Scope{auth.ScoresWrite}
	c.expect(put(`traceId: "#b", spanId: "@1", value: 1`), `1 another HUMAN null`)
	c.expect(put(`conversationId: "chat-1", value: 1`), `1 another HUMAN null`)
	for _, target := range []string{`traceId: "#c"`, `traceId: "` + traceID(0xf) + `"`, `conversationId: "chat-2"`, `conversationId: "nobody's"`} {
		c.refused(put(target+`, value: 1`), fault.Forbidden, "own traces")
	}
	c.grant.Scopes = []auth.Scope{auth.TracesRead, auth.TracesWrite}
	c.refused(put(`traceId: "#b", value: 1`), fault.Forbidden, "scores:write")
}
