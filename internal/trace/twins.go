package trace

import (
	"cmp"
	"slices"
)

// pairTwins finds calls that were recorded side by side by two instrumentors. The one that starts
// later is nearer the provider, and is the call.
func pairTwins(calls []*Span) {
	if len(calls) < 2 {
		return
	}
	slices.SortFunc(calls, func(a, b *Span) int {
		if order := cmp.Or(a.Start.Compare(b.Start), cmp.Compare(b.Duration, a.Duration)); order != 0 {
			return order
		}
		return cmp.Compare(a.Record.SpanID, b.Record.SpanID)
	})
	pairByResponseID(calls)
	if slices.ContainsFunc(calls, func(call *Span) bool { return call.Record.Scope.Name != calls[0].Record.Scope.Name }) {
		pairByOverlap(calls)
	}
	for _, call := range calls {
		slices.Reverse(call.own.twins)
	}
}

// absorb makes twin, and the twins that it has, doubles of s.
func (s *Span) absorb(twin *Span) {
	s.own.twins = append(append(twin.own.twins, twin), s.own.twins...)
	s.own.responseID = cmp.Or(s.own.responseID, twin.own.responseID)
	twin.own.twins, twin.own.double = nil, true
}

// apart rules out a pair of which one holds the other: a tool lies between them, or they would be nested.
func apart(a, b *Span) bool { return a.Kind == b.Kind && !a.holds(b) && !b.holds(a) }

func pairByResponseID(calls []*Span) {
	latest := map[string]*Span{}
	for _, call := range calls {
		if id := call.own.responseID; id != "" {
			if twin := latest[id]; twin != nil && apart(twin, call) {
				call.absorb(twin)
			}
			latest[id] = call
		}
	}
}

// pairByOverlap serves instrumentors that record no response id. Equal counts alone prove nothing, so
// one call must start inside the other, and no instrumentor records one call twice.
func pairByOverlap(calls []*Span) {
	type request struct {
		model string
		input int64
	}
	running := map[request]*runningCalls{}
	for _, call := range calls {
		key := request{call.own.call.Model(), call.own.tokens.input.value}
		if call.own.double || key.model == "" || !call.own.tokens.input.known {
			continue
		}
		if running[key] == nil {
			running[key] = new(runningCalls)
		}
		if twin := running[key].takeTwinOf(call); twin != nil {
			call.absorb(twin)
		}
		running[key].add(call)
	}
}

// runningCalls queues equal calls by who has recorded them. Only the head of a queue is a candidate,
// which keeps a burst of equal calls linear.
type runningCalls [][]*Span

func (r *runningCalls) add(call *Span) {
	if len(call.own.twins) >= maxDoubles {
		return
	}
	for i, queue := range *r {
		if head := queue[0]; head.Record.Scope.Name == call.Record.Scope.Name && len(head.own.twins) == len(call.own.twins) {
			(*r)[i] = append(queue, call)
			return
		}
	}
	if len(*r) < maxDoubles*maxDoubles {
		*r = append(*r, []*Span{call})
	}
}

func (r *runningCalls) takeTwinOf(call *Span) (twin *Span) {
	for i, queue := range *r {
		for len(queue) > 0 && !call.Start.Before(queue[0].End()) && !call.Start.Equal(queue[0].Start) {
			queue = queue[1:]
		}
		if twin == nil && len(queue) > 0 && mayBeTwins(queue[0], call) {
			twin, queue = queue[0], queue[1:]
		}
		(*r)[i] = queue
	}
	*r = slices.DeleteFunc(*r, func(queue []*Span) bool { return len(queue) == 0 })
	return twin
}

func mayBeTwins(earlier, call *Span) bool {
	if earlier.own.responseID != "" && call.own.responseID != "" || !apart(earlier, call) {
		return false
	}
	recordedBy := func(span *Span) bool {
		sameScope := func(other *Span) bool { return other.Record.Scope.Name == span.Record.Scope.Name }
		return sameScope(earlier) || slices.ContainsFunc(earlier.own.twins, sameScope)
	}
	return !recordedBy(call) && !slices.ContainsFunc(call.own.twins, recordedBy)
}
