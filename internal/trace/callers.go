package trace

// findCallers gives each span the agent and the tool above it, and the trace its lead.
func (t *Trace) findCallers() {
	// The nearest span above each that is a run of an agent, or that names the agent below it.
	above := make([]*Span, len(t.Spans))
	nearest := func(span *Span) *Span {
		if parent := span.Parent; parent == nil {
			return nil
		} else if parent.Kind.IsAgent() || parent.SubAgent != "" {
			return parent
		}
		return above[span.Parent.own.index]
	}
	for i, span := range t.Spans {
		run := nearest(span)
		if above[i], span.WithinTool = run, span.Tool.Name; span.WithinTool == "" && span.Parent != nil && span.Parent.Agent.Key == span.Agent.Key && !span.Kind.IsAgent() {
			span.WithinTool = span.Parent.WithinTool
		}
		if run != nil && span.Kind == KindAgent && run.Kind == KindRound && run.Agent.Key == span.Agent.Key { // one run in two spans
			run = above[run.own.index]
		}
		switch {
		case run == nil:
		case !span.Kind.IsAgent():
			span.Caller = span.Agent.Key
		case !span.Parent.Judging:
			span.Caller = run.Agent.Key
		}
	}
	t.Lead = t.outermost(func(s *Span) bool { return s.Kind == KindAgent && !s.Judging })
	if t.Lead == nil {
		t.Lead = t.outermost(func(s *Span) bool { return s.Kind == KindRound })
	}
	if t.Lead == nil {
		t.Lead = t.Root
	}
}
