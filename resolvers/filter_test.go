package resolvers_test

import (
	"testing"

	"spangraph/auth"
	"spangraph/internal/fault"
)

func TestTraceFilters(t *testing.T) {
	c := newClient(t, shopSpace())
	for filter, want := range map[string]string{
		`{}`:                                 `#e #c #b #a`,
		`{name: []}`:                         ``,
		`{name: ["request"]}`:                `#c`,
		`{status: ERROR}`:                    `#c`,
		`{hasError: true}`:                   `#c #a`,
		`{service: ["web"]}`:                 `#c`,
		`{agentKey: ["clerk"]}`:              `#a`,
		`{userKey: ["U17"]}`:                 `#b #a`,
		`{conversationId: ["chat-1"]}`:       `#b #a #d`,
		`{traceId: ["#A", "#d"]}`:            `#a #d`,
		`{traceIdPrefix: "#A"}`:              `#a`,
		`{agentic: false}`:                   `#e`,
		`{endedAfter: "now-3599s"}`:          `#e #c #b`,
		`{endedAfter: "now-3598s"}`:          `#e #c`,
		`{durationMs: {gt: 1000, lt: 4000}}`: `#b`,
		`{totalTokens: {gte: 385}}`:          `#a`,
		`{costUsd: {lte: 0.5}}`:              `#b`,
		`{text: "CAFÉ"}`:                     `#a`,

		`{attributes: [{key: "app.size", equals: 30}]}`:                      `#c #a`,
		`{attributes: [{key: "app.size", in: [2.50, "none"]}]}`:              `#b`,
		`{attributes: [{key: "app.size", range: {gt: 3}}]}`:                  `#c #a`,
		`{attributes: [{key: "app.tags", prefix: "re"}]}`:                    `#a`,
		`{attributes: [{key: "app.tags"}]}`:                                  `#a`,
		`{attributes: [{key: "app.size", exists: false}]}`:                   `#e`,
		`{attributes: [{key: "service.name", on: RESOURCE, equals: "web"}]}`: `#c`,

		`{hasSpan: {tool: ["stock"], status: [OK]}}`: `#b`,
		`{hasSpan: {}}`: `#e #c #b #a`,
		`{and: [{hasError: true}, {status: [OK]}]}`:               `#a`,
		`{or: [{service: ["web"]}, {traceId: ["#d", "#b"]}]}`:     `#c #b`,
		`{or: [{conversationId: ["chat-2"]}, {traceId: ["#d"]}]}`: `#c #d`,
		`{or: []}`:                            ``,
		`{not: {}}`:                           ``,
		`{not: {conversationId: ["chat-2"]}}`: `#e #b #a`,
	} {
		t.Run(filter, func(t *testing.T) {
			c.in(t).expect(short.Replace(shop(`traces(filter: `+filter+`) { nodes { traceId } }`)), short.Replace(want))
		})
	}
}

func TestSpanFiltersAgreeInTheStoreAndWithinATrace(t *testing.T) {
	c := newClient(t, shopSpace())
	for filter, want := range map[string]string{
		`kind: [AGENT, ROUND]`:       `@1 @2 @5`,
		`name: ["chat small"]`:       `@6`,
		`namePrefix: "chat"`:         `@3 @6 @7`,
		`status: [ERROR]`:            `@4`,
		`service: ["web"]`:           ``,
		`model: ["large"]`:           `@7`,
		`requestModel: ["large"]`:    `@3 @7`,
		`provider: ["acme"]`:         `@3 @6 @7`,
		`tool: ["stock"]`:            `@4`,
		`errorType: ["Timeout"]`:     `@4`,
		`agentKey: ["clerk"]`:        `@5 @6`,
		`callerKey: ["clerk"]`:       `@6`,
		`userKey: ["U18"]`:           ``,
		`conversationId: ["chat-2"]`: ``,
		`durationMs: {lte: 100}`:     `@6`,
		`totalTokens: {lt: 200}`:     `@3 @6`,
		`hasContent: true`:           `@3 @4 @7`,
		`not: {text: "KETTLE"}`:      `@1 @2 @5 @6 @7`,

		`endedAfter: "2026-05-11T10:00:00.9Z"`:                              `@1 @2`,
		`startedFrom: "2026-05-11T10:00:00.45Z"`:                            `@5 @6 @7`,
		`startedBefore: "2026-05-11T10:00:00.45Z"`:                          `@1 @2 @3 @4`,
		`or: [{attributes: [{key: "app.size"}]}, {name: ["chat small"]}]`:   `@1 @6`,
		`kind: TOOL, attributes: {key: "app.size", on: ROOT, equals: "30"}`: `@4`,
	} {
		t.Run(filter, func(t *testing.T) {
			c, want := c.in(t), short.Replace(want)
			c.expect(short.Replace(traceA(`spans(filter: {`+filter+`}) { nodes { spanId } }`)), want)
			c.expect(short.Replace(shop(`spans(filter: {traceId: ["#a"], `+filter+`}, orderBy: {direction: ASC}) { nodes { spanId } }`)), want)
		})
	}
}

func TestBadArgumentsSayWhatToChange(t *testing.T) {
	c := newClient(t, shopSpace())
	for fields, mention := range map[string]string{
		`traces(range: {from: "yesterday"}) { totalCount }`:                          "now-24h",
		`traces(range: {from: "2026-05-11T10:00:00"}) { totalCount }`:                "offset",
		`traces(range: {from: "now", to: "now-1h"}) { totalCount }`:                  "swap",
		`traces(first: -1) { totalCount }`:                                           "negative",
		`traces(after: "x") { totalCount }`:                                          "endCursor",
		`traces(filter: {attributes: [{key: "app.x", equals: [1]}]}) { totalCount }`: "single",
		`spanMetrics(groupBy: {interval: DAY, timeZone: "Mars/Olympus"}) { from }`:   "IANA",
		`spanMetrics(groupBy: {timeZone: "Local"}) { from }`:                         "IANA",
		`spanMetrics { total { durationMs { percentile(p: 101) } } }`:                "0 to 100",
		`spanMetrics { total { durationMs { histogram(bounds: [2, 2]) } } }`:         "ascend",
		`spanMetrics { total { durationMs { histogram(bounds: []) } } }`:             "at least one",
	} {
		t.Run(fields, func(t *testing.T) {
			c := c.in(t)
			c.refused(shop(fields), fault.BadUserInput, mention)
			c.expectCalls()
		})
	}
	const filtered = `query($f: SpanFilter) { space(id: "shop") { spans(filter: $f) { totalCount } } }`
	c.refused(filtered, fault.BadUserInput, "upper case", vars{"f": vars{"kind": "model"}})
	c.refused(filtered, fault.BadUserInput, "finite", vars{"f": vars{"durationMs": vars{"gt": "NaN"}}})
	c.refused(`{ node(id: "abc") { id } }`, fault.BadUserInput, "node id")
}

func TestWithoutContentAndIdentity(t *testing.T) {
	c := newClient(t, shopSpace())
	c.grant.Scopes = []auth.Scope{auth.TracesRead}
	c.expect(short.Replace(traceA(`input output export(format: OTLP_JSON) user { key userId name displayName }
		conversation { title export(format: EVALSET) }
		span(spanId: "@4") { contentState content { rawInput } statusMessage toolCall { description } }`)),
		short.Replace(`null null null U17 null null null  null null  WITHHELD null null null`))
	c.expectCalls("Traces/Figures")
	c.refused(short.Replace(traceA(`spans(filter: {text: "kettle"}) { totalCount }`)), fault.Forbidden, "content:read")
	c.refused(`subscription { traceUpdated(space: "shop", filter: {text: "kettle"}) { name } }`, fault.Forbidden, "content:read")
}

func TestTheDefaultSpace(t *testing.T) {
	c := newClient(t, shopSpace(), labSpace())
	c.refused(`{ space { id } }`, fault.Forbidden, "default")
	c.grant.Spaces = []string{"lab"}
	c.expect(`{ space { id } traceMetrics { total { count } } }`, `lab 7`)
	c.refused(`{ traceMetrics(spaces: ["lab", "shop"]) { total { count } } }`, fault.Forbidden, "shop")
	c.grant.Spaces = []string{auth.AllSpaces}
	c.expect(`{ space { id } traceMetrics { total { count } } }`, `default 11`)
}
