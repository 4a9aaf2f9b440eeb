package stream

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"spangraph/internal/store/elastic/client"
	"spangraph/internal/trace"
)

// Columns are the fields of narrow rows, which cost a tenth of reading _source.
type Columns struct {
	mapping *Mapping
	fields  []string
}

// Columns leaves out the fields that do not exist. The others must be Faithful.
func (m *Mapping) Columns(fields ...string) Columns { return Columns{m, m.Mapped(fields...)} }

// Len is the number of columns.
func (c Columns) Len() int { return len(c.fields) }

func columnName(i int) string { return "c" + strconv.Itoa(i) }

// Select gives the statement for the rows of the matching spans.
func (c Columns) Select(filter client.Object) *client.Statement {
	assignments, names := []string{"start = " + client.StartMillis}, []string{"start", Ignored}
	for i, field := range c.fields {
		assignments, names = append(assignments, columnName(i)+" = "+c.mapping.Value(field)), append(names, columnName(i))
	}
	return client.From(c.mapping.Streams, filter, Ignored).Pipe("EVAL %s", client.List(assignments)).Pipe("KEEP %s", client.List(names))
}

// Rows is the result of Select. A record is made only when it is needed, so that it is used while the processor
// still has it at hand, and is garbage before the collector sees it. It is for one goroutine.
type Rows struct {
	Count                     int
	starts, traceIDs, ignored *client.Column
	own, ofResource           []column

	lastRow      int
	lastResource trace.Attributes
}

type column struct {
	cells   *client.Column
	set     func(*trace.Record, any)
	float32 bool
}

// Rows reads the result of Select.
func (c Columns) Rows(t *client.Table) *Rows {
	rows := &Rows{Count: t.Rows, starts: t.Columns["start"], ignored: t.Columns[Ignored], lastRow: -1}
	for i, field := range c.fields {
		next := column{t.Columns[columnName(i)], SetterOf(field), c.mapping.Sometimes(field, "float")}
		if field == TraceID {
			rows.traceIDs = next.cells
		}
		switch {
		case next.cells.AllNull():
		case strings.HasPrefix(field, ResourcePrefix):
			rows.ofResource = append(rows.ofResource, next)
		default:
			rows.own = append(rows.own, next)
		}
	}
	return rows
}

// TraceID is empty for a row without one.
func (r *Rows) TraceID(row int) string {
	if r.traceIDs == nil {
		return ""
	}
	return trace.AsText(r.traceIDs.At(row))
}

// SameTrace reports whether two rows are known to have one TraceID.
func (r *Rows) SameTrace(a, b int) bool { return r.traceIDs == nil || r.traceIDs.Same(a, b) }

// Start is in milliseconds since 1970.
func (r *Rows) Start(row int) int64 {
	start, _ := r.starts.At(row).(int64)
	return start
}

// Ignored lists the fields whose values were not indexed.
func (r *Rows) Ignored(row int) []any { return ListOf(r.ignored.At(row)) }

// Read fills in an empty record. It shares its resource with the last one, if they are equal.
func (r *Rows) Read(row int, record *trace.Record) {
	record.Start, record.OtelKind, record.Status = time.UnixMilli(r.Start(row)).UTC(), trace.OtelKinds[0], trace.StatusUnset
	setAll(r.own, row, record)
	if r.lastRow < 0 || slices.ContainsFunc(r.ofResource, func(c column) bool { return !c.cells.Same(row, r.lastRow) }) {
		setAll(r.ofResource, row, record)
		r.lastRow, r.lastResource = row, record.Resource
	}
	record.Resource = r.lastResource
}

func setAll(columns []column, row int, record *trace.Record) {
	for i := range columns {
		switch c := &columns[i]; {
		case c.cells.IsNull(row):
		case c.float32:
			c.set(record, shorten(c.cells.At(row)))
		default:
			c.set(record, c.cells.At(row))
		}
	}
}

var setters = map[string]func(*trace.Record, any){
	TraceID:  func(r *trace.Record, value any) { r.TraceID = trace.AsText(value) },
	SpanID:   func(r *trace.Record, value any) { r.SpanID = trace.AsText(value) },
	ParentID: func(r *trace.Record, value any) { r.ParentID = trace.AsText(value) },
	Name:     func(r *trace.Record, value any) { r.Name = trace.AsText(value) },
	Kind:     func(r *trace.Record, value any) { r.OtelKind = otelKindOf(trace.AsText(value)) },
	Duration: func(r *trace.Record, value any) { r.End = endOf(r.Start, value) },
	Status:   func(r *trace.Record, value any) { r.Status = statusOf(trace.AsText(value)) },
	Message:  func(r *trace.Record, value any) { r.StatusMessage = trace.AsText(value) },
	Scope:    func(r *trace.Record, value any) { r.Scope.Name = trace.AsText(value) },
}

// SetterOf gives the function that puts a field's value into a record.
func SetterOf(field string) func(*trace.Record, any) {
	if set := setters[field]; set != nil {
		return set
	} else if key, ok := strings.CutPrefix(field, AttributePrefix); ok {
		return func(r *trace.Record, value any) { r.Attributes = with(r.Attributes, key, value) }
	}
	key := strings.TrimPrefix(field, ResourcePrefix)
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
