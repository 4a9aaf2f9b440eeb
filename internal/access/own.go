package access

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/trace"
)

// A store's own lists of spaces, users, agents and keys draw on everyone's traces. For a token that
// is limited to one user, this file works them out from that user's traces alone.

// sampleSize is how many of the user's latest traces supply their name and their attribute keys.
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
	if err != nil && r.userKey != "" && fault.Of(err).Code == fault.LimitExceeded {
		if refs, err = r.ownRefs(ctx, refs); err == nil {
			traces, err = r.source.Traces(ctx, refs, detail)
		}
	}
	maps.DeleteFunc(traces, func(_ trace.Ref, t *trace.Trace) bool { return !r.owns(&t.Summary) })
	return traces, err
}

func (r *Reader) ownRefs(ctx context.Context, refs []trace.Ref) (own []trace.Ref, err error) {
	for space, ids := range trace.IDsBySpace(refs) {
		if ids, err = r.ownIDs(ctx, space, ids); err != nil {
			return nil, err
		}
		for _, id := range ids {
			own = append(own, trace.Ref{Space: space, TraceID: id})
		}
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

// load gives the spans of the traces at these positions, newest first. It checks the owner again,
// since another user's spans may have joined a trace after it was found.
func (r *Reader) load(ctx context.Context, space string, found []query.Position, detail store.Detail) ([]*trace.Span, error) {
	refs := map[trace.Ref]bool{}
	for _, position := range found {
		refs[trace.Ref{Space: space, TraceID: position.TraceID}] = true
	}
	traces, err := r.ownTraces(ctx, slices.Collect(maps.Keys(refs)), detail)
	if err != nil {
		return nil, err
	}
	var rows []query.Row
	for _, t := range traces {
		rows = slices.AppendSeq(rows, query.Spans.Rows(t))
	}
	slices.SortFunc(rows, func(a, b query.Row) int {
		return newestFirst.Compare(newestFirst.Position(a), newestFirst.Position(b))
	})
	spans := make([]*trace.Span, len(rows))
	for i, row := range rows {
		spans[i] = row.Span
	}
	return spans, nil
}

func (r *Reader) sample(ctx context.Context, space string, detail store.Detail) ([]*trace.Span, error) {
	hits, err := r.source.FindTraces(ctx, r.ownPage(space, nil, sampleSize))
	if err != nil {
		return nil, err
	}
	found := make([]query.Position, len(hits))
	for i, hit := range hits {
		found[i] = hit.Position
	}
	return r.load(ctx, space, found, detail)
}

func (r *Reader) ownUser(ctx context.Context, space string, keys []string) (map[string]trace.User, error) {
	users := map[string]trace.User{}
	if !slices.Contains(keys, r.userKey) {
		return users, nil
	}
	spans, err := r.sample(ctx, space, store.Figures)
	user := trace.User{Key: r.userKey}
	for _, span := range spans {
		user.ID, user.Name = cmp.Or(user.ID, span.User.ID), cmp.Or(user.Name, span.User.Name)
		users[r.userKey] = user
	}
	return users, err
}

func (r *Reader) ownAttributeKeys(ctx context.Context, space string) ([]string, error) {
	spans, err := r.sample(ctx, space, store.Attributes)
	keys := map[string]any{}
	for _, span := range spans {
		maps.Copy(keys, span.Record.Attributes)
	}
	return slices.Sorted(maps.Keys(keys)), err
}

// ownAgents looks at the latest runs of the agents that still lack a name, until none is left.
func (r *Reader) ownAgents(ctx context.Context, space string, keys []string) (map[string]trace.Agent, error) {
	agents := map[string]trace.Agent{}
	var after *query.Position
	for missing := slices.Clone(keys); len(missing) > 0; {
		runs := query.And(query.Is(query.Kind, trace.KindRound, trace.KindAgent), query.Is(query.Agent, missing...))
		page := r.ownPage(space, runs, sampleSize)
		page.After = after
		found, err := r.source.FindSpans(ctx, page)
		if err != nil {
			return nil, err
		}
		spans, err := r.load(ctx, space, found, store.Figures)
		if err != nil {
			return nil, err
		}
		for _, span := range spans {
			at := slices.Index(missing, span.Agent.Key)
			if at >= 0 && (span.Kind == trace.KindRound || span.Kind == trace.KindAgent) {
				agents[span.Agent.Key] = span.Agent
				missing = slices.Delete(missing, at, at+1)
			}
		}
		if len(found) < sampleSize {
			break
		}
		after = &found[len(found)-1]
	}
	return agents, nil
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
