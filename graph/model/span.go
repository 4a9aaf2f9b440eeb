//nolint:revive // the schema describes each method that is a field
package model

import (
	"cmp"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
	"spangraph/internal/trace/timing"
	"spangraph/loaders"
)

// Span is a span of a trace that was loaded with all the detail that the query selects.
type Span struct {
	data  *trace.Span
	trace *Trace
}

func (s *Span) ID() string {
	return NodeID(SpanID, s.trace.keyOf(s.TraceID()+":"+s.SpanID()))
}

func (s *Span) SpanID() string        { return s.data.Record.SpanID }
func (s *Span) ParentSpanID() *string { return Text(s.data.Record.ParentID) }
func (s *Span) TraceID() string       { return s.trace.TraceID() }
func (s *Span) Trace() *Trace         { return s.trace }
func (s *Span) Parent() *Span         { return s.trace.SpanOf(s.data.Parent) }
func (s *Span) Children() []*Span     { return s.trace.SpansOf(s.data.Children) }
func (s *Span) Depth() int            { return s.data.Depth }
func (s *Span) Name() string          { return s.data.Record.Name }
func (s *Span) Dialect() string       { return s.data.Dialect.Name() }
func (s *Span) Kind() SpanKind        { return SpanKind(s.data.Kind) }
func (s *Span) OtelKind() OtelKind {
	return cmp.Or(OtelKind(s.data.Record.OtelKind), OtelKindUnspecified)
}
func (s *Span) Service() *string            { return Text(s.data.Service) }
func (s *Span) StartTime() time.Time        { return s.data.Start }
func (s *Span) EndTime() time.Time          { return s.data.End() }
func (s *Span) OffsetMs() float64           { return query.Milliseconds(s.data.Start.Sub(s.trace.Data.Start)) }
func (s *Span) DurationMs() float64         { return query.Milliseconds(s.data.Duration) }
func (s *Span) Status() Status              { return Status(s.data.Status) }
func (s *Span) StatusMessage() *string      { return Text(s.data.Record.StatusMessage) }
func (s *Span) ErrorType() *string          { return Text(s.data.ErrorType) }
func (s *Span) Usage() *Usage               { return (*Usage)(s.data.Usage) }
func (s *Span) ReportedUsage() *Usage       { return (*Usage)(s.data.ReportedUsage) }
func (s *Span) TotalUsage() *Usage          { return (*Usage)(&s.data.TotalUsage) }
func (s *Span) Cost() *Cost                 { return (*Cost)(s.data.Cost) }
func (s *Span) TotalCost() *Cost            { return (*Cost)(&s.data.TotalCost) }
func (s *Span) Conversation() *Conversation { return s.trace.Conversation() }
func (s *Span) Agent() *Agent               { return NewAgent(s.trace.keyOf(s.data.Agent.Key), s.trace.Batch) }
func (s *Span) User() *User                 { return NewUser(s.trace.keyOf(s.data.User.Key), s.trace.Batch) }
func (s *Span) Content() *SpanContent       { return spanContentOf(s.recorded()) }
func (s *Span) Attribute(key string) *JSON  { return JSONOf(s.data.Record.Attributes[key]) }
func (s *Span) Attributes() JSON            { return objectOf(s.data.Record.Attributes) }
func (s *Span) ResourceAttributes() JSON    { return objectOf(s.data.Record.Resource) }

func (s *Span) SelfTimeMs() float64 {
	if len(s.data.Children) == 0 {
		return s.DurationMs()
	}
	// A parent can be reached from each of its children, and is on the critical path between them.
	type selfTimeOf *trace.Span
	milliseconds, _ := loaders.Once(s.trace.Batch, selfTimeOf(s.data), func() (float64, error) {
		return query.Milliseconds(timing.SelfTime(s.data)), nil
	})
	return milliseconds
}

func (s *Span) ModelCall() *ModelCall {
	if !s.data.Kind.IsCall() {
		return nil
	}
	call := s.data.Call
	result := &ModelCall{
		Model: Text(call.Model()), RequestModel: Text(call.RequestModel), ResponseModel: Text(call.ResponseModel),
		ModelFamily: Text(call.Family()), ServiceTier: Text(call.ServiceTier),
		Provider: Text(call.Provider), Temperature: call.Temperature, FinishReasons: call.FinishReasons,
	}
	if call.TimeToFirstToken != nil {
		result.TimeToFirstTokenMs = new(query.Milliseconds(*call.TimeToFirstToken))
	}
	return result
}

func (s *Span) ToolCall() *ToolCall {
	if s.data.Tool.Name == "" {
		return nil
	}
	return &ToolCall{s}
}

func (s *Span) ContentState() ContentState {
	switch {
	case s.trace.Data.ContentWithheld:
		return ContentStateWithheld
	case content.Gap(s.data) != "":
		return ContentState(content.Gap(s.data))
	case s.recorded() == nil:
		return ContentStateNotRecorded
	}
	return ContentStatePresent
}

func (s *Span) Events() []*SpanEvent {
	return Each(s.data.Events, func(event trace.Event) *SpanEvent {
		return &SpanEvent{Name: event.Name, Time: event.Time, Attributes: objectOf(event.Attributes)}
	})
}

func (s *Span) Links() []*SpanLink {
	return Each(s.data.Record.Links, func(link trace.Link) *SpanLink {
		return &SpanLink{TraceID: link.TraceID, SpanID: link.SpanID}
	})
}

func (s *Span) recorded() *content.Content {
	if s.trace.Data.ContentWithheld || content.Gap(s.data) != "" {
		return nil
	}
	return content.Of(s.data)
}

func objectOf(attributes trace.Attributes) JSON {
	if len(attributes) == 0 {
		return "{}"
	}
	return *JSONOf(attributes)
}

// ToolCall is a span of kind TOOL.
type ToolCall struct{ span *Span }

func (c *ToolCall) CallID() *string { return Text(c.span.data.Tool.CallID) }

func (c *ToolCall) Tool() *Tool {
	return NewTool(c.span.trace.keyOf(c.span.data.Tool.Name), c.span.trace.Batch)
}

func (c *ToolCall) Description() *string {
	if c.span.trace.Data.ContentWithheld {
		return nil
	}
	return Text(content.ToolDescription(c.span.data))
}
