package query

import (
	"encoding/binary"
	"slices"
	"time"

	"spangraph/internal/trace"
)

// Aggregate asks for measures of the rows that start in the range and match the filter, by group.
type Aggregate struct {
	Subject  Subject
	Spaces   []string
	Range    Range
	Filter   Filter
	GroupBy  Grouping
	Measures Measures

	// Private marks a request that touches content or identity. No cache may keep its result.
	Private bool
}

// Grouping splits rows into cells. Stores know no time zones: they cut time into steps counted from
// 1970, small enough that each lies within one of the caller's buckets.
type Grouping struct {
	Fields     []Field
	Attributes []Attribute
	Step       time.Duration // divides a day; 0 does not split by time
}

// Measures says what to compute besides Count and Errors. What is not asked for stays zero.
type Measures struct {
	Usage    bool
	Cost     bool
	Extent   bool
	Distinct []Field
	Series   []Series
}

// Series asks for the distribution of a number or, when Number is empty, of an attribute's NumberOf.
type Series struct {
	Number      Number
	Attribute   Attribute
	Percentiles bool
	Bounds      []float64 // ascending bounds of a histogram, or none
}

// Group packs the values of a grouping's fields and then the GroupValue of its attributes.
type Group string

// GroupOf packs values.
func GroupOf(values ...string) Group {
	packed := make([]byte, 0, 64)
	for _, value := range values {
		packed = append(binary.AppendUvarint(packed, uint64(len(value))), value...)
	}
	return Group(packed)
}

// Values unpacks the group.
func (g Group) Values() []string {
	var values []string
	for rest := string(g); rest != ""; {
		length, width := binary.Uvarint([]byte(rest[:min(len(rest), binary.MaxVarintLen64)]))
		end := width + int(length)
		values, rest = append(values, rest[width:end]), rest[end:]
	}
	return values
}

// Key identifies a cell.
type Key struct {
	Step  int64 // the step's start in milliseconds since 1970; 0 without steps
	Group Group
}

// Key gives the row's cell.
func (g Grouping) Key(row Row) Key {
	values := make([]string, 0, 8)
	for _, field := range g.Fields {
		values = append(values, row.Field(field))
	}
	for _, attribute := range g.Attributes {
		values = append(values, GroupValue(row.Attribute(attribute)))
	}
	key := Key{Group: GroupOf(values...)}
	if step := g.Step.Milliseconds(); step > 0 {
		key.Step = row.Start().UnixMilli() / step * step
	}
	return key
}

// Cells is the result of an aggregate. It has no cell for a group without rows.
type Cells map[Key]*Partial

// At gives the cell for the key, adding an empty one if there is none.
func (c Cells) At(key Key, measures Measures) *Partial {
	if c[key] == nil {
		c[key] = NewPartial(measures)
	}
	return c[key]
}

// Take adds a partial that the caller has no more use for.
func (c Cells) Take(key Key, partial *Partial) {
	if cell := c[key]; cell != nil {
		cell.Merge(partial)
	} else {
		c[key] = partial
	}
}

// TakeAll joins two results that the caller has no other use for.
func (c Cells) TakeAll(other Cells) Cells {
	if len(other) > len(c) {
		c, other = other, c
	}
	for key, partial := range other {
		c.Take(key, partial)
	}
	return c
}

// Merge adds the cells of other, which it leaves unchanged and keeps no hold on.
func (c Cells) Merge(other Cells, measures Measures) {
	for key, partial := range other {
		c.At(key, measures).Merge(partial)
	}
}

// Add counts the row if the aggregate covers it.
func (a *Aggregate) Add(cells Cells, row Row) {
	if a.Range.Contains(row.Start()) && slices.Contains(a.Spaces, row.Trace.Space) && Matches(a.Filter, row) {
		cells.At(a.GroupBy.Key(row), a.Measures).add(row, &a.Measures)
	}
}

// Evaluate computes the aggregate over traces in memory.
func (a *Aggregate) Evaluate(traces []*trace.Trace) Cells {
	cells := Cells{}
	for _, t := range traces {
		for row := range a.Subject.Rows(t) {
			a.Add(cells, row)
		}
	}
	return cells
}
