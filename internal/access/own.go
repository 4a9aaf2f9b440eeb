package access

import (
	"context"
	"maps"
	"slices"

	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/trace"
)

// A store's own lists of spaces and keys draw on everyone's traces. For a token that
// is limited to one user, this file works them out from that user's traces alone.

// sampleSize is how many of the user's latest traces supply their attribute keys.
const sampleSize = 100

var newestFirst = query.Order{By: query.Start, Descending: true}

func (r *Reader) owns(summary *trace.Summary) bool {
	return r.userKey == "" || summary.SoleUserKey == r.userKey
}

// own narrows a filter to the caller's traces. That test goes first, so that a store starts from them and not from others'.
func (r *Reader) own(filter query.Filter) query.Filter {
	if r.userKey == "" {
		return filter
	}
	return query.And(query.Is(query.SoleUser, r.userKey), filter)
}

func (r *Reader) ownPage(space string, filter query.Filter, limit int) query.Page {
	return query.Page{Space: space, Range: query.AllTime, Filter: r.own(filter), Order: newestFirst, Limit: limit}
}

func (r *Reader) ownSpaces(ctx context.Context, spaces []string) ([]string, error) {
	var own []string
	for _, space := range spaces {
		hits, err := r.source.FindTraces(ctx, r.ownPage(space, nil, 1))
		if err != nil {
			return nil, err
		}
		if len(hits) > 0 {
			own = append(own, space)
		}
	}
	return own, nil
}

// ownTraces loads those of the traces that are the caller's. If they are too large, it tries again without
// other users', since a refusal would tell that theirs exist.
func (r *Reader) ownTraces(ctx context.Context, refs []trace.Ref, detail store.Detail) (map[trace.Ref]*trace.Trace, error) {
	traces, err := r.source.Traces(ctx, refs, detail)
	if r.userKey != "" && (err != nil && fault.Of(err).Code == fault.LimitExceeded || r.othersTookRoom(traces)) {
		if refs, err = r.ownRefs(ctx, refs); err == nil {
			traces, err = r.source.Traces(ctx, refs, detail)
		}
	}
	maps.DeleteFunc(traces, func(_ trace.Ref, t *trace.Trace) bool { return !r.owns(&t.Summary) })
	return traces, err
}

func (r *Reader) othersTookRoom(traces map[trace.Ref]*trace.Trace) bool {
	var others, leftOut bool
	for _, t := range traces {
		others, leftOut = others || !r.owns(&t.Summary), leftOut || t.LacksContent()
	}
	return others && leftOut
}

func (r *Reader) ownRefs(ctx context.Context, refs []trace.Ref) (own []trace.Ref, err error) {
	for space, ids := range trace.IDsBySpace(refs) {
		if ids, err = r.ownIDs(ctx, space, ids); err != nil {
			return nil, err
		}
		own = append(own, trace.RefsOf(space, ids)...)
	}
	return own, nil
}

func (r *Reader) ownIDs(ctx context.Context, space string, ids []string) (own []string, err error) {
	hits, err := r.source.FindTraces(ctx, r.ownPage(space, query.Is(query.TraceID, ids...), 0))
	for _, hit := range hits {
		own = append(own, hit.Item.TraceID)
	}
	return own, err
}

func (r *Reader) ownAttributeKeys(ctx context.Context, space string, on query.Source) ([]string, error) {
	hits, err := r.source.FindTraces(ctx, r.ownPage(space, nil, sampleSize))
	if err != nil {
		return nil, err
	}
	refs := make([]trace.Ref, len(hits))
	for i, hit := range hits {
		refs[i] = hit.Item.Ref
	}
	const spansWithContent = 8 // which can be large, and has the same keys on the others
	// This checks the owner again, since another user's spans may have joined a trace after it was found.
	traces, err := r.ownTraces(ctx, refs, store.Detail{
		Level: store.LevelRecords, WithoutContent: !r.ReadsContent(), Pick: func(t *trace.Trace) []*trace.Span { return t.Spans[:min(len(t.Spans), spansWithContent)] },
	})
	keys := map[string]any{}
	for _, t := range traces {
		for _, span := range t.Spans {
			if on == query.Resource {
				maps.Copy(keys, span.Record.Resource)
			} else {
				maps.Copy(keys, span.Record.Attributes)
			}
		}
	}
	return slices.Sorted(maps.Keys(keys)), err
}

// watchOwn passes on the changes to the caller's traces. If it cannot tell whose a trace is, it ends
// the watch, so that the listener subscribes again rather than miss an update unawares.
func (r *Reader) watchOwn(ctx context.Context, space string) (<-chan []string, error) {
	ctx, stop := context.WithCancel(ctx)
	changes, err := r.source.Watch(ctx, space)
	if err != nil {
		stop()
		return nil, err
	}
	own := make(chan []string)
	go func() {
		defer close(own)
		defer stop()
		for ids := range changes {
			err := fault.Contained(func() (err error) {
				ids, err = r.ownIDs(ctx, space, ids)
				return err
			})()
			if err != nil {
				return
			}
			if len(ids) == 0 {
				continue
			}
			select {
			case own <- ids:
			case <-ctx.Done():
				return
			}
		}
	}()
	return own, nil
}
