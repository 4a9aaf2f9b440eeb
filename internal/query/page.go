package query

import (
	"cmp"
	"math"
	"slices"

	"spangraph/internal/trace"
)

// Order sorts rows by a number. Rows without it come last and ties go by ascending id, in either direction.
type Order struct {
	By         Number
	Descending bool
}

// Position is a row's place in an order. SpanID is empty for a trace.
type Position struct {
	Value   float64
	Null    bool
	TraceID string
	SpanID  string
}

// Position gives the row's place.
func (o Order) Position(row Row) Position {
	value, ok := row.Number(o.By)
	position := Position{Value: value, Null: !ok, TraceID: row.Trace.TraceID}
	if row.Span != nil {
		position.SpanID = row.Span.Record.SpanID
	}
	return position
}

// Compare is negative when a comes before b.
func (o Order) Compare(a, b Position) int {
	if order := o.compareValues(a.Value, a.Null, &b); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.TraceID, b.TraceID), cmp.Compare(a.SpanID, b.SpanID))
}

func (o Order) compareValues(value float64, null bool, other *Position) int {
	switch {
	case null && other.Null, !null && !other.Null && value == other.Value:
		return 0
	case null, !other.Null && (value < other.Value) == o.Descending:
		return 1
	}
	return -1
}

// Page asks for the first rows, in order, that start in the range and match the filter.
type Page struct {
	Space  string
	Range  Range
	Filter Filter
	Order  Order
	After  *Position // nil starts at the beginning
	Limit  int       // 0 asks for every row

	Outline Outline // of a page of spans
}

// Follows reports whether the position lies beyond the cursor.
func (p *Page) Follows(position Position) bool {
	return p.After == nil || p.Order.Compare(position, *p.After) > 0
}

// Hit is a row of a page.
type Hit[T any] struct {
	Position Position
	Item     T
}

// Collector keeps the hits of a page while they are offered in any order, each once.
type Collector[T any] struct {
	page Page
	hits []Hit[T]
	last *Position // of a page that is full
}

// NewCollector starts with an empty page.
func NewCollector[T any](page Page) *Collector[T] { return &Collector[T]{page: page} }

// Admits reports whether a row with this value of the order's number may belong to the page.
func (c *Collector[T]) Admits(value float64, null bool) bool {
	after := c.page.After
	return !c.ClosedTo(value, null) && (after == nil || c.page.Order.compareValues(value, null, after) >= 0)
}

// ClosedTo reports whether the page is full of rows that come before any with this value.
func (c *Collector[T]) ClosedTo(value float64, null bool) bool {
	return c.last != nil && c.page.Order.compareValues(value, null, c.last) > 0
}

// Open gives the values to which the page is not yet closed, for callers that test very many.
func (c *Collector[T]) Open() (least, greatest float64) {
	switch {
	case c.last == nil || c.last.Null:
		return math.Inf(-1), math.Inf(1)
	case c.page.Order.Descending:
		return c.last.Value, math.Inf(1)
	}
	return math.Inf(-1), c.last.Value
}

// Offer keeps the hit of a row that matches, if it may belong to the page.
func (c *Collector[T]) Offer(hit Hit[T]) {
	if !c.page.Follows(hit.Position) || c.last != nil && c.page.Order.Compare(hit.Position, *c.last) > 0 {
		return
	}
	if c.hits = append(c.hits, hit); c.page.Limit > 0 && len(c.hits) > 2*c.page.Limit {
		c.Hits()
	}
}

// Hits gives the page among the hits offered so far.
func (c *Collector[T]) Hits() []Hit[T] {
	slices.SortFunc(c.hits, func(a, b Hit[T]) int { return c.page.Order.Compare(a.Position, b.Position) })
	if c.page.Limit > 0 && len(c.hits) >= c.page.Limit {
		c.hits, c.last = c.hits[:c.page.Limit], new(c.hits[c.page.Limit-1].Position)
	}
	return c.hits
}

// Evaluate finds the page among traces in memory.
func (p *Page) Evaluate(subject Subject, traces []*trace.Trace) []Hit[Row] {
	collector := NewCollector[Row](*p)
	for _, t := range traces {
		for _, row := range Matching(p.Filter, subject.Rows(t)) {
			if t.Space == p.Space && p.Range.Contains(row.Start()) {
				collector.Offer(Hit[Row]{p.Order.Position(row), row})
			}
		}
	}
	return collector.Hits()
}

// Rest is the range of a page in order of start, less what lies before the cursor.
func (p *Page) Rest() Range {
	if p.After == nil || p.After.Null {
		return p.Range
	}
	from, to := p.Range.Millis()
	after := int64(min(max(p.After.Value, float64(from-1)), float64(to)))
	if p.Order.Descending {
		return Between(from, min(to, after+1))
	}
	return Between(max(from, after), to)
}
