package dialect

import (
	"encoding/json"
	"math"
	"strings"

	"github.com/tidwall/gjson"

	"spangraph/internal/pyliteral"
	"spangraph/internal/trace"
)

// single takes a list of one for its element, since Elasticsearch indexes both alike.
func single(value any) any {
	if list, ok := value.([]any); ok && len(list) <= 1 {
		if len(list) == 0 {
			return nil
		}
		return list[0]
	}
	return value
}

// documentOf reads a value that was sent as JSON, as a Python literal or as a structured value.
func documentOf(value any) gjson.Result {
	switch v := value.(type) {
	case nil:
		return gjson.Result{}
	case gjson.Result:
		return v
	case string:
		if strings.HasPrefix(v, "{'") || strings.HasPrefix(v, "[{'") {
			v, _ = pyliteral.ToJSON(v)
		}
		return gjson.Parse(v)
	}
	text, _ := json.Marshal(value) // what cannot be encoded reads as nothing
	return gjson.ParseBytes(text)
}

// valueOf gives an attribute's type for a scalar. Text is copied, so that it keeps no long document alive.
func valueOf(found gjson.Result) any {
	switch found.Type {
	case gjson.String:
		return strings.Clone(found.Str)
	case gjson.JSON:
		return found
	default:
		return found.Value()
	}
}

func (r *Reading) from(s *source) any {
	if !r.present.has(s.id) {
		return nil
	}
	value := r.values[r.places[s.id]]
	if deferred, ok := value.(*trace.Deferred); ok {
		return extract(deferred, s.path, func(value any) any { return r.within(s, value) })
	}
	return r.within(s, value)
}

func (r *Reading) within(s *source, value any) any {
	switch {
	case !s.inDocument:
		return single(value)
	case s.path != "":
		return valueOf(r.document(s.name, value).Get(s.path))
	}
	if text, ok := value.(string); ok && strings.HasPrefix(text, `"`) {
		return valueOf(gjson.Parse(text))
	}
	return value
}

// documentMark begins a list that stands for a part of a document among extracts, which hold attributes' types alone.
const documentMark = "\x00json"

func extract(from *trace.Deferred, path string, read func(value any) any) any {
	found := from.Extract(path, func(value any) any {
		value = read(value)
		if document, ok := value.(gjson.Result); ok {
			return []any{documentMark, strings.Clone(document.Raw)}
		}
		return value
	})
	if pair, ok := found.([]any); ok && len(pair) == 2 && pair[0] == documentMark {
		return gjson.Parse(trace.AsText(pair[1]))
	}
	return found
}

// at reads a path of a value that no key of a dialect names. The empty path is the whole value.
func at(value any, path string) any {
	if deferred, ok := value.(*trace.Deferred); ok {
		return extract(deferred, path, func(value any) any { return at(value, path) })
	} else if path == "" {
		return single(value)
	}
	return valueOf(documentOf(value).Get(path))
}

// document remembers the last one, since several fields are often read from it.
func (r *Reading) document(name string, value any) gjson.Result {
	if r.documentKey != name {
		r.documentKey, r.lastDocument = name, documentOf(value)
	}
	return r.lastDocument
}

// key gives the value of a key that the dialect declares.
func (r *Reading) key(key string) any {
	s := r.table.set.sourceOf(key)
	return r.from(&s)
}

func (r *Reading) keyText(key string) string { return trace.AsText(r.key(key)) }

// first gives the value of a field's first key that has one.
func (r *Reading) first(field Field) any {
	sources := r.table.fields[field]
	for i := range sources {
		if r.present.has(sources[i].id) {
			if value := r.from(&sources[i]); value != nil {
				return value
			}
		}
	}
	return nil
}

// text gives a field's first text that is not empty.
func (r *Reading) text(field Field) string { return r.textBut(field, "") }

// name is text without the placeholder that some emitters write for a missing name.
func (r *Reading) name(field Field) string { return r.textBut(field, "unknown") }

func (r *Reading) textBut(field Field, placeholder string) string {
	sources := r.table.fields[field]
	for i := range sources {
		if r.present.has(sources[i].id) {
			if text := trace.AsText(r.from(&sources[i])); text != "" && text != placeholder {
				return text
			}
		}
	}
	return ""
}

// amountOf reads a number from 0 to most.
func amountOf(value any, most float64) (float64, bool) {
	number, ok := trace.AsNumber(value)
	if !ok || number < 0 || number > most {
		return 0, false
	}
	return math.Abs(number), true // not -0
}

func countOf(value any) trace.Count {
	if value == nil {
		return trace.Count{}
	}
	if number, ok := amountOf(value, trace.MaxCount); ok && number == math.Trunc(number) {
		return trace.Count{Value: int64(number), Known: true}
	}
	return trace.Count{Unreadable: true}
}

func isCount(value any) bool { return countOf(single(value)).Value > 0 }

func (r *Reading) count(field Field) trace.Count { return countOf(r.first(field)) }

// countIn gives the count at the first of these paths that has a value.
func countIn(document gjson.Result, paths ...string) trace.Count {
	for _, path := range paths {
		if found := document.Get(path); found.Type != gjson.Null {
			return countOf(valueOf(found))
		}
	}
	return trace.Count{}
}
