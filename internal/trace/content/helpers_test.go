package content_test

import (
	"fmt"
	"strings"
	"time"

	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
	"spangraph/internal/trace/dialect"
)

type (
	attrs  = trace.Attributes
	object = map[string]any
)

var epoch = time.Date(2026, 10, 5, 9, 0, 0, 0, time.UTC)

func record(id, parent, name string, from, to int, attributes attrs, events ...trace.Event) trace.Record {
	return trace.Record{
		TraceID: "t", SpanID: id, ParentID: parent, Name: name, Attributes: attributes, Events: events,
		Start: epoch.Add(time.Duration(from) * time.Millisecond), End: epoch.Add(time.Duration(to) * time.Millisecond),
	}
}

func resolve(records ...trace.Record) *trace.Trace {
	return trace.Rules{Dialects: dialect.Builtin}.Resolve("default", records, nil)
}

// span makes a lone span. A name such as "execute_tool x" gives it its kind.
func span(name string, attributes attrs, events ...trace.Event) *trace.Span {
	return resolve(record("a", "", name, 0, 10, attributes, events...)).Root
}

func spanFrom(scope, name string, attributes attrs) *trace.Span {
	sent := record("a", "", name, 0, 10, attributes)
	sent.Scope.Name = scope
	return resolve(sent).Root
}

const (
	model = "generate_content m"
	tool  = "execute_tool stock"
	agent = "invoke_agent shop"
)

// describe writes content without its raw text, in a form short enough to expect by hand.
func describe(c *content.Content) string {
	if c == nil {
		return "nothing"
	}
	var lines []string
	if c.SystemInstructions != "" {
		lines = append(lines, "instructions "+c.SystemInstructions)
	}
	for _, message := range c.InputMessages {
		lines = append(lines, "> "+describeMessage(message))
	}
	for _, message := range c.OutputMessages {
		lines = append(lines, "< "+describeMessage(message))
	}
	for _, d := range c.ToolDefinitions {
		lines = append(lines, fmt.Sprintf("offers %s|%s|%s", d.Name, d.Description, asJSON(d.Parameters)))
	}
	if c.ToolArguments != nil {
		lines = append(lines, "arguments "+asJSON(c.ToolArguments))
	}
	if c.ToolResult != nil {
		lines = append(lines, "result "+asJSON(c.ToolResult))
	}
	return strings.Join(lines, "\n")
}

func describeMessage(message content.Message) string {
	text := message.Role + ":"
	for _, part := range message.Parts {
		switch part := part.(type) {
		case content.TextPart:
			text += " '" + part.Text + "'"
		case content.ReasoningPart:
			text += " thinks(" + part.Text + ")"
		case content.ToolCallPart:
			text += fmt.Sprintf(" call(%s %s %s)", part.CallID, part.Name, asJSON(part.Arguments))
		case content.ToolResultPart:
			text += fmt.Sprintf(" result(%s %s)", part.CallID, asJSON(part.Result))
		case content.OtherPart:
			text += " other(" + part.Type + ")"
		}
	}
	return text
}

func asJSON(value any) string {
	list := content.AsText([]any{value})
	return list[1 : len(list)-1]
}
