package content_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
	"spangraph/internal/trace/content/contenttest"
	"spangraph/internal/trace/dialect"
)

func checkTurn(t *testing.T, resolved *trace.Trace, input, output string) {
	t.Helper()
	if gotInput, gotOutput := content.Turn(resolved); gotInput != input || gotOutput != output {
		t.Errorf("got %q and %q, want %q and %q", gotInput, gotOutput, input, output)
	}
}

func TestTurnsOfTheRecordings(t *testing.T) {
	for _, name := range contenttest.Names(t) {
		t.Run(name, func(t *testing.T) {
			sent := contenttest.Load(t, name)
			for _, turn := range contenttest.Turns(t, name) {
				resolved := sent.Resolve(trace.Rules{Dialects: dialect.Builtin}, turn.TraceID)
				checkTurn(t, resolved, turn.Input, turn.Output)

				if name == "recorded/claude-agent-sdk" || name == "recorded/spring-ai" { // they record no call's messages
					continue
				}
				calls := content.OfKind(content.MainLine(resolved), trace.KindModel)
				last := content.Of(calls[len(calls)-1])
				instructed := strings.HasPrefix(last.SystemInstructions, "You are the shop assistant.") || strings.HasPrefix(last.SystemInstructions, "You help shop")
				answersByTool := name == "recorded/openinference-smolagents"
				if !instructed || last.OutputMessages[0].Text() != turn.Output && !answersByTool {
					t.Errorf("the last call reads\n%s", describe(last))
				}
				for _, call := range content.OfKind(resolved.Spans, trace.KindModel) {
					if got := describe(content.Of(call)); strings.Contains(got, "other(") || !strings.Contains(got, "> user: '") {
						t.Errorf("a call reads\n%s", got)
					}
				}
			}
		})
	}
}

// Elasticsearch keeps events apart from their span, cut to the millisecond and with their name as an attribute.
func TestContentSurvivesElasticsearch(t *testing.T) {
	stored := func(event trace.Event) trace.Event {
		event.Time = event.Time.Truncate(time.Millisecond)
		attributes := attrs{"event.name": event.Name}
		maps.Copy(attributes, event.Attributes)
		event.Attributes = attributes
		return event
	}
	for _, name := range contenttest.Names(t) {
		sent := contenttest.Load(t, name)
		var kept contenttest.Sent
		for _, log := range sent.Logs {
			log.Event = stored(log.Event)
			kept.Logs = append(kept.Logs, log)
		}
		for _, record := range sent.Records {
			for _, event := range record.Events {
				kept.Logs = append(kept.Logs, trace.Log{TraceID: record.TraceID, SpanID: record.SpanID, Event: stored(event)})
			}
			record.Events = nil
			kept.Records = append(kept.Records, record)
		}
		for _, turn := range contenttest.Turns(t, name) {
			before, after := sent.Resolve(trace.Rules{Dialects: dialect.Builtin}, turn.TraceID), kept.Resolve(trace.Rules{Dialects: dialect.Builtin}, turn.TraceID)
			for i, span := range before.Spans {
				if want, got := asJSON(content.Of(span)), asJSON(content.Of(after.Spans[i])); got != want {
					t.Errorf("%s, %s: got %s, want %s", name, span.Record.Name, got, want)
				}
			}
		}
	}
}

// withoutTurns does to messages what one of Agent Builder's privacy settings does.
func withoutTurns(t *testing.T, attributes attrs, key, role, partType string) {
	t.Helper()
	text, ok := attributes[key].(string)
	if !ok {
		return
	}
	var messages []struct {
		Role  string   `json:"role"`
		Parts []object `json:"parts"`
	}
	if err := json.Unmarshal([]byte(text), &messages); err != nil {
		t.Fatal(err)
	}
	kept := messages[:0]
	for _, message := range messages {
		message.Parts = slices.DeleteFunc(message.Parts, func(part object) bool { return part["type"] == partType })
		if message.Role != role {
			kept = append(kept, message)
		}
	}
	attributes[key] = content.AsText(kept)
}

func TestAgentBuilderPrivacy(t *testing.T) {
	const name, in, out = "written/agent-builder", "gen_ai.input.messages", "gen_ai.output.messages"
	settings := map[string]func(attrs){
		"includeUserPrompts":  func(a attrs) { withoutTurns(t, a, in, "user", "") },
		"includeLlmResponses": func(a attrs) { withoutTurns(t, a, in, "assistant", ""); delete(a, out) },
		"includeSystemPrompt": func(a attrs) { delete(a, "gen_ai.system_instructions") },
		"includeRealNames":    func(a attrs) { delete(a, "gen_ai.tool.definitions"); delete(a, "gen_ai.tool.description") },
		"includeToolDetails": func(a attrs) {
			withoutTurns(t, a, in, "tool", "tool_call")
			withoutTurns(t, a, out, "", "tool_call")
			delete(a, "gen_ai.tool.call.arguments")
			delete(a, "gen_ai.tool.call.result")
		},
	}
	allOff := contenttest.Load(t, name)
	for setting, turnOff := range settings {
		sent := contenttest.Load(t, name)
		for i := range sent.Records {
			turnOff(sent.Records[i].Attributes)
			turnOff(allOff.Records[i].Attributes)
		}
		t.Run(setting, func(t *testing.T) {
			for _, turn := range contenttest.Turns(t, name) {
				resolved := sent.Resolve(trace.Rules{Dialects: dialect.Builtin}, turn.TraceID)
				switch setting {
				case "includeUserPrompts":
					turn.Input = ""
				case "includeLlmResponses":
					turn.Output = ""
				}
				checkTurn(t, resolved, turn.Input, turn.Output)
				for _, tool := range content.OfKind(resolved.Spans, trace.KindTool) {
					if got := content.Of(tool); (got == nil) != (setting == "includeToolDetails") {
						t.Errorf("a tool reads %s", describe(got))
					}
				}
			}
		})
	}
	for _, turn := range contenttest.Turns(t, name) {
		for _, span := range allOff.Resolve(trace.Rules{Dialects: dialect.Builtin}, turn.TraceID).Spans {
			if got := content.Of(span); got != nil {
				t.Errorf("with every setting off, %s reads %+v", span.Record.Name, got)
			}
		}
	}
}

func TestTurnIsNotMisled(t *testing.T) {
	says := func(prompt, completion string) attrs {
		return attrs{"gen_ai.prompt": prompt, "gen_ai.completion": completion}
	}
	root := record("root", "", agent, 0, 100, nil)
	t.Run("by a title that comes last", func(t *testing.T) {
		checkTurn(t, resolve(root, record("a", "root", model, 1, 20, says("Hi", "Ho")),
			record("title", "root", "generate_title", 30, 90, nil), record("b", "title", model, 31, 89, says("Name it", "Greeting")),
		), "Hi", "Ho")
	})
	t.Run("by a run that stopped at a tool", func(t *testing.T) {
		asks := `[{"role":"assistant","content":"Let me look.","tool_calls":[{"id":"c","function":{"name":"stock"}}]}]`
		checkTurn(t, resolve(root, record("a", "root", model, 1, 20, says("Hi", asks)),
			record("tool", "root", tool, 30, 90, nil), record("b", "tool", model, 31, 89, says("Inner", "Answer")),
		), "Hi", "")
	})
	t.Run("by a template around the user's words", func(t *testing.T) {
		checkTurn(t, resolve(record("root", "", agent, 0, 100, attrs{"input.value": "Hi"}),
			record("a", "root", model, 1, 20, says("Context: none. Question: Hi", "Ho")),
		), "Hi", "Ho")
	})
	t.Run("by an agent without calls or root", func(t *testing.T) {
		checkTurn(t, resolve(record("a", "lost", agent, 0, 9, attrs{"input.value": "Hi", "output.value": "Ho"})), "Hi", "Ho")
	})
}
