package timing

import (
	"cmp"
	"slices"
	"time"

	"spangraph/internal/trace"
)

// Step is a stretch of the critical path that a span spent on its own work.
type Step struct {
	Span     *trace.Span
	Offset   time.Duration // from the trace's start
	Duration time.Duration
}

// KindTime is the part of the critical path spent in spans of one kind.
type KindTime struct {
	Kind     trace.Kind
	Duration time.Duration
	Share    float64
}

// CriticalPath returns what the trace was waiting for at each moment, in time order. The steps add
// up to the trace's duration, less any time in a trace without a root during which no span ran.
func CriticalPath(t *trace.Trace) []Step {
	var steps []Step
	walkBack(waitTree(t), func(n *node, from, to time.Duration) {
		if n.span != nil {
			steps = append(steps, Step{Span: n.span, Offset: from, Duration: to - from})
		}
	})
	slices.Reverse(steps)
	return steps
}

// CriticalTimes gives each span's time on the critical path. That of a span of no kind goes to the step whose work it is.
func CriticalTimes(t *trace.Trace) []time.Duration {
	times, steps := make([]time.Duration, len(t.Spans)), stepsOf(t)
	walkBack(waitTree(t), func(n *node, from, to time.Duration) {
		if step := steps.of(n.span); step != nil && n.span.Kind == trace.KindOther {
			times[step.Index()] += to - from
		} else if n.span != nil {
			times[n.span.Index()] += to - from
		}
	})
	return times
}

// ByKind divides the trace's duration among the kinds on its critical path, largest first. The
// shares add up to 1, except that a trace that took no time has none.
func ByKind(t *trace.Trace) []KindTime {
	spent := map[trace.Kind]time.Duration{trace.KindOther: t.Duration}
	for i, took := range CriticalTimes(t) {
		spent[t.Spans[i].Kind] += took
		spent[trace.KindOther] -= took
	}
	kinds := make([]KindTime, 0, len(spent))
	for kind, duration := range spent {
		if duration > 0 {
			kinds = append(kinds, KindTime{Kind: kind, Duration: duration, Share: share(duration, t)})
		}
	}
	slices.SortFunc(kinds, func(a, b KindTime) int {
		return cmp.Or(cmp.Compare(b.Duration, a.Duration), cmp.Compare(a.Kind, b.Kind))
	})
	return kinds
}

// walkBack visits the critical path from its end. At each moment it follows the running child that
// ends last, clamped to its parent.
func walkBack(top *node, visit func(n *node, from, to time.Duration)) {
	type frame struct {
		*node
		floor   time.Duration
		waiting []*node // children not yet considered, latest end first
	}
	enter := func(n *node, floor time.Duration) frame {
		slices.SortFunc(n.children, func(a, b *node) int {
			return cmp.Or(cmp.Compare(b.end, a.end), cmp.Compare(a.first, b.first))
		})
		return frame{node: n, floor: max(n.start, floor), waiting: n.children}
	}
	now := top.end
	backTo := func(n *node, moment time.Duration) {
		if moment < now {
			visit(n, moment, now)
			now = moment
		}
	}

	stack := []frame{enter(top, 0)}
	for len(stack) > 0 {
		current := &stack[len(stack)-1]
		if len(current.waiting) == 0 {
			backTo(current.node, current.floor)
			stack = stack[:len(stack)-1]
			continue
		}
		child := current.waiting[0]
		current.waiting = current.waiting[1:]
		if max(child.start, current.floor) < min(child.end, now) {
			backTo(current.node, child.end)
			stack = append(stack, enter(child, current.floor))
		}
	}
}
