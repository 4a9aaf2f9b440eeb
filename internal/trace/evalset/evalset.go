// Package evalset turns traces into the evalset file that WSO2's Ballerina AI module replays as
// tests. Its reader refuses unknown keys in most objects, so the types here follow it exactly.
package evalset

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
)

// NotRecorded stands in for text that the format requires and the trace lacks.
const NotRecorded = "[not recorded]"

// Set is an evalset file, ready for encoding/json.
type Set struct {
	ID          string   `json:"id"`
	Name        string   `json:"name"`
	Description string   `json:"description"`
	CreatedOn   string   `json:"created_on"`
	Threads     []Thread `json:"threads"`
}

// Thread is one conversation.
type Thread struct {
	ID          string `json:"id"`
	Description string `json:"description"`
	CreatedOn   string `json:"created_on"`
	Traces      []Turn `json:"traces"`
}

// Turn is one trace: a user's message and all that led to the reply.
type Turn struct {
	ID          string      `json:"id"`
	StartTime   string      `json:"startTime"`
	EndTime     string      `json:"endTime"`
	UserMessage Message     `json:"userMessage"`
	Tools       []Tool      `json:"tools"`
	ToolCalls   []Call      `json:"toolCalls,omitempty"`
	Iterations  []Iteration `json:"iterations"`
	Output      any         `json:"output"` // a Message, or text for an error
}

// Iteration is one model call.
type Iteration struct {
	StartTime string    `json:"startTime"`
	EndTime   string    `json:"endTime"`
	History   []Message `json:"history"`
	Output    any       `json:"output"` // a Message, or text for an error
}

// Tool is a tool offered to the model.
type Tool struct {
	Name             string         `json:"name"`
	Description      string         `json:"description"`
	ParametersSchema map[string]any `json:"parametersSchema,omitempty"`
}

// OfTrace exports one trace as a thread of one turn.
func OfTrace(t *trace.Trace, now time.Time) *Set {
	return newSet("trace", t.TraceID, []*trace.Trace{t}, now)
}

// OfConversation exports a conversation's traces as one thread, oldest turn first.
func OfConversation(conversationID string, traces []*trace.Trace, now time.Time) *Set {
	traces = slices.Clone(traces)
	slices.SortFunc(traces, func(a, b *trace.Trace) int {
		if order := a.Start.Compare(b.Start); order != 0 {
			return order
		}
		return strings.Compare(a.TraceID, b.TraceID)
	})
	return newSet("conversation", conversationID, traces, now)
}

func newSet(subject, id string, traces []*trace.Trace, now time.Time) *Set {
	const idLength = 8
	letters := []rune(id)
	short := string(letters[:min(len(letters), idLength)])
	thread := Thread{ID: "thread-" + short, CreatedOn: stamp(now), Traces: make([]Turn, len(traces))}
	for i, t := range traces {
		thread.Traces[i] = newTurn(t)
	}
	return &Set{
		ID:          uuid.NewSHA1(uuid.NameSpaceOID, []byte(subject+id+stamp(now))).String(),
		Name:        subject + "-" + short,
		Description: "Recorded " + subject + " " + id,
		CreatedOn:   stamp(now),
		Threads:     []Thread{thread},
	}
}

func stamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

// newTurn covers the trace's main line only: a replay sees a sub-agent as the tool that ran it.
func newTurn(t *trace.Trace) Turn {
	input, output := content.Turn(t)
	turn := Turn{
		ID: t.TraceID, StartTime: stamp(t.Start), EndTime: stamp(t.End()),
		UserMessage: textMessage(content.RoleUser, input),
		Output:      textMessage(content.RoleAssistant, output),
		Iterations:  []Iteration{},
	}
	if output == "" && t.Status == trace.StatusError {
		turn.Output = failure(t.Root)
	}

	line := content.MainLine(t)
	convert := converter{requests: map[string]Call{}, replies: map[string][]Call{}}
	var offered []content.ToolDefinition
	calls := content.OfKind(line, trace.KindModel)
	for i, call := range calls {
		said := recorded(call)
		turn.Iterations = append(turn.Iterations, convert.iteration(call, said, i == len(calls)-1))
		offered = append(offered, said.ToolDefinitions...)
	}
	if len(offered) == 0 {
		offered = definedElsewhere(line)
	}
	turn.Tools = toolsOf(offered)
	for _, tool := range content.OfKind(line, trace.KindTool) {
		turn.ToolCalls = append(turn.ToolCalls, convert.ran(tool))
	}
	return turn
}

// definedElsewhere serves emitters whose calls list no tools. Strands names them on the agent, and describes each where it is used.
func definedElsewhere(line []*trace.Span) (definitions []content.ToolDefinition) {
	for _, agent := range content.OfKind(line, trace.KindAgent) {
		definitions = append(definitions, recorded(agent).ToolDefinitions...)
	}
	for _, tool := range content.OfKind(line, trace.KindTool) {
		if tool.Tool.Name != "" {
			definitions = append(definitions, content.DefinitionOf(tool))
		}
	}
	return definitions
}

// toolsOf lists each tool once, with the first description and schema that it is given.
func toolsOf(definitions []content.ToolDefinition) []Tool {
	tools, places := []Tool{}, map[string]int{}
	for _, definition := range definitions {
		if _, known := places[definition.Name]; !known {
			places[definition.Name], tools = len(tools), append(tools, Tool{Name: definition.Name})
		}
		tool := &tools[places[definition.Name]]
		tool.Description = cmp.Or(tool.Description, definition.Description)
		if tool.ParametersSchema == nil {
			tool.ParametersSchema, _ = definition.Parameters.(map[string]any)
		}
	}
	return tools
}

func recorded(span *trace.Span) *content.Content {
	if said := content.Of(span); said != nil {
		return said
	}
	return &content.Content{}
}

// failure is the text that marks a turn or a call as failed.
func failure(span *trace.Span) string {
	if message := span.Record.StatusMessage; message != "" {
		return message
	}
	return "error"
}
