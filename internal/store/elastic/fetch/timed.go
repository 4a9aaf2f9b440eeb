package fetch

import (
	"context"
	"slices"

	"spangraph/internal/query"
	"spangraph/internal/store/elastic/client"
	"spangraph/internal/store/elastic/stream"
	"spangraph/internal/store/rows"
	"spangraph/internal/trace"
)

// rowsPerRowWithIDs is how many rows without ids come in the time of one with them. Each id is looked up among all those of its index, so it grows with that.
const rowsPerRowWithIDs = 2.5

// TimedValues implements rows.TimedSource.
func (r *Reader) TimedValues(
	ctx context.Context, wanted rows.TimedWanted, test query.AttributeTest, visit func(rows.Timing, rows.TimedValue),
) (covered func(name string) bool, err error) {
	m, err := r.Mapping(ctx, r.Traces)
	field := stream.FieldOf(test.Of())
	if err != nil || !m.Has(field) || !m.Faithful(stream.Duration, field) {
		return nil, err
	}
	reader := r.rowReaderOf(m, []string{stream.Duration, field}, nil)
	reader.withoutIDs, reader.wanted = true, append(reader.wanted, stream.TraceID, stream.SpanID) // which only _source is asked for
	chosen, err := reader.chooseTimed(ctx, wanted, spanPrefilter(m, test))
	if err != nil || chosen.covered == nil {
		return nil, err
	}
	g := gathered{}
	if err := reader.read(ctx, chosen.filter, chosen.spans, g, nil); err != nil {
		return nil, err
	} else if r.Lagged.Load() {
		return nil, errLagged
	}
	var span trace.Span
	for _, d := range g {
		d.each(new(trace.Record), func(record *trace.Record, ignored []any) {
			span.Record = record
			at := rows.Timing{Start: float64(record.Start.UnixMilli()), Duration: query.Milliseconds(record.Duration())}
			visit(at, rows.TimedValue{Value: query.Row{Span: &span}.Attribute(test.Of()), Unsure: slices.Contains(ignored, any(field))})
		})
	}
	return chosen.covered, nil
}

// timedChoice is the spans to read without ids. Its zero value is none.
type timedChoice struct {
	filter  client.Object
	spans   int
	covered func(name string) bool
}

// chooseTimed takes all wanted spans if many of them may pass. Else it tries those named like one that may.
func (r *rowReader) chooseTimed(ctx context.Context, wanted rows.TimedWanted, mayPass client.Object) (timedChoice, error) {
	const mostNames, leastShareForNames, mostPages = 500, 0.05, 6
	all := client.During(wanted.Within)
	if wanted.OnlyRoots {
		all = client.AllOf(all, r.mapping.MaybeRoot())
	}
	mayPass = client.AllOf(all, mayPass)
	counts, err := r.countEach(ctx, all, mayPass)
	if err != nil {
		return timedChoice{}, err
	}
	total, passing := counts[0], counts[1]
	worthReading := min(int(rowsPerRowWithIDs*float64(min(passing, wanted.Spans))), mostPages*r.pageSize())
	if total <= worthReading {
		return timedChoice{all, total, func(string) bool { return true }}, nil
	} else if passing > worthReading || float64(passing) < leastShareForNames*float64(wanted.Spans) || !r.mapping.Has(stream.Name) || !r.mapping.Only(stream.Name, stream.KeywordTypes) {
		return timedChoice{}, nil
	}

	t, err := r.Run(ctx, client.From(r.mapping.Streams, mayPass).Pipe("STATS BY passing = %s", r.mapping.Value(stream.Name)))
	if err != nil || t.Rows > mostNames {
		return timedChoice{}, err
	}
	var names []string
	for row := range t.Rows {
		if name, isText := t.Columns["passing"].At(row).(string); isText {
			names = append(names, name)
		}
	}
	named := client.AnyOf(mayPass, client.AllOf(all, client.AnyOf(client.Terms(stream.Name, names...))))
	if counts, err = r.countEach(ctx, named); err != nil || counts[0] > worthReading {
		return timedChoice{}, err
	}
	return timedChoice{named, counts[0], func(name string) bool { return slices.Contains(names, name) }}, nil
}
