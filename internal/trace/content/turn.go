package content

import (
	"slices"
	"strings"

	"spangraph/internal/trace"
)

// Turn returns the user's message that began the trace and the final reply, or "" for either that
// was not recorded. Only the main line is asked, outermost span first: an agent's span has the words
// as they were exchanged, where a model's has them among history and templates.
func Turn(t *trace.Trace) (input, output string) { return TurnWithin(t, MaxTurnSteps) }

// MaxTurnSteps is how many steps are asked for the input. Any number can borrow one double, and each would parse it again.
const MaxTurnSteps = 16

func turnSteps(t *trace.Trace) []*trace.Span {
	line := MainLine(t)
	steps := OfKind(line, trace.KindModel)
	if len(steps) == 0 {
		steps = OfKind(line, trace.KindAgent)
	}
	if len(steps) == 0 && len(line) > 0 && line[0] == t.Root {
		steps = []*trace.Span{t.Root}
	}
	return steps
}

// TurnSpans lists the spans whose content TurnWithin reads.
func TurnSpans(t *trace.Trace, firstSteps int) (spans []*trace.Span) {
	steps, listed := turnSteps(t), map[*trace.Span]bool{}
	for i, span := range steps {
		for ; (i < firstSteps || i == len(steps)-1) && span != nil && !listed[span]; span = span.Parent {
			listed[span], spans = true, append(spans, span)
		}
	}
	return spans
}

// TurnWithin is Turn, with the input sought in only so many steps.
func TurnWithin(t *trace.Trace, firstSteps int) (input, output string) {
	steps := turnSteps(t)
	if len(steps) == 0 {
		return "", ""
	}
	asked := map[*trace.Span]bool{}
	for i := 0; i < min(len(steps), firstSteps) && input == ""; i++ {
		input = outermost(steps[i], asked, func(span *trace.Span) string {
			if span.Traits&trace.LastCallOnly != 0 && span.IsDouble() {
				return ""
			}
			return userText(read(span).in.messages)
		})
	}
	// Only the last step can hold the reply. What an earlier one said was on the way to it.
	output = outermost(steps[len(steps)-1], map[*trace.Span]bool{}, func(span *trace.Span) string {
		messages := read(span).out.messages
		if span.Kind == trace.KindModel && len(messages) > 1 {
			messages = messages[:1] // the others are further choices
		}
		return replyText(messages)
	})
	return input, output
}

// outermost returns the first text on the way down to a span, leaving out the spans already asked.
func outermost(span *trace.Span, asked map[*trace.Span]bool, textOf func(*trace.Span) string) string {
	var way []*trace.Span
	for ; span != nil && !asked[span]; span = span.Parent {
		asked[span] = true
		way = append(way, span)
	}
	for _, step := range slices.Backward(way) {
		if text := strings.TrimSpace(textOf(step)); text != "" {
			return text
		}
	}
	return ""
}

// userText is the text of the user's latest message. Text that rides on tool results is the framework's.
func userText(messages []Message) string {
	for _, message := range slices.Backward(messages) {
		if message.Role == RoleUser && !slices.ContainsFunc(message.Parts, isToolResult) {
			return message.Text()
		}
	}
	return ""
}

// replyText is what the last message, if it is the assistant's, says after its last use of a tool.
func replyText(messages []Message) string {
	if len(messages) == 0 || messages[len(messages)-1].Role != RoleAssistant {
		return ""
	}
	parts := messages[len(messages)-1].Parts
	for i, part := range slices.Backward(parts) {
		if _, isCall := part.(ToolCallPart); isCall || isToolResult(part) {
			parts = parts[i+1:]
			break
		}
	}
	return Message{Parts: parts}.Text()
}
