// Package timing says where a trace's time went: self time, the critical path, time by kind and
// findings. No walk of the tree recurses, and each is linear or n log n in the number of spans.
package timing

import (
	"slices"
	"time"

	"spangraph/internal/trace"
)

// SelfTime is the part of a span during which none of its children ran.
func SelfTime(span *trace.Span) time.Duration {
	return span.Duration - covered(span.Children, span.Start, span.End())
}

// ownTime is SelfTime, with the time of the spans below that are the same step's work.
func ownTime(span *trace.Span, steps stepList) time.Duration {
	if !slices.ContainsFunc(span.Children, func(child *trace.Span) bool { return steps.of(child) == span }) {
		return SelfTime(span)
	}
	var others []*trace.Span
	for pending := slices.Clone(span.Children); len(pending) > 0; pending = pending[1:] {
		if below := pending[0]; steps.of(below) == span {
			pending = append(pending, below.Children...)
		} else {
			others = append(others, below)
		}
	}
	slices.SortFunc(others, func(a, b *trace.Span) int { return a.Start.Compare(b.Start) })
	return span.Duration - covered(others, span.Start, span.End())
}

// CallTime is how long a call waited for the model. Some frameworks run tools inside the call's span.
func CallTime(call *trace.Span) time.Duration {
	if len(call.Children) == 0 {
		return call.Duration
	}
	steps := slices.DeleteFunc(slices.Clone(call.Children), func(child *trace.Span) bool {
		return child.Kind == trace.KindOther
	})
	return call.Duration - covered(steps, call.Start, call.End())
}

// covered measures the union of spans, which are in order of start, between from and to.
func covered(spans []*trace.Span, from, to time.Time) time.Duration {
	var total time.Duration
	for _, span := range spans {
		start, end := span.Start, span.End()
		if start.Before(from) {
			start = from
		}
		if end.After(to) {
			end = to
		}
		if end.After(start) {
			total += end.Sub(start)
			from = end
		}
	}
	return total
}

// share is part as a fraction of the trace. A span can outlast its trace's root, hence the cap.
func share(part time.Duration, t *trace.Trace) float64 {
	if t.Duration <= 0 {
		return 0
	}
	return min(float64(part)/float64(t.Duration), 1)
}
