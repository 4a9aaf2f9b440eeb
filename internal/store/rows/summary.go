package rows

import (
	"math"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/store/rows/column"
	"spangraph/internal/trace"
)

// summaries reads the summaries of traces that were found.
func summaries(hits []query.Hit[Row]) ([]query.Hit[trace.Summary], error) {
	read, byPart := make([]query.Hit[trace.Summary], len(hits)), map[*part][]int{}
	for i, hit := range hits {
		read[i].Position, byPart[hit.Item.part] = hit.Position, append(byPart[hit.Item.part], i)
	}
	for p, places := range byPart {
		r := p.read()
		summarize(func(id columnID, set func(*trace.Summary, *column.Column, uint32)) {
			c := r.column(id)
			for _, i := range places {
				set(&read[i].Item, c, hits[i].Item.row)
			}
		})
		if r.err != nil {
			return nil, r.err
		}
	}
	return read, nil
}

var summaryTexts = map[query.Field]func(*trace.Summary) *string{
	query.Space:        func(s *trace.Summary) *string { return &s.Space },
	query.TraceID:      func(s *trace.Summary) *string { return &s.TraceID },
	query.Name:         func(s *trace.Summary) *string { return &s.Name },
	query.Service:      func(s *trace.Summary) *string { return &s.Service },
	query.Status:       func(s *trace.Summary) *string { return (*string)(&s.Status) },
	query.Conversation: func(s *trace.Summary) *string { return &s.Conversation },
	query.Agent:        func(s *trace.Summary) *string { return &s.AgentKey },
	query.User:         func(s *trace.Summary) *string { return &s.UserKey },
	query.SoleUser:     func(s *trace.Summary) *string { return &s.SoleUserKey },
}

var summaryCounts = map[query.Number]func(*trace.Summary) *int{
	query.ErrorCount: func(s *trace.Summary) *int { return &s.ErrorCount },
	query.ModelCalls: func(s *trace.Summary) *int { return &s.ModelCallCount },
	query.ToolCalls:  func(s *trace.Summary) *int { return &s.ToolCallCount },
}

// summarize says how each column sets its part of a summary.
func summarize(from func(columnID, func(*trace.Summary, *column.Column, uint32))) {
	for field, in := range summaryTexts {
		from(fieldColumn(query.Traces, field), func(s *trace.Summary, c *column.Column, t uint32) { *in(s) = c.Text(t) })
	}
	for _, part := range summaryIntegers {
		from(part.id, func(s *trace.Summary, c *column.Column, t uint32) { part.set(s, c.Integer(t)) })
	}
	for _, count := range counts {
		from(ownColumn(query.Traces, count.name), func(s *trace.Summary, c *column.Column, t uint32) { *count.in(&s.Usage, &s.Cost) = c.Integer(t) })
	}
	for _, amount := range amounts {
		from(ownColumn(query.Traces, amount.name), func(s *trace.Summary, c *column.Column, t uint32) {
			if usd, known := amount.in(&s.Cost); !math.IsNaN(c.Number(t)) {
				*usd, *known = c.Number(t), true
			}
		})
	}
	from(numberColumn(query.Traces, query.Start), func(s *trace.Summary, c *column.Column, t uint32) { s.Start = time.UnixMilli(int64(c.Number(t))).UTC() })
	for number, in := range summaryCounts {
		from(numberColumn(query.Traces, number), func(s *trace.Summary, c *column.Column, t uint32) { *in(s) = int(c.Number(t)) })
	}
}
