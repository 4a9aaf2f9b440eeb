package fetch

import (
	"context"

	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/store/elastic/client"
	"spangraph/internal/store/elastic/stream"
	"spangraph/internal/trace"
)

// Values implements rows.ValueSource.
func (r *Reader) Values(ctx context.Context, ids []string, attribute query.Attribute, visit func(traceID, spanID string, value any)) error {
	m, err := r.Mapping(ctx, r.Traces)
	if err != nil || m.Empty() {
		return err
	}
	field := stream.FieldOf(attribute)
	rows := r.rowReaderOf(m, []string{stream.TraceID, stream.SpanID, field}, nil)
	rows.matters = func(ignored string, _ *trace.Record) bool { return ignored == field }
	take := func(g gathered) {
		for _, d := range g {
			for i := range d.records {
				visit(d.records[i].TraceID, d.records[i].SpanID, query.Row{Span: &trace.Span{Record: &d.records[i]}}.Attribute(attribute))
			}
		}
	}
	sizes, err := r.CountAmong(ctx, ids, m.Holding(field))
	if err != nil {
		return err
	}
	for group, spans := range sizes.Groups(rows.pageSize()) {
		g := gathered{}
		if err := rows.read(ctx, client.AllOf(client.Terms(stream.TraceID, group...), m.Holding(field)), spans, g, nil); err != nil {
			return err
		}
		if lossy := g.takeOut(func(d *documents) bool { return d.lossy }); len(lossy) > 0 {
			if err := r.readSource(ctx, trace.MaxBytes, r.spansOf(lossy, rows.sourceFields(), g)); err != nil {
				return err
			}
		}
		take(g)
	}
	if r.Lagged.Load() { // the values would be kept
		return fault.New(fault.Unavailable, "Elasticsearch's copies of a shard disagree; try again shortly")
	}
	return nil
}
