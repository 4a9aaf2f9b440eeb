package content_test

import (
	"math"
	"strings"
	"testing"

	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
	"spangraph/internal/trace/dialect"
)

func TestPlaceholdersAreNothing(t *testing.T) {
	checkShapes(t, []shapeCase{
		{"no keys", span(model, attrs{"gen_ai.usage.input_tokens": int64(3)}), "nothing"},
		{"empty lists", span(model, attrs{"gen_ai.input.messages": "[]", "gen_ai.output.messages": []any{}, "gen_ai.system_instructions": "[]"}), "nothing"},
		{"messages without parts", span(model, attrs{"gen_ai.output.messages": `[{"role":"assistant","parts":[]}]`}), "nothing"},
		{"redacted", span(model, attrs{
			"input.value": "__REDACTED__", "llm.input_messages.0.message.role": "user", "llm.input_messages.0.message.content": "__REDACTED__",
		}), "nothing"},
		{"only a finish reason", span(model, attrs{"gen_ai.completion.0.finish_reason": "stop"}), "nothing"},
		{"Google ADK", spanFrom("gcp.vertex.agent", tool, attrs{
			"gcp.vertex.agent.llm_request": "{}", "gcp.vertex.agent.tool_call_args": "N/A", "gcp.vertex.agent.tool_response": "<not specified>",
		}), "nothing"},
		{"logs with capture off", span(model, nil,
			logged("gen_ai.user.message", nil), logged("gen_ai.system.message", object{"content": "<elided>"}),
			logged("gen_ai.choice", object{"index": int64(0), "finish_reason": "stop", "message": object{"role": "assistant"}}),
		), "nothing"},
		{"plain keys of other software", span("GET /", attrs{"events": "3", "message": "hi"}, event("log", attrs{"message": "hi"})), "nothing"},
		{"a description alone", span(tool, attrs{"gen_ai.tool.description": "Units on hand"}), "nothing"},
	})
}

func TestToolDescription(t *testing.T) {
	for _, key := range []string{"gen_ai.tool.description", "tool.description"} {
		if got := content.ToolDescription(span(tool, attrs{key: "Units on hand"})); got != "Units on hand" {
			t.Errorf("%s gave %q", key, got)
		}
	}
}

func TestBadContentIsShownRaw(t *testing.T) {
	for name, text := range map[string]string{
		"cut off":     otelHistory[:70],
		"prose":       "just words",
		"two values":  otelReply + otelReply,
		"no messages": `{"question":"why"}`,
		"deep":        strings.Repeat("[", 5000) + strings.Repeat("]", 5000),
		"bottomless":  strings.Repeat(`{"a":`, 1_000_000),
	} {
		got := content.Of(span(model, attrs{"gen_ai.input.messages": text}))
		if got == nil || got.RawInput != text || got.InputMessages != nil {
			t.Errorf("%s: got %.200s", name, describe(got))
		}
		if got := content.Of(span(tool, attrs{"gen_ai.tool.call.result": text + "…"})); got.ToolResult != text+"…" {
			t.Errorf("%s as a result: got %.200s", name, describe(got))
		}
	}
}

func TestRawText(t *testing.T) {
	for _, c := range []struct {
		span *trace.Span
		want string
	}{
		{span(model, attrs{"gen_ai.input.messages": otelHistory}), otelHistory},
		{span(tool, attrs{"gen_ai.tool.call.arguments": object{"b": "<", "a": int64(1), "c": math.NaN()}}), `{"a":1,"b":"<","c":"NaN"}`},
		{span(model, attrs{"llm.input_messages.0.message.content": "Hi", "input.value": `{"as": "sent"}`}), `{"as": "sent"}`},
		{span(model, nil, event("gen_ai.user.message", attrs{"content": "Hi", "event.name": "gen_ai.user.message"})), `[{"content":"Hi","role":"user"}]`},
		{span("x", attrs{"gen_ai.operation.name": "embeddings", "gen_ai.input.content": "kettle"}), "kettle"},
	} {
		if got := content.Of(c.span).RawInput; got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestACallBorrowsWhatItLacks(t *testing.T) {
	failed := record("failed", "outer", model, 1, 2, nil)
	failed.Status = trace.StatusError
	resolved := resolve(
		record("outer", "", model, 0, 10, attrs{"gen_ai.input.messages": otelHistory, "gen_ai.output.messages": otelReply}),
		failed,
		record("retry", "outer", model, 3, 5, nil),
		record("own", "outer", model, 6, 9, attrs{"gen_ai.completion": "Mine."}),
	)
	history := strings.TrimSuffix(exchange, "\n< assistant: 'Four.'")
	checkShapes(t, []shapeCase{
		{"all of it", resolved.Span("retry"), exchange},
		{"not what it has", resolved.Span("own"), history + "\n< assistant: 'Mine.'"},
		{"no reply for a failure", resolved.Span("failed"), history},
	})
}

func TestKeys(t *testing.T) {
	for _, c := range []struct {
		keys              []string
		content, searched bool
	}{
		{[]string{
			"gen_ai.input.messages", "gen_ai.input.messages.parts.content", "llm.input_messages.12.message.content", "gen_ai.prompt",
			"gen_ai.completion.0.content", "gen_ai.tool.call.arguments.sku", "input.value", "content", "message", "ai.prompt",
			"retrieval.documents.0.document.content", "gen_ai.system_instructions", "final_result",
		}, true, true},
		{[]string{
			"elastic.conversation.title", "exception.message", "exception.stacktrace", "error.message", "gen_ai.tool.description",
			"gen_ai.tool.definitions", "llm.tools.3.tool.json_schema", "ai.prompt.tools", "embedding.embeddings.0.embedding.vector",
		}, true, false},
		{[]string{
			"", ".", "gen_ai.usage.input_tokens", "gen_ai.prompt.name", "ai.prompt.toolChoice", "input.mime_type", "exception.type",
			"gen_ai.tool.name", "gen_ai.input.messagesx", "messaging.system", "gen_ai.prompt.",
		}, false, false},
	} {
		for _, key := range c.keys {
			found, _ := dialect.Builtin.Content().Find(key)
			if searched := content.IsSearchedKey(dialect.Builtin.Content(), key); (found != nil) != c.content || searched != c.searched {
				t.Errorf("%q: content %v, searched %v", key, found != nil, searched)
			}
		}
	}
}

func plainSpan() *trace.Span {
	return span(model, attrs{
		"gen_ai.operation.name": "chat", "gen_ai.request.model": "m", "gen_ai.response.model": "m", "gen_ai.provider.name": "openai",
		"gen_ai.usage.input_tokens": int64(1), "gen_ai.usage.output_tokens": int64(1), "gen_ai.conversation.id": "c",
		"elastic.inference.span.kind": "LLM", "gen_ai.input.messages": "[]",
	})
}

func TestASpanWithoutContentCostsNoMemory(t *testing.T) {
	plain := plainSpan()
	if n := testing.AllocsPerRun(10, func() { content.Of(plain); content.SearchText(plain) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkSearchText(b *testing.B) {
	long := `[{"role":"user","parts":[{"type":"text","content":"` + strings.Repeat("Is the kettle in? ", 114) + `"}]}]`
	for name, s := range map[string]*trace.Span{"no content": plainSpan(), "2 KB": span(model, attrs{"gen_ai.input.messages": long})} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				content.SearchText(s)
			}
		})
	}
}
