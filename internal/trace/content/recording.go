package content

import (
	"reflect"
	"slices"
	"sort"
	"time"

	"spangraph/internal/pyliteral"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// recording is the content that one span holds, gathered by key and not yet parsed.
type recording struct {
	span     *trace.Span
	table    *dialect.Table
	values   object
	messages []messageEvent
}

// gather returns nil, without allocating, for a span that has no content.
func gather(span *trace.Span) *recording {
	table := dialect.Of(span)
	values := contentOf(table, span.Record.Attributes, false)
	var fromEvents map[string][]any
	var messages []messageEvent
	for i := range span.Events {
		event := &span.Events[i]
		if message, ok := readMessageEvent(event); ok {
			messages = append(messages, message)
			continue
		}
		for name, value := range contentOf(table, event.Attributes, false) {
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
		if values[name] != nil { // where both carry a key they say the same
			continue
		}
		if key, _ := table.Content().Find(name); key.Use == dialect.ReplyText { // the earlier ones were said on the way
			said = said[len(said)-1:]
		}
		values[name] = joined(said)
	}
	if values == nil && messages == nil && !table.Content().OnParent {
		return nil
	}
	return &recording{span: span, table: table, values: values, messages: messages}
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
func contentOf(table *dialect.Table, attributes trace.Attributes, ofMessageEvent bool) object {
	var values object
	var leaves map[*dialect.Content]object
	for name, value := range attributes {
		found, path := table.Content().Find(name)
		if found == nil || found.Use == dialect.Withheld || (found.Use == dialect.EventField) != ofMessageEvent || isNothing(table, found, value) {
			continue
		}
		if values == nil {
			values, leaves = object{}, map[*dialect.Content]object{}
		}
		if path == "" {
			values[found.Key] = asJSON(value, maxDepth)
			continue
		}
		if leaves[found] == nil {
			leaves[found] = object{}
		}
		leaves[found][path] = asJSON(value, maxDepth)
	}
	for found, paths := range leaves {
		if values[found.Key] == nil {
			values[found.Key] = nest(paths, found.Spread == dialect.Indexed)
		}
	}
	return values
}

// isNothing recognises what emitters write in place of content. An empty list or object is a real
// value for a tool to take or return.
func isNothing(table *dialect.Table, found *dialect.Content, value any) bool {
	ofTool := found.Use == dialect.Arguments || found.Use == dialect.Result || found.Form == dialect.Anything
	switch value := value.(type) {
	case string:
		return isHidden(value) || slices.Contains(table.Placeholders, value) ||
			value == dialect.NoMessages && !ofTool && found.Use != dialect.EventField && found.Spread != dialect.Indexed
	case []any:
		return len(value) == 0 && !ofTool
	default:
		return value == nil
	}
}

// isHidden recognises text that an instrumentor was told not to record.
func isHidden(text string) bool { return text == "" || text == "__REDACTED__" || text == "<elided>" }

// valueOf gives what a key holds for this span, or nil.
func (r *recording) valueOf(key *dialect.Content) any {
	if key.Kind != "" && key.Kind != r.span.Kind {
		return nil
	}
	value := r.values[key.Key]
	if key.OnParent {
		value = r.onParent(key)
	}
	if text, ok := value.(string); ok && key.Form == dialect.Literal {
		if converted, ok := pyliteral.ToJSON(text); ok {
			value = converted
		}
	}
	if key.Path != "" && value != nil {
		fields, _ := decoded(value).(object)
		value = visible(fields[key.Path])
	}
	return value
}

func (r *recording) onParent(key *dialect.Content) any {
	parent := r.span.Parent
	switch {
	case parent == nil:
		return nil
	case key.CallIDKey == "":
		return asJSON(parent.Record.Attributes[key.Key], maxDepth)
	}
	// The event is logged as the tool ends, so few need looking at.
	const slack, most = time.Second, 256
	events := parent.Events
	events = events[sort.Search(len(events), func(i int) bool { return events[i].Time.After(r.span.End().Add(-slack)) }):]
	for _, event := range events[:min(len(events), most)] {
		if value := event.Attributes[key.Key]; value != nil && r.span.Tool.CallID != "" && event.Attributes.Text(key.CallIDKey) == r.span.Tool.CallID {
			return asJSON(value, maxDepth)
		}
	}
	return nil
}

// firstOf returns the value of the first key of this use that has one.
func (r *recording) firstOf(wanted dialect.Use) any {
	for _, key := range r.table.Content().ByUse[wanted] {
		if value := r.valueOf(key); value != nil {
			return value
		}
	}
	return nil
}
