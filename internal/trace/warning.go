package trace

import "cmp"

// The codes of warnings.
const (
	WarnMissingParent     = "MISSING_PARENT"
	WarnSeveralRoots      = "SEVERAL_ROOTS"
	WarnCycle             = "PARENT_CYCLE"
	WarnBadEnd            = "END_BEFORE_START"
	WarnDouble            = "DOUBLE_RECORDED_CALL"
	WarnRepeatedUsage     = "REPEATED_USAGE"
	WarnUsageWithoutCall  = "USAGE_WITHOUT_CALL"
	WarnUnknownUsage      = "UNKNOWN_USAGE"
	WarnUnreadUsage       = "UNREAD_USAGE"
	WarnOverwrittenUsage  = "OVERWRITTEN_USAGE"
	WarnDoubleTool        = "DOUBLE_RECORDED_TOOL"
	WarnDroppedAttributes = "DROPPED_ATTRIBUTES"
	WarnContentTooLarge   = "CONTENT_TOO_LARGE"
	WarnTooLarge          = "TRACE_TOO_LARGE"
	WarnUnreadableEvents  = "UNREADABLE_EVENTS"
	WarnTruncatedScore    = "TRUNCATED_SCORE"
	WarnTruncatedCost     = "TRUNCATED_COST"
)

func (t *Trace) warn(code string, span *Span, message string) {
	t.Warnings = append(t.Warnings, Warning{Code: code, SpanID: span.Record.SpanID, Message: message})
}

// NoteMissingSpans says that a store left out spans past a limit. They count as one call of unknown usage and
// cost at the root, so that no total which holds the trace looks complete.
func (t *Trace) NoteMissingSpans(limit string) {
	root := t.Root
	t.warn(WarnTooLarge, root, "The trace is larger than the limit of "+limit+". Its later spans are left out of all figures.")
	root.Usage, root.Cost = cmp.Or(root.Usage, new(Usage)), cmp.Or(root.Cost, new(Cost))
	for _, usage := range []*Usage{root.Usage, &root.TotalUsage, &t.Usage} {
		usage.UnknownCalls++
	}
	for _, cost := range []*Cost{root.Cost, &root.TotalCost, &t.Cost} {
		cost.UnpricedCalls++
	}
}
