package acceptance

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"spangraph/internal/store/storetest/fixture"
	"spangraph/internal/testenv"
	"spangraph/internal/trace"
	"spangraph/test/harness"
)

const figureFields = `usage { inputTokens outputTokens cacheReadTokens cacheWriteTokens reasoningTokens unknownCalls } cost { usd }`

// figurePaths say where a case's values are, in a trace and in an aggregate alike.
var figurePaths = map[string]string{
	"inputTokens": "usage.inputTokens", "outputTokens": "usage.outputTokens", "cacheReadTokens": "usage.cacheReadTokens",
	"cacheWriteTokens": "usage.cacheWriteTokens", "reasoningTokens": "usage.reasoningTokens", "unknownCalls": "usage.unknownCalls", "costUsd": "cost.usd",
}

var tracePaths = map[string]string{
	"conversationId": "conversation.conversationId", "userId": "user.userId", "toolTimeMs": `timeByKind.#(kind=="TOOL").durationMs`,
	"slowestStep": `findings.#(kind=="SLOWEST_STEP").spans.0.name`,
}

var aggregatePaths = map[string]string{
	"modelCallCount": "calls.total.count", "toolCallCount": "tools.total.count", "errorCount": "spanMetrics.total.errorCount",
	"durationMs": "traceMetrics.total.durationMs.max", "status": "traceMetrics.rows.0.key.status",
	"conversationId": "traceMetrics.rows.0.key.conversation.conversationId", "userId": "traceMetrics.rows.0.key.user.userId",
}

func TestSmallCases(t *testing.T) {
	t.Parallel()
	const fields = figureFields + ` status durationMs modelCallCount toolCallCount errorCount input output conversation { conversationId } user { userId }
		warnings { code } timeByKind { kind durationMs } findings { kind spans { name } }`
	cases, first := fixture.Cases(t), time.Date(2026, time.October, 5, 0, 0, 0, 0, time.UTC)
	for i, c := range cases { // a minute in each hour, so that a range and no filter picks one
		start := slices.MinFunc(c.Batch.Records, func(a, b trace.Record) int { return a.Start.Compare(b.Start) }).Start
		shift := first.Add(time.Duration(i) * time.Hour).Sub(start)
		for j := range c.Batch.Records {
			record := &c.Batch.Records[j]
			record.Start, record.End = record.Start.Add(shift), record.End.Add(shift)
		}
	}
	harness.EachStore(t, nil, func(t *testing.T, backend *harness.Backend) {
		space := testenv.Space(t)
		for _, c := range cases {
			backend.Write(t, space, c.Batch)
		}
		for i, c := range cases {
			t.Run(c.Name, func(t *testing.T) {
				hour := first.Add(time.Duration(i) * time.Hour)
				got := backend.Reader(t, space).With(object{"id": c.TraceID, "range": between(hour, hour.Add(time.Hour))}).
					Query(t, `query($id: ID!, $range: TimeRange) { space {
						trace(traceId: $id) { `+fields+` }
						traces(range: $range) { nodes { `+fields+` } }
						spanMetrics(range: $range) { total { errorCount `+figureFields+` } }
						calls: spanMetrics(range: $range, filter: {kind: [MODEL]}) { total { count } }
						tools: spanMetrics(range: $range, filter: {kind: [TOOL]}) { total { count } }
						traceMetrics(range: $range, groupBy: {dimensions: [STATUS, USER, CONVERSATION]}) {
							total { durationMs { max } `+figureFields+` }
							rows { key { status user { userId } conversation { conversationId } } }
						}
					} }`).Get("space")
				for name, want := range c.Trace {
					for _, path := range pathsOf(name, want) {
						t.Run(path, func(t *testing.T) { harness.Expect(t, got.Get(path), jsonText(want)) })
					}
				}
			})
		}
	})
}

func pathsOf(name string, want any) []string {
	inTrace := name
	switch {
	case name == "warning":
		inTrace = `warnings.#(code==` + jsonText(want) + `).code`
	case tracePaths[name] != "":
		inTrace = tracePaths[name]
	case figurePaths[name] != "":
		inTrace = figurePaths[name]
	}
	paths := []string{"trace." + inTrace, "traces.nodes.0." + inTrace}
	if figurePaths[name] != "" {
		paths = append(paths, "spanMetrics.total."+inTrace, "traceMetrics.total."+inTrace)
	} else if aggregatePaths[name] != "" {
		paths = append(paths, aggregatePaths[name])
	}
	return paths
}

func TestTokensInsideLongContentCountWithoutTheScopeForContent(t *testing.T) {
	t.Parallel()
	harness.EachStore(t, nil, func(t *testing.T, backend *harness.Backend) {
		space, r := testenv.Space(t), newRun("long", time.Now().Add(-time.Hour))
		r.Records = []trace.Record{{
			TraceID: r.id, SpanID: hexHash(16, "call"), Name: "openai/gpt-5", Start: r.start, End: r.start.Add(time.Second),
			Attributes: trace.Attributes{
				"genkit:type": "action", "genkit:metadata:subtype": "model", "genkit:name": "openai/gpt-5",
				"genkit:output": jsonText(object{
					"message": object{"role": "model", "content": []any{object{"text": strings.Repeat("secret ", 50_000)}}},
					"usage":   object{"inputTokens": 4000, "outputTokens": 500, "totalTokens": 4500},
				}),
			},
		}}
		backend.Write(t, space, r.Batch)
		client := harness.Client{URL: backend.URL + "/graphql", Token: harness.Token(t, []string{space}, "traces:read")}
		got := client.Query(t, `{ space {
			traces { nodes { usage { totalTokens } root { attributes dialect usage { totalTokens } } } }
			spanMetrics(groupBy: {dimensions: [DIALECT, MODEL_FAMILY]}, filter: {modelFamily: ["gpt-5-2025-08-07"]}) {
				rows { key { dialect modelFamily } stats { cost { usd } } }
			}
		} }`).Get("space")
		harness.Expect(t, got.Get("traces.nodes.0.[usage.totalTokens,root.usage.totalTokens,root.dialect]"), `[4500, 4500, "genkit"]`)
		harness.Expect(t, got.Get("spanMetrics.rows"), `[{"key": {"dialect": "genkit", "modelFamily": "gpt-5"}, "stats": {"cost": {"usd": 0.01}}}]`)
		if strings.Contains(got.Raw, "secret") {
			t.Error("the content leaked")
		}
	})
}

func TestAFileOfDialectsMapsAnUnknownEmitter(t *testing.T) {
	t.Parallel()
	file := harness.File(t, "dialects.yaml", `
- name: acme
  keys:
    model: acme.llm.model
    input_tokens: acme.llm.prompt_tokens
    output_tokens: acme.llm.completion_tokens
`)
	cases := fixture.Cases(t)
	unknown := cases[slices.IndexFunc(cases, func(c fixture.Case) bool { return c.Name == "emitter-nobody-knows" })]
	harness.EachStore(t, []string{"--dialects", file}, func(t *testing.T, backend *harness.Backend) {
		space := testenv.Space(t)
		backend.Write(t, space, unknown.Batch)
		client := harness.Client{URL: backend.URL + "/graphql", Token: harness.Token(t, []string{space}, "traces:read")}
		got := client.With(object{"range": allTime}).Query(t, `query($range: TimeRange) { space {
			traces(range: $range) { nodes { warnings { code } spans(filter: {kind: [MODEL]}) { nodes { dialect attributes } } } }
			spanMetrics(range: $range) { total { usage { totalTokens unknownCalls } cost { usd } } }
		} }`).Get("space")
		harness.Expect(t, got.Get("traces.nodes.0"), `{"warnings": [], "spans": {"nodes": [{"dialect": "acme",
			"attributes": {"acme.llm.model": "gpt-4o", "acme.llm.prompt_tokens": 1000, "acme.llm.completion_tokens": 100}}]}}`)
		harness.Expect(t, got.Get("spanMetrics.total"), `{"usage": {"totalTokens": 1100, "unknownCalls": 0}, "cost": {"usd": 0.0035}}`)
	})
}

// without leaves out of a reply, or of what is expected of it, the fields that a recording lacks.
func without(recording *fixture.Recording, value any) any {
	fields, ok := value.(object)
	if !ok {
		return value
	}
	fields = maps.Clone(fields)
	for name, inner := range fields {
		if fields[name] = without(recording, inner); recording.Lacks(name) || recording.Lacks(ledgerNames[name]) {
			delete(fields, name)
		}
	}
	return fields
}

var ledgerNames = map[string]string{"toolCallCount": "toolCalls", "conversation": "conversationId", "user": "userId"}
