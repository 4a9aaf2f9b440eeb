package content

import (
	"cmp"
	"slices"
)

type partKind uint8

const (
	partOther partKind = iota
	partText
	partReasoning
	partCall
	partResult
)

// partKinds maps the type tags of parts to what they are.
var partKinds = map[string]partKind{
	"text": partText, "input_text": partText, "output_text": partText,
	"reasoning": partReasoning, "thinking": partReasoning,
	"tool_call": partCall, "tool-call": partCall, "tool_use": partCall,
	"tool_call_response": partResult, "tool-result": partResult, "tool_result": partResult,
}

// Bedrock, Gemini, Genkit and Haystack have no tags. They name a part's one field for what it is.
var (
	callFields   = []string{"toolUse", "function_call", "functionCall", "tool_call", "toolRequest"}
	resultFields = []string{"toolResult", "function_response", "functionResponse", "toolResponse", "tool_call_result"}
)

// readParts reads a message's content: text, parts, or parts encoded as JSON text.
func readParts(value any) []Part {
	if text, ok := value.(string); ok {
		blocks, _ := decoded(text).([]any)
		if !slices.ContainsFunc(blocks, isBlock) {
			return textParts(text)
		}
		value = blocks
	}
	var parts []Part
	for _, item := range listOf(value) {
		if fields, ok := item.(object); ok {
			parts = append(parts, readPart(fields)...)
		} else {
			parts = append(parts, textParts(item)...)
		}
	}
	return parts
}

// isBlock tells a part from an object that merely is what somebody said.
func isBlock(value any) bool {
	fields, _ := value.(object)
	if tag := firstText(fields, "type"); tag != "" {
		return partKinds[tag] != partOther || tag == "image_url"
	}
	return len(fields) == 1 && (first(fields, "text", "json", "reasoningContent", "image", "document") != nil ||
		first(fields, callFields...) != nil || first(fields, resultFields...) != nil)
}

func readPart(fields object) []Part {
	if inner := firstObject(fields, "message_content"); inner != nil && fields["tool_call"] == nil { // OpenInference
		fields = inner
	}
	tag := firstText(fields, "type")
	words := first(fields, eventContentField, "text", "thinking")
	switch kind := partKinds[tag]; {
	case kind == partText:
		return textParts(words)
	case kind == partReasoning && words != nil:
		return reasoningParts(words)
	case kind == partCall:
		return []Part{toolCall(fields)}
	case kind == partResult:
		return []Part{toolResultPart(fields)}
	case tag != "":
		return []Part{OtherPart{Type: tag, Value: fields}}
	default:
		return untaggedParts(fields)
	}
}

// untaggedParts can find several parts in one object, since Elasticsearch merges a list's objects.
func untaggedParts(fields object) []Part {
	var parts []Part
	if thought := firstObject(firstObject(fields, "reasoningContent"), "reasoningText"); thought != nil {
		parts = reasoningParts(thought["text"])
	}
	if thought, isText := fields["reasoning"].(string); isText {
		parts = reasoningParts(thought)
	}
	if thought := fields["thought"]; thought == true || thought == "true" {
		parts = append(parts, reasoningParts(fields["text"])...)
	} else {
		parts = append(parts, textParts(fields["text"])...)
	}
	if call := firstObject(fields, callFields...); call != nil {
		parts = append(parts, toolCall(call))
	}
	if result := firstObject(fields, resultFields...); result != nil {
		parts = append(parts, toolResultPart(result))
	}
	if parts != nil || fields["text"] != nil {
		return parts
	}
	var named []string
	for name, value := range fields {
		if value != nil {
			named = append(named, name)
		}
	}
	switch len(named) {
	case 0:
		return nil
	case 1:
		return []Part{OtherPart{Type: named[0], Value: fields}}
	default:
		return []Part{OtherPart{Type: "unknown", Value: fields}}
	}
}

func textParts(value any) []Part {
	return wordParts(value, func(text string) Part { return TextPart{Text: text} })
}

func reasoningParts(value any) []Part {
	return wordParts(value, func(text string) Part { return ReasoningPart{Text: text} })
}

func wordParts(value any, newPart func(string) Part) []Part {
	var parts []Part
	for _, item := range listOf(value) {
		if text := AsText(item); item != nil && !isHidden(text) {
			parts = append(parts, newPart(text))
		}
	}
	return parts
}

var callIDFields = []string{"id", "toolCallId", "toolUseId", "tool_use_id", "tool_call_id", "ref"}

func toolCall(fields object) Part {
	if inner := firstObject(fields, "tool_call"); inner != nil { // OpenInference
		fields = inner
	}
	function := fields
	if inner := firstObject(fields, "function"); inner != nil {
		function = inner
	}
	if inColumns(fields) || inColumns(function) {
		return OtherPart{Type: "tool_calls", Value: fields}
	}
	return ToolCallPart{
		CallID:    firstText(fields, callIDFields...),
		Name:      firstText(function, "name", "toolName", "tool_name"),
		Arguments: visible(decoded(first(function, "arguments", "input", "args"))),
	}
}

func toolResultPart(fields object) Part {
	if inColumns(fields) {
		return OtherPart{Type: "tool_call_responses", Value: fields}
	}
	result := first(fields, "response", "result", "output", eventContentField)
	if typed := firstObject(fields, "output"); typed["type"] != nil && typed["value"] != nil { // Vercel
		result = typed["value"]
	}
	origin := firstObject(fields, "origin") // Haystack
	return ToolResultPart{
		CallID: cmp.Or(firstText(fields, callIDFields...), firstText(origin, "id")),
		Name:   cmp.Or(firstText(fields, "name"), firstText(fields, "toolName"), firstText(origin, "tool_name")),
		Result: toolResult(result),
	}
}

// inColumns reports whether Elasticsearch merged several calls or results into one object of sorted
// lists. Which name goes with which arguments is then lost, and a guess would show a call never made.
func inColumns(fields object) bool {
	_, ids := first(fields, callIDFields...).([]any)
	_, names := fields["name"].([]any)
	return ids || names
}

// toolResult takes what a tool returned out of the lone block that a framework wraps it in.
func toolResult(value any) any {
	value = decoded(value)
	if blocks, ok := value.([]any); ok && len(blocks) == 1 {
		block, _ := blocks[0].(object)
		if inner := firstObject(block, "message_content"); inner != nil { // OpenInference
			block = inner
		}
		if inner := first(block, "text", "json"); inner != nil && isBlock(block) {
			value = decoded(inner)
		}
	}
	return visible(value)
}

// visible gives nil for a value that was hidden.
func visible(value any) any {
	if text, ok := value.(string); ok && isHidden(text) {
		return nil
	}
	return value
}
