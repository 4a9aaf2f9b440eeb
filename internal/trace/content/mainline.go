package content

import (
	"slices"

	"spangraph/internal/trace"
)

// titleSpan is the step in which Agent Builder asks a model to name the conversation.
const titleSpan = "generate_title"

// MainLine returns the spans that serve the user directly, in the trace's order. It leaves out all
// that runs inside a tool, such as a sub-agent, and the naming of the conversation.
func MainLine(t *trace.Trace) []*trace.Span {
	aside := map[*trace.Span]bool{}
	for _, span := range t.Spans {
		parent := span.Parent
		if span.Record.Name == titleSpan || parent != nil && (parent.Kind == trace.KindTool || aside[parent]) {
			aside[span] = true
		}
	}
	var line []*trace.Span
	for _, span := range t.Spans {
		// A provider's span can land far from the framework's record of the same call, which knows better.
		doubleAside := slices.ContainsFunc(span.Doubles, func(double *trace.Span) bool { return aside[double] })
		if !aside[span] && !doubleAside {
			line = append(line, span)
		}
	}
	return line
}

// OfKind returns the spans of one kind in order of start.
func OfKind(spans []*trace.Span, kind trace.Kind) []*trace.Span {
	var found []*trace.Span
	for _, span := range spans {
		if span.Kind == kind {
			found = append(found, span)
		}
	}
	slices.SortStableFunc(found, func(a, b *trace.Span) int { return a.Start.Compare(b.Start) })
	return found
}
