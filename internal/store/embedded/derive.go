package embedded

import (
	"database/sql/driver"

	"spangraph/internal/query"
	"spangraph/internal/trace"
)

// dropDerived removes the rows of the traces with these chunks.
func dropDerived(tx *transaction, chunks []int64) error {
	if len(chunks) == 0 {
		return nil
	}
	condition := among("trace", chunks)
	for _, table := range traceTables {
		if err := tx.exec("DELETE FROM " + table + " WHERE " + condition); err != nil {
			return err
		}
	}
	return nil
}

// derived is a resolved trace.
type derived struct {
	*trace.Trace
	id       int64 // of its last chunk
	readable int   // see readableSpans
}

// rowMaker turns resolved traces into rows, in the order of the columns in derivedSchema.
type rowMaker struct {
	traces    []derived
	origins   originSet
	resources map[int64]trace.Attributes
	labels    labelSet
	row       []driver.Value
	err       error
}

// derive inserts the rows of loaded traces, which must have none.
func (s *Store) derive(tx *transaction, histories []*history) error {
	maker := rowMaker{
		origins: originSet{}, resources: map[int64]trace.Attributes{},
		labels: labelSet{texts: map[int64]string{}, byAddress: map[labelAddress]string{}},
	}
	for _, h := range histories {
		if t := s.resolve(h); t != nil {
			maker.traces = append(maker.traces, derived{t, h.chunks[len(h.chunks)-1], readableSpans(t, h.size)})
		}
	}
	if err := tx.insert("traces", maker.traceRows); err != nil {
		return err
	}
	if err := tx.insert("spans", maker.spanRows); err != nil {
		return err
	}
	if err := tx.insert("names", maker.nameRows); err != nil {
		return err
	}
	if err := tx.insert("texts", maker.textRows); err != nil {
		return err
	}
	if err := missingFrom(tx, "resources", maker.resources); err != nil {
		return err
	}
	if err := tx.insert("resources", maker.resourceRows); err != nil {
		return err
	}
	if err := maker.labels.keep(tx); err != nil {
		return err
	}
	return maker.err
}

func (m *rowMaker) traceRows(yield func([]driver.Value) bool) {
	for _, t := range m.traces {
		m.begin(t.id, query.Row{Trace: t.Trace}, traceFields, t.Root.Record)
		m.addFigures(&t.Usage, &t.Cost)
		root := t.Root.Record.Attributes
		m.row = append(m.row, packAttributes(root, sortedKeys(root)),
			int64(t.Duration), t.HasRoot, int64(t.SpanCount), int64(t.ModelCallCount), int64(t.ToolCallCount), t.Title)
		if !yield(m.row) {
			return
		}
	}
}

func (m *rowMaker) spanRows(yield func([]driver.Value) bool) {
	for _, t := range m.traces {
		for position, span := range t.Spans {
			row := query.Row{Trace: t.Trace, Span: span}
			m.begin(t.id, row, spanFields, span.Record)
			m.addFigures(span.Usage, span.Cost)
			keys := sortedKeys(span.Record.Attributes)
			m.row = append(m.row, packAttributes(span.Record.Attributes, keys), []byte(query.GroupOf(keys...)),
				span.Record.SpanID, int64(position), t.Start.UnixMilli(), t.hasContent(position))
			if !yield(m.row) {
				return
			}
		}
	}
}

func (m *rowMaker) resourceRows(yield func([]driver.Value) bool) {
	for id, attributes := range m.resources {
		if !yield([]driver.Value{id, packAttributes(attributes, sortedKeys(attributes))}) {
			return
		}
	}
}

func (m *rowMaker) begin(id int64, row query.Row, fields []query.Field, record *trace.Record) {
	resource, err := m.origins.add(row.Trace.Space, trace.Scope{Attributes: record.Resource})
	if err != nil {
		m.err = err
	}
	m.resources[resource] = record.Resource
	m.row = append(m.row[:0], id, resource, row.Start().UnixMilli())
	for _, field := range fields {
		m.row = append(m.row, m.labels.add(row.Field(field)))
	}
	for _, number := range numbers {
		m.row = append(m.row, orNull(row.Number(number)))
	}
}

func (m *rowMaker) addFigures(usage *trace.Usage, cost *trace.Cost) {
	if usage == nil {
		usage = new(trace.Usage)
	}
	if cost == nil {
		cost = new(trace.Cost)
	}
	m.row = append(m.row, usage.Input, usage.Output, usage.CacheRead, usage.CacheWrite, usage.Reasoning, usage.UnknownCalls,
		orNull(cost.Reported, cost.HasReported), orNull(cost.Estimated, cost.HasEstimated),
		orNull(cost.Allocated, cost.HasAllocated), cost.UnpricedCalls)
}

func orNull[T any](value T, ok bool) any {
	if !ok {
		return nil
	}
	return value
}
