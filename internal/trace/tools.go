package trace

import (
	"slices"
	"strings"
	"unicode"
)

// resolveToolDoubles leaves one span of each use of a tool with the tool's kind. A framework, an MCP client
// and an MCP server may each record it. The outermost is the use, since it has the model's arguments.
func (t *Trace) resolveToolDoubles() {
	var tools []*Span
	var several bool
	for _, span := range t.Spans {
		if span.Kind == KindTool {
			tools = append(tools, span)
			several = several || span.Traits&(RelaysTool|PartOfTool) != 0 || !span.sameRecorder(tools[0])
		}
	}
	if !several {
		return
	}
	uses := toolUses{repeated: map[*Span]*Span{}, served: map[*Span]bool{}}
	t.joinNestedTools(uses)
	joinToolsSideBySide(slices.DeleteFunc(slices.Clone(tools), (*Span).IsDouble), uses)

	for _, record := range slices.Backward(tools) { // a failure passes outwards
		if outer := uses.repeated[record]; outer != nil && record.Status == StatusError && !uses.served[outer] {
			outer.failWith(record)
		}
	}
	for _, record := range tools {
		if !record.own.double {
			continue
		}
		if use := uses.useOf(record); len(use.Doubles) < maxDoubles {
			use.Doubles = append(use.Doubles, record)
		}
		if record.Kind, record.Tool = KindOther, (ToolCall{}); record.Traits&PartOfTool == 0 {
			t.warn(WarnDoubleTool, record, "Another span records the same use of the tool, and only that one counts.")
		}
	}
}

// failWith passes on the failure of a further record, unless the use says that it succeeded.
func (s *Span) failWith(record *Span) {
	if s.Status != StatusError && (s.Status != StatusOK || record.Traits&PartOfTool != 0) {
		s.Status, s.ErrorType = StatusError, record.ErrorType
	}
}

// toolUses relates the records of uses.
type toolUses struct {
	repeated map[*Span]*Span // the record that a double repeats
	served   map[*Span]bool  // a record that is repeated by one which succeeded, so that the next is another use
}

func (u toolUses) join(double, record *Span) {
	u.repeated[double], double.own.double = record, true
	u.served[record] = u.served[record] || double.Status != StatusError && double.Traits&PartOfTool == 0
}

// useOf gives the outermost record. It shortens the way there, so that a deep chain costs no more than a shallow one.
func (u toolUses) useOf(record *Span) *Span {
	use := record
	for u.repeated[use] != nil {
		use = u.repeated[use]
	}
	u.repeated[record] = use
	return use
}

func (t *Trace) joinNestedTools(uses toolUses) {
	within := make([]*Span, len(t.Spans)) // the tool around each span, with no other step between
	for i, span := range t.Spans {
		var outer *Span
		if span.Parent != nil {
			outer = within[span.Parent.own.index]
		}
		switch span.Kind {
		case KindTool:
			if within[i] = span; outer != nil && !uses.served[outer] && repeatsTool(outer, span) {
				uses.join(span, outer)
			}
		case KindOther, KindWorkflow:
			within[i] = outer
		default:
		}
	}
}

func repeatsTool(outer, inner *Span) bool {
	if inner.Traits&PartOfTool != 0 {
		return true
	}
	otherCall := outer.Tool.CallID != "" && inner.Tool.CallID != "" && outer.Tool.CallID != inner.Tool.CallID
	// A tool that calls itself is recorded twice by one instrumentor, and is used twice.
	return sameTool(outer.Tool.Name, inner.Tool.Name) && (inner.Traits&RelaysTool != 0 || !outer.sameRecorder(inner) && !otherCall)
}

// sameTool allows for the server's name, which clients put before the tool's.
func sameTool(outer, inner string) bool {
	prefix, ok := strings.CutSuffix(outer, inner)
	return ok && (prefix == "" || strings.TrimRightFunc(prefix, unicode.IsPunct) != prefix)
}

// joinToolsSideBySide serves frameworks that do not make their span current, so that the next record lands beside it.
func joinToolsSideBySide(tools []*Span, uses toolUses) {
	slices.SortFunc(tools, outerFirst)
	const maxRunning = 64 // which keeps a burst of tools linear
	var running []*Span
	for _, tool := range tools {
		running = slices.DeleteFunc(running, func(other *Span) bool { return other.End().Before(tool.Start) })
		at := slices.IndexFunc(running, func(outer *Span) bool {
			sameCall := tool.Tool.CallID != "" && tool.Tool.CallID == outer.Tool.CallID
			relayed := tool.Traits&RelaysTool != 0 && outer.Traits&RelaysTool == 0 && !tool.End().After(outer.End().Add(endSlack))
			return (sameCall || relayed) && !uses.served[outer] && apart(outer, tool) && !outer.sameRecorder(tool) && sameTool(outer.Tool.Name, tool.Tool.Name)
		})
		if at >= 0 {
			uses.join(tool, running[at])
		} else if len(running) < maxRunning {
			running = append(running, tool)
		}
	}
}
