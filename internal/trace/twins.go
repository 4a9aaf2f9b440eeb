package trace

import (
	"cmp"
	"slices"
	"time"
)

const (
	// maxSkew is how far apart the clocks of a client and its gateway may be.
	maxSkew = time.Minute
	// endSlack is how long after a framework's record of a call the provider's may end.
	endSlack = 50 * time.Millisecond
)

// pairTwins finds calls that were recorded side by side, by two instrumentors or in two parts. The one
// that starts later is nearer the provider, and is the call.
func pairTwins(calls []*Span, nested nesting) {
	if len(calls) < 2 {
		return
	}
	slices.SortFunc(calls, outerFirst)
	pairStreams(calls)
	pairByResponseID(calls, nested)
	if slices.ContainsFunc(calls, func(call *Span) bool { return !call.sameRecorder(calls[0]) }) {
		for _, sign := range overlapSigns {
			pairByOverlap(calls, sign)
		}
	}
	for _, call := range calls {
		slices.Reverse(call.own.twins)
	}
}

// outerFirst orders by start, and puts a span before those that may lie within it.
func outerFirst(a, b *Span) int {
	if order := cmp.Or(a.Start.Compare(b.Start), cmp.Compare(b.Duration, a.Duration)); order != 0 {
		return order
	}
	return cmp.Compare(a.Record.SpanID, b.Record.SpanID)
}

// absorb makes twin, and the twins that it has, doubles of s.
func (s *Span) absorb(twin *Span) {
	s.own.twins = append(append(twin.own.twins, twin), s.own.twins...)
	s.ResponseID = cmp.Or(s.ResponseID, twin.ResponseID)
	twin.own.twins, twin.own.double = nil, true
}

func (s *Span) sameRecorder(other *Span) bool {
	return s.Record.Scope.Name == other.Record.Scope.Name && s.Service == other.Service
}

// shareRecorder reports whether one instrumentor has a record in both calls. None records a call twice.
func shareRecorder(a, b *Span) bool {
	inA := func(span *Span) bool {
		return span.sameRecorder(a) || slices.ContainsFunc(a.own.twins, span.sameRecorder)
	}
	return inA(b) || slices.ContainsFunc(b.own.twins, inA)
}

// apart rules out a pair of which one holds the other: a tool lies between them, or they would be nested.
func apart(a, b *Span) bool { return a.Kind == b.Kind && !a.holds(b) && !b.holds(a) }

// pairStreams joins a request without usage and the instant span that brings the usage once its stream
// has been read. The request is the call, and lasts until then.
func pairStreams(calls []*Span) {
	isEnding := func(call *Span) bool { return call.Duration < time.Millisecond && call.Tokens.any() }
	if !slices.ContainsFunc(calls, isEnding) {
		return
	}
	type stream struct{ parent, scope, model string }
	open := map[stream][]*Span{}
	for _, call := range calls {
		key := stream{call.Record.ParentID, call.Record.Scope.Name, call.Call.RequestModel}
		if waiting := open[key]; isEnding(call) && len(waiting) > 0 && waiting[len(waiting)-1].Kind == call.Kind {
			request := waiting[len(waiting)-1]
			open[key] = waiting[:len(waiting)-1]
			request.Duration = max(request.Duration, call.End().Sub(request.Start))
			request.Call.ResponseModel = cmp.Or(call.Call.ResponseModel, request.Call.ResponseModel) // the request's only echoes the one asked for
			request.Tokens.Borrow(call.Tokens)
			request.absorb(call)
		} else if !call.Tokens.any() && call.Status != StatusError {
			open[key] = append(waiting, call)
		}
	}
}

// pairByResponseID also finds a call by the id on the span that wraps it alone, which a gateway may have made up.
func pairByResponseID(calls []*Span, nested nesting) {
	var earlier map[string][]*Span
	for _, call := range calls {
		var paired string
		for record, depth := call, 0; record != nil && !call.own.double && depth < maxDoubles; depth++ {
			if id := record.ResponseID; id != "" && id != paired {
				if earlier == nil {
					earlier = make(map[string][]*Span, len(calls))
				}
				paired, call.ResponseID = id, cmp.Or(call.ResponseID, id)
				earlier[id] = append(takeSameCall(earlier[id], call), call)
			}
			if record = nested.wrapper[record]; len(nested.inner[record]) != 1 {
				break
			}
		}
	}
}

// takeSameCall lets a call absorb the latest of those with its response id that can be the same call. It gives
// the few that a later one may still be paired with.
func takeSameCall(earlier []*Span, call *Span) []*Span {
	for i, twin := range slices.Backward(earlier) {
		if !twin.own.double && apart(twin, call) && canBeSameCall(twin, call) {
			call.absorb(twin)
			return slices.Delete(earlier, i, i+1)
		}
	}
	return earlier[max(len(earlier)-maxDoubles, 0):]
}

// canBeSameCall weighs two records with one response id. Some servers draw ids from few values, and a
// cache replays them.
func canBeSameCall(earlier, call *Span) bool {
	overlap, twoRecorders := !call.Start.After(earlier.End()), !shareRecorder(earlier, call)
	bothCounted := earlier.Tokens.any() && call.Tokens.any()
	agree := !bothCounted || earlier.Tokens.Input == call.Tokens.Input
	if overlap {
		return twoRecorders || agree
	}
	return agree && call.Start.Sub(earlier.End()) <= maxSkew && (twoRecorders || earlier.Tokens.any() != call.Tokens.any())
}

// request is what twins without a response id have in common.
type request struct {
	family        string
	input, output int64
}

// overlapSign is one way to tell such twins. Equal counts alone prove nothing, so one must also start inside the other.
type overlapSign struct {
	of    func(*Span) (request, bool)
	holds func(earlier, call *Span) bool
}

// overlapSigns has the surest first.
var overlapSigns = []overlapSign{
	{ // two instrumentors
		of: func(s *Span) (request, bool) {
			return request{family: s.Call.Family(), input: s.Tokens.Input.Value}, s.Call.Model() != "" && s.Tokens.any()
		},
		holds: func(earlier, call *Span) bool { return earlier.ResponseID == "" || call.ResponseID == "" },
	},
	{ // a client and a gateway, which has its own names for models and responses
		of: func(s *Span) (request, bool) {
			return request{input: s.Tokens.Input.Value, output: s.Tokens.Output.Value}, s.Tokens.any()
		},
		holds: func(earlier, call *Span) bool { return earlier.Service != call.Service && fills(earlier, call) },
	},
	{ // a stream whose usage one of them missed
		of: func(s *Span) (request, bool) { return request{family: s.Call.Family()}, s.Call.Model() != "" },
		holds: func(earlier, call *Span) bool {
			return (!earlier.Tokens.any() || !call.Tokens.any()) && (earlier.ResponseID == "" || call.ResponseID == "") &&
				(earlier.Status == StatusError) == (call.Status == StatusError) && fills(earlier, call)
		},
	},
}

// fills reports whether a span lies within another and takes most of its time.
func fills(outer, inner *Span) bool {
	return !inner.End().After(outer.End().Add(endSlack)) && 2*inner.Duration >= outer.Duration
}

func pairByOverlap(calls []*Span, sign overlapSign) {
	running := map[request]*runningCalls{}
	for _, call := range calls {
		key, ok := sign.of(call)
		if call.own.double || !ok {
			continue
		}
		if running[key] == nil {
			running[key] = new(runningCalls)
		}
		if twin := running[key].takeTwinOf(call, sign); twin != nil {
			call.absorb(twin)
		}
		running[key].add(call)
	}
}

// runningCalls queues equal calls by who has recorded them. Only the first few of a queue are candidates,
// which keeps a burst of equal calls linear.
type runningCalls [][]*Span

func (r *runningCalls) add(call *Span) {
	if len(call.own.twins) >= maxDoubles {
		return
	}
	for i, queue := range *r {
		if head := queue[0]; head.sameRecorder(call) && len(head.own.twins) == len(call.own.twins) {
			(*r)[i] = append(queue, call)
			return
		}
	}
	if len(*r) < maxDoubles*maxDoubles {
		*r = append(*r, []*Span{call})
	}
}

func (r *runningCalls) takeTwinOf(call *Span, sign overlapSign) (twin *Span) {
	for i, queue := range *r {
		for len(queue) > 0 && !call.Start.Before(queue[0].End()) && !call.Start.Equal(queue[0].Start) {
			queue = queue[1:]
		}
		for at := 0; twin == nil && at < min(len(queue), maxDoubles); at++ {
			earlier := queue[at]
			if inside := at == 0 || call.Start.Before(earlier.End()); inside && apart(earlier, call) && !shareRecorder(earlier, call) && sign.holds(earlier, call) {
				twin = earlier
				copy(queue[1:at+1], queue[:at])
				queue = queue[1:]
			}
		}
		(*r)[i] = queue
	}
	*r = slices.DeleteFunc(*r, func(queue []*Span) bool { return len(queue) == 0 })
	return twin
}
