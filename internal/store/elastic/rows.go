package elastic

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"spangraph/internal/fault"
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
	spanID := columns[slices.IndexFunc(columns, func(c column) bool { return c.field == spanIDField })].name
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
	records, hasIDs := recordsOf(t, columns, rows), slices.Contains(r.wanted, spanIDField)
	for row := range records {
		record := &records[row]
		if !hasIDs { // they are the dearest column, and no parent is named like these
			record.SpanID = "#" + strconv.Itoa(row)
		}
		for _, field := range listOf(t.cell(ignoredField, row)) {
			if name, _ := field.(string); name != durationField && slices.Contains(r.wanted, name) {
				r.lossy[record.TraceID] = true
			}
		}
		if err := r.into.add(*record); err != nil {
			return err
		}
	}
	return nil
}

// recordsOf builds records from the first rows of a result that has these columns and "start".
func recordsOf(t *table, columns []column, rows int) []trace.Record {
	records := make([]trace.Record, rows)
	for row := range records {
		records[row] = trace.Record{
			Start: time.UnixMilli(t.long("start", row)).UTC(), OtelKind: trace.OtelKinds[0], Status: trace.StatusUnset,
			Attributes: trace.Attributes{},
		}
	}
	for _, c := range columns {
		for row, cell := range t.columns[c.name][:rows] {
			if cell == nil {
				continue
			}
			if cell = native(cell); c.float32 {
				cell = shorten(cell)
			}
			setField(&records[row], c.field, cell)
		}
	}
	return records
}

func setField(record *trace.Record, field string, value any) {
	switch field {
	case traceIDField:
		record.TraceID = trace.AsText(value)
	case spanIDField:
		record.SpanID = trace.AsText(value)
	case parentField:
		record.ParentID = trace.AsText(value)
	case nameField:
		record.Name = trace.AsText(value)
	case kindField:
		record.OtelKind = otelKindOf(trace.AsText(value))
	case durationField:
		record.End = endOf(record.Start, value)
	case statusField:
		record.Status = statusOf(trace.AsText(value))
	case scopeField:
		record.Scope.Name = trace.AsText(value)
	default:
		if key, ok := strings.CutPrefix(field, attributePrefix); ok {
			record.Attributes[key] = value
			return
		}
		if record.Resource == nil {
			record.Resource = trace.Attributes{}
		}
		record.Resource[strings.TrimPrefix(field, resourcePrefix)] = value
	}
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
