package timing

import (
	"time"

	"spangraph/internal/trace"
)

// node is a span in the tree of who waited for whom. Its times are offsets from the trace's start.
type node struct {
	span       *trace.Span // nil at the top of a trace that has no root
	joined     bool        // to a call, as one of its records
	start, end time.Duration
	parent     *node
	children   []*node

	// The span and those below it are at these places in the trace's depth-first order.
	first, last int
}

func (n *node) holds(other *node) bool { return n.first <= other.first && other.last <= n.last }

// waitTree returns the top of the trace's tree, with two repairs: spans whose parent is missing go
// under the root, and a call recorded beside its double goes under it.
func waitTree(t *trace.Trace) *node {
	nodes := make([]node, len(t.Spans))
	for i, span := range t.Spans {
		nodes[i] = node{
			span: span, joined: span.Kind.IsCall(), first: i, last: i + span.Descendants(),
			start: span.Start.Sub(t.Start), end: span.End().Sub(t.Start),
		}
		if span.Parent != nil {
			nodes[i].parent = &nodes[span.Parent.Index()]
		}
	}
	joinDoubles(nodes)

	top := &node{end: t.Duration}
	if t.HasRoot {
		top = &nodes[0]
		top.end = t.Duration // even as a double whose call outlasts it
	}
	for i := range nodes {
		n := &nodes[i]
		if n == top {
			continue
		}
		if n.parent == nil {
			n.parent = top
		}
		if n.span == t.Outlasting { // the spans between have ended
			n.parent = top
		}
		n.parent.children = append(n.parent.children, n)
	}
	return top
}

// joinDoubles nests the records of each call, innermost last.
func joinDoubles(nodes []node) {
	for i := range nodes {
		inner := &nodes[i]
		for _, double := range inner.span.Doubles {
			outer := &nodes[double.Index()]
			beside := !outer.holds(inner) && !inner.holds(outer)
			if beside && inner.span.Kind != trace.KindTool && outer.start <= inner.start && inner.start <= outer.end {
				inner.parent = outer
				outer.end = max(outer.end, inner.end)
			}
			if inner.span.Kind == trace.KindTool { // its doubles lie within it
				if beside {
					outer.parent = inner
				}
				continue
			}
			if outer.joined {
				break // another call has joined the rest
			}
			outer.joined = inner.joined
			inner = outer
		}
	}
}

// stepList has an entry for each span of a trace.
type stepList []*trace.Span

func (l stepList) of(span *trace.Span) *trace.Span {
	if span == nil {
		return nil
	}
	return l[span.Index()]
}

// stepsOf gives the call, tool or retrieval whose work a span of no kind is: its other records, all below a call,
// and the requests below the others, such as HTTP or a database's. Those are the step's wait, seen from further down.
func stepsOf(t *trace.Trace) stepList {
	steps, around := make(stepList, len(t.Spans)), make(stepList, len(t.Spans))
	for _, span := range t.Spans {
		for _, double := range span.Doubles {
			if steps.of(double) == nil {
				steps[double.Index()] = span
			}
		}
	}
	for i, span := range t.Spans {
		switch step := around.of(span.Parent); {
		case span.Kind.IsCall() || span.Kind == trace.KindTool || span.Kind == trace.KindRetrieval:
			around[i] = span
		case steps[i] != nil:
			around[i] = steps[i]
		case span.Kind == trace.KindOther && step != nil:
			around[i] = step
			if step.Kind.IsCall() || span.Traits&trace.Remote != 0 || steps.of(span.Parent) != nil && !span.Parent.IsDouble() {
				steps[i] = step
			}
		}
	}
	return steps
}
