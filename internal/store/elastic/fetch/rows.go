package fetch

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"spangraph/internal/pressure"
	"spangraph/internal/query"
	"spangraph/internal/store/elastic/client"
	"spangraph/internal/store/elastic/stream"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

var spanFields = []string{
	stream.TraceID, stream.SpanID, stream.ParentID, stream.Name, stream.Kind, stream.Duration, stream.Status, stream.Message, stream.Scope, stream.Service,
}

// rowReader reads spans as narrow ES|QL rows.
type rowReader struct {
	*Reader
	mapping *stream.Mapping
	columns stream.Columns
	wanted  []string // all the fields that matter, also those that only _ignored has named
	// sourceOnly are those whose values rows cannot give as they were sent.
	sourceOnly []string
	alsoLossy  client.Object // unless nil, more spans that need their _source
	withoutIDs bool          // the rows are gathered under the empty id
	matters    func(field string, record *trace.Record) bool
}

func (r *Reader) newRowReader(ctx context.Context) (*rowReader, error) {
	m, err := r.Mapping(ctx, r.Traces)
	if err != nil {
		return nil, err
	}
	fields := slices.Clone(spanFields)
	for _, field := range m.Fields {
		if key, ok := stream.KeyOf(field); ok && (r.wants(key) || strings.HasPrefix(field, stream.AttributePrefix) && r.Dialects.Affects(key)) {
			fields = query.With(fields, field)
		}
	}
	rows := r.rowReaderOf(m, fields, r.integerAmounts(m))
	if scoring, err := r.findScoring(ctx); err != nil {
		return nil, err
	} else if scoring.byLink {
		rows.alsoLossy = stream.LinkedScores()
	}
	rows.matters = rows.affectsFigures
	return rows, nil
}

func (r *Reader) wants(key string) bool { return r.Also != nil && r.Also(key) }

func (r *Reader) rowReaderOf(m *stream.Mapping, fields, sourceOnly []string) *rowReader {
	rows := &rowReader{Reader: r, mapping: m, wanted: fields, sourceOnly: sourceOnly}
	rows.columns = m.Columns(slices.DeleteFunc(slices.Clone(fields), func(field string) bool {
		if !m.Faithful(field) {
			rows.sourceOnly = append(rows.sourceOnly, field)
		}
		return slices.Contains(rows.sourceOnly, field)
	})...)
	return rows
}

// affectsFigures reports whether a field that was not indexed can change what is read of a span.
func (r *rowReader) affectsFigures(field string, record *trace.Record) bool {
	key, isAttribute := stream.KeyOf(field)
	switch {
	case field == stream.Message: // it can mark a pause
		return record.Status == trace.StatusError && record.Attributes[dialect.ErrorTypeKey] == nil
	case !isAttribute:
		return field != stream.Duration && slices.Contains(spanFields, field)
	case r.wants(key), field == stream.Service:
		return true
	}
	return strings.HasPrefix(field, stream.AttributePrefix) && (r.Dialects.TableFor(record).Affects(key) || !r.mapping.Has(field) && r.Dialects.Affects(key))
}

// sourceFields chooses the same of a _source as rows have.
func (r *rowReader) sourceFields() []string {
	return append(slices.Clip(r.wanted), client.TimestampField, stream.Links)
}

// pageSize is how many rows to ask for at once. It leaves room for spans that arrive meanwhile.
func (r *rowReader) pageSize() int {
	const maxCells = 400_000
	rowCap := cmp.Or(int(r.rowCap.Load()), client.MaxRows)
	return max(min(rowCap-rowCap/20-1, maxCells/max(r.columns.Len(), 1)), 1)
}

// readTraces reads a group of traces that has about this many spans.
func (r *rowReader) readTraces(ctx context.Context, ids []string, spans int, into gathered) error {
	var enough func() bool
	if len(ids) == 1 {
		enough = func() bool { return r.unpack(into.of(ids[0])).pastLimit(r.MaxSpans) }
	}
	return r.read(ctx, client.Terms(stream.TraceID, ids...), spans, into, enough)
}

const uncounted = -1

// read reads the rows of the matching spans, of which a search has counted some. If they are too many for
// one result, it takes them in order of start until it has enough.
func (r *rowReader) read(ctx context.Context, filter client.Object, counted int, into gathered, enough func() bool) error {
	if counted == 0 || enough != nil && enough() {
		return nil
	} else if counted == uncounted || counted > r.pageSize() {
		return r.readInParts(ctx, filter, into, enough)
	}
	t, err := r.Run(ctx, r.columns.Select(filter))
	if err != nil {
		return err
	}
	// Rows can be lacking since the cluster cuts results sooner, or since this copy of a shard is behind.
	if t.Rows < counted || t.Rows > r.pageSize() {
		rowCap, err := r.RowCap(ctx)
		if err != nil {
			return err
		}
		if r.rowCap.Store(int64(rowCap)); t.Rows >= rowCap && rowCap > 1 {
			return r.readInParts(ctx, filter, into, enough)
		} else if t.Rows < counted {
			r.Lagged.Store(true)
		}
	}
	return r.take(ctx, filter, t, into)
}

func (r *rowReader) readInParts(ctx context.Context, filter client.Object, into gathered, enough func() bool) error {
	at := client.Object{"field": client.TimestampField}
	results, err := r.Client.Search(ctx, r.Traces.Search(client.Counting(filter, client.Object{"first": client.Object{"min": at}, "last": client.Object{"max": at}})))
	if err != nil {
		return err
	}
	counted, extent := int(results[0].Total()), query.Range{}
	for _, reply := range results[0].Replies {
		if first, last := reply.Aggregations["first"].Value, reply.Aggregations["last"].Value; first != nil && last != nil {
			extent = extent.Hull(query.Between(int64(*first), int64(*last)+1))
		}
	}
	from, to := extent.Millis()
	if counted <= r.pageSize() {
		return r.read(ctx, filter, counted, into, enough)
	} else if to-from <= 1 { // only _source can be paged within a millisecond
		return r.readSource(pressure.WithoutBudget(ctx), trace.MaxBytes, r.spans(filter, r.sourceFields(), into))
	}

	parts := min(int64(counted*9/8/r.pageSize()+1), to-from, 64)
	filters := make([]client.Object, parts)
	for i := range parts {
		filters[i] = client.AllOf(filter, client.During(query.Between(from+(to-from)*i/parts, from+(to-from)*(i+1)/parts)))
	}
	counts, err := r.CountEach(ctx, filters...)
	if err != nil {
		return err
	}
	for i, part := range filters {
		if err := r.read(ctx, part, counts[i], into, enough); err != nil {
			return err
		}
	}
	return nil
}

// unpack turns a trace's rows into records, and marks it if they cannot tell it right.
func (r *rowReader) unpack(d *documents) *documents {
	d.records = slices.Grow(d.records, len(d.unread))
	for _, row := range d.unread {
		d.records = append(d.records, trace.Record{})
		record := &d.records[len(d.records)-1]
		if row.of.Read(row.number, record); !isSpan(record) {
			d.records = d.records[:len(d.records)-1]
			continue
		}
		for _, name := range row.of.Ignored(row.number) {
			if field := trace.AsText(name); r.matters(field, record) {
				d.lossy, r.wanted = true, query.With(r.wanted, field)
			}
		}
	}
	d.unread = nil
	return d
}

// take also marks the traces that have a field which rows cannot give.
func (r *rowReader) take(ctx context.Context, filter client.Object, t *client.Table, into gathered) error {
	if into.addRows(r.columns.Rows(t), r.withoutIDs); len(r.sourceOnly) == 0 && r.alsoLossy == nil {
		return nil
	}
	holders := stream.Counts{}
	err := r.ListTraces(ctx, r.Traces, client.AllOf(filter, client.AnyOf(r.mapping.Holding(r.sourceOnly...), r.alsoLossy)), holders)
	for id := range holders {
		into.of(id).lossy = true
	}
	return err
}
