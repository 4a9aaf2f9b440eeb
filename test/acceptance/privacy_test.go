package acceptance

import (
	"net/http"
	"strings"
	"testing"

	"spangraph/internal/store/storetest/indexer"
	"spangraph/internal/testenv"
	"spangraph/internal/trace"
	"spangraph/test/harness"
)

var privacySettings = []string{
	"includeRealIds", "includeRealNames", "includeUserData", "includeUserPrompts", "includeLlmResponses", "includeToolDetails", "includeSystemPrompt",
}

// Each text is longer than the 1,024 characters that Elasticsearch indexes.
var (
	question     = strings.Repeat("Where is my order? ", 315) + "I am at the Café"
	answer       = strings.Repeat("It has shipped. ", 100) + "Goodbye."
	instructions = strings.Repeat("Be brief. ", 150) + "Thanks."
	toolResult   = object{"history": strings.Repeat("shipped ", 200)}
)

// privacy names the one setting that is off, or "none" or "all".
type privacy string

// choose gives what Agent Builder records with the setting on, or off.
func choose[T any](p privacy, setting string, on, off T) T {
	if p == "all" || string(p) == setting {
		return off
	}
	return on
}

func (p privacy) conversation() string { return "conversation-" + string(p) }
func (p privacy) agent() string        { return "agent-" + string(p) }
func (p privacy) user() string         { return "user-" + string(p) }

// round records a question, a tool call and an answer as Agent Builder's privacy filter leaves them.
func (p privacy) round() *run {
	toolName := choose(p, "includeRealNames", "orders.get", "custom")
	agent := trace.Attributes{
		"gen_ai.agent.id":   choose(p, "includeRealIds", p.agent(), "custom-"+hashed(p.agent())),
		"gen_ai.agent.name": choose(p, "includeRealNames", "Order desk", "custom"),
	}
	only := func(setting string, items ...any) []any { return choose(p, setting, items, nil) }
	when := func(setting string, attributes trace.Attributes) trace.Attributes {
		return choose(p, setting, attributes, nil)
	}
	request := message("assistant", only("includeToolDetails", object{"type": "tool_call", "id": "call-1", "name": toolName, "arguments": `{"order":7}`})...)
	asked := append([]any{}, only("includeUserPrompts", message("user", textPart(question)))...)
	history := append(append(asked, only("includeLlmResponses", request)...),
		only("includeToolDetails", message("tool", object{"type": "tool_call_response", "id": "call-1", "response": jsonText(toolResult)}))...)

	r := newRun(string(p), at("2026-05-11 09:00"))
	root := r.add("", "CHAIN", agent.Text("gen_ai.agent.name"), 0, 1000, agent,
		when("includeRealNames", trace.Attributes{"elastic.conversation.title": "A late order"}),
		choose(p, "includeUserData", trace.Attributes{"user.id": p.user(), "user.name": "name-17"}, trace.Attributes{"user.hash": hashed(p.user())}))
	run := r.add(root, "AGENT", agent.Text("gen_ai.agent.name"), 10, 990, agent)
	call := func(from int, input []any, output object) {
		r.add(run, "LLM", "small", from, from+200, tokens(100, 10), trace.Attributes{"gen_ai.input.messages": jsonText(input)},
			when("includeLlmResponses", trace.Attributes{"gen_ai.output.messages": jsonText([]any{output})}),
			when("includeSystemPrompt", trace.Attributes{"gen_ai.system_instructions": jsonText([]any{textPart(instructions)})}),
			when("includeRealNames", trace.Attributes{"gen_ai.tool.definitions": `[{"type":"function","name":"orders.get"}]`}))
	}
	call(20, asked, request)
	r.add(run, "TOOL", toolName, 300, 400, trace.Attributes{"gen_ai.tool.call.id": "call-1"},
		when("includeRealNames", trace.Attributes{"gen_ai.tool.description": "Finds an order"}),
		when("includeToolDetails", trace.Attributes{"gen_ai.tool.call.arguments": `{"order":7}`, "gen_ai.tool.call.result": jsonText(toolResult)}))
	call(500, history, message("assistant", textPart(answer)))
	for _, record := range r.Records {
		record.Attributes["gen_ai.conversation.id"] = choose(p, "includeRealIds", p.conversation(), hashed(p.conversation()))
	}
	return r
}

func (p privacy) check(t *testing.T, client harness.Client) {
	got := client.With(object{"id": p.round().id, "conversation": p.conversation(), "agent": p.agent(), "range": allTime}).
		Query(t, `query($id: ID!, $conversation: ID!, $agent: ID!, $range: TimeRange) { space {
		conversation(conversationId: $conversation) { title usage { totalTokens } }
		agent(key: $agent) { name anonymized stats(range: $range) { usage { totalTokens } } }
		found: traces(filter: {traceId: [$id], text: "CAFÉ"}) { totalCount }
		trace(traceId: $id) { input output user { key userId name displayName }
			spans { nodes { contentState toolCall { description tool { name anonymized } }
				content { systemInstructions inputMessages { role } outputMessages { text } toolDefinitions { name } toolArguments toolResult } } } }
	} }`).Get("space")
	orNull := func(setting string, value any) any { return choose(p, setting, value, nil) }
	namesHidden := choose(p, "includeRealNames", false, true)

	harness.Expect(t, got.Get("conversation"), object{"title": orNull("includeRealNames", "A late order"), "usage": object{"totalTokens": 220}})
	harness.Expect(t, got.Get("agent.[name,anonymized,stats.usage.totalTokens]"),
		[]any{choose(p, "includeRealNames", "Order desk", "custom"), namesHidden || p == "includeRealIds", 220})
	harness.Expect(t, got.Get("found.totalCount"), choose(p, "includeUserPrompts", 1, 0))
	harness.Expect(t, got.Get("trace.{input,output,user}"), object{
		"input": orNull("includeUserPrompts", question), "output": orNull("includeLlmResponses", answer),
		"user": object{
			"key": hashed(p.user()), "userId": orNull("includeUserData", p.user()),
			"name": orNull("includeUserData", "name-17"), "displayName": orNull("includeUserData", "name-17"),
		},
	})

	spans := got.Get("trace.spans.nodes")
	const present, missing = "PRESENT", "NOT_RECORDED"
	ofCall := choose(p, "", present, missing)
	harness.Expect(t, spans.Get("#.contentState"), []string{missing, missing, ofCall, choose(p, "includeToolDetails", present, missing), ofCall})
	harness.Expect(t, spans.Get("3.toolCall"), object{
		"description": orNull("includeRealNames", "Finds an order"),
		"tool":        object{"name": choose(p, "includeRealNames", "orders.get", "custom"), "anonymized": namesHidden},
	})
	if p == "all" {
		harness.Expect(t, spans.Get("#.content"), `[null, null, null, null, null]`)
		return
	}
	if p != "includeToolDetails" {
		harness.Expect(t, spans.Get("3.content.[toolArguments,toolResult]"), []any{object{"order": 7}, toolResult})
	}
	list := func(setting string, item string) []string { return choose(p, setting, []string{item}, []string{}) }
	roles := append(append(list("includeUserPrompts", "user"), list("includeLlmResponses", "assistant")...), list("includeToolDetails", "tool")...)
	harness.Expect(t, spans.Get("4.content.[systemInstructions,inputMessages.#.role,outputMessages.#.text,toolDefinitions.#.name]"),
		[]any{orNull("includeSystemPrompt", instructions), roles, list("includeLlmResponses", answer), list("includeRealNames", "orders.get")})
}

func TestPrivacySettings(t *testing.T) {
	t.Parallel()
	check := func(t *testing.T, backend *harness.Backend, space string) {
		variants := append([]string{"none", "all"}, privacySettings...)
		for _, off := range variants {
			backend.Write(t, space, privacy(off).round().Batch)
		}
		for _, off := range variants {
			t.Run(off+" off", func(t *testing.T) { privacy(off).check(t, backend.Reader(t, space)) })
		}
	}

	t.Run("embedded", func(t *testing.T) { check(t, harness.Embedded(t), "default") })
	for _, mode := range []string{"synthetic", "stored"} {
		t.Run("elasticsearch with "+mode+" _source", func(t *testing.T) {
			space := testenv.Space(t)
			stream := "traces-agent_builder.otel-" + space
			if err := (indexer.Indexer{URL: testenv.Elasticsearch(t)}).SetSourceMode(t.Context(), space, mode); err != nil {
				t.Fatal(err)
			}
			check(t, harness.Elasticsearch(t), space)
			// Only a stored _source keeps the timestamp in the form that was sent.
			kept := harness.AskElasticsearch(t, http.MethodGet, "/"+stream+"/_search?size=1", nil).Get(`hits.hits.0._source.\@timestamp`).Str
			if strings.HasSuffix(kept, "Z") != (mode == "synthetic") {
				t.Errorf("a timestamp came back as %q, so _source is not %s", kept, mode)
			}
		})
	}
}
