package resolvers

import (
	"cmp"
	"context"
	"slices"

	"spangraph/graph"
	"spangraph/graph/model"
	"spangraph/internal/query"
	"spangraph/internal/query/report"
	"spangraph/loaders"
)

// metricsField is the arguments of spanMetrics or traceMetrics.
type metricsField struct {
	when    *model.TimeRange
	filter  func(chooser) (query.Filter, error)
	groupBy grouping
	order   report.Order
}

func spanMetrics(r *model.TimeRange, filter *model.SpanFilter, groupBy *model.SpanGrouping, order *model.MetricOrder) metricsField {
	return metricsField{r, func(c chooser) (query.Filter, error) { return c.spanFilter(filter) }, spanGrouping(groupBy), groupOrder(order)}
}

func traceMetrics(r *model.TimeRange, filter *model.TraceFilter, groupBy *model.TraceGrouping, order *model.MetricOrder) metricsField {
	return metricsField{r, func(c chooser) (query.Filter, error) { return c.traceFilter(filter) }, traceGrouping(groupBy), groupOrder(order)}
}

func (f metricsField) inSpace(ctx context.Context, space *model.Space) (*model.Metrics, error) {
	return forSpace(ctx, space, func(ctx context.Context) (*model.Metrics, error) {
		return f.resolve(ctx, space.Ref, []string{space.ID()})
	})
}

func (f metricsField) inSpaces(ctx context.Context, named []string) (*model.Metrics, error) {
	return forSpace(ctx, model.NewSpace("", requestOf(ctx).batch), func(ctx context.Context) (*model.Metrics, error) {
		spaces, err := chosenSpaces(ctx, named)
		if err != nil {
			return nil, err
		}
		return f.resolve(ctx, loaders.Key{}, spaces)
	})
}

func (f metricsField) resolve(ctx context.Context, owner loaders.Key, spaces []string) (*model.Metrics, error) {
	p, err := newPager(ctx, owner)
	if err != nil {
		return nil, err
	}
	selected := graph.Resolving(ctx)
	a := query.Aggregate{Subject: f.groupBy.subject, Spaces: spaces}
	if a.Filter, err = f.filter(p.chooser); err != nil {
		return nil, err
	}
	if a.Range, err = p.timeRange(f.when, a.Filter); err != nil {
		return nil, err
	}
	if a.Measures, err = selectedMeasures(a.Subject, f.order.By.Needs, selected.Get("total"), selected.Get("rows").Get("stats")); err != nil {
		return nil, err
	}
	buckets, err := f.groupBy.apply(ctx, &a)
	if err != nil {
		return nil, err
	}
	if err := checkKeys(selected.Get("rows").Get("key"), &a); err != nil {
		return nil, err
	}
	answers, err := requestOf(ctx).Aggregate(ctx, a)
	if err != nil {
		return nil, err
	}

	following := f.order.Page(report.Groups(answers[0], &a), p.after, p.first+1)
	page := cut(p, following)
	metrics := &model.Metrics{From: a.Range.From, To: a.Range.To, Truncated: len(following) > len(page), PriceVersion: requestOf(ctx).rules.Pricer.Version()}
	if buckets != nil {
		metrics.Interval = new(model.Interval(buckets.Interval))
	}
	if len(page) > 0 {
		metrics.EndCursor = new(p.cursorAt(owner, page[len(page)-1].Position))
	}
	if selected.Has("total") {
		metrics.Total = model.NewStats(report.Total(answers[0], &a.Measures))
	}
	if selected.Has("rows") {
		metrics.Rows, err = f.groupBy.rows(ctx, &a, page, buckets)
	}
	return metrics, err
}

func (g grouping) rows(ctx context.Context, a *query.Aggregate, page []query.Hit[*report.Group], buckets *report.Buckets) ([]*model.MetricRow, error) {
	times := bucketTimes(buckets)
	err := g.checkRows(ctx, len(page), len(times), func() (rows int) {
		for _, hit := range page {
			rows += len(overTime(hit.Item, buckets))
		}
		return rows
	})
	if err != nil {
		return nil, err
	}
	keys := model.NewGroupKeys(a, model.Each(page, func(hit query.Hit[*report.Group]) query.Group { return hit.Item.Values }))
	byBucket, none := make([][]*model.MetricRow, len(times)), report.Empty(&a.Measures)
	for _, hit := range page {
		filled := overTime(hit.Item, buckets)
		for _, i := range g.shown(len(times), filled) {
			byBucket[i] = append(byBucket[i], &model.MetricRow{Key: keys.Of(hit.Item.Values, times[i]), Stats: model.NewStats(cmp.Or(filled[i], none))})
		}
	}
	return slices.Concat(byBucket...), nil
}
