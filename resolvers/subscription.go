package resolvers

import (
	"context"
	"slices"
	"time"

	"spangraph/graph/model"
	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/trace"
	"spangraph/loaders"
)

// changesPerRead bounds the ids in one request for changed traces.
const changesPerRead = 1_000

type subscriptionResolver struct{}

func (subscriptionResolver) TraceUpdated(ctx context.Context, named *string, given *model.TraceFilter) (<-chan *model.Trace, error) {
	space, err := chosenSpace(reader(ctx), named)
	if err != nil {
		return nil, err
	}
	filter, err := chooser{requestOf(ctx).now()}.traceFilter(given)
	if err != nil {
		return nil, err
	}
	if err := reader(ctx).CheckFilter(filter); err != nil {
		return nil, err
	}
	watching, stop := context.WithCancel(ctx)
	changes, err := reader(ctx).Watch(watching, space)
	if err != nil {
		stop()
		return nil, err
	}
	updates, s := make(chan *model.Trace), ctx.Value(streamKey{}).(*stream)
	go func() {
		defer close(updates)
		defer stop()
		if err := fault.Contained(func() error { return forward(ctx, space, filter, changes, updates, s) })(); ctx.Err() == nil {
			s.failure.Store(&err)
		}
	}()
	return updates, nil
}

// forward sends the changed traces that match, and says why it can go on no longer.
func forward(ctx context.Context, space string, filter query.Filter, changes <-chan []string, updates chan<- *model.Trace, s *stream) error {
	detail := selectedDetail(ctx)
	for changed := range changes {
		for ids := range slices.Chunk(changed, changesPerRead) {
			hits, err := reader(ctx).FindTraces(ctx, query.Page{
				Space: space, Range: query.AllTime, Filter: query.And(query.Is(query.TraceID, ids...), filter), Order: query.Order{By: query.Start},
			})
			if err != nil {
				return err
			}
			s.lastEvent.Store(new(time.Now()))
			for _, hit := range hits {
				// A batch of its own, so that nothing loaded for one event is served in another.
				t := &trace.Trace{Summary: hit.Item}
				select {
				case updates <- &model.Trace{Data: t, Batch: loaders.BatchOfTraces(t), Detail: detail}:
				case <-ctx.Done():
					return ctx.Err()
				}
			}
		}
	}
	return fault.New(fault.Unavailable, "updates have stopped, because the listener fell too far behind or the server is closing; subscribe again")
}
