package content_test

import (
	"strings"
	"testing"
	"unicode"

	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
)

func TestSearch(t *testing.T) {
	says := func(text string) *trace.Span {
		return span(model, attrs{"gen_ai.input.messages": `[{"role":"user","parts":[{"type":"text","content":"` + text + `"}]}]`})
	}
	for _, c := range []struct {
		name          string
		span          *trace.Span
		found, missed []string
	}{
		{"at any length", says(strings.Repeat("x", 6000) + "Café"), []string{"CAFÉ"}, []string{"cafe", "user", "text", "parts", "role"}},
		{"in any script", says("Straße ΟΔΟΣ Привет 茶"), []string{"STRASSE", "οδος", "οδοσ", "пРИВЕТ", "茶"}, nil},
		{"through escapes", says(`Caf\u00e9 \"x\"\n\ud83d\ude00`), []string{"café", "\"x\"\n😀"}, []string{"u00e9"}},
		{"in nested JSON", span(tool, attrs{"gen_ai.tool.call.result": asJSON(object{"rows": asJSON(object{"inner": `{"name":"Caf\u00e9","price":34.90}`})})}),
			[]string{"café", "34.90"}, []string{"rows", "inner", "name", "price"}},
		{"in every kind of part", span(model, attrs{
			"gen_ai.input.messages": otelHistory, "gen_ai.system_instructions": `[{"type":"text","content":"Smile."}]`,
			"gen_ai.output.messages": `[{"role":"assistant","parts":[{"type":"reasoning","content":"Ponder"},
				{"type":"blob","content":"QUJD"},{"type":"uri","modality":"image","uri":"s3://photo"}]}]`,
			"gen_ai.tool.definitions": `[{"name":"stock","description":"Units on hand"}]`,
		}), []string{"brief", "smile", "kettle", "4", "ponder", "photo"},
			[]string{"on hand", "item", "units", "assistant", "tool_call", "c1", "QUJD", "image", "brief.any", "brief. any", "brief.\x1fany"}},
		{"in arguments named like tags", span(tool, attrs{
			"gen_ai.tool.call.arguments": `{"role":"user","type":"kettle"}`,
			"gen_ai.tool.call.result":    `{"content":[{"type":"text","text":"Done"}]}`,
		}), []string{"user", "kettle", "done"}, []string{"text"}},
		{"in cut-off JSON", span(model, attrs{"gen_ai.input.messages": `[{"role":"user","content":"Caf\u00e9 \\ud83d\\ude00 and th`}),
			[]string{"CAFÉ 😀", "and th"}, nil},
		{"in columns", span(model, attrs{
			"gen_ai.input.messages.role": []any{"assistant", "user"}, "gen_ai.input.messages.parts.type": "text",
			"gen_ai.input.messages.parts.content": []any{"Hi", "Ho"},
		}), []string{"hi", "ho"}, []string{"user", "text"}},
		{"in the rest of a graph's state", span("x", attrs{
			"openinference.span.kind": "CHAIN", "output.value": `{"messages":[{"type":"ai","data":{"content":"Yes","id":"run-1"}}],"notes":["Descale it"]}`,
		}), []string{"yes", "descale"}, []string{"run-1", "notes"}},
		{"in a graph's command", span("x", attrs{
			"openinference.span.kind": "CHAIN",
			"output.value":            `[{"goto":[],"update":{"messages":[{"type":"ai","data":{"content":"Yes","response_metadata":{"finish_reason":"stop"}}}]}}]`,
		}), []string{"yes"}, []string{"stop"}},
		{"in documents", span("x", attrs{
			"openinference.span.kind": "RETRIEVER", "input.value": "kettles", "retrieval.documents.0.document.content": "Boils fast",
		}), []string{"kettles", "boils"}, []string{"document"}},
	} {
		text := content.SearchText(c.span)
		for _, needle := range c.found {
			if !strings.Contains(text, content.Fold(needle)) {
				t.Errorf("%s: %q is not found in %.300q", c.name, needle, text)
			}
		}
		for _, needle := range c.missed {
			if strings.Contains(text, content.Fold(needle)) {
				t.Errorf("%s: %q is found in %.300q", c.name, needle, text)
			}
		}
	}
}

func TestFoldJoinsEveryCaseOfALetter(t *testing.T) {
	for letter := rune(0); letter <= unicode.MaxRune; letter++ {
		if other := unicode.SimpleFold(letter); other != letter && content.Fold(string(letter)) != content.Fold(string(other)) {
			t.Errorf("%c and %c fold apart", letter, other)
		}
	}
}
