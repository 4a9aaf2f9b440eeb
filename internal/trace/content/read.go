package content

import (
	"encoding/json"
	"strings"

	"golang.org/x/text/cases"

	"spangraph/internal/trace"
)

// Of returns the span's content, or nil when it recorded none.
func Of(span *trace.Span) *Content {
	var c Content
	c.RawInput, c.InputMessages = messages(span.Record.Attributes["gen_ai.input.messages"])
	c.RawOutput, c.OutputMessages = messages(span.Record.Attributes["gen_ai.output.messages"])
	if c.RawInput == "" && c.RawOutput == "" {
		return nil
	}
	return &c
}

func messages(value any) (raw string, list []Message) {
	raw, _ = value.(string)
	var recorded []struct {
		Role  string
		Parts []struct{ Type, Content string }
	}
	if json.Unmarshal([]byte(raw), &recorded) != nil {
		return raw, nil
	}
	if len(recorded) == 0 {
		return "", nil
	}
	for _, m := range recorded {
		message := Message{Role: m.Role}
		for _, p := range m.Parts {
			if p.Type == "text" {
				message.Parts = append(message.Parts, TextPart{p.Content})
			}
		}
		list = append(list, message)
	}
	return raw, list
}

// Turn returns the user's message that began the trace and the final reply.
func Turn(t *trace.Trace) (input, output string) {
	for _, span := range t.Spans {
		if c := Of(span); c != nil && len(c.InputMessages) > 0 && len(c.OutputMessages) > 0 {
			return c.InputMessages[len(c.InputMessages)-1].Text(), c.OutputMessages[0].Text()
		}
	}
	return "", ""
}

// Fold folds case by Unicode's full rules.
func Fold(text string) string { return cases.Fold().String(text) }

// SearchText is the folded text of what was said in the span.
func SearchText(span *trace.Span) string {
	var said []string
	if c := Of(span); c != nil {
		for _, m := range append(c.InputMessages, c.OutputMessages...) {
			said = append(said, m.Text())
		}
	}
	return Fold(strings.Join(said, "\x00"))
}

// IsKey reports whether an attribute key is known to hold content.
func IsKey(key string) bool { return IsSearchedKey(key) }

// IsSearchedKey reports whether SearchText reads this attribute key.
func IsSearchedKey(key string) bool {
	return key == "gen_ai.input.messages" || key == "gen_ai.output.messages"
}

// AsText gives a string as it is and any other JSON value as JSON.
func AsText(value any) string {
	if text, ok := value.(string); ok {
		return text
	}
	text, _ := json.Marshal(value)
	return string(text)
}
