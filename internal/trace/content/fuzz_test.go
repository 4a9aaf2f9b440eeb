package content_test

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
	"spangraph/internal/trace/dialect"
)

var (
	fuzzKeys = strings.Fields(`gen_ai.input.messages gen_ai.output.messages gen_ai.system_instructions gen_ai.tool.definitions
		gen_ai.tool.call.result gen_ai.prompt gen_ai.prompt.0.content llm.input_messages.0.message llm.input_messages.0.message.role
		llm.tools.0 input.value output.value input.value.a ai.prompt ai.response.toolCalls pydantic_ai.all_messages final_result
		events gcp.vertex.agent.llm_request traceloop.entity.input`)
	fuzzWords = strings.Fields(`role parts content text type message messages contents data kwargs tool_calls function name id
		arguments response output value toolUse toolResult function_call config tools tool user assistant tool_call
		tool_call_response reasoning 0 1 [] event.name gen_ai.choice message_content system prompt`)
)

// checkReadable reads a span in every way. It must not panic, edit the span or give what JSON cannot hold.
func checkReadable(t *testing.T, name string, attributes attrs, body any) {
	t.Helper()
	sent := record("a", "", name, 0, 1, attributes, logged("gen_ai.tool.message", body), event(details, attributes))
	sent.Scope.Name = "pydantic-ai"
	before := content.AsText(sent)
	resolved := trace.Rules{Dialects: dialect.Builtin}.Resolve("default", []trace.Record{sent}, nil)
	got, text := content.Of(resolved.Root), content.SearchText(resolved.Root)
	content.Turn(resolved)

	if _, err := json.Marshal(got); err != nil {
		t.Errorf("%v from %s", err, before)
	}
	if asJSON(got) != asJSON(content.Of(resolved.Root)) || content.AsText(sent) != before {
		t.Errorf("a second reading of %s differs", before)
	}
	if !utf8.ValidString(text) || got == nil && text != "" {
		t.Errorf("search text %q from %s", text, before)
	}
}

func FuzzMessages(f *testing.F) {
	for _, seed := range []string{otelHistory, otelReply, otelHistory[:99], `{"messages":[[{"kwargs":1}]]}`, "\xff\"", `"\"\\ud83d"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, key := range fuzzKeys {
			checkReadable(t, model, attrs{key: text}, nil)
			checkReadable(t, tool, attrs{key: text}, text)
		}
	})
}

func TestAnyArrangementOfKnownWordsIsReadable(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 1))
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	var value func(depth int) any
	value = func(depth int) any {
		switch choice := random.IntN(8); {
		case depth == 0 || choice == 0:
			return []any{nil, true, int64(7), 0.5, pick(fuzzWords), pick(fuzzWords)}[random.IntN(6)]
		case choice == 1:
			return content.AsText(value(depth - 1))
		case choice <= 3:
			return []any{value(depth - 1), value(depth - 1)}[random.IntN(3):]
		default:
			return object{pick(fuzzWords): value(depth - 1), pick(fuzzWords): value(depth - 1), pick(fuzzWords[:5]): value(random.IntN(depth))}
		}
	}
	for range 3000 {
		checkReadable(t, pick([]string{model, tool, agent}), attrs{pick(fuzzKeys): value(4), pick(fuzzKeys): value(4)}, value(3))
	}
}
