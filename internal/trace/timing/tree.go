package timing

import (
	"time"

	"spangraph/internal/trace"
)

// node is a span in the tree of who waited for whom. Its times are offsets from the trace's start.
type node struct {
	span       *trace.Span // nil at the top of a trace that has no root
	kind       trace.Kind  // what its own time counts as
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
	nodeOf := make(map[*trace.Span]*node, len(t.Spans))
	for i, span := range t.Spans {
		nodes[i] = node{
			span: span, kind: span.Kind, parent: nodeOf[span.Parent], first: i, last: i,
			start: span.Start.Sub(t.Start), end: span.End().Sub(t.Start),
		}
		nodeOf[span] = &nodes[i]
	}
	for i := len(nodes) - 1; i >= 0; i-- {
		if parent := nodes[i].parent; parent != nil {
			parent.last = max(parent.last, nodes[i].last)
		}
	}
	joinDoubles(nodes, nodeOf)

	top := &node{kind: trace.KindOther, end: t.Duration}
	if t.HasRoot {
		top = nodeOf[t.Root]
		top.end = t.Duration // even as a double whose call outlasts it
	}
	steps := stepsOf(t)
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
		if step := steps[n.span]; step != nil && n.kind == trace.KindOther {
			n.kind = step.Kind
		}
		n.parent.children = append(n.parent.children, n)
	}
	return top
}

// joinDoubles nests the records of each call, innermost last, and counts them all as the call's kind.
func joinDoubles(nodes []node, nodeOf map[*trace.Span]*node) {
	for i := range nodes {
		inner := &nodes[i]
		for _, double := range inner.span.Doubles {
			outer := nodeOf[double]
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
			if outer.kind.IsCall() {
				break // another call has joined the rest
			}
			outer.kind = inner.kind
			inner = outer
		}
	}
}

// stepsOf gives the call, tool or retrieval whose work a span of no kind is: its other records, all below a call,
// and the requests below the others, such as HTTP or a database's. Those are the step's wait, seen from further down.
func stepsOf(t *trace.Trace) map[*trace.Span]*trace.Span {
	steps, around := map[*trace.Span]*trace.Span{}, map[*trace.Span]*trace.Span{}
	for _, span := range t.Spans {
		for _, double := range span.Doubles {
			if steps[double] == nil {
				steps[double] = span
			}
		}
	}
	for _, span := range t.Spans {
		switch step := around[span.Parent]; {
		case span.Kind.IsCall() || span.Kind == trace.KindTool || span.Kind == trace.KindRetrieval:
			around[span] = span
		case steps[span] != nil:
			around[span] = steps[span]
		case span.Kind == trace.KindOther && step != nil:
			around[span] = step
			if step.Kind.IsCall() || span.Traits&trace.Remote != 0 || steps[span.Parent] != nil && !span.Parent.IsDouble() {
				steps[span] = step
			}
		}
	}
	return steps
}
