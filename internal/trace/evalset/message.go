package evalset

import (
	"cmp"

	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
)

// roleFunction is the format's role for a tool's result.
const roleFunction = "function"

// Message is a system, user, assistant or function message. Each role leaves the others' keys empty.
type Message struct {
	Role      string  `json:"role"`
	Content   *string `json:"content"`
	ToolCalls []Call  `json:"toolCalls,omitempty"`
	Name      string  `json:"name,omitempty"`
	ID        string  `json:"id,omitempty"`
}

// Call is a request to run a tool.
type Call struct {
	Name      string         `json:"name"`
	Arguments map[string]any `json:"arguments"`
	ID        string         `json:"id,omitempty"`
}

func textMessage(role, text string) Message {
	return Message{Role: role, Content: new(cmp.Or(text, NotRecorded))}
}

// converter converts one turn's messages in order, remembering the tool requests in them: the format
// wants a tool's name on its result, where most dialects give only the request's id.
type converter struct {
	requests map[string]Call
	replies  map[string][]Call // by tool: the requests that this turn's calls made and no tool span has claimed
}

func (c *converter) iteration(call *trace.Span, said *content.Content, last bool) Iteration {
	it := Iteration{StartTime: stamp(call.Start), EndTime: stamp(call.End()), History: []Message{}}
	if said.SystemInstructions != content.SystemText(said.InputMessages) {
		it.History = append(it.History, textMessage(content.RoleSystem, said.SystemInstructions))
	}
	for _, message := range said.InputMessages {
		it.History = append(it.History, c.messages(message)...)
	}

	switch {
	case len(said.OutputMessages) > 0:
		reply := c.assistant(said.OutputMessages[0]) // any others are further choices
		for _, request := range reply.ToolCalls {
			c.replies[request.Name] = append(c.replies[request.Name], request)
		}
		it.Output = reply
		if !last {
			it.History = append(it.History, reply)
		}
	case call.Status == trace.StatusError:
		it.Output = failure(call)
	default:
		it.Output = textMessage(content.RoleAssistant, said.RawOutput)
	}
	return it
}

// messages gives each tool result in a message a message of its own.
func (c *converter) messages(message content.Message) []Message {
	var results []Message
	for _, part := range message.Parts {
		if result, ok := part.(content.ToolResultPart); ok {
			converted := Message{
				Role: roleFunction, ID: result.CallID,
				Name: cmp.Or(result.Name, c.requests[result.CallID].Name, NotRecorded),
			}
			if result.Result != nil {
				converted.Content = new(content.AsText(result.Result))
			}
			results = append(results, converted)
		}
	}
	switch {
	case len(results) > 0 && len(results) == len(message.Parts):
		return results
	case message.Role == content.RoleAssistant:
		return append([]Message{c.assistant(message)}, results...)
	case message.Role == content.RoleSystem:
		return append(results, textMessage(content.RoleSystem, message.Text()))
	case message.Role == content.RoleTool:
		return append(results, Message{Role: roleFunction, Name: NotRecorded, Content: new(message.Text())})
	default:
		return append(results, textMessage(content.RoleUser, message.Text()))
	}
}

func (c *converter) assistant(message content.Message) Message {
	converted := Message{Role: content.RoleAssistant}
	if text := message.Text(); text != "" {
		converted.Content = &text
	}
	for _, part := range message.Parts {
		if request, ok := part.(content.ToolCallPart); ok {
			arguments, _ := request.Arguments.(map[string]any)
			call := Call{Name: cmp.Or(request.Name, NotRecorded), Arguments: arguments, ID: request.CallID}
			converted.ToolCalls = append(converted.ToolCalls, call)
			if call.ID != "" {
				c.requests[call.ID] = call
			}
		}
	}
	return converted
}

// ran describes a tool span. Where the span has no object of arguments, the model's request gives it.
func (c *converter) ran(tool *trace.Span) Call {
	request := c.claim(tool)
	arguments, ok := recorded(tool).ToolArguments.(map[string]any)
	if !ok {
		arguments = request.Arguments
	}
	return Call{Name: tool.Tool.Name, Arguments: arguments}
}

// claim finds the request that a tool span answers: by id, else the oldest unclaimed one for that tool.
func (c *converter) claim(tool *trace.Span) Call {
	var oldest Call
	if waiting := c.replies[tool.Tool.Name]; len(waiting) > 0 {
		oldest, c.replies[tool.Tool.Name] = waiting[0], waiting[1:]
	}
	if request, ok := c.requests[tool.Tool.CallID]; ok {
		return request
	}
	return oldest
}
