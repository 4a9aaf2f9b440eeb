package content

import (
	"slices"
	"time"

	"spangraph/internal/trace"
)

// MainLine returns the spans that serve the user directly, in the trace's order. It leaves out all
// that runs inside a tool, such as a sub-agent, and judges, guardrails and the naming of the conversation.
func MainLine(t *trace.Trace) []*trace.Span {
	aside := delegates(t)
	for _, span := range t.Spans {
		parent := span.Parent
		if span.Traits&trace.Aside != 0 || span.Kind.IsCheck() || parent != nil && (parent.Kind == trace.KindTool || aside[parent]) {
			aside[span] = true
		}
	}
	var line []*trace.Span
	for _, span := range t.Spans {
		// A provider's span can land far from the framework's record of the same call, which knows better.
		doubleAside := span.Kind.IsCall() && slices.ContainsFunc(span.Doubles, func(double *trace.Span) bool { return aside[double] })
		if !aside[span] && !doubleAside {
			line = append(line, span)
		}
	}
	return line
}

// delegates finds the sub-agents after which their caller went on, as it does not after a handoff. Some
// frameworks run them without a tool's span above.
func delegates(t *trace.Trace) map[*trace.Span]bool {
	runOf, lastCall := map[*trace.Span]*trace.Span{}, map[*trace.Span]time.Time{}
	for _, span := range t.Spans {
		run := runOf[span.Parent]
		if span.Kind == trace.KindAgent || span.Kind.IsCheck() || span.Traits&trace.Aside != 0 {
			run = span
		} else if span.Kind == trace.KindModel && span.Start.After(lastCall[run]) {
			lastCall[run] = span.Start
		}
		if run != nil {
			runOf[span] = run
		}
	}
	found := map[*trace.Span]bool{}
	for _, span := range t.Spans {
		if caller := runOf[span.Parent]; span.Kind == trace.KindAgent && caller != nil && lastCall[caller].After(span.Start) {
			found[span] = true
		}
	}
	return found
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
