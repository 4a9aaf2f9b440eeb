package content

import (
	"reflect"
	"slices"
	"strings"

	"spangraph/internal/trace"
)

// recording is the content that one span holds, gathered by key and not yet parsed.
type recording struct {
	span     *trace.Span
	values   object
	messages []messageEvent
}

// gather returns nil, without allocating, for a span that has no content.
func gather(span *trace.Span) *recording {
	values := contentOf(span.Record.Attributes, false)
	var fromEvents map[string][]any
	var messages []messageEvent
	for i := range span.Events {
		event := &span.Events[i]
		if message, ok := readMessageEvent(event); ok {
			messages = append(messages, message)
			continue
		}
		for name, value := range contentOf(event.Attributes, false) {
			if fromEvents == nil {
				fromEvents = map[string][]any{}
			}
			fromEvents[name] = append(fromEvents[name], value)
		}
	}
	if values == nil && fromEvents != nil {
		values = object{}
	}
	for name, said := range fromEvents {
		if values[name] == nil { // where both carry a key they say the same
			values[name] = joined(said)
		}
	}
	if values == nil && messages == nil {
		return nil
	}
	return &recording{span: span, values: values, messages: messages}
}

// joined makes one value of those that several events give a key: all their lists, else the first.
func joined(values []any) any {
	values = slices.CompactFunc(values, reflect.DeepEqual)
	if len(values) == 1 {
		return values[0]
	}
	var all []any
	for _, value := range values {
		list, ok := decoded(value).([]any)
		if !ok {
			return values[0]
		}
		all = append(all, list...)
	}
	return all
}

// contentOf picks out the attributes that parsers read, joining what was spread over several keys.
// An event that carries one message has keys of its own, too plain to be trusted anywhere else.
func contentOf(attributes trace.Attributes, ofMessageEvent bool) object {
	var values object
	var leaves map[*key]object
	for name, value := range attributes {
		found, path := lookup(name)
		if found == nil || found.use == useNone || (found.use == useEventField) != ofMessageEvent || isNothing(found, value) {
			continue
		}
		if values == nil {
			values, leaves = object{}, map[*key]object{}
		}
		if path == "" {
			values[found.name] = asJSON(value, maxDepth)
			continue
		}
		if leaves[found] == nil {
			leaves[found] = object{}
		}
		leaves[found][path] = asJSON(value, maxDepth)
	}
	for found, paths := range leaves {
		if values[found.name] == nil {
			values[found.name] = nest(paths, found.spread == indexed)
		}
	}
	return values
}

// isNothing recognises what emitters write in place of content. An empty list or object is a real
// value for a tool to take or return.
func isNothing(found *key, value any) bool {
	ofTool := found.use == useArguments || found.use == useResult || found.form == formAnything
	switch value := value.(type) {
	case string:
		if strings.HasPrefix(found.name, adkPrefix) && slices.Contains(adkPlaceholders, value) {
			return true
		}
		return isHidden(value) || value == "[]" && !ofTool && found.use != useEventField && found.spread != indexed
	case []any:
		return len(value) == 0 && !ofTool
	default:
		return value == nil
	}
}

var adkPlaceholders = []string{"{}", "N/A", "<not specified>", `{"result": "<not specified>"}`}

// isHidden recognises text that OpenInference or Google ADK was told not to record.
func isHidden(text string) bool { return text == "" || text == "__REDACTED__" || text == "<elided>" }

// firstOf returns the value of the first key of this use that has one.
func (r *recording) firstOf(wanted use) any {
	for i := range keys {
		if keys[i].use == wanted && r.values[keys[i].name] != nil {
			return r.values[keys[i].name]
		}
	}
	return nil
}
