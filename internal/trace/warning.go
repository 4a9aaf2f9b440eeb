package trace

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
)

func (t *Trace) warn(code string, span *Span, message string) {
	t.Warnings = append(t.Warnings, Warning{Code: code, SpanID: span.Record.SpanID, Message: message})
}
