package query

import (
	"cmp"
	"math"

	"spangraph/internal/trace"
)

// Listing asks for some columns of all the rows that start in the range and match the filter.
type Listing struct {
	Subject    Subject
	Space      string
	Range      Range
	Filter     Filter
	Fields     []Field
	Numbers    []Number
	Attributes []Attribute
}

// Needs gives what the listing's filter and columns read.
func (l *Listing) Needs() Needs {
	a := Aggregate{Filter: l.Filter, GroupBy: Grouping{Fields: l.Fields, Attributes: l.Attributes}}
	for _, number := range l.Numbers {
		a.Measures.Series = append(a.Measures.Series, Series{Number: number})
	}
	return a.Needs()
}

// Block is some rows of a listing, column by column.
type Block struct {
	Rows               int
	SpanIDs, ParentIDs []string    // of spans only
	Fields             [][]string  // one list for each of the listing's
	Numbers            [][]float64 // NaN where a row has none
	Attributes         [][]string  // as GroupValue gives them
	Usage              []*trace.Usage
	Cost               []trace.Cost
}

// Evaluate lists the rows of traces in memory.
func (l *Listing) Evaluate(traces []*trace.Trace) *Block {
	b := &Block{Fields: make([][]string, len(l.Fields)), Numbers: make([][]float64, len(l.Numbers)), Attributes: make([][]string, len(l.Attributes))}
	for _, hit := range (&Page{Space: l.Space, Range: l.Range, Filter: l.Filter, Order: Order{By: Start}}).Evaluate(l.Subject, traces) {
		row := hit.Item
		if b.Rows++; row.Span != nil {
			b.SpanIDs, b.ParentIDs = append(b.SpanIDs, row.Span.Record.SpanID), append(b.ParentIDs, row.Span.Record.ParentID)
		}
		for i, field := range l.Fields {
			b.Fields[i] = append(b.Fields[i], row.Field(field))
		}
		for i, number := range l.Numbers {
			value, known := row.Number(number)
			if !known {
				value = math.NaN()
			}
			b.Numbers[i] = append(b.Numbers[i], value)
		}
		for i, attribute := range l.Attributes {
			b.Attributes[i] = append(b.Attributes[i], GroupValue(row.Attribute(attribute)))
		}
		usage, cost := row.Figures()
		b.Usage, b.Cost = append(b.Usage, usage), append(b.Cost, *cmp.Or(cost, new(trace.Cost)))
	}
	return b
}
