package content

import (
	"maps"
	"regexp"
	"slices"

	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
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
	read := r.byKeys(dialect.Input, RoleUser, dialect.FlatInputKey, dialect.WholeInputKey)
	if read.isEmpty() {
		read = eventSide(r.messages, false)
	}
	if read.isEmpty() {
		read, _ = r.wholeRun()
	}
	return read
}

// output reads what came out of a span that is no tool.
func (r *recording) output() side {
	read := r.byKeys(dialect.Output, RoleAssistant, dialect.FlatOutputKey, dialect.WholeOutputKey)
	if read.isEmpty() {
		read = r.spreadReply()
	}
	if read.isEmpty() {
		read = eventSide(r.messages, true)
	}
	if read.isEmpty() {
		_, read = r.wholeRun()
	}
	return read
}

// byKeys reads the first key of a use that says anything. OpenInference writes a side twice, as
// flattened messages and whole.
func (r *recording) byKeys(wanted dialect.Use, role, flatKey, wholeKey string) side {
	for _, found := range r.table.Content().ByUse[wanted] {
		read := r.readKey(found, r.valueOf(found), role)
		if read.isEmpty() {
			continue
		}
		if found.Key == flatKey && r.values[wholeKey] != nil {
			// Only a call's flattened messages are complete, and only if none was dropped.
			if !r.isRequest() || r.span.Record.DroppedAttributes > 0 {
				whole := r.readKey(&dialect.Content{Form: dialect.Anything}, r.values[wholeKey], role)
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
	return r.span.Kind == trace.KindModel || r.span.IsDouble()
}

// cutOff matches the start of a JSON document, as opposed to prose that opens with a bracket.
var cutOff = regexp.MustCompile(`^\s*(\[\s*)*(\{\s*("|$)|\[\s*("|$))`)

// repr matches how Python prints an object, which is no message even where it quotes one.
var repr = regexp.MustCompile(`^(?:[A-Z]\w*\((?:\w+=|\)$)|\[[A-Z]\w*\(\w+=|\[?\{'\w+': |<[\w.]+ object|content=['"\[][\s\S]* additional_kwargs=)`)

func (r *recording) readKey(found *dialect.Content, recorded any, role string) side {
	if recorded == nil {
		return side{}
	}
	read := side{raw: AsText(recorded)}
	value := decoded(recorded)
	kind := r.span.Kind
	if found.Form == dialect.Data || kind == trace.KindRetrieval || kind == trace.KindEmbedding {
		read.data = value
		return read
	}
	plain := r.table.Habits&dialect.PlainMessages != 0
	if plain && kind == trace.KindAgent {
		return textSide(read.raw, role)
	}

	if text, ok := value.(string); ok {
		if found.Form == dialect.Messages && !plain || cutOff.MatchString(text) || found.Form != dialect.Text && repr.MatchString(text) {
			read.data = text
		} else {
			read.messages = textSide(text, role).messages
		}
		return read
	}
	if blocks, _ := value.([]any); found.Form == dialect.Literal && slices.ContainsFunc(blocks, isBlock) {
		read.messages = []Message{{Role: role, Parts: readParts(blocks)}}
		return read
	}
	if plain {
		// Only a role tells a message from a typed result.
		if read.messages, _ = readMessages(value, ""); read.messages == nil {
			return textSide(read.raw, role)
		}
		return read
	}
	switch ok := r.readDocument(&read, value, role, found.Form == dialect.Anything); {
	case ok && !anyParts(read.messages) && read.data == nil && read.instructions == "" && read.definitions == nil:
		return side{}
	case !ok:
		read.data = value
	}
	return read
}

func isRepr(value any) bool {
	text, _ := value.(string)
	return repr.MatchString(text)
}

func textSide(text, role string) side {
	return side{raw: text, messages: []Message{{Role: role, Parts: textParts(text)}}}
}

// listFields are the fields in which a request, a response or a graph's state holds its messages.
var listFields = []string{"messages", "contents", "prompt", "choices", "candidates", "generations", "replies"}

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
	listed := listOf(fields[listFields[at]])
	if slices.ContainsFunc(listed, isRepr) {
		return false
	}
	if read.messages, ok = readMessages(listed, role); !ok {
		return false
	}
	config := firstObject(fields, "config")
	read.instructions = readInstructions(first(fields, "system", "instructions"))
	if instructions := config["system_instruction"]; instructions != nil {
		read.instructions = readInstructions(instructions)
	}
	if read.definitions = readDefinitions(config["tools"]); read.definitions == nil && r.isRequest() {
		read.definitions = readDefinitions(fields["tools"])
	}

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

// spreadReply joins the keys over which an emitter spreads one reply.
func (r *recording) spreadReply() side {
	text, requests, thoughts := r.firstOf(dialect.ReplyText), r.firstOf(dialect.ReplyToolCalls), r.firstOf(dialect.ReplyReasoning)
	words, calls, parts := textParts(text), appendCalls(nil, requests), reasoningParts(thoughts)
	if r.span.Kind == trace.KindAgent {
		parts = slices.Concat(parts, calls, words) // every step's calls, which came before the final text
	} else {
		parts = slices.Concat(parts, words, calls)
	}
	if len(parts) == 0 {
		return side{}
	}
	raw := firstPresent(text, requests, thoughts)
	return side{raw: AsText(raw), messages: []Message{{Role: RoleAssistant, Parts: parts}}}
}

// wholeRun splits the one history that an emitter records into what went in and the reply.
func (r *recording) wholeRun() (in, out side) {
	if recorded := r.firstOf(dialect.EventList); recorded != nil {
		events := embeddedEvents(recorded)
		in, out = eventSide(events, false), eventSide(events, true)
		if events == nil {
			in.data = recorded
		}
		if events == nil || !in.isEmpty() {
			in.raw = AsText(recorded)
		}
	} else {
		in = r.readKey(&dialect.Content{Form: dialect.Messages}, r.firstOf(dialect.History), RoleUser)
	}
	if last := len(in.messages) - 1; out.isEmpty() && r.span.Kind == trace.KindAgent && last >= 0 && in.messages[last].Role == RoleAssistant {
		out = side{raw: in.raw, messages: in.messages[last:]}
		in.messages = in.messages[:last:last]
	}
	if result := r.firstOf(dialect.FinalResult); result != nil {
		if out.raw = AsText(result); replyText(out.messages) == "" {
			out.messages = append(out.messages, textSide(out.raw, RoleAssistant).messages...)
		}
	}
	return in, out
}
