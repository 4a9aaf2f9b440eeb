package trace

import (
	"cmp"
	"fmt"
	"slices"
)

func byStart(a, b *Span) int {
	if order := a.Start.Compare(b.Start); order != 0 {
		return order
	}
	return cmp.Compare(a.Record.SpanID, b.Record.SpanID)
}

// buildTree links the spans and lists them depth first. No damage loses a span.
func (t *Trace) buildTree(spans []*Span) {
	slices.SortFunc(spans, byStart)
	for _, span := range spans {
		if span.Record.ParentID != "" {
			span.Parent = t.byID[span.Record.ParentID]
		}
	}
	breakCycles(spans)

	var roots, strays []*Span
	for _, span := range spans {
		switch {
		case span.Parent != nil:
			span.Parent.Children = append(span.Parent.Children, span)
		case span.Record.ParentID == "":
			roots = append(roots, span)
		default:
			strays = append(strays, span)
		}
	}
	t.HasRoot = len(roots) > 0
	t.listDepthFirst(append(roots, strays...), len(spans))
	t.Root = t.Spans[0]
	for _, span := range t.Spans {
		t.warnOfDamage(span)
	}
}

// breakCycles makes the earliest span of each cycle a top-most one.
func breakCycles(spans []*Span) {
	// Until the spans are listed, index holds the number of the walk that first reached each.
	for i, start := range spans {
		walk, span := i+1, start
		for ; span != nil && span.own.index == 0; span = span.Parent {
			span.own.index = walk
		}
		if span == nil || span.own.index != walk {
			continue
		}
		earliest := span
		for member := span.Parent; member != span; member = member.Parent {
			if byStart(member, earliest) < 0 {
				earliest = member
			}
		}
		earliest.Parent = nil
	}
}

// listDepthFirst uses no recursion, since a trace can be as deep as it is long.
func (t *Trace) listDepthFirst(tops []*Span, size int) {
	t.Spans = make([]*Span, 0, size)
	slices.Reverse(tops)
	for pending := tops; len(pending) > 0; {
		span := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		span.own.index = len(t.Spans)
		span.own.subtreeEnd = span.own.index + 1
		t.Spans = append(t.Spans, span)
		for _, child := range slices.Backward(span.Children) {
			child.Depth = span.Depth + 1
			pending = append(pending, child)
		}
	}
	for _, span := range slices.Backward(t.Spans) {
		if parent := span.Parent; parent != nil {
			parent.own.subtreeEnd = max(parent.own.subtreeEnd, span.own.subtreeEnd)
		}
	}
}

// holds reports whether other is s or lies below it.
func (s *Span) holds(other *Span) bool {
	return s.own.index <= other.own.index && other.own.index < s.own.subtreeEnd
}

func (t *Trace) warnOfDamage(span *Span) {
	record := span.Record
	switch {
	case span.Parent != nil:
	case record.ParentID == "":
		if span != t.Root {
			t.warn(WarnSeveralRoots, span, "The trace has an earlier root, which gives it its times and status. This one's spans count too.")
		}
	case t.byID[record.ParentID] != nil:
		t.warn(WarnCycle, span, "The span is its own ancestor, so it is shown at the top.")
	default:
		t.warn(WarnMissingParent, span, "The span's parent has not arrived, so it is shown at the top. It still counts.")
	}
	if record.End.Before(record.Start) {
		t.warn(WarnBadEnd, span, "The span has no end, or ends before it starts, so its duration is 0.")
	}
	if record.DroppedAttributes > 0 {
		t.warn(WarnDroppedAttributes, span, fmt.Sprintf(
			"The sender dropped %d attributes, which may include token counts. Raise its attribute limit.", record.DroppedAttributes))
	}
}
