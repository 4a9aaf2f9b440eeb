package storetest

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/trace"
)

// said gives a user's message as OpenTelemetry records it.
func said(text string) string {
	encoded, _ := json.Marshal(text) // text always encodes
	return saidInJSON(string(encoded))
}

func saidInJSON(literal string) string {
	return `[{"role":"user","parts":[{"type":"text","content":` + literal + `}]}]`
}

// loggedChat is a call whose message travels, structured, in a log record.
func loggedChat(text string) *node {
	call := chat(100, 10).from("langchain").as(text)
	message := map[string]any{"role": "user", "parts": []any{map[string]any{"type": "text", "content": text}}}
	call.logs = []trace.Event{{
		Name:       "gen_ai.client.inference.operation.details",
		Attributes: trace.Attributes{keyMessages: []any{message}, keyInput: int64(100), keyOutput: int64(10)},
	}}
	return call
}

func searchSamples(at time.Time) map[string]*node {
	saying := func(messages string) *node { return chat(100, 10).with(keyMessages, messages) }
	inEvent := chat(100, 10).from("strands").with("gen_ai.system", "strands-agents")
	inEvent.record.Events = []trace.Event{{Name: "gen_ai.user.message", Time: at, Attributes: trace.Attributes{"content": `[{"text": "an evented zebra"}]`}}}
	inBody := chat(100, 10).from("openai_v2")
	inBody.logs = []trace.Event{{Name: "gen_ai.user.message", Body: map[string]any{"content": "a bodily zebra"}}}
	return map[string]*node{
		"long":     saying(said(strings.Repeat("tea ", 1499) + "Café")),
		"escaped":  saying(saidInJSON(`"Cr\u00e8me br\u00FBl\u00e9e \ud83d\ude00 and\/or"`)),
		"quoted":   saying(said("she said \"two\nlines\" in C:\\new <b>")),
		"sharp":    saying(said("Hauptstraße 1")),
		"capitals": saying(said("BAHNHOFSTRASSE 2")),
		"scripts":  saying(said("Οδυσσεύς, Привет, 東京タワー")),
		"symbols":  saying(said("50% (off) a.*b [x]_y")),
		"word":     saying(said("the content of the box")),
		"cut":      saying(`[{"role":"user","parts":[{"type":"text","content":"a truncated giraf`),
		"reply":    chat(100, 10).with("gen_ai.output.messages", `[{"role":"assistant","parts":[{"type":"tool_call","id":"c","name":"f","arguments":"{\"city\":\"Z\\u00fcrich\"}"}],"finish_reason":"stop"}]`),
		"system":   chat(100, 10).with("gen_ai.system_instructions", `[{"type":"text","content":"Answer like a pirate"}]`),
		"unasked":  saying("[]").with("gen_ai.output.messages", `[{"role":"assistant","parts":[{"type":"text","content":"an unprompted lemur"}]}]`),
		"tool":     tool("t").with("gen_ai.tool.call.arguments", `{"order_id":"A-1042"}`, "gen_ai.tool.call.result", `{"state":"Shipped"}`),
		"flat": step("llm").from("openinference.instrumentation.openai").with("openinference.span.kind", "LLM",
			"llm.input_messages.0.message.role", "user", "llm.input_messages.0.message.content", "a flattened zebra"),
		"event":   inEvent,
		"body":    inBody,
		"log":     loggedChat("a logged zebra"),
		"wrapped": chat(100, 10, chat(100, 10)).with(keyMessages, said("a borrowed okapi")),
		"silent":  tool("zebra").with("app.note", "a zebra that nobody said"),
	}
}

func (s *suite) testSearch(t *testing.T) {
	in := s.freshDay()
	var batches []store.Batch
	var all []string
	for label, span := range searchSamples(in.at(time.Hour + time.Millisecond)) {
		batches = append(batches, s.build(in.at(time.Hour), round("a", span).as(label)))
		all = append(all, label)
	}
	s.write(t, s.space, batches...)
	anySpan := func(filter query.Filter) query.Filter { return query.HasSpan{Filter: filter} }

	for _, c := range []struct{ name, needle, want string }{
		{"at the end of 6,000 characters", "CAFÉ", "long"},
		{"a long needle", strings.Repeat("TEA ", 150) + "café", "long"},
		{"accents count", "cafe", ""},
		{"through escapes", "CRÈME BRÛLÉE", "escaped"},
		{"a surrogate pair and a slash", "😀 and/or", "escaped"},
		{"not the escape itself", "u00e8", ""},
		{"quotes and a line break", "\"two\nlines\"", "quoted"},
		{"a backslash and brackets", `c:\new <B>`, "quoted"},
		{"sharp s finds both", "straße", "sharp capitals"},
		{"double s finds both", "STRASSE", "sharp capitals"},
		{"Greek", "ΟΔΥΣΣΕΎΣ", "scripts"},
		{"Cyrillic", "пРИВЕТ", "scripts"},
		{"Japanese", "京タ", "scripts"},
		{"a pattern is text", "a.*b [x]_", "symbols"},
		{"a percent sign", "%", "symbols"},
		{"a wildcard matches nothing else", "h?uptstra*", ""},
		{"a word that is also a key", "content of", "word"},
		{"not the keys of messages", "finish_reason", ""},
		{"not the keys of arguments", "order_id", ""},
		{"content that was cut off", "truncated giraf", "cut"},
		{"JSON inside JSON", "zürich", "reply"},
		{"system instructions", "PIRATE", "system"},
		{"a reply whose prompt was left out", "lemur", "unasked"},
		{"tool arguments", "a-1042", "tool"},
		{"a tool's result", "shipped", "tool"},
		{"keys, events and log records", "Zebra", "flat event body log"},
		{"a double's content", "okapi", "wrapped"},
	} {
		t.Run(c.name, func(t *testing.T) {
			text := query.Text{Needle: c.needle}
			s.expectMatches(t, in.where(anySpan(text)), query.Traces, strings.Fields(c.want)...)
			s.agreeOnPage(t, query.Spans, in.where(text).page())
		})
	}

	without := func(labels ...string) []string {
		return slices.DeleteFunc(slices.Clone(all), func(label string) bool { return slices.Contains(labels, label) })
	}
	zebra, isModel := query.Text{Needle: "zebra"}, query.Is(query.Kind, trace.KindModel)
	t.Run("under not", func(t *testing.T) {
		s.expectMatches(t, in.where(not(anySpan(zebra))), query.Traces, without("flat", "event", "body", "log")...)
		s.expectMatches(t, in.where(anySpan(query.All{isModel, not(zebra)})), query.Traces, without("flat", "event", "body", "log", "tool", "silent")...)
		s.agreeOnAggregates(t, in.where(not(zebra)).aggregate(query.Spans, money, query.Kind))
	})
	t.Run("with other filters", func(t *testing.T) {
		s.expectMatches(t, in.where(anySpan(query.All{zebra, query.Text{Needle: "logged"}})), query.Traces, "log")
		s.expectMatches(t, in.where(anySpan(query.Any{query.Text{Needle: "café"}, query.Is(query.Tool, "zebra")})), query.Traces, "long", "silent")
		s.expectMatches(t, in.where(anySpan(query.HasContent{})), query.Traces, without("silent")...)
	})
	t.Run("in aggregates", func(t *testing.T) {
		s.expectShares(t, in.where(query.Text{Needle: "strasse"}), query.Spans, query.Agent, shares{"a": usage(200, 20)})
		s.expectShares(t, in.where(query.Text{Needle: "okapi"}), query.Spans, query.Model, shares{"small": usage(100, 10)})
	})
}

func (s *suite) testPlainSpellings(t *testing.T) {
	in := s.freshDay()
	curly, broken := chat(1, 1).with(keyMessages, said("I don’t know, she said: “later”")), chat(1, 1).with(keyMessages, said("your  order\r\n\thas\u00a0shipped"))
	s.write(t, s.space, s.build(in.at(time.Hour), round("a", curly, broken)))
	for needle, want := range map[string]*node{"don't know": curly, "DON’T": curly, `said: "later"`: curly, "your order has shipped": broken, "order\nhas": broken} {
		s.expectMatches(t, in.where(query.Text{Needle: needle}), query.Spans, want.label)
	}
	s.expectMatches(t, in.where(query.Text{Needle: "yourorder"}), query.Spans)
}
