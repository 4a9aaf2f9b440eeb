package content

import (
	"cmp"
	"slices"
	"strings"
)

var roleAliases = map[string]string{
	RoleSystem: RoleSystem, "developer": RoleSystem,
	RoleUser: RoleUser, "human": RoleUser,
	RoleAssistant: RoleAssistant, "ai": RoleAssistant, "model": RoleAssistant, "aimessagechunk": RoleAssistant, "tool-call": RoleAssistant,
	RoleTool: RoleTool, "function": RoleTool, "tool-response": RoleTool,
}

// readMessages reads a list of messages, or a lone one. It fails unless every item is a message.
// An item without a role is one only if fallbackRole is given.
func readMessages(value any, fallbackRole string) ([]Message, bool) {
	items := listOf(value)
	if len(items) == 1 {
		items = listOf(items[0]) // LangChain sends a batch of one
	}
	var messages []Message
	for _, item := range items {
		message, ok := readMessage(item, fallbackRole)
		if !ok {
			return nil, false
		}
		messages = append(messages, message)
	}
	return messages, true
}

// readMessage reads a message of any dialect. Their field names do not clash, so one reader serves
// all, and a framework that passes on a provider's own shape needs nothing more.
func readMessage(value any, fallbackRole string) (Message, bool) {
	fields, ok := value.(object)
	if !ok {
		text, isText := value.(string)
		return Message{Role: fallbackRole, Parts: textParts(text)}, isText && fallbackRole != ""
	}
	role := roleOf(fields)
	for range 2 { // a generation holds a message, which LangChain's serialization wraps again
		if inner := innerMessage(fields); inner != nil {
			fields, role = inner, cmp.Or(roleOf(inner), role)
		}
	}
	body := first(fields, "parts", "contents", eventContentField, eventMessageField, "text")
	calls := first(fields, eventToolCallsField, "toolCalls", "function_call")
	if _, unpaired := fields["role"].([]any); unpaired {
		return Message{}, false // Elasticsearch made columns of several messages
	}
	if role == "" {
		if fallbackRole == "" || body == nil && calls == nil && fields["finish_reason"] == nil {
			return Message{}, false
		}
		role = fallbackRole
	}

	parts := readParts(body)
	callID := firstText(fields, "tool_call_id", "id")
	isResult := role == RoleTool && fields["parts"] == nil || fields["tool_call_id"] != nil
	if isResult && len(parts) > 0 && !slices.ContainsFunc(parts, isToolResult) {
		parts = []Part{ToolResultPart{CallID: callID, Name: firstText(fields, "name"), Result: toolResult(body)}}
	}
	parts = appendCalls(parts, calls)
	// Anthropic, Gemini and Pydantic AI send tool results in the user's name.
	if len(parts) > 0 && !slices.ContainsFunc(parts, func(part Part) bool { return !isToolResult(part) }) {
		role = RoleTool
	}
	return Message{Role: role, Parts: parts}, true
}

func roleOf(fields object) string {
	if role := firstText(fields, "role"); role != "" {
		return cmp.Or(roleAliases[strings.ToLower(role)], role)
	}
	if first(fields, eventContentField, "data") != nil {
		return roleAliases[strings.ToLower(firstText(fields, "type"))] // LangChain
	}
	return ""
}

// innerMessage opens the wrapper around a message, if there is one.
func innerMessage(fields object) object {
	if inner := firstObject(fields, eventMessageField, "prompt", "completion"); inner != nil {
		return inner
	}
	if inner := firstObject(fields, "data", "kwargs"); inner != nil && fields["type"] != nil { // LangChain
		return inner
	}
	if inner := firstObject(fields, eventContentField); inner["parts"] != nil { // Gemini
		return inner
	}
	return nil
}

// appendCalls adds the tool calls listed beside a message's content, less those that it already holds.
func appendCalls(parts []Part, calls any) []Part {
	held := map[string]bool{}
	for _, part := range parts {
		if call, ok := part.(ToolCallPart); ok && call.CallID != "" {
			held[call.CallID] = true
		}
	}
	for _, item := range listOf(decoded(calls)) {
		fields, ok := item.(object)
		if !ok {
			parts = append(parts, OtherPart{Type: "tool_call", Value: item})
			continue
		}
		part := toolCall(fields)
		if call, ok := part.(ToolCallPart); !ok || !held[call.CallID] {
			parts = append(parts, part)
		}
	}
	return parts
}

func isToolResult(part Part) bool {
	_, ok := part.(ToolResultPart)
	return ok
}

func anyParts(messages []Message) bool {
	return slices.ContainsFunc(messages, func(m Message) bool { return len(m.Parts) > 0 })
}
