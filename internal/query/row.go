package query

import (
	"slices"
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

	analysis *analysis
}

// RowOf gives a trace's own row. It and the rows that it leads to are for one goroutine.
func RowOf(t *trace.Trace) Row { return Row{Trace: t, analysis: &analysis{trace: t}} }

// Until has filters over the trace's rows give up, with any result, once the channel is closed.
func (r Row) Until(done <-chan struct{}) Row {
	r.analysis.done = done
	return r
}

// At gives the row of one of the same trace's spans, or for nil that of the trace.
func (r Row) At(span *trace.Span) Row { return Row{r.Trace, span, r.analysis} }

// Rows lists the rows of a subject in the same trace.
func (r Row) Rows(subject Subject) []Row {
	if subject == Traces {
		return []Row{r.At(nil)}
	}
	rows := make([]Row, len(r.Trace.Spans))
	for i, span := range r.Trace.Spans {
		rows[i] = r.At(span)
	}
	return rows
}

// Rows lists a trace's rows of this subject.
func (s Subject) Rows(t *trace.Trace) []Row { return RowOf(t).Rows(s) }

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
	if attribute.On == Inherited && span != nil {
		return r.analysis.inherited(attribute.Key)[span.Index()]
	} else if attribute.On == Inherited {
		values := r.analysis.inherited(attribute.Key)
		return firstPresent(values[r.Trace.Lead.Index()], values[0])
	}
	if span == nil || attribute.On == Root {
		span = r.Trace.Root
	}
	if attribute.On == Resource {
		return span.Record.Resource[attribute.Key]
	}
	return span.Record.Attributes[attribute.Key]
}

// Scores lists those with a name, or all if that is empty. A trace's include its spans'.
func (r Row) Scores(name string) (scores []*trace.Score) {
	if r.Span != nil {
		scores = slices.Clone(r.Span.Scores)
	}
	for i := 0; i < len(r.Trace.Scores) && r.Span == nil; i++ {
		scores = append(scores, &r.Trace.Scores[i])
	}
	return slices.DeleteFunc(scores, func(score *trace.Score) bool { return name != "" && score.Name != name })
}

func (r Row) meanScore(name string) (float64, bool) {
	var sum, count float64
	for _, score := range r.Scores(name) {
		if score.Value != nil {
			sum, count = sum+*score.Value, count+1
		}
	}
	if count > 1 {
		return Round(sum / count), true
	}
	return sum, count > 0
}

// Milliseconds is a duration in the API's unit.
func Milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
