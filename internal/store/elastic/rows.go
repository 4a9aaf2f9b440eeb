package elastic

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/trace"
)

// rowReader loads spans as narrow ES|QL rows, which costs a tenth of reading their _source.
type rowReader struct {
	*view
	mapping *mapping
	wanted  []string // all the fields that matter, mapped or not
	only    object   // the spans to read; nil for all
	into    *gathered
	// lossy holds the traces that rows cannot tell right, as when a wanted value was not indexed.
	lossy map[string]bool
}

func (v *view) newRowReader(m *mapping, into *gathered) *rowReader {
	return &rowReader{view: v, mapping: m, into: into, lossy: map[string]bool{}}
}

// column is one field of the rows.
type column struct {
	field, name string
	float32     bool
}

func columnsOf(m *mapping, fields []string) []column {
	var columns []column
	for i, field := range m.mapped(fields...) {
		columns = append(columns, column{field, "c" + strconv.Itoa(i), slices.Contains(m.types[field], "float")})
	}
	return columns
}

func columnOf(columns []column, field string) column {
	return columns[slices.IndexFunc(columns, func(c column) bool { return c.field == field })]
}

func (r *rowReader) statement(columns []column, filter object) *statement {
	assignments, names := []string{"start = " + startMillis}, []string{"start", ignoredField}
	for _, c := range columns {
		assignments, names = append(assignments, c.name+" = "+r.mapping.value(c.field)), append(names, c.name)
	}
	return from(r.mapping, filter, ignoredField).pipe("EVAL %s", list(assignments)).pipe("KEEP %s", list(names))
}

// read loads all rows of the traces. A result that was cut is asked for again in halves.
func (r *rowReader) read(ctx context.Context, ids []string) error {
	columns := columnsOf(r.mapping, r.wanted)
	t, err := r.run(ctx, r.statement(columns, allOf(terms(traceIDField, ids...), r.only)))
	switch {
	case err != nil:
		return err
	case !t.cut():
		return r.take(t, columns, t.rows)
	case len(ids) == 1 && r.only != nil:
		r.lossy[ids[0]] = true
		return nil
	case len(ids) == 1:
		return r.readLarge(ctx, ids[0], columns)
	}
	if err := r.read(ctx, ids[:len(ids)/2]); err != nil {
		return err
	}
	return r.read(ctx, ids[len(ids)/2:])
}

// readLarge pages through one trace by span id.
func (r *rowReader) readLarge(ctx context.Context, id string, columns []column) error {
	spanID := columnOf(columns, spanIDField).name
	for first := ""; ; {
		filter := allOf(terms(traceIDField, id), object{"range": object{spanIDField: object{"gte": first}}})
		t, err := r.run(ctx, r.statement(columns, filter).pipe("SORT %s", spanID))
		if err != nil {
			return err
		} else if !t.cut() {
			return r.take(t, columns, t.rows)
		}
		first = t.text(spanID, t.rows-1) // its copies may go on, so the next page starts with it
		whole := slices.Index(t.columns[spanID], any(first))
		if whole <= 0 {
			return fault.New(fault.LimitExceeded, "a span is stored %d times or more; delete its copies", maxRows)
		}
		if err := r.take(t, columns, whole); err != nil {
			return err
		}
	}
}

func (r *rowReader) take(t *table, columns []column, rows int) error {
	// A trace's records are made together, as they will be read.
	ids, rowsByTrace := t.columns[columnOf(columns, traceIDField).name], map[string][]int{}
	for row, id := range ids[:rows] {
		rowsByTrace[trace.AsText(id)] = append(rowsByTrace[trace.AsText(id)], row)
	}
	recordAt, hasIDs := recordMaker(t, columns), slices.Contains(r.wanted, spanIDField)
	for id, rows := range rowsByTrace {
		records := make([]trace.Record, len(rows))
		for i, row := range rows {
			if recordAt(row, &records[i]); !hasIDs { // they are the dearest column, and no parent is named like these
				records[i].SpanID = "#" + strconv.Itoa(i)
			}
			for _, field := range listOf(t.cell(ignoredField, row)) {
				if name, _ := field.(string); r.matters(name, &records[i]) {
					r.lossy[id] = true
				}
			}
		}
		if err := r.into.add(records...); err != nil {
			return err
		}
	}
	return nil
}

// matters reports whether a field that was not indexed can change what is read of a span.
func (r *rowReader) matters(field string, record *trace.Record) bool {
	key, isAttribute := strings.CutPrefix(field, attributePrefix)
	if !isAttribute || slices.ContainsFunc(r.attributes, func(a query.Attribute) bool { return fieldOf(a) == field }) {
		return field != durationField && slices.Contains(r.wanted, field)
	}
	return r.dialects.TableFor(record).Affects(key) || !r.mapping.has(field) && r.dialects.Affects(key)
}

// recordMaker gives a function that fills in a record from a row of a result that has these columns and "start".
func recordMaker(t *table, columns []column) func(row int, record *trace.Record) {
	cells, set := make([][]any, len(columns)), make([]func(*trace.Record, any), len(columns))
	for i, c := range columns {
		cells[i], set[i] = t.columns[c.name], setterOf(c.field)
	}
	return func(row int, record *trace.Record) {
		record.Start, record.OtelKind, record.Status = time.UnixMilli(t.long("start", row)).UTC(), trace.OtelKinds[0], trace.StatusUnset
		for i := range columns {
			if cell := cells[i][row]; cell != nil && columns[i].float32 {
				set[i](record, shorten(cell))
			} else if cell != nil {
				set[i](record, cell)
			}
		}
	}
}

var setters = map[string]func(*trace.Record, any){
	traceIDField:  func(r *trace.Record, value any) { r.TraceID = trace.AsText(value) },
	spanIDField:   func(r *trace.Record, value any) { r.SpanID = trace.AsText(value) },
	parentField:   func(r *trace.Record, value any) { r.ParentID = trace.AsText(value) },
	nameField:     func(r *trace.Record, value any) { r.Name = trace.AsText(value) },
	kindField:     func(r *trace.Record, value any) { r.OtelKind = otelKindOf(trace.AsText(value)) },
	durationField: func(r *trace.Record, value any) { r.End = endOf(r.Start, value) },
	statusField:   func(r *trace.Record, value any) { r.Status = statusOf(trace.AsText(value)) },
	messageField:  func(r *trace.Record, value any) { r.StatusMessage = trace.AsText(value) },
	scopeField:    func(r *trace.Record, value any) { r.Scope.Name = trace.AsText(value) },
}

// setterOf gives the function that puts a field's value into a record.
func setterOf(field string) func(*trace.Record, any) {
	if set := setters[field]; set != nil {
		return set
	} else if key, ok := strings.CutPrefix(field, attributePrefix); ok {
		return func(r *trace.Record, value any) { r.Attributes = with(r.Attributes, key, value) }
	}
	key := strings.TrimPrefix(field, resourcePrefix)
	return func(r *trace.Record, value any) { r.Resource = with(r.Resource, key, value) }
}

func with(attributes trace.Attributes, key string, value any) trace.Attributes {
	if attributes == nil {
		attributes = trace.Attributes{}
	}
	attributes[key] = value
	return attributes
}

// shorten undoes the widening of a 32-bit decimal, which turns 0.00404 into 0.004040000028908253.
func shorten(value any) any {
	if items, ok := value.([]any); ok {
		for i := range items {
			items[i] = shorten(items[i])
		}
		return items
	}
	text, isText := value.(string) // a field with several types comes as text
	number, ok := trace.AsNumber(value)
	if !ok || float64(float32(number)) != number || isText && !strings.Contains(text, ".") {
		return value
	}
	shortest, _ := strconv.ParseFloat(strconv.FormatFloat(number, 'g', -1, 32), 64)
	return shortest
}
