package elastic

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"spangraph/internal/fault"
	"spangraph/internal/pressure"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/elastic/fetch"
	"spangraph/internal/store/elastic/follow"
	"spangraph/internal/store/elastic/pushdown"
	"spangraph/internal/store/rows"
	"spangraph/internal/store/slicecache"
)

// worthPushing gives the whole hours of the missing time, if they have many spans and the cluster can add up all of the aggregates.
func (a *aggregation) worthPushing(missing query.Ranges, places []int) (whole query.Ranges) {
	var edges []query.Range
	for _, i := range places {
		if !pushdown.Serves(a.aggregates[i]) {
			return nil
		}
		for _, r := range missing.Within(a.aggregates[i].Range) {
			edges = append(edges, query.Ranges{r}.Without(query.Union(slicecache.WholeHours(r)))...)
		}
	}
	for _, r := range missing.Without(query.Union(edges...)) {
		whole = query.Union(append(whole, slicecache.WholeHours(r))...)
	}
	if a.current.Load().counts.Estimate(whole...) < a.config.PushdownFrom {
		return nil
	}
	return whole
}

// pushDown has the cluster add up some whole hours.
func (a *aggregation) pushDown(ctx context.Context, whole query.Ranges, places []int) error {
	if err := a.pushing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer a.pushing.Release(1)
	aggregates := make([]query.Aggregate, len(places))
	for i, place := range places {
		aggregates[i] = a.aggregates[place]
	}
	cells, err := slicecache.Aggregate(pressure.WithoutBudget(ctx), a.config.Cache, a.clusterSource(), aggregates, whole)
	if err != nil {
		return err
	}
	for i, place := range places {
		a.take(place, cells[i])
	}
	return nil
}

// clusterSource gives every hour the digest of the whole space, since a span of any time can join a trace.
func (a *aggregation) clusterSource() slicecache.Source {
	now := a.current.Load()
	var hours rows.HourSums
	source, digest := slicecache.Source{Name: a.name + a.id, Hours: func(*query.Aggregate) rows.HourSums { return hours }}, now.Digest()
	for _, count := range now.counts {
		hours = append(hours, rows.HourSum{Hour: count.Hour, Digest: digest, Spans: count.Spans})
	}
	source.Compute = func(ctx context.Context, tasks []*slicecache.Task) error {
		if len(tasks) == 0 {
			return nil
		}
		reader := a.newReader(a.id)
		if err := a.sum(ctx, reader, now.counts, tasks); err != nil {
			return err
		}
		for _, t := range tasks {
			for i, cells := range t.Cells {
				t.Merged, t.Cells[i] = append(t.Merged, len(cells)), cells.Compact()
			}
			t.Lasting = now.Sequenced() && !reader.Lagged.Load()
		}
		return nil
	}
	return source
}

// sum fills in the tasks' cells. It makes no rows of the traces that it loads, since those would not be kept.
func (s *space) sum(ctx context.Context, reader *fetch.Reader, counts follow.Counts, tasks []*slicecache.Task) error {
	var loaded *slicecache.Totals
	cluster := pushdown.Cluster{Space: reader.Space, Rules: s.config.Rules, MaxSpans: s.config.MaxSpans, Counts: counts, TracesPerCheck: s.config.TracesPerCheck}
	err := cluster.Sum(ctx, tasks, func(ctx context.Context, irregular []string) error {
		loaded = slicecache.NewTotals(tasks)
		return addTraces(ctx, reader, irregular, loaded)
	})
	if errors.Is(err, pushdown.ErrDeclined) && !s.keepsRows() {
		for _, t := range tasks {
			t.Clear()
		}
		loaded = slicecache.NewTotals(tasks)
		err = s.addTime(ctx, reader, slicecache.TimeOf(tasks), loaded)
	}
	if err == nil {
		loaded.AddToTasks()
	}
	return err
}

func addTraces(ctx context.Context, reader *fetch.Reader, ids []string, into *slicecache.Totals) error {
	const loadsAtOnce, leastIDs = 3, 500
	group, ctx := errgroup.WithContext(ctx)
	for some := range slices.Chunk(ids, max(len(ids)/loadsAtOnce+1, leastIDs)) {
		group.Go(fault.Contained(func() error {
			return reader.Load(ctx, some, store.Figures, func(l fetch.Loaded) { into.Add(l.Trace, query.AllTime) })
		}))
	}
	return group.Wait()
}

func (s *space) addTime(ctx context.Context, reader *fetch.Reader, time query.Ranges, into *slicecache.Totals) error {
	return s.eachWindow(ctx, time, func(ctx context.Context, window query.Range) error {
		release, err := s.roomFor(ctx, window)
		if err != nil {
			return err
		}
		defer release()
		return reader.LoadWindow(ctx, window, func(l fetch.Loaded) { into.Add(l.Trace, window) })
	})
}
