// Package content reads what was said in a span, whichever dialect recorded it, into one shape.
// Bad content is never an error: what cannot be parsed is kept as text.
package content

import "strings"

// The roles that every dialect's own are mapped to. Any other role is kept as recorded.
const (
	RoleSystem    = "system"
	RoleUser      = "user"
	RoleAssistant = "assistant"
	RoleTool      = "tool"
)

// Content is what a span recorded. Empty text and nil mean that there is no value. Values of type
// any are JSON values, with numbers as json.Number. They may be shared: never edit them.
type Content struct {
	SystemInstructions string
	InputMessages      []Message
	OutputMessages     []Message
	ToolDefinitions    []ToolDefinition
	ToolArguments      any
	ToolResult         any

	// RawInput and RawOutput are the recorded text. What was recorded as a structured value, or
	// spread over several keys or events, is given as JSON.
	RawInput  string
	RawOutput string
}

// Message is one turn of a conversation with a model.
type Message struct {
	Role  string
	Parts []Part
}

// Text joins the message's text parts with line breaks.
func (m Message) Text() string {
	var texts []string
	for _, part := range m.Parts {
		if text, ok := part.(TextPart); ok {
			texts = append(texts, text.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// Part is a TextPart, ReasoningPart, ToolCallPart, ToolResultPart or OtherPart.
type Part interface{ isPart() }

// TextPart is plain text.
type TextPart struct{ Text string }

// ReasoningPart is a model's thinking.
type ReasoningPart struct{ Text string }

// ToolCallPart is a model's request to run a tool.
type ToolCallPart struct {
	CallID    string
	Name      string
	Arguments any
}

// ToolResultPart is what a tool returned.
type ToolResultPart struct {
	CallID string
	Name   string // the tool's, in the dialects that repeat it
	Result any
}

// OtherPart is a part of any other type, such as an image, as recorded.
type OtherPart struct {
	Type  string
	Value any
}

func (TextPart) isPart()       {}
func (ReasoningPart) isPart()  {}
func (ToolCallPart) isPart()   {}
func (ToolResultPart) isPart() {}
func (OtherPart) isPart()      {}

// ToolDefinition is a tool offered to a model.
type ToolDefinition struct {
	Name        string
	Description string
	Parameters  any
}
