package rows

import (
	"cmp"
	"context"
	"math"
	"reflect"
	"slices"

	"spangraph/internal/query"
)

// TimedSource is a Source that tells when spans ran several times as quickly as it gives their ids.
type TimedSource interface {
	// TimedValues visits every wanted span that passes a test, and every other whose name is covered, whatever its trace.
	// It gives nil, and visits none, where Values is quicker.
	TimedValues(ctx context.Context, wanted TimedWanted, test query.AttributeTest, visit func(Timing, TimedValue)) (covered func(name string) bool, err error)
}

// TimedWanted chooses spans by their start.
type TimedWanted struct {
	Within    query.Range
	OnlyRoots bool // those that name no parent
	Spans     int  // how many of them the rows ask about
}

// Timing is when a span ran, in a form that is quick to hash.
type Timing struct{ start, duration uint64 }

// TimingOf takes a span's query.Start and query.Duration.
func TimingOf(start, duration float64) Timing {
	return Timing{math.Float64bits(start), math.Float64bits(duration)}
}

// TimedValue is an attribute of the spans with one Timing.
type TimedValue struct {
	Value  any // nil if they do not have it
	Unsure bool
}

// valuesByTiming does what valuesAtSource does, and gives the traces that it leaves to that. A span's timing settles
// its value only if all the Source's spans with that timing agree, and it must be one of them.
func (s *scan) valuesByTiming(traces []uint32, onlyFirst bool, test query.AttributeTest, visit func(span uint32, value any)) (unsettled []uint32) {
	source, isTimed := s.source.(TimedSource)
	if !isTimed || len(traces) == 0 || len(traces) < s.Traces/4 {
		return traces
	}
	var spans []uint32
	if onlyFirst {
		spans = s.codes(s.column(firstSpans), traces)
	} else {
		spans = s.allSpansOf(traces)
	}
	starts, durations := s.numbers(query.Spans, query.Start, spans), s.numbers(query.Spans, query.Duration, spans)
	names, nameTexts := s.field(query.Spans, query.Name, spans)
	if s.err != nil {
		return nil
	}
	wanted := TimedWanted{query.Between(int64(slices.Min(starts)), int64(slices.Max(starts))+1), onlyFirst, len(spans)}
	var found map[Timing]TimedValue
	covered, err := source.TimedValues(s.ctx, wanted, test, func(at Timing, next TimedValue) {
		if found == nil {
			found = make(map[Timing]TimedValue, len(spans))
		} else if other, taken := found[at]; taken && (other.Unsure || !reflect.DeepEqual(other.Value, next.Value)) {
			next.Unsure = true
		}
		found[at] = next
	})
	if s.err = cmp.Or(s.err, err); covered == nil {
		return traces
	}

	isCovered, strays, traceOf := byCode(nameTexts, covered), s.column(strayParents), s.tracesOf(query.Spans, spans)
	values, open := make([]any, len(spans)), make([]bool, s.Traces)
	for i, span := range spans {
		value, visited := found[TimingOf(starts[i], durations[i])]
		settled := value.Value == nil
		if isCovered(names[i]) {
			settled = visited
		}
		if values[i] = value.Value; !settled || value.Unsure || onlyFirst && strays.Text(span) != "" {
			open[traceOf[i]] = true
		}
	}
	for i, span := range spans {
		if values[i] != nil && !open[traceOf[i]] {
			visit(span, values[i])
		}
	}
	return s.keep(traces, func(i int) bool { return open[traces[i]] })
}
