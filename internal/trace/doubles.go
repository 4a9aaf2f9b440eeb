package trace

import (
	"cmp"
	"slices"
)

// maxDoubles bounds Span.Doubles, so that a deep chain of wrappers costs no more than a shallow one.
const maxDoubles = 8

// nesting relates call spans that wrap others of their kind with no tool or agent between.
type nesting struct {
	wrapper map[*Span]*Span
	inner   map[*Span][]*Span
}

// resolveDoubles leaves one span of each model call with the call's kind, and lets it borrow what
// only its other records know.
func (t *Trace) resolveDoubles() {
	nested := t.findNesting()
	t.settleOverwritten(nested)
	var calls []*Span
	for _, span := range t.Spans {
		span.own.double = span.own.double || len(nested.inner[span]) > 0
		if span.Kind.IsCall() && !span.own.double {
			calls = append(calls, span)
		}
	}
	pairTwins(calls, nested)
	for _, call := range calls {
		for _, twin := range call.own.twins {
			call.borrowFrom(twin)
		}
	}
	nested.lend(t.Spans)

	for _, span := range t.Spans {
		if span.own.double {
			span.Kind = KindOther
			t.warn(WarnDouble, span, "Another span records the same model call, and only that one counts.")
		} else if span.Kind.IsCall() {
			span.Doubles = nested.doublesOf(span)
		}
	}
}

func (t *Trace) findNesting() nesting {
	var nested nesting
	type enclosing struct{ model, embedding *Span }
	within := make([]enclosing, len(t.Spans))
	for i, span := range t.Spans {
		if span.Parent != nil {
			within[i] = within[span.Parent.own.index]
		}
		var wrapper *Span
		switch span.Kind {
		case KindTool, KindAgent, KindRound, KindEvaluator, KindGuardrail:
			within[i] = enclosing{}
		case KindModel:
			wrapper, within[i].model = within[i].model, span
		case KindEmbedding:
			wrapper, within[i].embedding = within[i].embedding, span
		default:
		}
		if wrapper == nil {
			continue
		}
		if nested.wrapper == nil {
			nested = nesting{map[*Span]*Span{}, map[*Span][]*Span{}}
		}
		nested.wrapper[span] = wrapper
		nested.inner[wrapper] = append(nested.inner[wrapper], span)
	}
	return nested
}

// settleOverwritten handles a span on which each call overwrote the last one's facts. They are that
// call's alone, so the span lends to no other, and is no double of any.
func (t *Trace) settleOverwritten(n nesting) {
	for _, wrapper := range t.Spans {
		if wrapper.Traits&LastCallOnly == 0 || len(n.inner[wrapper]) == 0 {
			continue
		}
		inner := n.inner[wrapper]
		last := slices.MaxFunc(inner, func(a, b *Span) int {
			return cmp.Or(cmp.Compare(a.agreement(wrapper), b.agreement(wrapper)), a.End().Compare(b.End()), byStart(a, b))
		})
		if last.agreement(wrapper) >= 0 {
			last.borrowFrom(wrapper)
		}
		wrapper.own.double, wrapper.Tokens, wrapper.HasReportedCost = true, Tokens{}, false
		outer := n.wrapper[wrapper]
		for _, call := range inner {
			if delete(n.wrapper, call); outer != nil {
				n.wrapper[call], n.inner[outer] = outer, append(n.inner[outer], call)
			}
		}
		delete(n.inner, wrapper)
	}
}

// agreement is 1 if two records state the same tokens, -1 if they state others, and 0 if one states none.
func (s *Span) agreement(other *Span) int {
	switch {
	case !s.Tokens.any() || !other.Tokens.any():
		return 0
	case s.Tokens.Input == other.Tokens.Input && s.Tokens.Output == other.Tokens.Output:
		return 1
	}
	return -1
}

func (s *Span) borrowFrom(double *Span) {
	s.Call.borrow(double.Call)
	s.Tokens.Borrow(double.Tokens)
	if !s.HasReportedCost {
		s.ReportedCost, s.HasReportedCost = double.ReportedCost, double.HasReportedCost
	}
}

// wrapped describes the innermost spans below a wrapper.
type wrapped struct {
	calls              int // those that are no twin of another
	only               *Span
	hasTokens, hasCost bool
}

// lend passes each wrapper's facts to the calls in it. Figures go from the innermost wrapper first,
// and only to calls that have none among them, so that none counts twice.
func (n nesting) lend(spans []*Span) {
	if n.wrapper == nil {
		return
	}
	below := map[*Span]wrapped{}
	for _, span := range slices.Backward(spans) {
		state := below[span]
		if len(n.inner[span]) > 0 {
			n.lendFigures(span, &state)
		} else {
			state = wrapped{hasTokens: span.Tokens.any(), hasCost: span.HasReportedCost}
			if !span.own.double {
				state.calls, state.only = 1, span
			}
		}
		if wrapper := n.wrapper[span]; wrapper != nil {
			sum := below[wrapper]
			below[wrapper] = wrapped{
				sum.calls + state.calls, cmp.Or(sum.only, state.only), sum.hasTokens || state.hasTokens, sum.hasCost || state.hasCost,
			}
		}
	}
	for _, span := range spans {
		if wrapper := n.wrapper[span]; wrapper != nil {
			span.Call.borrow(wrapper.Call)
		}
	}
}

func (n nesting) lendFigures(wrapper *Span, state *wrapped) {
	switch {
	case state.calls == 1:
		state.only.borrowFrom(wrapper)
	case state.calls > 1:
		if wrapper.Tokens.any() && !state.hasTokens {
			shareTokens(wrapper.Tokens, n.callsIn(wrapper))
		}
		if wrapper.HasReportedCost && !state.hasCost {
			calls := n.callsIn(wrapper)
			for i, share := range shares(wrapper.ReportedCost, calls, func(call *Span) float64 { return float64(call.Tokens.Input.Value + call.Tokens.Output.Value) }) {
				calls[i].ReportedCost, calls[i].HasReportedCost, calls[i].own.shared = share, true, true
			}
		}
	}
	state.hasTokens, state.hasCost = state.hasTokens || wrapper.Tokens.any(), state.hasCost || wrapper.HasReportedCost
}

// shareTokens splits a wrapper's tokens evenly. Attempts that failed get none, unless all did.
func shareTokens(whole Tokens, calls []*Span) {
	takers := slices.DeleteFunc(slices.Clone(calls), func(call *Span) bool { return call.Status == StatusError })
	if len(takers) == 0 {
		takers = calls
	}
	for i, call := range takers {
		call.Tokens = whole.share(i, len(takers))
	}
}

func (n nesting) callsIn(wrapper *Span) []*Span {
	spans := []*Span{wrapper}
	for i := 0; i < len(spans); i++ {
		spans = append(spans, n.inner[spans[i]]...)
	}
	return slices.DeleteFunc(spans, func(span *Span) bool { return span.own.double })
}

func (n nesting) doublesOf(call *Span) []*Span {
	doubles := slices.Clone(call.own.twins[:min(len(call.own.twins), maxDoubles)])
	for wrapper := n.wrapper[call]; wrapper != nil && len(doubles) < maxDoubles; wrapper = n.wrapper[wrapper] {
		doubles = append(doubles, wrapper)
	}
	return doubles
}
