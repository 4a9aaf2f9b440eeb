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

// Records reads the result of Select. Neighbours with equal resources share one.
func (c Columns) Records(t *client.Table) []trace.Record {
	type column struct {
		cells   []any
		set     func(*trace.Record, any)
		float32 bool
	}
	var own, ofResource []column
	for i, field := range c.fields {
		next := column{t.Columns[columnName(i)], SetterOf(field), c.mapping.Sometimes(field, "float")}
		switch {
		case !slices.ContainsFunc(next.cells, func(cell any) bool { return cell != nil }):
		case strings.HasPrefix(field, ResourcePrefix):
			ofResource = append(ofResource, next)
		default:
			own = append(own, next)
		}
	}
	records, starts := make([]trace.Record, t.Rows), t.Columns["start"]
	for row := range records {
		record := &records[row]
		start, _ := starts[row].(int64)
		record.Start, record.OtelKind, record.Status = time.UnixMilli(start).UTC(), trace.OtelKinds[0], trace.StatusUnset
		columns := [2][]column{own, ofResource}
		if row > 0 && !slices.ContainsFunc(ofResource, func(c column) bool { return !sameScalar(c.cells[row], c.cells[row-1]) }) {
			record.Resource, columns[1] = records[row-1].Resource, nil
		}
		for _, some := range columns {
			for i := range some {
				if cell := some[i].cells[row]; cell != nil && some[i].float32 {
					some[i].set(record, shorten(cell))
				} else if cell != nil {
					some[i].set(record, cell)
				}
			}
		}
	}
	return records
}

func sameScalar(a, b any) bool {
	_, isList := a.([]any)
	return !isList && a == b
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
