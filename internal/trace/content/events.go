package content

import (
	"cmp"
	"maps"
	"slices"

	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// eventRoles lists the events that each carry one message.
var eventRoles = map[string]string{
	"gen_ai.system.message":    RoleSystem,
	"gen_ai.user.message":      RoleUser,
	"gen_ai.assistant.message": RoleAssistant,
	"gen_ai.tool.message":      RoleTool,
	dialect.ChoiceEvent:        RoleAssistant,
}

// MessageEvents lists the names of the events that each carry one message.
func MessageEvents() []string { return slices.Sorted(maps.Keys(eventRoles)) }

// messageEvent is one message, from a span event or a log record.
type messageEvent struct {
	isReply bool
	index   string // among a reply's choices, or in the prompt
	fields  object
}

func readMessageEvent(event *trace.Event) (messageEvent, bool) {
	name := cmp.Or(event.Name, firstText(event.Attributes, trace.EventNameKey))
	if eventRoles[name] == "" {
		return messageEvent{}, false
	}
	body := asJSON(firstPresent(event.Attributes[dialect.EventBodyKey], event.Body), maxDepth)
	fields, _ := decoded(body).(object)
	_, isText := body.(string)
	if fields == nil || isText && first(fields, eventContentField, eventMessageField, eventToolCallsField) == nil {
		fields = object{eventContentField: body}
	}
	return newMessageEvent(name, fields, event.Attributes), true
}

// newMessageEvent keeps only the fields of a message, so that what a store adds to an event does not show.
func newMessageEvent(name string, sources ...object) messageEvent {
	event := messageEvent{isReply: name == dialect.ChoiceEvent, fields: object{"role": eventRoles[name]}}
	for _, source := range slices.Backward(sources) {
		maps.Copy(event.fields, contentOf(dialect.Builtin.Plain(), source, true))
		for _, label := range []string{"role", "id", "name", "tool_call_id"} {
			if text := firstText(source, label); text != "" {
				event.fields[label] = text
			}
		}
		if index := first(source, "index", dialect.MessageIndexKey); index != nil {
			event.index = AsText(index)
		}
	}
	return event
}

// embeddedEvents reads the list of events that Pydantic AI once wrote into one attribute.
func embeddedEvents(value any) []messageEvent {
	var events []messageEvent
	for _, item := range listOf(decoded(value)) {
		fields, _ := item.(object)
		if name := firstText(fields, trace.EventNameKey); eventRoles[name] != "" {
			events = append(events, newMessageEvent(name, fields))
		}
	}
	return events
}

// eventSide reads the events of one direction.
func eventSide(events []messageEvent, replies bool) side {
	events = slices.DeleteFunc(slices.Clone(events), func(e messageEvent) bool { return e.isReply != replies })
	if replies || !slices.ContainsFunc(events, func(e messageEvent) bool { return e.index == "" }) {
		slices.SortStableFunc(events, func(a, b messageEvent) int { return compareIndexes(a.index, b.index) })
	}
	var read side
	var recorded []any
	for _, event := range events {
		recorded = append(recorded, event.fields)
		if message, ok := readMessage(event.fields, RoleUser); ok {
			read.messages = append(read.messages, message)
		}
		if results := readParts(event.fields[eventToolResultsField]); len(results) > 0 {
			read.messages = append(read.messages, Message{Role: RoleTool, Parts: results})
		}
	}
	if !anyParts(read.messages) {
		return side{}
	}
	read.raw = AsText(recorded)
	return read
}
