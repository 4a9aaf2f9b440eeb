package leak

import (
	"fmt"
	"maps"
	"time"

	"spangraph/internal/store"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// Markers stand in every place that can hold a secret of their kind.
const (
	content    = "zqcontent"
	identity   = "zqidentity"
	unknown    = "zqunknown"
	otherUser  = "zqotheruser"
	otherSpace = "zqotherspace"
)

const (
	me      = identity + "-1"
	someone = identity + "-2"
	openKey = "app.score"
)

var day = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

func traceID(n int) string { return fmt.Sprintf("%032x", 0xabc000+n) }
func spanID(n int) string  { return fmt.Sprintf("%016x", n) }

// turn is a round of Agent Builder's, with spans of other dialects below it. Its label is in all of its
// text, structure included. Whatever the label, it shares an agent and a tool with every other turn.
func turn(n int, label, user, conversation string, start time.Time) store.Batch {
	said, who, whatever := content+" "+label, identity+" "+label, unknown+" "+label
	secrets := func() trace.Attributes {
		return trace.Attributes{"exception.message": said, "user.email": who, "note": whatever, "app.of_" + label: label, openKey: int64(n)}
	}
	var batch store.Batch
	add := func(parent int, name string, attributes trace.Attributes, events ...trace.Event) {
		id := len(batch.Records) + 1
		record := trace.Record{
			TraceID: traceID(n), SpanID: spanID(id), Name: name + " " + label, OtelKind: "INTERNAL",
			Start: start.Add(time.Duration(id) * time.Second), End: start.Add(time.Duration(id)*time.Second + 900*time.Millisecond),
			Status: trace.StatusError, StatusMessage: said, TraceState: "vendor=" + unknown,
			Attributes: secrets(), Resource: secrets(), Scope: trace.Scope{Name: "inference", Attributes: secrets()},
			Events: append(events, trace.Event{Name: "exception", Attributes: secrets()}),
			Links:  []trace.Link{{TraceID: traceID(999), SpanID: spanID(1), Attributes: secrets()}},
		}
		if record.ParentID = spanID(parent); parent == 0 {
			record.ParentID, record.End = "", start.Add(time.Duration(20+n)*time.Second)
		}
		for i := range record.Events {
			record.Events[i].Time = record.Start
		}
		record.Resource["service.name"] = "service " + label
		maps.Copy(record.Attributes, attributes)
		batch.Records = append(batch.Records, record)
	}
	agent := func(kind, id string) trace.Attributes {
		return trace.Attributes{
			"elastic.inference.span.kind": kind, "gen_ai.operation.name": "invoke_agent", "gen_ai.agent.id": id, "gen_ai.agent.name": "agent " + label,
			"gen_ai.conversation.id": conversation, "elastic.conversation.title": said, "user.id": user, "user.name": who,
		}
	}
	tool := func(name string) trace.Attributes {
		return trace.Attributes{
			"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name, "gen_ai.tool.call.id": "call-1", "error.type": "failure " + label,
			"gen_ai.tool.description": said, "gen_ai.tool.call.arguments": `{"` + content + `":"` + said + `"}`, "gen_ai.tool.call.result": said,
		}
	}
	messages := func(role string) string {
		return fmt.Sprintf(`[{"role":%q,"parts":[{"type":"text","content":%[2]q},{"type":"reasoning","content":%[2]q},{"type":%[2]q,"uri":%[2]q},`+
			`{"type":"tool_call","id":%[2]q,"name":%[2]q,"arguments":%[2]q},{"type":"tool_call_response","id":%[2]q,"response":%[2]q}]}]`, role, said)
	}

	add(0, "invoke_agent", agent("CHAIN", "common"))
	add(1, "invoke_agent", agent("AGENT", "common"))
	add(1, "invoke_agent", agent("AGENT", "of-"+label))
	batch.Records[2].Attributes["gen_ai.usage.cost"] = 0.75 // which is shared among the calls below
	add(2, "chat", trace.Attributes{
		"gen_ai.operation.name": "chat", "gen_ai.provider.name": "openai", "gen_ai.request.model": "model " + label, "gen_ai.response.model": "gpt-4o",
		"gen_ai.usage.input_tokens": int64(800 + n), "gen_ai.usage.output_tokens": int64(100), "gen_ai.request.temperature": 0.5,
		"gen_ai.response.finish_reasons": []any{"length"},
		"openai.response.service_tier":   "default", "gen_ai.response.time_to_first_chunk": 0.2, "gen_ai.input.messages": messages("user"), "gen_ai.output.messages": messages("assistant"),
		"gen_ai.system_instructions": said, "gen_ai.tool.definitions": fmt.Sprintf(`[{"name":%[1]q,"description":%[1]q,"parameters":{"title":%[1]q}}]`, said),
	})
	add(2, "execute_tool", tool("common"))
	add(2, "execute_tool", tool("common")) // a repeat, for a finding
	add(3, "execute_tool", tool("of-"+label))
	add(3, "ChatOpenAI", trace.Attributes{
		"openinference.span.kind": "LLM", "llm.model_name": "gpt-4o", "llm.cost.total": 0.5, "llm.token_count.prompt": "many", // unreadable, for a warning
		"llm.input_messages.0.message.role": "user", "llm.input_messages.0.message.content": said, "input.value": said, "output.value": said,
		"metadata": fmt.Sprintf(`{"user_id":%q,"question":%q}`, who, said), "llm.invocation_parameters": fmt.Sprintf(`{"user":%q,"stop":%q}`, who, said),
	})
	add(3, "ai.generateText.doGenerate", trace.Attributes{
		"ai.operationId": "ai.generateText.doGenerate", "ai.prompt.messages": messages("user"), "ai.response.text": said,
		"ai.telemetry.metadata.userId": user, "ai.telemetry.metadata.plan": whatever, "ai.request.headers.authorization": whatever,
	})
	add(3, "chat", trace.Attributes{"gen_ai.operation.name": "chat"},
		trace.Event{Name: "gen_ai.user.message", Attributes: trace.Attributes{"content": said}})
	for name, body := range map[string]any{"gen_ai.choice": map[string]any{"message": map[string]any{"content": said}}, "app.log": whatever} {
		at := start.Add(time.Duration(10_000+len(name)) * time.Millisecond)
		batch.Logs = append(batch.Logs, trace.Log{TraceID: traceID(n), SpanID: spanID(10), Event: trace.Event{Name: name, Time: at, Attributes: secrets(), Body: body}})
	}
	for _, target := range []trace.Target{{TraceID: traceID(n)}, {TraceID: traceID(n), SpanID: spanID(4)}, {Conversation: "of-" + label}} {
		batch.Logs = append(batch.Logs, dialect.LogOf(&trace.Score{
			Target: target, Name: "common", Value: new(float64(n)), Label: "label " + label, Explanation: said, Author: who, Source: "HUMAN", Time: start.Add(time.Minute),
		}), dialect.LogOf(&trace.Score{Target: target, Name: "of-" + label, Label: "good", Time: start.Add(time.Minute)}))
	}
	return batch
}

// myTurns are all that a token limited to me may know of.
func myTurns() []store.Batch {
	return []store.Batch{turn(1, "mine", me, "common", day.Add(time.Hour)), turn(2, "mine", me, "common", day.Add(5*time.Hour))}
}

// otherTurns come later, so that they have the latest title and names. One joins my conversation, and
// in one I appear together with someone else.
func otherTurns() []store.Batch {
	together := turn(5, otherUser, me, "common", day.Add(9*time.Hour))
	together.Records[2].Attributes["user.id"] = someone
	return []store.Batch{
		turn(3, otherUser, someone, "common", day.Add(6*time.Hour)), turn(4, otherUser, someone, "of-"+otherUser, day.Add(7*time.Hour)), together,
	}
}

// foreignTurns are mine, in another space. One even has the id of a trace in the granted space.
func foreignTurns() []store.Batch {
	return []store.Batch{turn(1, otherSpace, me, "common", day.Add(10*time.Hour)), turn(6, otherSpace, me, "of-"+otherSpace, day.Add(11*time.Hour))}
}
