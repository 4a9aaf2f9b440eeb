package trace

import (
	"fmt"
	"slices"
	"time"
)

// rulesVersion goes up with every change to what Resolve gives, or to what is read from content, such as the text that search sees.
// Stores then drop or rebuild what they derived.
const rulesVersion = 7

// Rules are the counting rules with their settings.
type Rules struct {
	Dialects Dialects
	Pricer   Pricer // nil prices nothing
	// AgentTracesOnly leaves out the traces in which no span has a kind or tokens.
	AgentTracesOnly bool
}

// Version differs between any two Rules that can resolve one trace differently.
func (r Rules) Version() string {
	prices := ""
	if r.Pricer != nil {
		prices = r.Pricer.Version()
	}
	return fmt.Sprintf("%d %q %q %t", rulesVersion, prices, r.Dialects.Version(), r.AgentTracesOnly)
}

// Resolve applies the counting rules to the records and logs of one trace, which may come in any
// order and with copies. It gives nil without records, or for a trace that is left out. The spans point into records.
func (r Rules) Resolve(space string, records []Record, logs []Log) *Trace {
	if len(records) == 0 {
		return nil
	}
	t := &Trace{byID: make(map[string]*Span, len(records))}
	t.Ref = Ref{Space: space, TraceID: records[0].TraceID}

	logsBySpan := groupLogs(logs)
	spans := t.dropCopies(records)
	for _, span := range spans {
		record := span.Record
		span.Events = mergeEvents(record.Events, logsBySpan[record.SpanID])
		span.Start, span.Duration, span.Service = startOf(record), record.Duration(), record.Resource.Text(ServiceKey)
		if r.Dialects.Read(record, span.Events, &span.Facts); span.Tokens.Stated() {
			span.ReportedUsage = new(span.Tokens.usage())
		}
	}

	if r.AgentTracesOnly && !slices.ContainsFunc(spans, (*Span).isAI) {
		return nil
	}

	t.buildTree(spans)
	t.completeCalls()
	t.resolveDoubles()
	t.resolveToolDoubles()
	t.countUsage()
	t.countCost(r)
	t.assignOwners()
	t.findCallers()
	t.summarize()
	t.readScores(r.Dialects, logs)
	return t
}

func (s *Span) isAI() bool { return s.Kind != KindOther || s.Tokens.Stated() || s.UnreadKey != "" }

func (t *Trace) summarize() {
	root := t.Root
	t.Name, t.Service, t.Status = root.Record.Name, root.Service, root.Status
	t.Start, t.Duration, t.SpanCount = root.Start, root.Duration, len(t.Spans)

	var end time.Time
	for i := len(t.Spans) - 1; i >= 0; i-- { // children before their parents
		span := t.Spans[i]
		t.tally(span)
		if !t.HasRoot {
			t.Start, end = earlier(t.Start, span.Start), later(end, span.End())
			t.Duration = end.Sub(t.Start)
		}
	}
	if t.HasRoot && root.Traits&Remote != 0 {
		t.awaitAgents()
	}
}

// awaitAgents lets a trace last until the agents end that its request or message started.
func (t *Trace) awaitAgents() {
	for i := 0; i < t.Root.own.subtreeEnd; i++ {
		span := t.Spans[i]
		if span.Kind.IsAgent() && span.End().After(t.Root.End()) {
			if span.End().After(t.End()) {
				t.Outlasting, t.Duration = span, span.End().Sub(t.Start)
			}
			if span.Status == StatusError {
				t.Status = StatusError
			}
		}
		if span.Kind.IsAgent() || span.Kind.IsCheck() {
			i = span.own.subtreeEnd - 1
		}
	}
}

func (t *Trace) tally(span *Span) {
	if span.Kind == KindModel {
		t.ModelCallCount++
		span.TotalModelCalls++
	}
	if span.Kind == KindTool {
		t.ToolCallCount++
	}
	if span.Status == StatusError {
		t.ErrorCount++
	}
	if span.Usage != nil {
		span.TotalUsage.Add(*span.Usage)
	}
	if span.Cost != nil {
		span.TotalCost.Add(*span.Cost)
	}
	usage, cost := &t.Usage, &t.Cost
	if span.Parent != nil {
		usage, cost = &span.Parent.TotalUsage, &span.Parent.TotalCost
		span.Parent.TotalModelCalls += span.TotalModelCalls
	}
	usage.Add(span.TotalUsage)
	cost.Add(span.TotalCost)
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
