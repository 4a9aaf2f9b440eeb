package query

import "spangraph/internal/trace"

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
