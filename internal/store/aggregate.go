package store

import (
	"context"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/trace"
)

// AggregateBySpace implements Reader.Aggregate with a function that is given each space's aggregates, and a range that holds all of theirs.
func AggregateBySpace(
	ctx context.Context, aggregates []query.Aggregate, compute func(ctx context.Context, space string, own []query.Aggregate, within query.Range) ([]query.Cells, error),
) ([]query.Cells, error) {
	const spacesAtOnce = 4
	results, places := make([]query.Cells, len(aggregates)), map[string][]int{}
	for i, a := range aggregates {
		for _, space := range slices.Compact(slices.Sorted(slices.Values(a.Spaces))) {
			places[space] = append(places[space], i)
		}
	}
	var mutex sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(spacesAtOnce)
	for space, places := range places {
		group.Go(fault.Contained(func() error {
			var own []query.Aggregate
			var within query.Range
			for _, i := range places {
				own, within = append(own, aggregates[i]), within.Hull(aggregates[i].Range)
			}
			cells, err := compute(ctx, space, own, within)
			if err != nil {
				return err
			}
			mutex.Lock()
			defer mutex.Unlock()
			for j, i := range places {
				results[i] = results[i].Take(cells[j]...)
			}
			return nil
		}))
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return results, nil
}

// Aggregator is the part of a Reader that ScoreNamesIn needs.
type Aggregator interface {
	Aggregate(ctx context.Context, aggregates []query.Aggregate) ([]query.Cells, error)
	ConversationScores(ctx context.Context, space string, ids []string) ([]trace.Score, error)
}

// ScoreNamesIn implements Reader.ScoreNames by reading all time.
func ScoreNamesIn(ctx context.Context, from Aggregator, space string) ([]string, error) {
	cells, err := from.Aggregate(ctx, []query.Aggregate{{Subject: query.Traces, Spaces: []string{space}, Range: query.AllTime, Measures: query.Measures{Labels: []string{""}}}})
	if err != nil {
		return nil, err
	}
	names := map[string]int64{}
	for _, cell := range cells[0] {
		maps.Copy(names, cell.Labels[0])
	}
	scores, err := from.ConversationScores(ctx, space, nil)
	for _, score := range scores {
		names[score.Name]++
	}
	return slices.Sorted(maps.Keys(names)), err
}
