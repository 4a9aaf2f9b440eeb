package elastic

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/trace"
)

// Aggregate implements store.Reader.
func (s *Store) Aggregate(ctx context.Context, aggregates []query.Aggregate) ([]query.Cells, error) {
	jobsBySpace := map[string][]*job{}
	jobsByAggregate := make([][]*job, len(aggregates))
	for i, a := range aggregates {
		for _, space := range slices.Compact(slices.Sorted(slices.Values(a.Spaces))) {
			j := newJob(a, space)
			jobsBySpace[space], jobsByAggregate[i] = append(jobsBySpace[space], j), append(jobsByAggregate[i], j)
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	for space, jobs := range jobsBySpace {
		group.Go(fault.Contained(func() error { return s.aggregateSpace(ctx, space, jobs) }))
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	results := make([]query.Cells, len(aggregates))
	for i, jobs := range jobsByAggregate {
		if len(jobs) == 1 {
			results[i] = jobs[0].cells
			continue
		}
		results[i] = query.Cells{}
		for _, j := range jobs {
			results[i].Merge(j.cells, j.Measures)
		}
	}
	return results, nil
}

// aggregation is the work of one call in one space.
type aggregation struct {
	*view
	census   *census
	recounts remembered[[]*census]
	scanners sync.Map // of *remembered[*scanner], by the jobs that share it
}

func (s *Store) aggregateSpace(ctx context.Context, space string, jobs []*job) error {
	v, err := s.view(space, needsOf(jobs).Attributes...)
	if err != nil {
		return err
	}
	a := &aggregation{view: v}

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	var sliced []*job
	for _, j := range jobs {
		j.key = v.keyOf(j)
		if namesTraces(j.Filter) { // a few traces, often in all of time: slices would only add work
			group.Go(fault.Contained(func() error { return a.aggregateNamed(ctx, j) }))
		} else {
			sliced = append(sliced, j)
		}
	}
	if len(sliced) > 0 {
		group.Go(fault.Contained(func() error { return a.aggregateSliced(ctx, sliced) }))
	}
	return group.Wait()
}

func (a *aggregation) aggregateNamed(ctx context.Context, j *job) error {
	scanner, err := a.scannerFor(ctx, []*job{j})
	if err != nil {
		return err
	}
	return scanner.scan(ctx, scanner.uncounted(j.Range), func(t *trace.Trace) {
		for row := range j.Subject.Rows(t) {
			j.Add(j.cells, row)
		}
	})
}

func (a *aggregation) aggregateSliced(ctx context.Context, jobs []*job) error {
	needed := jobs[0].Range
	for _, j := range jobs {
		needed = needed.Hull(j.Range)
	}
	var err error
	if a.census, err = a.takeCensus(ctx, needed); err != nil {
		return err
	}

	cacheable, uncacheable := map[slice][]*job{}, map[slice][]*job{}
	for _, j := range jobs {
		for _, s := range a.census.cut(j.Range) {
			if j.cacheable(s) {
				cacheable[s] = append(cacheable[s], j)
			} else {
				uncacheable[s] = append(uncacheable[s], j)
			}
		}
	}
	// The edges need no cache, so Elasticsearch works on them while the cache is read.
	group, ctx := errgroup.WithContext(ctx)
	group.Go(fault.Contained(func() error { return a.computeAll(ctx, uncacheable) }))
	group.Go(fault.Contained(func() error { return a.computeAll(ctx, a.fillFromCache(ctx, cacheable)) }))
	return group.Wait()
}

func (a *aggregation) computeAll(ctx context.Context, missing map[slice][]*job) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	for _, r := range a.census.runsOf(missing, int64(a.config.PlainLaneFrom)) {
		group.Go(fault.Contained(func() error {
			result, _, err := a.flights.Do(ctx, a.flightKey(r), func(ctx context.Context) (runResult, error) { return a.compute(ctx, r) })
			for i, bySlice := range result {
				for _, h := range bySlice {
					r.jobs[i].merge(h)
				}
			}
			return err
		}))
	}
	return group.Wait()
}

// fillFromCache gives the jobs the cached slices that still hold, and tells which are missing.
func (a *aggregation) fillFromCache(ctx context.Context, wanted map[slice][]*job) map[slice][]*job {
	cuts := slices.Collect(maps.Keys(wanted))
	var keys []string
	for _, s := range cuts {
		for _, j := range wanted[s] {
			keys = append(keys, j.sliceKey(s))
		}
	}
	entries, tally := a.cacheGet(ctx, keys...), store.TallyOf(ctx)
	missing := map[slice][]*job{}
	for _, s := range cuts {
		for _, j := range wanted[s] {
			h, ok := decodeEntry(entries[0], a.census, (*codec).harvest)
			if entries = entries[1:]; ok {
				tally.CacheHits.Add(1)
				j.take(h)
			} else {
				tally.CacheMisses.Add(1)
				missing[s] = append(missing[s], j)
			}
		}
	}
	return missing
}

// flightKey is equal for runs that are the same work on the same data.
func (a *aggregation) flightKey(r *run) string {
	data, _ := a.census.basisOf(query.Range{From: r.window().From.Add(-openReach), To: a.census.window.To})
	return fmt.Sprint(keysOf(r.jobs), r.slices, data.Stamp)
}

func keysOf(jobs []*job) (keys string) {
	for _, j := range jobs {
		keys += j.key
	}
	return keys
}

// scannerFor gives one scanner that serves all the jobs.
func (a *aggregation) scannerFor(ctx context.Context, jobs []*job) (*scanner, error) {
	shared, _ := a.scanners.LoadOrStore(keysOf(jobs), new(remembered[*scanner]))
	return shared.(*remembered[*scanner]).get(func() (*scanner, error) {
		var filters query.Any
		for _, j := range jobs {
			filters = append(filters, j.Filter)
		}
		if len(filters) == 1 {
			return a.newScanner(ctx, filters[0], depthFor(needsOf(jobs)))
		}
		return a.newScanner(ctx, filters, depthFor(needsOf(jobs)))
	})
}
