package content

import (
	"maps"
	"regexp"
	"slices"

	"spangraph/internal/trace"
)

// side is what went into a span, or what came out.
type side struct {
	raw      string
	messages []Message
	data     any // what was said besides the messages: a tool's arguments or result, or what could not be parsed

	// A request's envelope also holds these.
	instructions string
	definitions  []ToolDefinition
}

func (s *side) isEmpty() bool { return s.raw == "" }

// input reads what went into a span that is no tool.
func (r *recording) input() side {
	read := r.byKeys(useInput, RoleUser, flatInputKey, anyInputKey)
	if read.isEmpty() {
		read = eventSide(r.messages, false)
	}
	if read.isEmpty() {
		read, _ = r.pydanticRun()
	}
	return read
}

// output reads what came out of a span that is no tool.
func (r *recording) output() side {
	read := r.byKeys(useOutput, RoleAssistant, flatOutputKey, anyOutputKey)
	if read.isEmpty() {
		read = r.vercelResponse()
	}
	if read.isEmpty() {
		read = eventSide(r.messages, true)
	}
	if read.isEmpty() {
		_, read = r.pydanticRun()
	}
	return read
}

// byKeys reads the first key of a use that says anything. OpenInference writes a side twice, as
// flattened messages and whole.
func (r *recording) byKeys(wanted use, role, flatKey, wholeKey string) side {
	for i := range keys {
		found := &keys[i]
		if found.use != wanted || found.form == formSpecial || r.values[found.name] == nil {
			continue
		}
		read := r.readKey(found, role)
		if read.isEmpty() {
			continue
		}
		if found.name == flatKey && r.values[wholeKey] != nil {
			// Only a call's flattened messages are complete, and only if none was dropped.
			if !r.isRequest() || r.span.Record.DroppedAttributes > 0 {
				whole := r.readKey(keyByName[wholeKey], role)
				if len(whole.messages) >= len(read.messages) {
					return whole
				}
				if !r.isRequest() {
					read.data = whole.data
				}
			}
			read.raw = AsText(r.values[wholeKey])
		}
		return read
	}
	return side{}
}

// isRequest reports whether the span records a request to a model, even as a double.
func (r *recording) isRequest() bool {
	return r.span.Kind == trace.KindModel || r.span.Record.Attributes["openinference.span.kind"] == "LLM"
}

// cutOff matches the start of a JSON document, as opposed to prose that opens with a bracket.
var cutOff = regexp.MustCompile(`^\s*(\[\s*)*(\{\s*("|$)|\[\s*("|$))`)

func (r *recording) readKey(found *key, role string) side {
	recorded := r.values[found.name]
	read := side{raw: AsText(recorded)}
	value := decoded(recorded)
	kind := r.span.Kind
	if found.form == formData || kind == trace.KindRetrieval || kind == trace.KindEmbedding {
		read.data = value
		return read
	}
	ballerina := r.span.Dialect == trace.DialectBallerina
	if ballerina && kind == trace.KindAgent {
		return textSide(read.raw, role)
	}

	if text, ok := value.(string); ok {
		if found.form == formMessages && !ballerina || cutOff.MatchString(text) {
			read.data = text
		} else {
			read.messages = textSide(text, role).messages
		}
		return read
	}
	if ballerina {
		// Only a role tells a message from a typed result.
		if read.messages, _ = readMessages(value, ""); read.messages == nil {
			return textSide(read.raw, role)
		}
		return read
	}
	switch ok := r.readDocument(&read, value, role, found.form == formAnything); {
	case ok && !anyParts(read.messages) && read.data == nil && read.instructions == "" && read.definitions == nil:
		return side{}
	case !ok:
		read.data = value
	}
	return read
}

func textSide(text, role string) side {
	return side{raw: text, messages: []Message{{Role: role, Parts: textParts(text)}}}
}

// listFields are the fields in which a request, a response or a graph's state holds its messages.
var listFields = []string{"messages", "contents", "prompt", "choices", "candidates", "generations"}

// readDocument reads messages, or an envelope around them.
func (r *recording) readDocument(read *side, value any, role string, canBeAnything bool) (ok bool) {
	fields, _ := value.(object)
	if commands := listOf(value); canBeAnything && len(commands) == 1 {
		// A LangGraph node returns its change to the state inside a command.
		if command, _ := commands[0].(object); command["goto"] != nil {
			fields = firstObject(command, "update")
		}
	}
	at := slices.IndexFunc(listFields, func(name string) bool { return fields[name] != nil })
	if at < 0 || roleOf(fields) != "" {
		if canBeAnything {
			role = "" // only a role of its own then makes an object a message
		}
		read.messages, ok = readMessages(value, role)
		return ok
	}
	if read.messages, ok = readMessages(fields[listFields[at]], role); !ok {
		return false
	}
	config := firstObject(fields, "config")
	read.instructions = readInstructions(first(fields, "system", "instructions"))
	if instructions := config["system_instruction"]; instructions != nil {
		read.instructions = readInstructions(instructions)
	}
	read.definitions = readDefinitions(config["tools"])

	if canBeAnything && !r.isRequest() && len(fields) > 1 {
		rest := maps.Clone(fields) // of a graph's state
		delete(rest, listFields[at])
		read.data = rest
	}
	if role == RoleAssistant {
		// A graph returns its whole state, history included.
		for i, message := range slices.Backward(read.messages) {
			if message.Role == RoleUser && i < len(read.messages)-1 {
				read.messages = read.messages[i+1:]
				break
			}
		}
	}
	return true
}

// readInstructions reads plain text, a list of parts or a message.
func readInstructions(value any) string {
	if fields, _ := value.(object); fields["parts"] != nil {
		value = fields["parts"]
	}
	if text := (Message{Parts: readParts(value)}).Text(); text != "" {
		return text
	}
	message, _ := readMessage(value, RoleSystem)
	return message.Text()
}

// vercelResponse joins the keys over which Vercel's ai.* format spreads one reply.
func (r *recording) vercelResponse() side {
	words := textParts(first(r.values, vercelTextKey, vercelObjectKey))
	calls := appendCalls(nil, r.values[vercelToolCallsKey])
	parts := reasoningParts(r.values[vercelReasoningKey])
	if r.span.Kind == trace.KindAgent {
		parts = slices.Concat(parts, calls, words) // every step's calls, which came before the final text
	} else {
		parts = slices.Concat(parts, words, calls)
	}
	if len(parts) == 0 {
		return side{}
	}
	raw := first(r.values, vercelTextKey, vercelObjectKey, vercelToolCallsKey, vercelReasoningKey)
	return side{raw: AsText(raw), messages: []Message{{Role: RoleAssistant, Parts: parts}}}
}

// pydanticRun splits the one history that Pydantic AI records into what went in and the reply.
func (r *recording) pydanticRun() (in, out side) {
	if r.span.Dialect != trace.DialectPydanticAI && r.values[pydanticHistoryKey] == nil {
		return in, out // its other keys are too plain to be trusted elsewhere
	}
	if recorded := first(r.values, pydanticEventsKey, pydanticAllEventsKey); recorded != nil {
		events := embeddedEvents(recorded)
		in, out = eventSide(events, false), eventSide(events, true)
		if events == nil {
			in.data = recorded
		}
		if events == nil || !in.isEmpty() {
			in.raw = AsText(recorded)
		}
	} else if r.values[pydanticHistoryKey] != nil {
		in = r.readKey(&key{name: pydanticHistoryKey, form: formMessages}, RoleUser)
	}
	if last := len(in.messages) - 1; out.isEmpty() && r.span.Kind == trace.KindAgent && last >= 0 && in.messages[last].Role == RoleAssistant {
		out = side{raw: in.raw, messages: in.messages[last:]}
		in.messages = in.messages[:last:last]
	}
	if result := r.values[pydanticResultKey]; result != nil {
		if out.raw = AsText(result); replyText(out.messages) == "" {
			out.messages = append(out.messages, textSide(out.raw, RoleAssistant).messages...)
		}
	}
	return in, out
}
