package resolvers

import (
	"cmp"
	"context"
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
	groupBy *model.TraceGrouping,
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
		return compare(ctx, before, after)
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

func compare(ctx context.Context, baseline, candidate *side) ([]*model.Comparison, error) {
	answers, err := requestOf(ctx).Aggregate(ctx, baseline.Aggregate, candidate.Aggregate)
	if err != nil {
		return nil, err
	}
	pairs := report.Pairs(report.Groups(answers[0], &baseline.Aggregate), report.Groups(answers[1], &candidate.Aggregate), &candidate.Measures)
	if limit := requestOf(ctx).limits.LargePageSize; len(pairs) > limit {
		return nil, fault.New(fault.LimitExceeded, "the comparison has %d groups, more than the limit of %d; add a filter or group by less", len(pairs), limit)
	}
	times := bucketTimes(candidate.buckets)
	times = append(times, make([]*time.Time, max(len(bucketTimes(baseline.buckets))-len(times), 0))...)
	if err := checkRows(ctx, len(pairs), len(times)); err != nil {
		return nil, err
	}

	keys := model.NewGroupKeys(&candidate.Aggregate, model.Each(pairs, func(pair report.Pair) []string { return pair.Values }))
	none := model.NewStats(report.Empty(&candidate.Measures))
	at := func(stats []report.Stats, bucket int) *model.Stats {
		if bucket >= len(stats) { // the other side's range is longer
			return none
		}
		return model.NewStats(stats[bucket])
	}
	comparisons := make([]*model.Comparison, len(pairs)*len(times))
	for rank, pair := range pairs {
		before, after := overTime(pair.Baseline, baseline.buckets), overTime(pair.Candidate, candidate.buckets)
		for i, start := range times {
			comparisons[i*len(pairs)+rank] = &model.Comparison{Key: keys.Of(pair.Values, start), Baseline: at(before, i), Candidate: at(after, i)}
		}
	}
	return comparisons, nil
}
