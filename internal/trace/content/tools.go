package content

import (
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// ToolDescription returns what a tool span says that its tool is for, or "".
func ToolDescription(span *trace.Span) string { return DefinitionOf(span).Description }

// DefinitionOf returns as much of its tool's definition as a tool span holds.
func DefinitionOf(span *trace.Span) ToolDefinition {
	table := dialect.Of(span)
	recorded := recording{span: span, table: table, values: contentOf(table, span.Record.Attributes, false)}
	text, _ := recorded.firstOf(dialect.Description).(string)
	return ToolDefinition{Name: span.Tool.Name, Description: text, Parameters: decoded(recorded.firstOf(dialect.Parameters))}
}

// toolSide reads a tool's arguments (dialect.Arguments) or its result (dialect.Result).
func (r *recording) toolSide(wanted dialect.Use) side {
	for _, key := range r.table.Content().ByUse[wanted] {
		if recorded := r.valueOf(key); recorded != nil && key.Path != "" { // it lies in a framework's own wrapper
			return side{raw: AsText(r.values[key.Key]), data: toolResult(unwrapToolValue(recorded))}
		} else if recorded != nil {
			return side{raw: AsText(recorded), data: toolValue(recorded)}
		}
	}
	isResult := wanted == dialect.Result
	for _, event := range r.messages { // Strands
		if recorded := first(event.fields, eventContentField, eventMessageField); event.isReply == isResult && recorded != nil {
			if isResult {
				return side{raw: AsText(recorded), data: toolResult(recorded)}
			}
			return side{raw: AsText(recorded), data: toolValue(recorded)}
		}
	}

	recorded := r.firstOf(dialect.Input)
	if isResult {
		recorded = r.firstOf(dialect.Output)
	}
	if recorded == nil {
		return side{}
	}
	return side{raw: AsText(recorded), data: unwrapToolValue(toolValue(recorded))}
}

// toolValue reads an attribute that is JSON by convention, so that a bare number counts too.
func toolValue(recorded any) any {
	if text, ok := recorded.(string); ok && !opensJSON(text) {
		if value, ok := parse(text); ok {
			return value
		}
	}
	return decoded(recorded)
}

// unwrapToolValue takes a tool's arguments or result out of what a framework passed them in.
func unwrapToolValue(value any) any {
	fields, _ := value.(object)
	if named := firstObject(fields, "kwargs"); named != nil { // a decorated function's
		if inner := first(fields, "inputs", "input_str", "output"); inner != nil {
			value = decoded(inner)
		} else if positional, ok := fields["args"].([]any); ok && len(positional) == 0 || len(fields) == 1 {
			return named
		}
	}
	if messages, _ := readMessages(value, ""); len(messages) == 1 && len(messages[0].Parts) == 1 {
		switch part := messages[0].Parts[0].(type) {
		case ToolCallPart:
			return part.Arguments
		case ToolResultPart:
			return part.Result
		}
	}
	return value
}

// readDefinitions reads a list of tool definitions, each an object, JSON text or a bare name.
func readDefinitions(value any) []ToolDefinition {
	value = decoded(value)
	if text, ok := value.(string); ok && opensJSON(text) {
		return nil // cut off
	}
	var definitions []ToolDefinition
	for _, item := range listOf(value) {
		fields, _ := item.(object)
		declared := listOf(first(fields, "function_declarations", "functionDeclarations")) // Gemini
		if declared == nil {
			declared = []any{item}
		}
		for _, one := range declared {
			if definition := readDefinition(one); definition.Name != "" {
				definitions = append(definitions, definition)
			}
		}
	}
	return definitions
}

func readDefinition(value any) ToolDefinition {
	if fields, _ := value.(object); fields["tool"] != nil { // OpenInference
		value = firstObject(fields, "tool")["json_schema"]
	}
	value = decoded(value)
	if name, ok := value.(string); ok && !opensJSON(name) {
		return ToolDefinition{Name: name}
	}
	fields, _ := value.(object)
	if inner := firstObject(fields, "function", "toolSpec", "data"); inner != nil {
		fields = inner
	}
	schema := decoded(first(fields, "parameters", "input_schema", "inputSchema", "parameters_json_schema"))
	if wrapper, _ := schema.(object); len(wrapper) == 1 && wrapper["json"] != nil { // Bedrock
		schema = wrapper["json"]
	}
	return ToolDefinition{Name: firstText(fields, "name"), Description: firstText(fields, "description"), Parameters: schema}
}
