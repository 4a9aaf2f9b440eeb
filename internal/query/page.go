package query

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Range holds the times from From up to, but not including, To. Both are whole milliseconds in UTC.
type Range struct{ From, To time.Time }

// AllTime holds every time that a span can have.
var AllTime = Range{From: time.UnixMilli(0).UTC(), To: time.UnixMilli(math.MaxInt64/int64(time.Millisecond) + 1).UTC()}

// Contains reports whether t is in the range.
func (r Range) Contains(t time.Time) bool { return !t.Before(r.From) && t.Before(r.To) }

// Hull gives the least range that holds both.
func (r Range) Hull(other Range) Range {
	if other.From.Before(r.From) {
		r.From = other.From
	}
	if other.To.After(r.To) {
		r.To = other.To
	}
	return r
}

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
	byValue := cmp.Compare(a.Value, b.Value)
	switch {
	case a.Null && !b.Null:
		return 1
	case b.Null && !a.Null:
		return -1
	case o.Descending:
		byValue = -byValue
	}
	return cmp.Or(byValue, cmp.Compare(a.TraceID, b.TraceID), cmp.Compare(a.SpanID, b.SpanID))
}

// Page asks for the first rows, in order, that start in the range and match the filter.
type Page struct {
	Space  string
	Range  Range
	Filter Filter
	Order  Order
	After  *Position // nil starts at the beginning
	Limit  int       // 0 asks for every row
	Reads  Part

	// Private marks a filter that touches content or identity. No cache may keep what it finds.
	Private bool
}

// Follows reports whether the position lies beyond the cursor.
func (p *Page) Follows(position Position) bool {
	return p.After == nil || p.Order.Compare(position, *p.After) > 0
}

// Part is what the caller reads of each trace on a page. A store may leave out the rest.
type Part int

// The owners are the service, the conversation with its title, the agent and the user.
const (
	WholeSummary Part = iota
	AllButOwners
	ConversationAlone
)

// Hit is a row of a page.
type Hit[T any] struct {
	Position Position
	Item     T
}

// Collector keeps the rows of a page while rows are offered in any order.
type Collector[T any] struct {
	page Page
	item func(Row) T
	hits []Hit[T]
}

// NewCollector collects what item takes from each row of the page.
func NewCollector[T any](page Page, item func(Row) T) *Collector[T] {
	return &Collector[T]{page: page, item: item}
}

// Offer keeps the row if it may belong to the page. Offer each row once.
func (c *Collector[T]) Offer(row Row) {
	page := &c.page
	if row.Trace.Space != page.Space || !page.Range.Contains(row.Start()) {
		return
	}
	position := page.Order.Position(row)
	if !page.Follows(position) || !Matches(page.Filter, row) {
		return
	}
	c.hits = append(c.hits, Hit[T]{position, c.item(row)})
	if page.Limit > 0 && len(c.hits) > 2*page.Limit {
		c.Hits()
	}
}

// Hits gives the page among the rows offered so far.
func (c *Collector[T]) Hits() []Hit[T] {
	slices.SortFunc(c.hits, func(a, b Hit[T]) int { return c.page.Order.Compare(a.Position, b.Position) })
	if c.page.Limit > 0 && len(c.hits) > c.page.Limit {
		c.hits = c.hits[:c.page.Limit]
	}
	return c.hits
}
