package content

import (
	"cmp"
	"strings"

	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// reading is a span's content, parsed.
type reading struct {
	in, out      side
	ofTool       bool
	instructions string
	definitions  any // as recorded, since a search does not need them
}

// Of returns the span's content, or nil when it recorded none. A call borrows what it lacks from its doubles.
func Of(span *trace.Span) *Content { return new(read(span)).content() }

func (s *reading) content() *Content {
	definitions := readDefinitions(s.definitions)
	if definitions == nil {
		definitions = s.in.definitions
	}
	if s.in.isEmpty() && s.out.isEmpty() && s.instructions == "" && definitions == nil {
		return nil
	}
	content := &Content{
		SystemInstructions: cmp.Or(s.instructions, SystemText(s.in.messages)),
		InputMessages:      s.in.messages,
		OutputMessages:     s.out.messages,
		ToolDefinitions:    definitions,
		RawInput:           s.in.raw,
		RawOutput:          s.out.raw,
	}
	if s.ofTool {
		content.ToolArguments, content.ToolResult = s.in.data, s.out.data
	}
	return content
}

// SystemText joins the text of the system messages.
func SystemText(messages []Message) string {
	var texts []string
	for _, message := range messages {
		if text := message.Text(); message.Role == RoleSystem && text != "" {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n")
}

func read(span *trace.Span) reading {
	var said reading
	said.add(span, true)
	for _, double := range span.Doubles {
		// A failed attempt did not give the reply that the span around its retry holds.
		said.add(double, span.Status != trace.StatusError)
	}
	return said
}

// add fills in what is still missing from one record of the span.
func (s *reading) add(span *trace.Span, withOutput bool) {
	recorded := gather(span)
	if recorded == nil {
		return
	}
	if span.Kind == trace.KindTool || recorded.firstOf(dialect.Arguments) != nil || recorded.firstOf(dialect.Result) != nil || s.ofTool {
		if s.ofTool = true; s.in.isEmpty() {
			s.in = recorded.toolSide(dialect.Arguments)
		}
		if s.out.isEmpty() && withOutput {
			s.out = recorded.toolSide(dialect.Result)
		}
		return
	}
	if s.in.isEmpty() {
		s.in = recorded.input()
	}
	if s.out.isEmpty() && withOutput {
		s.out = recorded.output()
	}
	if s.instructions == "" {
		s.instructions = cmp.Or(readInstructions(recorded.firstOf(dialect.Instructions)), s.in.instructions)
	}
	if s.definitions == nil {
		s.definitions = recorded.firstOf(dialect.Definitions)
	}
}

// Sources lists the spans that a span's content is read from, itself first.
func Sources(span *trace.Span) []*trace.Span {
	sources := append([]*trace.Span{span}, span.Doubles...)
	for _, record := range sources {
		if record.Parent != nil && dialect.Of(record).Content().OnParent {
			sources = append(sources, record.Parent)
		}
	}
	return sources
}

// Gap gives the reason why a store has left out some of those spans' content, or nothing.
func Gap(span *trace.Span) (gap trace.ContentGap) {
	for _, source := range Sources(span) {
		gap = cmp.Or(gap, source.Record.ContentGap)
		for i := range source.Events {
			if event := &source.Events[i]; strings.HasPrefix(event.Name, "gen_ai.") && event.Name != dialect.EvaluationEvent {
				gap = cmp.Or(gap, event.ContentGap)
			}
		}
	}
	return gap
}
