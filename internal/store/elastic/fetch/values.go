package fetch

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"spangraph/internal/fault"
	"spangraph/internal/pressure"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/elastic/client"
	"spangraph/internal/store/elastic/stream"
	"spangraph/internal/store/rows"
	"spangraph/internal/trace"
)

// errLagged refuses values that may be incomplete, since they would be kept.
var errLagged = fault.New(fault.Unavailable, "Elasticsearch's copies of a shard disagree; try again shortly")

// Values implements rows.Source. It reads one more column of the spans that may pass.
func (r *Reader) Values(ctx context.Context, wanted rows.Wanted, test query.AttributeTest, visit func(traceID, spanID string, value any)) error {
	m, err := r.Mapping(ctx, r.Traces)
	if err != nil || m.Empty() {
		return err
	}
	field, mayPass := stream.FieldOf(test.Of()), spanPrefilter(m, test)
	var span trace.Span
	take := func(record *trace.Record) {
		span.Record = record
		visit(record.TraceID, record.SpanID, query.Row{Span: &span}.Attribute(test.Of()))
	}
	// Only the whole trace tells which copy of a span counts.
	withCopies, err := r.CountAmong(ctx, wanted.Copied, mayPass)
	if err != nil {
		return err
	}
	mayPass = client.AllOf(client.During(wanted.Within), mayPass) // so that the ids are not sought in all of a large index
	if err := r.eachWithField(ctx, m, wanted.Whole, mayPass, field, take); err != nil {
		return err
	} else if err := r.eachWithField(ctx, m, wanted.Roots, client.AllOf(mayPass, m.MaybeRoot()), field, take); err != nil {
		return err
	} else if r.Lagged.Load() {
		return errLagged
	}
	return r.eachCounted(ctx, withCopies.IDs(), test.Of().Key, take)
}

// eachWithField visits the matching spans of some traces, with their ids and one more field.
func (r *Reader) eachWithField(ctx context.Context, m *stream.Mapping, ids []string, filter client.Object, field string, visit func(*trace.Record)) error {
	reader := r.rowReaderOf(m, []string{stream.TraceID, stream.SpanID, field}, nil)
	batches, err := r.batchesOf(ctx, ids, filter, reader.pageSize())
	if err != nil {
		return err
	}
	for _, b := range batches {
		g := make(gathered, min(len(b.ids), b.spans))
		if err := reader.read(ctx, b.filter, b.spans, g, nil); err != nil {
			return err
		}
		var lossy []string
		var record trace.Record
		for _, id := range b.ids {
			if d := g[id]; d != nil && d.lacks(field) {
				lossy = append(lossy, id)
			} else if d != nil {
				d.each(&record, func(record *trace.Record, _ []any) { visit(record) })
			}
		}
		if err := r.eachSource(ctx, lossy, filter, reader.sourceFields(), visit); err != nil {
			return err
		}
	}
	return nil
}

// RootKeys implements rows.AheadSource. It passes over an attribute that only _source gives in full.
func (r *Reader) RootKeys(ctx context.Context, within query.Range, among func(key string) bool) (keys []string, err error) {
	m, err := r.Mapping(ctx, r.Traces)
	if err != nil {
		return nil, err
	}
	const mostCounted = 1000
	var candidates []string
	counts := client.Object{}
	for _, field := range m.Fields {
		if key, ok := strings.CutPrefix(field, stream.AttributePrefix); ok && among(key) && m.Faithful(field) && len(candidates) < mostCounted {
			counts[fmt.Sprint("indexed", len(candidates))] = client.Object{"filter": client.Exists(field)}
			counts[fmt.Sprint("ignored", len(candidates))] = client.Object{"filter": client.Terms(stream.Ignored, field)}
			candidates = append(candidates, key)
		}
	}
	if len(candidates) == 0 {
		return nil, nil
	}
	results, err := r.Client.Search(ctx, r.Traces.Search(client.Counting(client.AllOf(client.During(within), m.MaybeRoot()), counts)))
	if err != nil {
		return nil, err
	}
	some := func(kind string, candidate int) bool {
		return slices.ContainsFunc(results[0].Replies, func(reply client.Reply) bool { return reply.Aggregations[fmt.Sprint(kind, candidate)].Count > 0 })
	}
	for i, key := range candidates {
		if some("indexed", i) && !some("ignored", i) {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

// lacks reports whether a trace's rows do not have a field as it was sent.
func (d *documents) lacks(field string) bool {
	return d.lossy || slices.ContainsFunc(d.unread, func(row row) bool { return slices.Contains(row.of.Ignored(row.number), any(field)) })
}

// each visits the spans, with the fields that their rows lack. It reads rows into one record, since making records takes longer than the cluster does to give rows.
func (d *documents) each(record *trace.Record, visit func(record *trace.Record, ignored []any)) {
	for i := range d.records {
		visit(&d.records[i], nil)
	}
	for _, row := range d.unread {
		clear(record.Attributes)
		record.TraceID, record.SpanID, record.End, record.Resource = "", "", time.Time{}, nil
		row.of.Read(row.number, record)
		visit(record, row.of.Ignored(row.number))
	}
}

// batch is a filter that matches some spans of some traces, and maybe others.
type batch struct {
	ids    []string
	filter client.Object
	spans  int
}

// batchesOf divides the matching spans of some traces. Seeking a trace's id takes as long as
// reading several rows, so the ids are left out where few other spans match.
func (r *Reader) batchesOf(ctx context.Context, ids []string, filter client.Object, pageSize int) (batches []batch, err error) {
	const fewIDs, rowsPerID, pagesInMemory = 200, 10, 4
	if len(ids) > fewIDs {
		counts, err := r.CountEach(ctx, filter)
		if err != nil {
			return nil, err
		} else if spans := counts[0]; spans <= min(rowsPerID*len(ids), pagesInMemory*pageSize) {
			return []batch{{ids, filter, spans}}, nil
		}
	}
	sizes, err := r.CountAmong(ctx, ids, filter)
	for group, spans := range sizes.Groups(pageSize) {
		batches = append(batches, batch{group, client.AllOf(client.Terms(stream.TraceID, group...), filter), spans})
	}
	return batches, err
}

// eachSource visits some fields of the matching spans of some traces, and holds a page of them at a time.
func (r *Reader) eachSource(ctx context.Context, ids []string, filter client.Object, fields []string, visit func(*trace.Record)) error {
	if len(ids) == 0 {
		return nil
	}
	search := r.spans(client.AllOf(client.Terms(stream.TraceID, ids...), filter), fields, nil)
	search.page, search.take = firstBulkyPage, func(h client.Hit) error {
		visit(new(stream.RecordOf(h)))
		return nil
	}
	return r.readSource(pressure.WithoutBudget(ctx), math.MaxInt64, search)
}

// eachCounted visits the copy of each span that counts, with one attribute.
func (r *Reader) eachCounted(ctx context.Context, ids []string, key string, visit func(*trace.Record)) error {
	return r.inPortions(ids, func(ids []string) error {
		var loaded []*trace.Trace
		detail := store.Detail{Level: store.LevelRecords, AllSpans: true, Keys: []string{key}, MaxBytes: limitFor(ids)}
		if err := r.Load(pressure.WithoutBudget(ctx), ids, detail, func(l Loaded) { loaded = append(loaded, l.Trace) }); err != nil {
			return err
		} else if slices.ContainsFunc(loaded, (*trace.Trace).LacksContent) {
			return store.ErrTooMuchToLoad
		}
		for _, t := range loaded {
			for _, span := range t.Spans {
				visit(span.Record)
			}
		}
		return nil
	})
}
