package resolvers

import (
	"cmp"
	"context"
	"slices"
	"time"

	"spangraph/graph"
	"spangraph/graph/model"
	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/query/report"
)

// side is the baseline or the candidate of a comparison.
type side struct {
	query.Aggregate
	buckets *report.Buckets
}

func (spaceResolver) Compare(
	ctx context.Context, space *model.Space, r, baselineRange *model.TimeRange, filter, baseline, candidate *model.TraceFilter,
	groupBy *model.TraceGrouping, cases *model.AttributeRef,
) ([]*model.Comparison, error) {
	return forSpace(ctx, space, func(ctx context.Context) ([]*model.Comparison, error) {
		selected := graph.Resolving(ctx)
		measures, err := selectedMeasures(query.Traces, query.Measures{}, selected, selected.Get("baseline", "candidate"))
		if err != nil {
			return nil, err
		}
		both := query.Aggregate{Subject: query.Traces, Spaces: []string{space.ID()}, Measures: measures}
		g := traceGrouping(groupBy)
		after, err := newSide(ctx, both, r, filter, candidate)
		if err != nil {
			return nil, err
		}
		before, err := newSide(ctx, both, cmp.Or(baselineRange, r), filter, baseline)
		if err != nil {
			return nil, err
		}
		if baselineRange == nil && g.interval != nil {
			if err := shareRange(ctx, before, after); err != nil {
				return nil, err
			}
		}
		if after.buckets, err = g.apply(ctx, &after.Aggregate); err != nil {
			return nil, err
		}
		if after.buckets != nil { // AUTO must mean the same on both sides
			g.interval = new(model.Interval(after.buckets.Interval))
		}
		if before.buckets, err = g.apply(ctx, &before.Aggregate); err != nil {
			return nil, err
		}
		if err := checkKeys(selected.Get("key"), &after.Aggregate); err != nil {
			return nil, err
		}
		return g.compare(ctx, before, after, cases)
	})
}

func newSide(ctx context.Context, both query.Aggregate, r *model.TimeRange, common, own *model.TraceFilter) (s *side, err error) {
	c := chooser{requestOf(ctx).now()}
	s = &side{Aggregate: both}
	if s.Filter, err = c.traceFilter(&model.TraceFilter{And: []*model.TraceFilter{common, own}}); err != nil {
		return nil, err
	}
	s.Range, err = c.timeRange(r, s.Filter)
	return s, err
}

// shareRange makes the buckets of both sides the same times, also where their filters lift the default range.
func shareRange(ctx context.Context, a, b *side) (err error) {
	for _, s := range []*side{a, b} {
		if s.Range == query.AllTime {
			if s.Range, err = rangeOfRows(ctx, s.Aggregate); err != nil {
				return err
			}
		}
	}
	a.Range = a.Range.Hull(b.Range)
	b.Range = a.Range
	return nil
}

func (g grouping) compare(ctx context.Context, baseline, candidate *side, cases *model.AttributeRef) ([]*model.Comparison, error) {
	aggregates := []query.Aggregate{baseline.Aggregate, candidate.Aggregate}
	for i := 0; i < 2 && cases != nil; i++ {
		byCase, attribute := aggregates[i], model.AttributeOf(query.Traces, cases.Key, cases.On)
		byCase.GroupBy.Attributes = append(slices.Clip(byCase.GroupBy.Attributes), attribute)
		aggregates = append(aggregates, byCase)
	}
	answers, err := requestOf(ctx).Aggregate(ctx, aggregates...)
	if err != nil {
		return nil, err
	}
	pairsAt := func(i int) []report.Pair {
		return report.Pairs(report.Groups(answers[i], &aggregates[i]), report.Groups(answers[i+1], &aggregates[i+1]), &candidate.Measures)
	}
	pairs := pairsAt(0)
	if limit := requestOf(ctx).limits.LargePageSize; len(pairs) > limit {
		return nil, fault.New(fault.LimitExceeded, "the comparison has %d groups, more than the limit of %d; add a filter or group by less", len(pairs), limit)
	}
	casesOf := model.Each(pairs, func(pair report.Pair) []report.Pair { return []report.Pair{pair} })
	if cases != nil {
		casesOf = report.Within(pairs, pairsAt(2), len(candidate.GroupBy.Fields))
	}

	type sides [2]map[int]report.Stats
	byBucket := func(pair report.Pair) sides {
		return sides{overTime(pair.Baseline, baseline.buckets), overTime(pair.Candidate, candidate.buckets)}
	}
	times, whole := bucketTimes(candidate.buckets), model.Each(pairs, byBucket)
	times = append(times, make([]*time.Time, max(len(bucketTimes(baseline.buckets))-len(times), 0))...)
	err = g.checkRows(ctx, len(pairs), len(times), func() (rows int) {
		for _, both := range whole {
			rows += len(g.shown(len(times), both[:]...))
		}
		return rows
	})
	if err != nil {
		return nil, err
	}

	keys, none := model.NewGroupKeys(&candidate.Aggregate, model.Each(pairs, func(pair report.Pair) query.Group { return pair.Values })), report.Empty(&candidate.Measures)
	comparisons := make([][]*model.Comparison, len(times))
	for rank, pair := range pairs {
		byCase := model.Each(casesOf[rank], byBucket)
		for _, i := range g.shown(len(times), whole[rank][:]...) {
			at := func(both sides) report.Sides {
				return report.Sides{Baseline: cmp.Or(both[0][i], none), Candidate: cmp.Or(both[1][i], none)}
			}
			comparisons[i] = append(comparisons[i], model.NewComparison(keys.Of(pair.Values, times[i]), at(whole[rank]), model.Each(byCase, at)))
		}
	}
	return append([]*model.Comparison{}, slices.Concat(comparisons...)...), nil
}
