package elastic

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/elastic/pushdown"
	"spangraph/internal/store/rows"
	"spangraph/internal/store/slicecache"
)

// Aggregate implements store.Reader.
func (s *Store) Aggregate(ctx context.Context, aggregates []query.Aggregate) ([]query.Cells, error) {
	return store.AggregateBySpace(ctx, aggregates, func(ctx context.Context, id string, aggregates []query.Aggregate, within query.Range) ([]query.Cells, error) {
		sp, err := s.space(id)
		if err != nil {
			return nil, err
		}
		a := &aggregation{space: sp, aggregates: aggregates, source: s.newReader(id)}
		err = sp.withRows(ctx, within, func(held *rows.Snapshot) error { return a.run(ctx, held, within) })
		return a.cells, err
	})
}

// aggregation is the work of one call in one space.
type aggregation struct {
	*space
	aggregates []query.Aggregate
	source     rows.Source

	mutex sync.Mutex
	cells []query.Cells
}

func (a *aggregation) run(ctx context.Context, held *rows.Snapshot, within query.Range) (err error) {
	var missing query.Ranges
	for _, aggregate := range a.aggregates {
		missing = query.Union(append(missing, a.lacking(held, aggregate.Range)...)...)
	}
	a.cells, err = slicecache.Aggregate(ctx, a.config.Cache, slicecache.OfRows(a.config.Rules.Version(), held, a.source), a.aggregates, query.Ranges{within}.Without(missing))
	if err != nil || len(missing) == 0 {
		return err
	}

	var open []int
	for i, aggregate := range a.aggregates {
		done := len(missing.Within(aggregate.Range)) == 0
		if !done && (query.NamesTraces(aggregate.Filter) || len(a.aggregates) == 1 || !pushdown.Serves(aggregate)) {
			done, err = a.loadCandidates(ctx, aggregate.Filter, missing, func(from *rows.Snapshot) error { return a.add(ctx, from, missing, i) })
		}
		if err != nil {
			return err
		} else if !done {
			open = append(open, i)
		}
	}
	if len(open) == 0 {
		return nil
	}
	load := func(ctx context.Context, time query.Ranges) error {
		return a.loadTime(ctx, time, func(ctx context.Context, from *rows.Snapshot, window query.Range) error {
			return a.add(ctx, from, query.Ranges{window}, open...)
		})
	}
	whole := a.worthPushing(missing, open)
	if len(whole) == 0 {
		return load(ctx, missing)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(fault.Contained(func() error { return load(ctx, missing.Without(whole)) }))
	group.Go(fault.Contained(func() error {
		if err := a.pushDown(ctx, whole, open); !errors.Is(err, pushdown.ErrDeclined) {
			return err
		}
		return load(ctx, whole)
	}))
	return group.Wait()
}

// add adds the rows of some time to some of the aggregates.
func (a *aggregation) add(ctx context.Context, from *rows.Snapshot, within query.Ranges, places ...int) error {
	for _, i := range places {
		sums, err := from.Aggregate(ctx, a.source, &a.aggregates[i], within.Within(a.aggregates[i].Range))
		if err != nil {
			return err
		}
		a.take(i, sums.Cells...)
	}
	return nil
}

func (a *aggregation) take(place int, all ...query.Cells) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for _, cells := range all {
		a.cells[place] = a.cells[place].Take(cells...)
	}
}
