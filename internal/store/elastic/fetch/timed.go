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
			at := rows.TimingOf(float64(record.Start.UnixMilli()), query.Milliseconds(record.Duration()))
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

// chooseTimed chooses none if too few of what it would read may pass.
func (r *rowReader) chooseTimed(ctx context.Context, wanted rows.TimedWanted, mayPass client.Object) (timedChoice, error) {
	const leastShare, ampleShare, mostPages = 0.05, 0.8, 6
	all := client.During(wanted.Within)
	if wanted.OnlyRoots {
		all = client.AllOf(all, r.mapping.MaybeRoot())
	}
	counts, err := r.CountEach(ctx, all, client.AllOf(all, mayPass))
	if err != nil {
		return timedChoice{}, err
	}
	chosen, passing := timedChoice{all, counts[0], func(string) bool { return true }}, float64(counts[1])
	worthReading := min(rowsPerRowWithIDs*min(passing, float64(wanted.Spans)), float64(mostPages*r.pageSize()))
	if passing < leastShare*float64(wanted.Spans) || passing > worthReading {
		return timedChoice{}, nil
	} else if passing < ampleShare*float64(chosen.spans) {
		chosen, err = r.namedAlike(ctx, chosen, mayPass)
	}
	if err != nil || float64(chosen.spans) > worthReading {
		return timedChoice{}, err
	}
	return chosen, nil
}

// namedAlike narrows a choice to the spans that may pass and those with their names, if the names are few.
func (r *rowReader) namedAlike(ctx context.Context, all timedChoice, mayPass client.Object) (timedChoice, error) {
	const mostNames = 500
	m := r.mapping
	if !m.Has(stream.Name) || !m.Only(stream.Name, stream.KeywordTypes) {
		return all, nil
	}
	t, err := r.Run(ctx, client.From(m.Streams, client.AllOf(all.filter, mayPass)).Pipe("STATS BY passing = %s", m.Value(stream.Name)))
	if err != nil || t.Rows > mostNames {
		return all, err
	}
	var names []string
	for row := range t.Rows {
		if name, isText := t.Cell("passing", row).(string); isText {
			names = append(names, name)
		}
	}
	filter := client.AllOf(all.filter, client.AnyOf(mayPass, client.Terms(stream.Name, names...)))
	counts, err := r.CountEach(ctx, filter)
	return timedChoice{filter, counts[0], func(name string) bool { return slices.Contains(names, name) }}, err
}
