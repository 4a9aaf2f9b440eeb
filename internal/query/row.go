package query

import (
	"iter"
	"time"

	"spangraph/internal/trace"
)

// Subject says whether a request is about spans or traces.
type Subject string

// The subjects.
const (
	Spans  Subject = "spans"
	Traces Subject = "traces"
)

// Row is a span in its trace, or the trace itself when Span is nil.
type Row struct {
	Trace *trace.Trace
	Span  *trace.Span
}

// Rows yields the trace's rows of this subject.
func (s Subject) Rows(t *trace.Trace) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		if s == Traces {
			yield(Row{Trace: t})
			return
		}
		for _, span := range t.Spans {
			if !yield(Row{t, span}) {
				return
			}
		}
	}
}

// Field gives the value of a field, or the empty text.
func (r Row) Field(field Field) string { return field.Reader()(r) }

// Number gives the value of a number, and whether the row has one.
func (r Row) Number(number Number) (float64, bool) { return number.Reader()(r) }

// Start is when the row began.
func (r Row) Start() time.Time {
	if r.Span != nil {
		return r.Span.Start
	}
	return r.Trace.Start
}

func (r Row) duration() time.Duration {
	if r.Span != nil {
		return r.Span.Duration
	}
	return r.Trace.Duration
}

func (r Row) failed() bool { return r.Field(Status) == string(trace.StatusError) }

// Figures gives the row's counted usage and cost; either can be nil.
func (r Row) Figures() (*trace.Usage, *trace.Cost) {
	if r.Span != nil {
		return r.Span.Usage, r.Span.Cost
	}
	return &r.Trace.Usage, &r.Trace.Cost
}

// Attribute gives an attribute's value, or nil.
func (r Row) Attribute(attribute Attribute) any {
	span := r.Span
	if span == nil || attribute.On == Root {
		span = r.Trace.Root
	}
	if attribute.On == Resource {
		return span.Record.Resource[attribute.Key]
	}
	return span.Record.Attributes[attribute.Key]
}

// Milliseconds is a duration in the API's unit.
func Milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
