package content

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"

	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// Separator parts the pieces of a search text. Fold removes it, so no needle can span two pieces.
const Separator = "\x1f"

// maxEncodings bounds how often JSON inside a JSON string is opened. Each layer doubles the
// backslashes, so no ordinary encoder reaches it.
const maxEncodings = 32

// Fold gives the form in which text is compared. It folds case by Unicode's full rules, under which "Straße" and
// "STRASSE" are equal, makes curly quotation marks plain, and any run of white space one blank.
func Fold(text string) string {
	const replacement = "\uFFFD"
	if !isASCII(text) {
		text = plainMarks.Replace(strings.ToValidUTF8(text, replacement))
		// Package cases swaps the two cases of Cherokee where it should fold them, so lower them first.
		text = cases.Fold().String(strings.Map(lowerCherokeeAndBlanks, text))
	}
	folded, blank := make([]byte, 0, len(text)), false
	for i := range len(text) {
		c := text[i]
		switch wasBlank := blank; {
		case c == ' ' || c >= '\t' && c <= '\r':
			if blank = true; !wasBlank {
				folded = append(folded, ' ')
			}
			continue
		case c >= 'A' && c <= 'Z':
			folded = append(folded, c+'a'-'A')
		case c == Separator[0]:
			folded = append(folded, replacement...)
		default:
			folded = append(folded, c)
		}
		blank = false
	}
	return string(folded)
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] > unicode.MaxASCII {
			return false
		}
	}
	return true
}

var plainMarks = strings.NewReplacer("‘", "'", "’", "'", "ʼ", "'", "“", `"`, "”", `"`)

func lowerCherokeeAndBlanks(letter rune) rune {
	if unicode.IsSpace(letter) {
		return ' '
	}
	if letter >= 'Ꭰ' && letter <= 'Ᏽ' {
		return unicode.ToLower(letter)
	}
	return letter
}

// SearchText is the folded text of what was said in a span: instructions, messages, and the strings
// and numbers in tool arguments and results. It leaves out JSON's keys, roles, type tags and tool definitions.
func SearchText(span *trace.Span) string {
	var pieces []string
	Say(span, func(piece string) { pieces = append(pieces, Fold(piece)) })
	return strings.Join(pieces, Separator)
}

// Say visits the pieces of SearchText before they are folded, and reports whether Of gives anything for the span.
func Say(span *trace.Span, visit func(piece string)) (hasContent bool) {
	said, text := read(span), searchText(visit)
	text.addValue(said.instructions, maxEncodings)
	for _, one := range []*side{&said.in, &said.out} {
		for _, message := range one.messages {
			for _, part := range message.Parts {
				text.addValue(saidIn(part), maxEncodings)
			}
		}
		text.addValue(one.data, maxEncodings)
	}
	return said.content() != nil
}

func saidIn(part Part) any {
	switch part := part.(type) {
	case TextPart:
		return part.Text
	case ReasoningPart:
		return part.Text
	case ToolCallPart:
		return part.Arguments
	case ToolResultPart:
		return part.Result
	case OtherPart:
		fields, ok := part.Value.(object)
		if !ok {
			return part.Value
		}
		if slices.Contains(binaryParts, part.Type) {
			return nil
		}
		fields = maps.Clone(fields)
		for _, label := range []string{"type", "id", "modality", "mime_type", "media_type"} {
			delete(fields, label)
		}
		return fields
	default:
		return nil
	}
}

// binaryParts hold encoded bytes, in which any short needle would be found.
var binaryParts = []string{"blob", "binary", "inline_data", "inlineData", "image", "image_url", "audio", "input_audio"}

type searchText func(piece string)

func (s searchText) add(piece string) {
	if piece != "" {
		s(piece)
	}
}

func (s searchText) addValue(value any, encodings int) {
	switch value := value.(type) {
	case string:
		s.addString(value, encodings)
	case json.Number:
		s.add(value.String())
	case []any:
		for _, item := range value {
			s.addValue(item, encodings)
		}
	case object:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if !isTag(value, name) {
				s.addValue(value[name], encodings)
			}
		}
	}
}

func (s searchText) addString(text string, encodings int) {
	if !opensJSON(text) {
		s.add(text)
		return
	}
	if inner, ok := parse(text); ok && encodings > 0 {
		s.addValue(inner, encodings-1)
		return
	}
	s.add(text)
	if plain := escapes.ReplaceAllStringFunc(text, unescape); plain != text {
		s.add(plain)
	}
}

// escapes matches JSON's escapes under any number of encodings, a surrogate pair as one.
var (
	escapes     = regexp.MustCompile(`(\\+u[0-9a-fA-F]{4})+|\\+["/nrt]`)
	backslashes = regexp.MustCompile(`\\+`)
)

func unescape(escape string) string {
	plain, _ := parse(`"` + backslashes.ReplaceAllLiteralString(escape, `\`) + `"`)
	return AsText(plain)
}

// isTag reports whether a field only says what kind of message or part its object is. A tool's
// argument that happens to be called "role" or "type" is not one.
func isTag(fields object, name string) bool {
	if name != "role" && name != "type" {
		return false
	}
	if first(fields, eventContentField, "parts", "text", "data", "args", "arguments", "function") == nil {
		return false
	}
	return !slices.ContainsFunc(listOf(fields[name]), func(item any) bool {
		tag, _ := item.(string)
		return roleAliases[tag] == "" && partKinds[tag] == partOther
	})
}

// ErrorKeys hold what an exception said, on a span or in its events.
var ErrorKeys = []string{dialect.ExceptionTypeKey, dialect.ExceptionMessageKey, "error.message"}

// ErrorText is a span's status message and the types and messages of its exceptions, folded.
func ErrorText(span *trace.Span) string {
	texts := []string{Fold(span.Record.StatusMessage)}
	for _, key := range ErrorKeys {
		texts = append(texts, Fold(span.Record.Attributes.Text(key)))
		for _, event := range span.Events {
			texts = append(texts, Fold(event.Attributes.Text(key)))
		}
	}
	return strings.Join(texts, "\n") // which no folded needle holds
}

// MayHaveErrorText is false for a span that surely has none. It needs no large value.
func MayHaveErrorText(span *trace.Span) bool {
	holds := func(attributes trace.Attributes) bool {
		return slices.ContainsFunc(ErrorKeys, func(key string) bool { return attributes[key] != nil })
	}
	return span.Record.StatusMessage != "" || holds(span.Record.Attributes) || slices.ContainsFunc(span.Events, func(e trace.Event) bool { return holds(e.Attributes) })
}
