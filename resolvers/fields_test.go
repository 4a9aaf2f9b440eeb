package resolvers_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"

	"spangraph/resolvers"
)

type example struct{ name, query, want string }

// short lets expectations write #a for a trace id, @1 for a span id, and names for hashes.
var short = strings.NewReplacer(
	"#a", traceID(0xa), "#A", strings.ToUpper(traceID(0xa)), "#b", traceID(0xb), "#c", traceID(0xc), "#d", traceID(0xd), "#e", traceID(0xe),
	"@1", spanID(1), "@2", spanID(2), "@3", spanID(3), "@4", spanID(4), "@5", spanID(5), "@6", spanID(6), "@7", spanID(7),
	"CHAT1", hashedChat, "CLERK", clerk, "U17", user17, "U18", user18,
)

func traceA(fields string) string { return shop(`trace(traceId: "#A") { ` + fields + ` }`) }
func spanOfA(id, fields string) string {
	return traceA(`span(spanId: "` + id + `") { ` + fields + ` }`)
}

const pageFields = `totalCount pageInfo { hasNextPage hasPreviousPage }`

var objectExamples = []example{
	{"viewer", `{ viewer { subject spaces scopes expiresAt userKey } }`,
		`tester shop lab empty traces:read content:read identity:read traces:write traces:delete scores:write 2026-05-11T13:00:00Z null`},
	{"spaces with data", `{ spaces { id } }`, `lab shop`},
	{"an empty space", `{ space(id: "empty") { traces { nodes { name } totalCount pageInfo { startCursor endCursor } }
		conversations { nodes { title } } attributeKeys spanMetrics { rows { stats { count errorRate } } } } }`,
		`{"space": {"traces": {"nodes": [], "totalCount": 0, "pageInfo": {"startCursor": null, "endCursor": null}},
		"conversations": {"nodes": []}, "attributeKeys": [], "spanMetrics": {"rows": [{"stats": {"count": 0, "errorRate": null}}]}}}`},
	{"unknown things", shop(`trace(traceId: "ff") { name } conversation(conversationId: "x") { title } agent(key: "x") { key }
		tool(name: "x") { name } user(key: "") { key } a: trace(traceId: "#a") { span(spanId: "ff") { name } }`), `null null null null null null`},
	{"dialects and families", shop(`spanMetrics(filter: {traceId: ["#a"], modelFamily: ["x/large-2026-01-01"]}, groupBy: {dimensions: [DIALECT, MODEL_FAMILY]}) {
		rows { key { dialect modelFamily } stats { cost { allocatedUsd } } } }
		trace(traceId: "#a") { spans(filter: {kind: [MODEL]}, first: 1) { nodes { dialect modelCall { modelFamily serviceTier } } } }`), `otel large null otel large-v2 null`},
	{"attribute keys", shop(`attributeKeys(prefix: "app.")`), `app.size app.tags`},

	{"trace", traceA(`__typename traceId space { id } name service startTime endTime durationMs status hasRoot`),
		`Trace #a shop invoke_agent Shopper kibana 2026-05-11T10:00:00Z 2026-05-11T10:00:01Z 1000 OK true`},
	{"trace totals", traceA(`spanCount modelCallCount toolCallCount errorCount cost { usd reportedUsd estimatedUsd unpricedCalls }
		usage { inputTokens outputTokens totalTokens cacheReadTokens cacheWriteTokens reasoningTokens unknownCalls }`),
		`7 3 1 1  0.61 null 0.61 0  350 35 385 20 7 3 0`},
	{"reported and unknown cost", shop(`b: trace(traceId: "#b") { cost { usd reportedUsd estimatedUsd } } c: trace(traceId: "#c") { cost { usd unpricedCalls } }`),
		`0.5 0.5 null  null 1`},
	{"trace owners", traceA(`root { spanId } conversation { conversationId } agent { key } user { key } input output`),
		`@1 CHAT1 shopper U17 Any kettles? Four, at the Café`},
	{"a damaged trace", shop(`trace(traceId: "#e") { hasRoot agent { key } user { key } conversation { title } input
		root { parentSpanId parent { name } attributes } warnings { spanId } }`), `false null null null null @1 null @2`},
	{"tree order", traceA(`spans { edges { node { spanId depth } } ` + pageFields + ` }`), `@1 0 @2 1 @3 2 @4 2 @5 3 @6 4 @7 2  7 false false`},
	{"time by kind", traceA(`timeByKind { kind durationMs share }`), `MODEL 600 0.6  AGENT 200 0.2  ROUND 100 0.1  TOOL 100 0.1`},
	{"critical path", shop(`trace(traceId: "#c") { criticalPath { span { spanId } offsetMs durationMs } }`), `@1 0 1000  @2 1000 2000  @1 3000 1000`},
	{"findings", traceA(`findings { kind spans { spanId } durationMs share }`),
		`SLOWEST_STEP @3 300 0.3  COSTLIEST_CALL @7 200 0.2  RELAY_CALL @7 200 0.2  FAILED_TOOL_CALL @4 300 0.3`},

	{"span", spanOfA("@4", `spanId parentSpanId traceId trace { name } parent { spanId } children { spanId } name kind otelKind service`),
		`@4 @2 #a invoke_agent Shopper @2 @5 execute_tool stock TOOL INTERNAL kibana`},
	{"span times", spanOfA("@4", `startTime endTime offsetMs durationMs selfTimeMs status statusMessage errorType`),
		`2026-05-11T10:00:00.4Z 2026-05-11T10:00:00.7Z 400 300 100 ERROR too slow Timeout`},
	{"span figures", traceA(`spans(filter: {name: ["execute_tool stock", "chat small"]}) { nodes {
		usage { totalTokens } reportedUsage { totalTokens } totalUsage { totalTokens } cost { usd } totalCost { usd } } }`),
		`null null 55 null 0.01  55 55 55 0.01 0.01`},
	{"span owners", spanOfA("@6", `conversation { conversationId } agent { key } user { key }`), `CHAT1 CLERK U17`},
	{"model call", spanOfA("@3", `toolCall { callId } modelCall { model requestModel responseModel provider temperature finishReasons timeToFirstTokenMs }`),
		`null large-v2 large large-v2 acme 0.5 tool_call 125`},
	{"tool call", spanOfA("@4", `modelCall { model } toolCall { tool { name } callId description } content { toolArguments toolResult }`),
		`null stock call-1 Units on hand kettle 4`},
	{"raw span", spanOfA("@4", `attribute(key: "error.type") none: attribute(key: "x") resourceAttributes events { name time attributes } links { traceId spanId }`),
		`Timeout null kibana exception 2026-05-11T10:00:00.7Z Timeout #d @1`},
	{"attributes", shop(`trace(traceId: "#c") { root { attributes events { name } links { spanId } contentState content { rawInput } } }`),
		`{"space": {"trace": {"root": {"attributes": {"gen_ai.conversation.id": "chat-2", "user.id": "user-18", "app.size": 30},
		"events": [], "links": [], "contentState": "NOT_RECORDED", "content": null}}}}`},
	{"content", spanOfA("@3", `contentState content { systemInstructions toolDefinitions { name description parameters }
		inputMessages { role text parts { ... on TextPart { text } } }
		outputMessages { text parts { __typename ... on ReasoningPart { text } ... on ToolCallPart { callId name arguments } ... on OtherPart { type value } } } }`),
		`PRESENT Be brief  stock Units on hand object  user Any kettles? Any kettles?
		null ReasoningPart Look ToolCallPart call-1 stock kettle OtherPart uri uri x:y`},
	{"raw content", spanOfA("@7", `content { inputMessages { parts { ... on ToolResultPart { callId result } } } rawInput rawOutput }`),
		`call-1 4 [{"role":"tool","parts":[{"type":"tool_call_response","id":"call-1","response":4}]}]
		[{"role":"assistant","parts":[{"type":"text","content":"Four, at the Café"}]}]`},

	{"a conversation's whole history, by its unhashed id", shop(`conversation(conversationId: "chat-1") { conversationId space { id } title startTime endTime
		traceCount errorCount usage { totalTokens } cost { usd } user { key } agents { key } traces { nodes { traceId } totalCount } }`),
		`CHAT1 shop Cups 2026-05-09T10:00:00Z 2026-05-11T11:00:02Z 3 1 1815 1.31 U17 CLERK shopper #d #a #b 3`},
	{"a conversation's traces", shop(`conversation(conversationId: "CHAT1") {
		traces(filter: {hasError: false}, orderBy: {by: COST}, first: 1) { edges { node { traceId } } ` + pageFields + ` } }`), `#b 2 true false`},
	{"conversations, with stats of the range", shop(`conversations { edges { node { conversationId traceCount title } stats { count usage { totalTokens } } } ` + pageFields + ` }`),
		`chat-2 1 null 1 11  CHAT1 3 Cups 2 715  2 false false`},
	{"conversations by cost", shop(`conversations(orderBy: {by: COST, direction: ASC}) { nodes { conversationId } }`), `CHAT1 chat-2`},
	{"long conversations", shop(`conversations(filter: {durationMs: {gte: 3602000, lte: 3602000}}) { nodes { conversationId } totalCount }`), `CHAT1 1`},
	{"conversations by their figures", shop(`a: conversations(filter: {traceCount: {lt: 2}}) { nodes { conversationId } }
		b: conversations(filter: {totalTokens: {gt: 11}}) { nodes { conversationId } } c: conversations(filter: {costUsd: {lt: 5}}) { nodes { conversationId } }`),
		`chat-2 CHAT1 CHAT1`},
	{"conversations with a trace", shop(`conversations(filter: {hasTrace: {text: "café"}}) { edges { node { conversationId } stats { count } } }
		old: conversations(filter: {hasTrace: {traceId: ["#d"]}}) { edges { stats { count } } }`), `CHAT1 2  3`},

	{"agents", shop(`agents { edges { node { key name anonymized } stats { count durationMs { sum } usage { totalTokens } cost { usd } totalTokens { max } } } ` + pageFields + ` }`),
		`shopper Buyer false 2 2800 660 1.1 330  CLERK custom true 1 200 55 0.01 55  2 false false`},
	{"agents by cost", shop(`agents(orderBy: {by: COST, direction: ASC}) { nodes { key } }`), `CLERK shopper`},
	{"an agent by its unhashed key", shop(`agent(key: "clerk") { key stats { count usage { totalTokens } } traces { nodes { traceId } } tools { totalCount } }`),
		`CLERK 1 55 #a 0`},
	{"an agent without runs in the range", shop(`agent(key: "shopper") { stats(range: {to: "2026-05-10"}) { count usage { totalTokens } }
		never: stats(range: {to: "2026-01-01"}) { count cost { usd } } tools { edges { node { name } stats { count } } } }`),
		`0 1100  0 null  stock 2 custom 1`},
	{"tools", shop(`tools { nodes { name anonymized stats { count errorCount } } ` + pageFields + ` }`), `stock false 2 1  custom true 1 0  2 false false`},
	{"a tool", shop(`tool(name: "stock") { agents { edges { node { key } stats { count durationMs { sum } } } }
		spans(filter: {status: [OK]}) { nodes { traceId } totalCount } }`), `shopper 2 400  #b 1`},
	{"users", shop(`users { nodes { key userId name displayName } edges { node { key } stats { count traceCount cost { usd } } } ` + pageFields + ` }`),
		`U17 user-17 name-of-user-17 user-17@example.com  U18 user-18 null null  U17 2 2 1.11  U18 1 1 null  2 false false`},
	{"a user", shop(`user(key: "U17") { stats(range: {from: "now-7d"}) { count conversationCount } traces { nodes { traceId } }
		conversations { edges { node { conversationId } stats { count } } } }`), `3 1  #b #a  CHAT1 2`},
	{"the lists of several owners", shop(`users { nodes { traces { nodes { traceId } totalCount } conversations { nodes { conversationId } } } }`),
		`#b #a 2 CHAT1  #c 1 chat-2`},

	{"spans by tokens, those without last", shop(`spans(filter: {traceId: ["#b", "#d"]}, orderBy: {by: TOTAL_TOKENS, direction: ASC}, first: 3) {
		nodes { traceId spanId } ` + pageFields + ` }`), `#b @3 #d @2 #b @1  7 true false`},
	{"traces by duration", shop(`traces(orderBy: {by: DURATION}) { nodes { traceId } ` + pageFields + ` }`), `#c #b #a #e 4 false false`},
	{"a count alone", shop(`traces(first: 0) { nodes { name } ` + pageFields + ` }`), `4 true false`},
}

func TestExamples(t *testing.T) {
	c := newClient(t, shopSpace(), shopScores(), labSpace())
	for _, e := range slices.Concat(objectExamples, metricExamples, analysisExamples) {
		t.Run(e.name, func(t *testing.T) {
			c, text := c.in(t), short.Replace(e.query)
			written := c.run(text)
			c.check(written, short.Replace(e.want))
			c.unguarded = true
			if executed := c.run(text); string(executed.Data) != string(written.Data) {
				t.Errorf("gqlgen alone gives\n%s\nbut with the plain writer it is\n%s", executed.Data, written.Data)
			}
		})
	}
}

// These have no value that could be written down, or change the store. Other tests cover them.
var testedElsewhere = strings.Fields(`id cursor export message code Query.node Metrics.endCursor Subscription.traceUpdated
	Mutation.clearSpace Mutation.putScore Mutation.deleteScore Mutation.deleteTraces Query.unreadStreams UnreadStream.name UnreadStream.advice`)

func TestEveryFieldHasAnExample(t *testing.T) {
	executable, _ := resolvers.New(resolvers.Config{})
	covered := map[string]bool{}
	for _, name := range testedElsewhere {
		covered[name] = true
	}
	var visit func(ast.SelectionSet)
	visit = func(selections ast.SelectionSet) {
		for _, selection := range selections {
			switch s := selection.(type) {
			case *ast.Field:
				covered[s.ObjectDefinition.Name+"."+s.Name] = true
				visit(s.SelectionSet)
			case *ast.InlineFragment:
				visit(s.SelectionSet)
			}
		}
	}
	for _, e := range slices.Concat(objectExamples, metricExamples, analysisExamples) {
		document, errs := gqlparser.LoadQueryWithRules(executable.Schema(), e.query, nil)
		if errs != nil {
			t.Fatal(e.name, errs)
		}
		visit(document.Operations[0].SelectionSet)
	}
	for name, definition := range executable.Schema().Types {
		for _, field := range definition.Fields {
			if definition.Kind == ast.Object && !strings.Contains(name+field.Name, "__") && !covered[field.Name] && !covered[name+"."+field.Name] {
				t.Errorf("no example selects %s.%s", name, field.Name)
			}
		}
	}
}

func TestEverythingIsDescribed(t *testing.T) {
	executable, _ := resolvers.New(resolvers.Config{})
	described := func(name, description string) {
		if description == "" && !strings.Contains(name, "__") {
			t.Errorf("%s has no description", name)
		}
	}
	for name, definition := range executable.Schema().Types {
		described(name, definition.Description)
		for _, value := range definition.EnumValues {
			described(name+"."+value.Name, value.Description)
		}
		for _, field := range definition.Fields {
			described(name+"."+field.Name, field.Description)
			for _, argument := range field.Arguments {
				described(name+"."+field.Name+"."+argument.Name, argument.Description)
			}
		}
	}
}
