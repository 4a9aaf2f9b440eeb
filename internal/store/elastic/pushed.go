package elastic

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"spangraph/internal/fault"
	"spangraph/internal/pressure"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/elastic/fetch"
	"spangraph/internal/store/elastic/pushdown"
	"spangraph/internal/store/rows"
	"spangraph/internal/store/slicecache"
	"spangraph/internal/trace"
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
		cluster := pushdown.Cluster{Space: reader.Space, Rules: a.config.Rules, MaxSpans: a.config.MaxSpans, Counts: now.counts, TracesPerCheck: a.config.TracesPerCheck}
		irregular, err := cluster.Sum(ctx, tasks)
		if err != nil {
			return err
		}
		err = addTraces(ctx, reader, irregular, tasks)
		for _, t := range tasks {
			for i, cells := range t.Cells {
				t.Merged, t.Cells[i] = append(t.Merged, len(cells)), cells.Compact()
			}
			t.Lasting = !reader.Lagged.Load()
		}
		return err
	}
	return source
}

// addTraces adds some traces to the tasks' cells. It makes no rows of them, since those would not be kept.
func addTraces(ctx context.Context, reader *fetch.Reader, ids []string, tasks []*slicecache.Task) error {
	const loadsAtOnce, leastIDs = 3, 500
	var mutex sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	for some := range slices.Chunk(ids, max(len(ids)/loadsAtOnce+1, leastIDs)) {
		group.Go(fault.Contained(func() error {
			return reader.Load(ctx, some, store.Figures, func(l fetch.Loaded) {
				mutex.Lock()
				defer mutex.Unlock()
				addTrace(l.Trace, tasks)
			})
		}))
	}
	return group.Wait()
}

func addTrace(t *trace.Trace, tasks []*slicecache.Task) {
	var starts query.Range
	for _, span := range t.Spans {
		starts = starts.Hull(query.Range{From: span.Start, To: span.Start.Add(time.Millisecond)})
	}
	for _, task := range tasks {
		part := *task.Aggregate
		for i, slice := range task.Slices {
			if part.Range = slice; !slice.Within(starts).Empty() {
				task.Cells[i] = task.Cells[i].Take(part.Evaluate([]*trace.Trace{t})...)
			}
		}
	}
}
