package elastic

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/trace"
)

// rank serves an order other than by start. Any trace in the range can be the longest or the dearest, so
// it goes through them all as an aggregate would, and then loads those that made the page.
func (p *pager) rank(ctx context.Context) error {
	j := newJob(query.Aggregate{
		Subject: p.subject, Range: p.page.Range, Filter: p.page.Filter,
		Measures: query.Measures{Series: []query.Series{{Number: p.page.Order.By}}},
	}, p.space)
	counts, err := p.takeCensus(ctx, j.Range)
	if err != nil {
		return err
	}
	a, cuts := &aggregation{view: p.view, census: counts}, map[slice][]*job{}
	for _, s := range counts.cut(j.Range) {
		cuts[s] = []*job{j}
	}
	runs := counts.runsOf(cuts, int64(p.config.PlainLaneFrom))
	leaders := make([][]leader, len(runs))
	group, runCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	for i, r := range runs {
		group.Go(fault.Contained(func() (err error) {
			leaders[i], err = p.leadersOf(runCtx, a, r)
			return err
		}))
	}
	if err := group.Wait(); err != nil {
		return err
	}

	hits := slices.Concat(leaders...)
	slices.SortFunc(hits, func(a, b leader) int { return p.page.Order.Compare(a.Position, b.Position) })
	var winners []candidate
	for _, hit := range hits[:min(len(hits), p.page.Limit)] {
		winners = append(winners, candidate{id: hit.Position.TraceID, spans: hit.Item})
	}
	if err := p.loadAll(ctx, unseen{}.among(winners), p.depth, p.offer); err != nil {
		return err
	}
	if _, full := p.last(); !full && len(hits) >= p.page.Limit { // a short page would pass for the last
		return errChanged
	}
	return nil
}

// leader is a row that may be on the page, with the number of spans in its trace.
type leader = query.Hit[int]

// leadersOf gives the page as it would be if the range were the run.
func (p *pager) leadersOf(ctx context.Context, a *aggregation, r *run) ([]leader, error) {
	page := p.page
	page.Range = r.window()
	if a.worthAnAudit(r) && r.jobs[0].sketchable() {
		hits, err := withAudit(ctx, a, r, r.jobs, func(m *mapping, found findings) ([]leader, error) {
			part := sketchFor(m, r.jobs)
			if p.subject == query.Spans { // their ids break ties
				part.fields = append(part.fields, spanIDField)
			}
			return p.collect(page, func(offer func(*trace.Trace)) error {
				if err := p.visitSketches(ctx, r.stretch(), part, found, offer); err != nil {
					return err
				} else if err := p.confirm(ctx, page.Range, found); err != nil {
					return err
				}
				return p.loadAll(ctx, found.candidates(), p.depth, offer)
			})
		})
		if !errors.Is(err, errNotPlain) {
			return hits, err
		}
	}
	return p.collect(page, func(offer func(*trace.Trace)) error { return p.scan(ctx, r.stretch(), offer) })
}

func (p *pager) collect(page query.Page, visit func(offer func(*trace.Trace)) error) ([]leader, error) {
	collector := query.NewCollector(page, func(row query.Row) int { return row.Trace.SpanCount })
	err := visit(offerTo(collector, p.subject))
	return collector.Hits(), err
}
