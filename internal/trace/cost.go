package trace

import "slices"

// countCost puts all money on the calls that spent it, so that every grouping adds up to one sum.
// A report covers all below it, the innermost report first.
func (t *Trace) countCost(rules Rules) {
	// A call whose twin lies deeper was made there, inside the spans that report on it.
	callsAt := make([][]*Span, len(t.Spans))
	for _, span := range t.Spans {
		if span.Usage != nil {
			span.Cost = rules.estimate(span)
			callsAt[span.seat().own.index] = append(callsAt[span.seat().own.index], span)
		}
	}

	var uncovered []*Span // calls that no report covers yet, the last in the trace first
	reportedBelow := make([]float64, len(t.Spans))
	for i, span := range slices.Backward(t.Spans) {
		reported := reportedBelow[i]
		for _, call := range callsAt[i] {
			if call.HasReportedCost && call.Kind.IsCall() { // the price of this call, whatever ran below it
				call.Cost = reportedCost(call.ReportedCost, call.own.shared)
				reported += call.ReportedCost
			} else {
				uncovered = append(uncovered, call)
			}
		}
		if span.HasReportedCost && !span.own.double && !span.Kind.IsCall() && span.Traits&(NoRequest|LastCallOnly) == 0 {
			first := len(uncovered)
			for first > 0 && span.holds(uncovered[first-1].seat()) {
				first--
			}
			span.spread(span.ReportedCost-reported, uncovered[first:])
			uncovered, reported = uncovered[:first], max(reported, span.ReportedCost)
		}
		if span.Parent != nil {
			reportedBelow[span.Parent.own.index] += reported
		}
	}
}

// seat gives the deepest of a call's records that lie side by side.
func (s *Span) seat() *Span {
	seat := s
	for _, twin := range s.own.twins {
		if twin.Depth > seat.Depth {
			seat = twin
		}
	}
	return seat
}

func (r Rules) estimate(span *Span) *Cost {
	if span.Tokens.Stated() {
		if usd, ok := r.Estimate(span.Call, span.Start, span.Usage.Input, *span.Usage, span.Tokens.Extras); ok {
			return &Cost{Estimated: usd, HasEstimated: true}
		}
	}
	return &Cost{UnpricedCalls: 1}
}

func reportedCost(usd float64, allocated bool) *Cost {
	cost := &Cost{Reported: usd, HasReported: true, HasAllocated: allocated}
	if allocated {
		cost.Allocated = usd
	}
	return cost
}

// spread gives what a span's report holds beyond the reports below it to the calls that it covers.
func (s *Span) spread(rest float64, calls []*Span) {
	// Elasticsearch keeps decimals in 32 bits, so a report that repeats those below it differs by this much.
	const noise = 1e-6
	if rest <= s.ReportedCost*noise {
		rest = 0
	}
	if len(calls) == 0 {
		if rest > 0 || s.ReportedCost == 0 {
			s.Cost = reportedCost(rest, false)
		}
		return
	}
	weight := func(call *Span) float64 { return call.Cost.Estimated }
	if slices.ContainsFunc(calls, func(call *Span) bool { return !call.Cost.HasEstimated }) {
		weight = func(call *Span) float64 { return float64(call.Usage.Total()) }
	}
	for i, share := range shares(rest, calls, weight) {
		calls[i].Cost = reportedCost(share, calls[i] != s)
	}
}

// shares splits an amount by weight, or evenly when nothing has any.
func shares(amount float64, calls []*Span, weight func(*Span) float64) []float64 {
	parts := make([]float64, len(calls))
	var sum float64
	for i, call := range calls {
		parts[i] = weight(call)
		sum += parts[i]
	}
	for i := range parts {
		if sum > 0 {
			parts[i] = amount * (parts[i] / sum)
		} else {
			parts[i] = amount / float64(len(calls))
		}
	}
	return parts
}
