package elastic

import (
	"context"
	"slices"

	"spangraph/internal/query"
)

// leadersPerSlice are cached for all pages of an order that are no larger.
const leadersPerSlice = 256

// leader is a row that may be on the page, with the number of spans in its trace.
type leader = query.Hit[int]

// rank serves an order other than by start. Any row in the range can be the longest or the dearest, so
// each slice's first rows are found and cached as an aggregate is. Their traces are then loaded in order
// until the page is settled, which takes more than a page of them if some have changed since.
func (p *pager) rank(ctx context.Context) error {
	ranking, loaded := p.page, unseen{}
	if !ranking.Private && ranking.Limit <= leadersPerSlice {
		ranking.After, ranking.Limit = nil, leadersPerSlice
	}
	for {
		leaders, horizon, err := p.leadersOf(ctx, ranking)
		if err != nil {
			return err
		}
		for batch := range slices.Chunk(leaders, p.page.Limit) {
			candidates := make([]candidate, len(batch))
			for i, l := range batch {
				candidates[i] = candidate{id: l.Position.TraceID, spans: l.Item}
			}
			if err := p.loadAll(ctx, loaded.among(candidates), p.depth, p.offer); err != nil {
				return err
			}
			if last, full := p.last(); full && p.page.Order.Compare(last, batch[len(batch)-1].Position) <= 0 {
				return nil
			}
		}
		if horizon == nil {
			return nil
		}
		if ranking.After = horizon; !p.page.Follows(*horizon) {
			ranking.After = p.page.After
		}
	}
}

// leadersOf gives, in order, all rows from the page's cursor to the horizon, which is where the first
// slice runs out of leaders. There is none if no slice does.
func (p *pager) leadersOf(ctx context.Context, ranking query.Page) (leaders []leader, horizon *query.Position, err error) {
	order := ranking.Order
	j := newJob(query.Aggregate{
		Subject: p.subject, Range: ranking.Range, Filter: ranking.Filter, Measures: query.Measures{Series: []query.Series{{Number: order.By}}},
		Private: ranking.Private || ranking.After != nil || ranking.Limit > leadersPerSlice, // hardly anybody asks for those again
	}, p.space)
	j.ranking = &ranking
	j.key = p.keyOf(j)
	if err := (&aggregation{view: p.view}).aggregateSliced(ctx, []*job{j}); err != nil {
		return nil, nil, err
	}
	for _, ofSlice := range j.leaders {
		if len(ofSlice) == ranking.Limit {
			if last := ofSlice[ranking.Limit-1].Position; horizon == nil || order.Compare(last, *horizon) < 0 {
				horizon = &last
			}
		}
	}
	leaders = slices.DeleteFunc(slices.Concat(j.leaders...), func(l leader) bool {
		return !p.page.Follows(l.Position) || horizon != nil && order.Compare(l.Position, *horizon) > 0
	})
	slices.SortFunc(leaders, func(a, b leader) int { return order.Compare(a.Position, b.Position) })
	return leaders, horizon, nil
}
