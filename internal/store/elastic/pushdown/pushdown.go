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

// Sum fills in the tasks, whose slices are whole hours, with the spans of plain traces. It gives the others.
func (c *Cluster) Sum(ctx context.Context, tasks []*slicecache.Task) (irregular []string, err error) {
	if c.mapping, err = c.Mapping(ctx, c.Traces); err != nil {
		return nil, err
	} else if c.Rules.AgentTracesOnly || !readable(c.mapping) {
		return nil, ErrDeclined
	}
	if c.rowCap, err = c.RowCap(ctx); err != nil {
		return nil, err
	}
	if irregular, err = c.sum(ctx, tasks); errors.Is(err, errChanged) {
		return c.sum(ctx, tasks)
	}
	return irregular, err
}

func (c *Cluster) sum(ctx context.Context, tasks []*slicecache.Task) (irregular []string, err error) {
	var jobs []*job
	var all []query.Range
	for _, t := range tasks {
		t.Cells = make([]query.Cells, len(t.Slices))
		jobs, all = append(jobs, newJob(t)), append(all, t.Slices...)
	}
	audited := query.Union(all...)
	if len(audited) > maxRanges {
		audited = query.Ranges{audited.Hull()}
	}
	before, err := c.sizeOf(ctx, client.During(audited...))
	if err != nil {
		return nil, err
	}
	if irregular, err = c.audit(ctx, audited, before, concernsOf(jobs)); err != nil {
		return nil, err
	}
	if err := inParallel(ctx, sumsFor(jobs), func(ctx context.Context, s *sums) error { return c.addUp(ctx, s, s.slices, irregular) }); err != nil {
		return nil, err
	}
	if after, err := c.CountEach(ctx, client.During(audited...)); err != nil || after[0] != before.spans {
		return nil, cmp.Or(err, errChanged)
	}
	return irregular, nil
}

// maxRanges bounds the clauses for time in one request.
const maxRanges = 100

func inParallel[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	const requestsAtOnce = 3
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requestsAtOnce)
	for _, item := range items {
		group.Go(fault.Contained(func() error { return do(ctx, item) }))
	}
	return group.Wait()
}
