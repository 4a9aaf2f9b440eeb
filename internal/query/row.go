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
func (r Row) Field(field Field) string {
	if r.Span != nil {
		if value, ok := spanField(r.Span, field); ok {
			return value
		}
	}
	return traceField(&r.Trace.Summary, field)
}

func spanField(s *trace.Span, field Field) (string, bool) {
	switch field {
	case Service:
		return s.Service, true
	case Name:
		return s.Record.Name, true
	case Status:
		return string(s.Status), true
	case Agent:
		return s.Agent.Key, true
	case User:
		return s.User.Key, true
	case Kind:
		return string(s.Kind), true
	case ErrorType:
		return s.ErrorType, true
	case Model:
		return s.Call.Model(), true
	case ModelFamily:
		return s.Call.Family(), true
	case Dialect:
		return s.Dialect.Name(), true
	case RequestModel:
		return s.Call.RequestModel, true
	case Provider:
		return s.Call.Provider, true
	case Tool:
		return s.Tool.Name, true
	default:
		return "", false
	}
}

func traceField(t *trace.Summary, field Field) string {
	switch field {
	case Space:
		return t.Space
	case TraceID:
		return t.TraceID
	case Service:
		return t.Service
	case Name:
		return t.Name
	case Status:
		return string(t.Status)
	case Agent:
		return t.AgentKey
	case User:
		return t.UserKey
	case SoleUser:
		return t.SoleUserKey
	case Conversation:
		return t.Conversation
	default:
		return ""
	}
}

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

// figures gives the row's counted usage and cost; either can be nil.
func (r Row) figures() (*trace.Usage, *trace.Cost) {
	if r.Span != nil {
		return r.Span.Usage, r.Span.Cost
	}
	return &r.Trace.Usage, &r.Trace.Cost
}

// Number gives the value of a number, and whether the row has one.
func (r Row) Number(number Number) (float64, bool) {
	usage, cost := r.figures()
	switch number {
	case Start:
		return float64(r.Start().UnixMilli()), true
	case End:
		return float64(r.Start().UnixMilli()) + Milliseconds(r.duration()), true
	case Duration:
		return Milliseconds(r.duration()), true
	case TotalTokens:
		if usage != nil {
			return float64(usage.Total()), true
		}
	case Cost:
		if cost != nil {
			usd, known := cost.USD()
			return Round(usd), known
		}
	case ErrorCount:
		if r.Span == nil {
			return float64(r.Trace.ErrorCount), true
		}
		if r.failed() {
			return 1, true
		}
		return 0, true
	}
	return 0, false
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
