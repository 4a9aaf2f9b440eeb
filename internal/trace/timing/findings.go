package timing

import (
	"fmt"
	"slices"
	"time"

	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
)

// FindingKind says what a finding is about. The values are the API's.
type FindingKind string

// The kinds of finding, in the order in which they are listed.
const (
	SlowestStep      FindingKind = "SLOWEST_STEP"
	CostliestCall    FindingKind = "COSTLIEST_CALL"
	RelayCall        FindingKind = "RELAY_CALL"
	RepeatedToolCall FindingKind = "REPEATED_TOOL_CALL"
	FailedToolCall   FindingKind = "FAILED_TOOL_CALL"
)

// Finding points at spans worth a look. Its message never quotes content or identity.
type Finding struct {
	Kind     FindingKind
	Spans    []*trace.Span
	Duration time.Duration
	Share    float64 // Duration as a fraction of the trace's
	Message  string
}

// Findings lists what stands out in a trace.
func Findings(t *trace.Trace) []Finding {
	return slices.Concat(slowestStep(t), costliestCall(t), relayCall(t), repeatedTools(t), failedTools(t))
}

// newFinding ends the sentence that lead begins with the time taken.
func newFinding(t *trace.Trace, kind FindingKind, spans []*trace.Span, took time.Duration, lead string) Finding {
	fraction := share(took, t)
	return Finding{
		Kind: kind, Spans: spans, Duration: took, Share: fraction,
		Message: fmt.Sprintf("%s %s, %.1f%% of the trace.", lead, inWords(took), fraction*100),
	}
}

// inWords keeps three digits, as the explorer does.
func inWords(took time.Duration) string {
	switch seconds := took.Round(time.Microsecond).Seconds(); {
	case seconds < 0.9995:
		return fmt.Sprintf("%.3g ms", seconds*1000)
	case seconds < 59.95:
		return fmt.Sprintf("%#.3g s", seconds)
	}
	seconds := int64(took.Round(time.Second).Seconds())
	if seconds < 3600 {
		return fmt.Sprintf("%dm %ds", seconds/60, seconds%60)
	}
	return fmt.Sprintf("%dh %dm", seconds/3600, seconds%3600/60)
}

func slowestStep(t *trace.Trace) []Finding {
	steps := stepsOf(t)
	var slowest *trace.Span
	var longest time.Duration
	for _, span := range t.Spans {
		if steps.of(span) != nil {
			continue
		}
		if own := ownTime(span, steps); own > longest {
			slowest, longest = span, own
		}
	}
	if slowest == nil {
		return nil
	}
	lead := fmt.Sprintf("%q spent the longest on its own work:", slowest.Record.Name)
	return []Finding{newFinding(t, SlowestStep, []*trace.Span{slowest}, longest, lead)}
}

func costliestCall(t *trace.Trace) []Finding {
	var costliest *trace.Span
	var highest float64
	for _, span := range t.Spans {
		if !span.Kind.IsCall() || span.Cost == nil {
			continue
		}
		if usd, _ := span.Cost.USD(); usd > highest {
			costliest, highest = span, usd
		}
	}
	if costliest == nil {
		return nil
	}
	total, _ := t.Cost.USD()
	// Elasticsearch keeps a cost in 32 bits, and both stores must round alike.
	lead := fmt.Sprintf("%q cost the most: %s, %.1f%% of the known cost. It took",
		costliest.Record.Name, trace.Dollars(float64(float32(highest))), highest/total*100)
	return []Finding{newFinding(t, CostliestCall, []*trace.Span{costliest}, CallTime(costliest), lead)}
}

func relayCall(t *trace.Trace) []Finding {
	last, tool := Relay(t)
	if last == nil {
		return nil
	}
	lead := fmt.Sprintf("The last model call follows tool %q, which had itself called a model, and may only relay its answer. It took", tool.Tool.Name)
	return []Finding{newFinding(t, RelayCall, []*trace.Span{last}, CallTime(last), lead)}
}

// Relay finds a last model call that may only pass on what a tool's own model call wrote.
func Relay(t *trace.Trace) (call, tool *trace.Span) {
	calledModel := aboveModelCalls(t)
	if !slices.ContainsFunc(t.Spans, func(span *trace.Span) bool { return span.Kind == trace.KindTool && calledModel[span.Index()] }) {
		return nil, nil
	}
	line := content.MainLine(t)
	calls := content.OfKind(line, trace.KindModel)
	if len(calls) == 0 {
		return nil, nil
	}
	last := calls[len(calls)-1]
	var since time.Time
	for _, call := range calls[:len(calls)-1] {
		// A failed attempt just before the last call read nothing, so the tools before it still count.
		if call.Status != trace.StatusError {
			since = call.Start
		}
	}
	for _, tool := range content.OfKind(line, trace.KindTool) {
		// Starts are cut to the millisecond, so a tool can seem to end just after the next step began.
		between := !tool.Start.Before(since) && tool.End().Before(last.Start.Add(time.Millisecond))
		if between && calledModel[tool.Index()] {
			return last, tool
		}
	}
	return nil, nil
}

// aboveModelCalls marks each span that has a record of a model call below it.
func aboveModelCalls(t *trace.Trace) []bool {
	above := make([]bool, len(t.Spans))
	markAncestors := func(span *trace.Span) {
		for parent := span.Parent; parent != nil && !above[parent.Index()]; parent = parent.Parent {
			above[parent.Index()] = true
		}
	}
	for _, span := range t.Spans {
		if span.Kind == trace.KindModel {
			markAncestors(span)
			for _, double := range span.Doubles {
				markAncestors(double)
			}
		}
	}
	return above
}
