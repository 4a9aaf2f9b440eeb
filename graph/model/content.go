package model

import "spangraph/internal/trace/content"

func spanContentOf(c *content.Content) *SpanContent {
	if c == nil {
		return nil
	}
	return &SpanContent{
		SystemInstructions: Text(c.SystemInstructions),
		InputMessages:      Each(c.InputMessages, messageOf),
		OutputMessages:     Each(c.OutputMessages, messageOf),
		ToolDefinitions: Each(c.ToolDefinitions, func(tool content.ToolDefinition) *ToolDefinition {
			return &ToolDefinition{Name: tool.Name, Description: Text(tool.Description), Parameters: JSONOf(tool.Parameters)}
		}),
		ToolArguments: JSONOf(c.ToolArguments),
		ToolResult:    JSONOf(c.ToolResult),
		RawInput:      Text(c.RawInput),
		RawOutput:     Text(c.RawOutput),
	}
}

func messageOf(message content.Message) *Message {
	return &Message{Role: message.Role, Text: Text(message.Text()), Parts: Each(message.Parts, partOf)}
}

func partOf(part content.Part) MessagePart {
	switch p := part.(type) {
	case content.TextPart:
		return &TextPart{Text: p.Text}
	case content.ReasoningPart:
		return &ReasoningPart{Text: p.Text}
	case content.ToolCallPart:
		return &ToolCallPart{CallID: Text(p.CallID), Name: Text(p.Name), Arguments: JSONOf(p.Arguments)}
	case content.ToolResultPart:
		return &ToolResultPart{CallID: Text(p.CallID), Result: JSONOf(p.Result)}
	default:
		other := p.(content.OtherPart)
		return &OtherPart{Type: other.Type, Value: JSONOf(other.Value)}
	}
}
