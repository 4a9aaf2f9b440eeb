// Package pushdown has Elasticsearch add up spans, for time whose rows are not held. That scales with the cluster.
//
// An audit lists the irregular traces: those in which a plain sum might break a counting rule. The caller
// loads these whole, and ES|QL adds up the spans of the others. It knows plain OpenTelemetry and Agent
// Builder alone, and may decline anything.
package pushdown

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/store/elastic/client"
	"spangraph/internal/store/elastic/follow"
	"spangraph/internal/store/elastic/stream"
	"spangraph/internal/store/slicecache"
	"spangraph/internal/trace"
)

// ErrDeclined says that sums cannot give the exact result, so all traces are to be loaded.
var ErrDeclined = errors.New("the traces must be loaded whole")

// errChanged says that spans came or went between the audit and the sums.
var errChanged = fmt.Errorf("the spans changed during the work: %w", ErrDeclined)

// Cluster adds up the spans of one space.
type Cluster struct {
	*stream.Space
	Rules    trace.Rules
	MaxSpans int
	Counts   follow.Counts
	// TracesPerCheck bounds the memory that a check of the audit takes in the cluster: about 600 bytes for each.
	TracesPerCheck int

	mapping *stream.Mapping
	rowCap  int
}

// Serves reports whether the aggregate reads only what each span of a plain trace tells by itself.
func Serves(a query.Aggregate) bool { return newJob(&slicecache.Task{Aggregate: &a}).plain() }

// Loader is given the irregular traces while the others are added up. If it is called again, its earlier work is void.
type Loader func(ctx context.Context, irregular []string) error

// Sum fills in the tasks, whose slices are whole hours, with the spans of plain traces.
func (c *Cluster) Sum(ctx context.Context, tasks []*slicecache.Task, load Loader) (err error) {
	if c.mapping, err = c.Mapping(ctx, c.Traces); err != nil {
		return err
	} else if c.Rules.AgentTracesOnly || !readable(c.mapping) {
		return ErrDeclined
	}
	if c.rowCap, err = c.RowCap(ctx); err != nil {
		return err
	}
	if err = c.sum(ctx, tasks, load); errors.Is(err, errChanged) {
		return c.sum(ctx, tasks, load)
	}
	return err
}

func (c *Cluster) sum(ctx context.Context, tasks []*slicecache.Task, load Loader) error {
	var jobs []*job
	for _, t := range tasks {
		t.Clear()
		jobs = append(jobs, newJob(t))
	}
	audited := slicecache.TimeOf(tasks).AtMost(client.MaxRanges)
	before, err := c.sizeOf(ctx, client.During(audited...))
	if err != nil {
		return err
	}
	irregular, err := c.audit(ctx, audited, before, concernsOf(jobs))
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(fault.Contained(func() error { return load(ctx, irregular) }))
	group.Go(fault.Contained(func() error {
		if err := inParallel(ctx, sumsFor(jobs), func(ctx context.Context, s *sums) error { return c.addUp(ctx, s, s.slices, irregular) }); err != nil {
			return err
		}
		if after, err := c.CountEach(ctx, client.During(audited...)); err != nil || after[0] != before.spans {
			return cmp.Or(err, errChanged)
		}
		return nil
	}))
	return group.Wait()
}

func inParallel[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	const requestsAtOnce = 3
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requestsAtOnce)
	for _, item := range items {
		group.Go(fault.Contained(func() error { return do(ctx, item) }))
	}
	return group.Wait()
}
