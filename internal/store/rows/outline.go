package rows

import (
	"math"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/trace"
)

// outline reads what a page asks for of a span that was found.
func outline(page *query.Page, hit query.Hit[Row]) (query.Row, error) {
	r, row := hit.Item.part.read(), hit.Item.row
	outlined := page.Outline.Row(page.Space, hit.Position, func(field query.Field) string { return r.text(query.Spans, field, row) })
	span := outlined.Span
	if page.Outline.Times {
		const longest = 1<<63 - 1<<10 // the last float that is a Duration
		span.Start = time.UnixMilli(int64(r.column(numberColumn(query.Spans, query.Start)).Number(row))).UTC()
		span.Duration = time.Duration(min(math.Round(r.column(numberColumn(query.Spans, query.Duration)).Number(row)*float64(time.Millisecond)), longest))
	}
	if page.Outline.Parent {
		span.Record.ParentID = r.parentReader()(row)
	}
	if page.Outline.Figures {
		usage, cost := r.figures(query.Spans, []uint32{row})
		if span.Usage = usage[0]; span.Usage != nil || cost[0] != (trace.Cost{}) {
			span.Cost = &cost[0]
		}
	}
	return outlined, r.err
}
