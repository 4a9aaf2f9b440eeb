package embedded

import (
	"database/sql/driver"
	"strings"

	"spangraph/internal/query"
	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
)

const (
	// A wider attribute value, which is usually content, stays in its chunk alone. Its grouping is
	// wideMark, and a row whose answer depends on it is decided in Go.
	maxValueBytes = 200
	wideMark      = "?"
	// elementSeparator joins the texts of an attribute's elements. A value that holds one counts as wide.
	elementSeparator = "\x1f"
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

// derived is a resolved trace and the id of its last chunk.
type derived struct {
	*trace.Trace
	id int64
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
			maker.traces = append(maker.traces, derived{t, h.chunks[len(h.chunks)-1]})
		}
	}
	if err := tx.insert("traces", maker.traceRows); err != nil {
		return err
	}
	if err := tx.insert("spans", maker.spanRows); err != nil {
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
		m.addAttributes(t.Root.Record.Attributes)
		m.row = append(m.row, int64(t.Duration), t.HasRoot, int64(t.SpanCount), int64(t.ModelCallCount), int64(t.ToolCallCount), t.Title)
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
			m.addAttributes(span.Record.Attributes)
			m.row = append(m.row, span.Record.SpanID, int64(position), float64(t.Start.UnixMilli()), query.Matches(query.HasContent{}, row),
				m.labels.add(span.User.ID), m.labels.add(span.User.Name), m.labels.add(span.Agent.Name))
			if !yield(m.row) {
				return
			}
		}
	}
}

func (m *rowMaker) textRows(yield func([]driver.Value) bool) {
	for _, t := range m.traces {
		for position, span := range t.Spans {
			text := content.SearchText(span)
			if text != "" && !yield([]driver.Value{t.id, int64(position), t.Space, float64(span.Start.UnixMilli()), float64(t.Start.UnixMilli()), text}) {
				return
			}
		}
	}
}

func (m *rowMaker) resourceRows(yield func([]driver.Value) bool) {
	for id, attributes := range m.resources {
		m.row = append(m.row[:0], id)
		if m.addAttributes(attributes); !yield(m.row) {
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
	m.row = append(m.row[:0], id, resource)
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
		orNull(cost.Reported, cost.HasReported), orNull(cost.Estimated, cost.HasEstimated), cost.UnpricedCalls)
}

func (m *rowMaker) addAttributes(attributes trace.Attributes) {
	count := len(attributes)
	cells := make([]any, 4*count)
	keys, groupings, elements, numbers := cells[:count], cells[count:2*count], cells[2*count:3*count], cells[3*count:]
	i := 0
	for key, value := range attributes {
		keys[i] = key
		groupings[i], elements[i], numbers[i] = attributeCells(value)
		i++
	}
	m.row = append(m.row, keys, groupings, elements, numbers)
}

func attributeCells(value any) (grouping, elements, number any) {
	if widthOf(value) > maxValueBytes {
		return wideMark, nil, nil
	}
	var texts []string
	for _, element := range query.Elements(value) {
		text := query.TextOf(element)
		if strings.Contains(text, elementSeparator) {
			return wideMark, nil, nil
		}
		texts = append(texts, text)
	}
	return query.GroupValue(value), orNull(strings.Join(texts, elementSeparator), len(texts) > 0), orNull(query.NumberOf(value))
}

// widthOf estimates a value's size as text. It is 0 for a value without elements, so a wide one has some.
func widthOf(value any) (width int) {
	switch v := value.(type) {
	case nil:
	case string:
		width = len(v) + 1
	case []any:
		for _, element := range v {
			width += widthOf(element)
		}
	case map[string]any:
		width = 2
		for key, element := range v {
			width += len(key) + 1 + widthOf(element)
			if list, ok := element.([]any); ok {
				width += len(list)
			}
		}
	default:
		width = 4
	}
	return width
}

func orNull[T any](value T, ok bool) any {
	if !ok {
		return nil
	}
	return value
}
