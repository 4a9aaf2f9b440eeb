package acceptance

import (
	"testing"

	"github.com/tidwall/gjson"

	"spangraph/internal/store/storetest/fixture"
	"spangraph/internal/testenv"
	"spangraph/test/harness"
)

const turnFields = `spanCount modelCallCount toolCallCount input output user { userId } conversation { conversationId } ` + usageFields

// everything selects all of a trace that does not show how its store keeps values.
const everything = `id traceId name service startTime endTime durationMs status hasRoot errorCount ` + turnFields + `
	cost { usd reportedUsd estimatedUsd allocatedUsd unpricedCalls } agent { key } warnings { code spanId }
	timeByKind { kind durationMs share } criticalPath { span { spanId } offsetMs durationMs } findings { kind message spans { spanId } }
	spans(first: 200) { nodes {
		id spanId parentSpanId depth name kind dialect otelKind startTime durationMs selfTimeMs status statusMessage errorType
		` + usageFields + ` reportedUsage { totalTokens } cost { usd } agent { key } user { key } links { traceId spanId } events { name }
		modelCall { model modelFamily serviceTier provider temperature finishReasons } toolCall { callId description tool { name } } contentState
		content { systemInstructions toolArguments toolResult toolDefinitions { name } inputMessages { role text } outputMessages { role text } }
	} }`

func TestRecordings(t *testing.T) {
	t.Parallel()
	recordings, space := fixture.Recordings(t), testenv.Space(t)
	embedded, elasticsearch := harness.Embedded(t), harness.Elasticsearch(t)
	for name, backend := range map[string]*harness.Backend{"embedded": embedded, "elasticsearch": elasticsearch} {
		for _, recording := range recordings {
			backend.Write(t, space, recording.Batch)
		}
		for _, recording := range recordings {
			t.Run(name+"/"+recording.Name, func(t *testing.T) {
				client := backend.Reader(t, space).With(object{"range": allTime})
				for _, turn := range recording.Traces {
					checkTurn(t, client, recording, turn)
				}
				checkConversation(t, client, recording)
			})
		}
	}

	eachTrace := func(t *testing.T, check func(t *testing.T, id object)) {
		for _, recording := range recordings {
			t.Run(recording.Name, func(t *testing.T) {
				for _, turn := range recording.Traces {
					check(t, object{"id": turn.TraceID})
				}
			})
		}
	}
	t.Run("the stores agree", func(t *testing.T) {
		const query = `query($id: ID!) { space { trace(traceId: $id) { ` + everything + ` } } }`
		eachTrace(t, func(t *testing.T, id object) {
			harness.Expect(t, elasticsearch.Reader(t, space).With(id).Query(t, query), embedded.Reader(t, space).With(id).Query(t, query).Raw)
		})
	})

	for name, source := range map[string]*harness.Backend{"embedded": embedded, "elasticsearch": elasticsearch} {
		t.Run("export from "+name+", then import", func(t *testing.T) {
			folder := t.TempDir()
			command := []string{"import", "--data-dir", folder, "--space", space}
			for _, recording := range recordings {
				for _, turn := range recording.Traces {
					exported := source.Reader(t, space).With(object{"id": turn.TraceID}).
						Query(t, `query($id: ID!) { space { trace(traceId: $id) { export(format: OTLP_JSON) } } }`)
					command = append(command, harness.File(t, "trace.json", exported.Get("space.trace.export").Raw))
				}
			}
			harness.Run(t, command...)
			imported := harness.Start(t, "serve", "--data-dir", folder)
			const query = `query($id: ID!) { space { trace(traceId: $id) { ` + everything + `
				raw: spans(first: 200) { nodes { attributes resourceAttributes events { time attributes } content { rawInput rawOutput } } } } } }`
			eachTrace(t, func(t *testing.T, id object) {
				harness.Expect(t, imported.Reader(t, space).With(id).Query(t, query), source.Reader(t, space).With(id).Query(t, query).Raw)
			})
		})
	}
}

func checkTurn(t *testing.T, client harness.Client, recording *fixture.Recording, turn fixture.Turn) {
	t.Helper()
	got := client.With(object{"id": turn.TraceID}).Query(t, `query($id: ID!, $range: TimeRange) { space {
		traces(range: $range, first: 200) { nodes { traceId `+turnFields+` } }
		trace(traceId: $id) { traceId `+turnFields+` }
		traceMetrics(filter: {traceId: [$id]}) { total { count `+usageFields+` } }
		spanMetrics(filter: {traceId: [$id]}) { total { count `+usageFields+` } }
		calls: spanMetrics(filter: {traceId: [$id], kind: [MODEL]}) { total { count } }
		tools: spanMetrics(filter: {traceId: [$id], kind: [TOOL]}) { total { count errorCount } }
	} }`).Get("space")

	usage := usageJSON(recording.Usage(turn.Tokens))
	want := object{
		"traceId": turn.TraceID, "spanCount": turn.SpanCount, "modelCallCount": turn.ModelCalls, "toolCallCount": turn.ToolCalls,
		"input": orNull(turn.Input), "output": orNull(turn.Output), "usage": usage, "user": nil, "conversation": nil,
	}
	if recording.UserID != "" {
		want["user"] = object{"userId": recording.UserID}
	}
	if recording.ConversationID != "" {
		want["conversation"] = object{"conversationId": recording.ConversationID}
	}
	expectRecorded(t, recording, got.Get(`traces.nodes.#(traceId=="`+turn.TraceID+`")`), want)
	expectRecorded(t, recording, got.Get("trace"), want)
	expectRecorded(t, recording, got.Get("traceMetrics.total"), object{"count": 1, "usage": usage})
	expectRecorded(t, recording, got.Get("spanMetrics.total"), object{"count": turn.SpanCount, "usage": usage})
	expectRecorded(t, recording, got.Get(`{"calls":calls.total.count,"toolCalls":tools.total.count,"failedToolCalls":tools.total.errorCount}`),
		object{"calls": turn.ModelCalls, "toolCalls": turn.ToolCalls, "failedToolCalls": turn.FailedToolCalls})
}

func checkConversation(t *testing.T, client harness.Client, recording *fixture.Recording) {
	t.Helper()
	if recording.ConversationID == "" || recording.Lacks("conversationId") {
		return
	}
	got := client.With(object{"id": recording.ConversationID}).Query(t, `query($id: ID!, $range: TimeRange) { space {
		conversation(conversationId: $id) { traceCount `+usageFields+` export(format: EVALSET) }
		conversations(range: $range) { edges { node { conversationId } stats { `+usageFields+` } } }
		spanMetrics(range: $range, groupBy: {dimensions: [CONVERSATION]}) { rows { key { conversation { conversationId } } stats { `+usageFields+` } } }
	} }`).Get("space")

	usage, isIt := usageJSON(recording.Usage(recording.Totals.Tokens)), `conversationId=="`+recording.ConversationID+`")`
	expectRecorded(t, recording, got.Get("conversation.{traceCount,usage}"), object{"traceCount": len(recording.Traces), "usage": usage})
	expectRecorded(t, recording, got.Get("conversations.edges.#(node."+isIt+".stats.usage"), usage)
	expectRecorded(t, recording, got.Get("spanMetrics.rows.#(key.conversation."+isIt+".stats.usage"), usage)

	if recording.Lacks("input") {
		return
	}
	var turns [][]string
	for _, turn := range recording.Traces {
		turns = append(turns, []string{turn.TraceID, turn.Input, turn.Output})
	}
	expectRecorded(t, recording, got.Get("conversation.export.threads.0.traces.#.[id,userMessage.content,output.content]"), turns)
}

func expectRecorded(t *testing.T, recording *fixture.Recording, got gjson.Result, want any) {
	t.Helper()
	harness.Expect(t, gjson.Parse(jsonText(without(recording, got.Value()))), without(recording, want))
}
