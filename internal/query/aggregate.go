package query

import (
	"encoding/binary"
	"slices"
	"time"

	"spangraph/internal/trace"
)

// Aggregate asks for measures of the rows that start in the range and match the filter, by group.
type Aggregate struct {
	Subject Subject
	Spaces  []string
	Range   Range
	Filter  Filter
	// Spans, unless nil, has an aggregate of traces group and measure those of their spans that match it, each at its trace's start.
	Spans    Filter
	GroupBy  Grouping
	Measures Measures

	// Private marks a request that touches content or identity. No cache may keep its result.
	Private bool
}

// Measured says what the aggregate's cells count.
func (a *Aggregate) Measured() Subject {
	if a.Spans != nil {
		return Spans
	}
	return a.Subject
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
	Usage  bool
	Cost   bool
	Extent bool
	// Subtrees, of spans, is the tokens and cost on and below them. A cell then depends on the whole range, and on the grouping.
	Subtrees bool
	ByKind   bool     // time on critical paths
	Labels   []string // the names of the scores to count by label; the empty one counts all scores by name
	// Distinct asks for sets. Those of TraceID add up within a group, or over all groups, but not over some.
	Distinct []Field
	Series   []Series
}

// Series asks for the distribution of a number, of the values of the scores with a name, or else of an attribute's NumberOf.
type Series struct {
	Number      Number
	Score       string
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
		packed = AppendGroup(packed, value)
	}
	return Group(packed)
}

// AppendGroup adds a value to the bytes of a group.
func AppendGroup(packed []byte, value string) []byte {
	return append(binary.AppendUvarint(packed, uint64(len(value))), value...)
}

// Values unpacks the group.
func (g Group) Values() (values []string) {
	for g != "" {
		value, rest := g.cut()
		values, g = append(values, value), rest
	}
	return values
}

// Value gives one of the values.
func (g Group) Value(place int) (value string) {
	for range place + 1 {
		value, g = g.cut()
	}
	return value
}

// Last gives the last value.
func (g Group) Last() (value string) {
	for g != "" {
		value, g = g.cut()
	}
	return value
}

func (g Group) cut() (first string, rest Group) {
	length, width := binary.Uvarint([]byte(g[:min(len(g), binary.MaxVarintLen64)]))
	return string(g[width : width+int(length)]), g[width+int(length):]
}

// Key identifies a cell.
type Key struct {
	Step  int64 // the step's start in milliseconds since 1970; 0 without steps
	Group Group
}

// Key gives the row's cell.
func (g Grouping) Key(row Row, start time.Time) Key {
	values := make([]string, 0, 8)
	for _, field := range g.Fields {
		values = append(values, row.Field(field))
	}
	for _, attribute := range g.Attributes {
		values = append(values, GroupValue(row.Attribute(attribute)))
	}
	key := Key{Group: GroupOf(values...)}
	if step := g.Step.Milliseconds(); step > 0 {
		key.Step = start.UnixMilli() / step * step
	}
	return key
}

// Cell is the measures of some of the rows that have a key.
type Cell struct {
	Key
	*Partial
}

// Cells is the result of an aggregate, in no order. A key has any number of cells, which add up, and none without rows.
type Cells []Cell

// Compact leaves one cell for each key. It uses up the cells.
func (c Cells) Compact() Cells {
	byKey, compact := make(map[Key]*Partial, len(c)), c[:0]
	for _, cell := range c {
		if first := byKey[cell.Key]; first != nil {
			first.Merge(cell.Partial)
		} else {
			byKey[cell.Key], compact = cell.Partial, append(compact, cell)
		}
	}
	clear(c[len(compact):])
	return compact
}

// Take adds cells that the caller has no more use for, and keeps the list from growing past its keys by much.
func (c Cells) Take(other ...Cell) Cells {
	const worthCompacting = 100_000
	if len(c) == 0 && len(other) > cap(c) {
		return other
	} else if len(c)+len(other) > cap(c) && len(c) >= worthCompacting {
		c = c.Compact()
		c = slices.Grow(c, len(c))
	}
	return append(c, other...)
}

// ByKey adds up the cells of each key, and leaves them as they are.
func (c Cells) ByKey(measures Measures) map[Key]*Partial {
	byKey := map[Key]*Partial{}
	for _, cell := range c {
		if byKey[cell.Key] == nil {
			byKey[cell.Key] = NewPartial(measures)
		}
		byKey[cell.Key].Merge(cell.Partial)
	}
	return byKey
}

// Evaluate computes the aggregate over traces in memory.
func (a *Aggregate) Evaluate(traces []*trace.Trace) (cells Cells) {
	for _, t := range traces {
		rows := Matching(a.Filter, where(a.Subject.Rows(t), func(row Row) bool { return a.Range.Contains(row.Start()) && slices.Contains(a.Spaces, t.Space) }))
		if a.Spans != nil && len(rows) > 0 {
			rows = Matching(a.Spans, rows[0].Rows(Spans))
		}
		groupOf := map[*trace.Span]Group{}
		for _, row := range rows {
			cell := Cell{a.GroupBy.Key(row, row.Start()), NewPartial(a.Measures)}
			if a.Spans != nil {
				cell.Key = a.GroupBy.Key(row, t.Start)
			}
			if cell.Add(row, &a.Measures); a.Measures.Subtrees {
				groupOf[row.Span] = cell.Group
				cell.addSubtree(row.Span, groupOf)
			}
			cells = append(cells, cell)
		}
	}
	return cells.Compact()
}

func (c Cell) addSubtree(span *trace.Span, groupOf map[*trace.Span]Group) {
	c.Subtree = Spend{span.TotalUsage, span.TotalCost}
	c.Outermost = c.Subtree
	for above := span.Parent; above != nil; above = above.Parent {
		if group, counted := groupOf[above]; counted {
			if c.Outermost = (Spend{}); group == c.Group {
				c.Subtree = Spend{}
			}
		}
	}
}
