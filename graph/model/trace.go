//nolint:revive // the schema describes each method that is a field
package model

import (
	"time"

	"spangraph/internal/query"
	"spangraph/internal/trace"
	"spangraph/loaders"
)

// Trace is a trace whose spans may not be loaded yet.
type Trace struct {
	Data   *trace.Trace // the summary alone while its Root is nil
	Batch  *loaders.Batch
	Detail loaders.Detail // what the query selects of it, at any depth
}

// Key identifies the trace in its batch.
func (t *Trace) Key() loaders.Key { return t.keyOf(t.Data.TraceID) }

func (t *Trace) keyOf(id string) loaders.Key { return loaders.Key{Space: t.Data.Space, ID: id} }

// SpanOf wraps one of the trace's spans, or nil.
func (t *Trace) SpanOf(span *trace.Span) *Span {
	if span == nil {
		return nil
	}
	return &Span{data: span, trace: t}
}

// SpansOf wraps some of the trace's spans.
func (t *Trace) SpansOf(spans []*trace.Span) []*Span { return Each(spans, t.SpanOf) }

// Each converts every item. The result is never nil, which would be null in a response.
func Each[A, B any](items []A, convert func(A) B) []B {
	converted := make([]B, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func (t *Trace) ID() string           { return NodeID(query.TraceID, t.Key()) }
func (t *Trace) TraceID() string      { return t.Data.TraceID }
func (t *Trace) Space() *Space        { return NewSpace(t.Data.Space, t.Batch) }
func (t *Trace) Name() string         { return t.Data.Name }
func (t *Trace) Service() *string     { return Text(t.Data.Service) }
func (t *Trace) StartTime() time.Time { return t.Data.Start }
func (t *Trace) EndTime() time.Time   { return t.Data.End() }
func (t *Trace) DurationMs() float64  { return query.Milliseconds(t.Data.Duration) }
func (t *Trace) Status() Status       { return Status(t.Data.Status) }
func (t *Trace) HasRoot() bool        { return t.Data.HasRoot }
func (t *Trace) SpanCount() int       { return t.Data.SpanCount }
func (t *Trace) ModelCallCount() int  { return t.Data.ModelCallCount }
func (t *Trace) ToolCallCount() int   { return t.Data.ToolCallCount }
func (t *Trace) ErrorCount() int      { return t.Data.ErrorCount }
func (t *Trace) Usage() *Usage        { return (*Usage)(&t.Data.Usage) }
func (t *Trace) Cost() *Cost          { return (*Cost)(&t.Data.Cost) }
func (t *Trace) Agent() *Agent        { return NewAgent(t.keyOf(t.Data.AgentKey), t.Batch) }
func (t *Trace) User() *User          { return NewUser(t.keyOf(t.Data.UserKey), t.Batch) }

func (t *Trace) Conversation() *Conversation {
	return NewConversation(t.keyOf(t.Data.Conversation), t.Batch)
}

// Usage counts tokens.
type Usage trace.Usage

func (u *Usage) InputTokens() int64      { return u.Input }
func (u *Usage) OutputTokens() int64     { return u.Output }
func (u *Usage) TotalTokens() int64      { return (*trace.Usage)(u).Total() }
func (u *Usage) CacheReadTokens() int64  { return u.CacheRead }
func (u *Usage) CacheWriteTokens() int64 { return u.CacheWrite }
func (u *Usage) ReasoningTokens() int64  { return u.Reasoning }

// Cost is money.
type Cost trace.Cost

func (c *Cost) Usd() *float64          { return rounded((*trace.Cost)(c).USD()) }
func (c *Cost) ReportedUsd() *float64  { return rounded(c.Reported, c.HasReported) }
func (c *Cost) EstimatedUsd() *float64 { return rounded(c.Estimated, c.HasEstimated) }
func (c *Cost) AllocatedUsd() *float64 { return rounded(c.Allocated, c.HasAllocated) }

// WarningsOf wraps warnings.
func WarningsOf(warnings []trace.Warning) []*Warning {
	return Each(warnings, func(w trace.Warning) *Warning {
		return &Warning{Code: w.Code, SpanID: Text(w.SpanID), Message: w.Message}
	})
}
