package loaders

import (
	"context"
	"slices"
	"sync"
	"time"

	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/query/report"
)

// patience is how long a shared call waits for a member that never comes: gqlgen does not call the resolver
// of a field whose arguments it cannot read.
const patience = 250 * time.Millisecond

// SharedCall is fields that run side by side and make one call of their aggregates. The call starts as soon
// as each has asked or left.
type SharedCall struct {
	mutex    sync.Mutex
	missing  []string
	requests [][]query.Aggregate
	started  bool
	complete chan struct{}
	once     sync.Once
	outcomes []outcome
}

type outcome struct {
	cells []query.Cells
	err   error
}

type (
	memberKey  struct{}
	membership struct {
		call   *SharedCall
		member string
	}
)

// NewSharedCall expects these members.
func NewSharedCall(members []string) *SharedCall {
	return &SharedCall{missing: members, complete: make(chan struct{})}
}

// Join makes the first Aggregate under the returned context part of the shared call. The member must
// call leave when it is done.
func (p *SharedCall) Join(ctx context.Context, member string) (joined context.Context, leave func()) {
	return context.WithValue(ctx, memberKey{}, membership{p, member}), func() { p.arrive(member) }
}

func (p *SharedCall) arrive(member string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if i := slices.Index(p.missing, member); i >= 0 {
		if p.missing = slices.Delete(p.missing, i, i+1); len(p.missing) == 0 {
			close(p.complete)
		}
	}
}

// add gives the request's place in the call, unless that has started.
func (p *SharedCall) add(request []query.Aggregate) (place int, ok bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.started {
		return 0, false
	}
	p.requests = append(p.requests, request)
	return len(p.requests) - 1, true
}

func (p *SharedCall) start() [][]query.Aggregate {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.started = true
	return p.requests
}

// Aggregate gives the cells of each aggregate. Callers may share them, and must not change them.
func (l Loaders) Aggregate(ctx context.Context, aggregates ...query.Aggregate) ([]query.Cells, error) {
	membership, ok := ctx.Value(memberKey{}).(membership)
	if !ok {
		return l.compute(ctx, aggregates)
	}
	call := membership.call
	place, ok := call.add(aggregates)
	if !ok {
		return l.compute(ctx, aggregates)
	}
	call.arrive(membership.member)
	select {
	case <-call.complete:
	case <-time.After(patience):
	case <-ctx.Done():
	}
	call.once.Do(func() { call.outcomes = l.computeTogether(ctx, call.start()) })
	if call.outcomes == nil { // the call panicked under another member
		return nil, fault.New(fault.Internal, "internal error; the server's log has the cause")
	}
	return call.outcomes[place].cells, call.outcomes[place].err
}

func (l Loaders) computeTogether(ctx context.Context, requests [][]query.Aggregate) []outcome {
	cells, err := l.compute(ctx, slices.Concat(requests...))
	outcomes := make([]outcome, len(requests))
	for i, request := range requests {
		switch {
		case err == nil:
			outcomes[i].cells, cells = cells[:len(request)], cells[len(request):]
		case len(requests) > 1 && (isRefusal(err) || fault.Of(err).Code == fault.Unavailable && spacesDiffer(requests)):
			outcomes[i].cells, outcomes[i].err = l.compute(ctx, request)
		default:
			outcomes[i].err = err
		}
	}
	return outcomes
}

// spacesDiffer matters since one space can be unavailable while others are not.
func spacesDiffer(requests [][]query.Aggregate) bool {
	all := slices.Concat(requests...)
	return slices.ContainsFunc(all, func(a query.Aggregate) bool { return !slices.Equal(a.Spaces, all[0].Spaces) })
}

// isRefusal tells an error that one request caused from one that would befall each.
func isRefusal(err error) bool {
	code := fault.Of(err).Code
	return code == fault.Forbidden || code == fault.BadUserInput || code == fault.LimitExceeded
}

func (l Loaders) compute(ctx context.Context, aggregates []query.Aggregate) ([]query.Cells, error) {
	plan := report.NewPlan(aggregates)
	if len(plan.Aggregates) == 0 {
		return plan.Answers(nil), nil
	}
	cells, err := l.Reader.Aggregate(ctx, plan.Aggregates)
	if err != nil {
		return nil, err
	}
	return plan.Answers(cells), nil
}
