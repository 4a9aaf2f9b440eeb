package loaders

import (
	"context"
	"maps"
	"slices"

	"spangraph/internal/access"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/trace"
)

// Loaders reads for one caller.
type Loaders struct{ Reader *access.Reader }

// Trees is whole traces, with the cohort of all that their spans name.
type Trees struct {
	ByKey  map[Key]*trace.Trace
	Cohort *Cohort
}

// The names of what a cohort loads.
type (
	treesAt      store.Detail
	lives        struct{}
	agents       struct{}
	users        struct{}
	displayNames struct{}
)

// Trees loads the cohort's traces. Unknown ones are left out.
func (l Loaders) Trees(ctx context.Context, cohort *Cohort, detail store.Detail) (Trees, error) {
	return Once(cohort, treesAt(detail), func() (Trees, error) {
		var refs []trace.Ref
		for _, key := range cohort.Keys(query.TraceID) {
			refs = append(refs, trace.Ref{Space: key.Space, TraceID: key.ID})
		}
		if len(refs) == 0 {
			return Trees{}, nil
		}
		traces, err := l.Reader.Traces(ctx, refs, detail)
		trees := Trees{ByKey: map[Key]*trace.Trace{}, Cohort: CohortOfTraces(slices.Collect(maps.Values(traces))...)}
		for ref, t := range traces {
			trees.ByKey[Key{ref.Space, ref.TraceID}] = t
		}
		return trees, err
	})
}

// Turns gives the traces of each conversation that match a filter, from any time and oldest first.
// They have summaries and no spans.
func (l Loaders) Turns(ctx context.Context, conversations []Key, filter query.Filter) (map[Key][]*trace.Trace, error) {
	turns := map[Key][]*trace.Trace{}
	for space, ids := range BySpace(conversations) {
		hits, err := l.Reader.FindTraces(ctx, query.Page{
			Space: space, Range: query.AllTime, Order: query.Order{By: query.Start},
			Filter: query.And(query.Is(query.Conversation, ids...), filter),
		})
		if err != nil {
			return nil, err
		}
		for _, hit := range hits {
			key := Key{space, hit.Item.Conversation}
			turns[key] = append(turns[key], &trace.Trace{Summary: hit.Item})
		}
	}
	return turns, nil
}

// Lives is the whole lives of conversations, with the cohort of all that their traces name.
type Lives struct {
	ByKey  map[Key]*Life
	Cohort *Cohort
}

// Lives loads the cohort's conversations. Unknown ones are left out.
func (l Loaders) Lives(ctx context.Context, cohort *Cohort) (Lives, error) {
	return Once(cohort, lives{}, func() (Lives, error) {
		turns, err := l.Turns(ctx, cohort.Keys(query.Conversation), nil)
		loaded := Lives{ByKey: map[Key]*Life{}, Cohort: CohortOfTraces(slices.Concat(slices.Collect(maps.Values(turns))...)...)}
		for key, traces := range turns {
			loaded.ByKey[key] = lifeOf(traces)
		}
		return loaded, err
	})
}

// Agents names the cohort's agents. Those whose key is their name may be left out.
func (l Loaders) Agents(ctx context.Context, cohort *Cohort) (map[Key]trace.Agent, error) {
	return Once(cohort, agents{}, func() (map[Key]trace.Agent, error) {
		return inEachSpace(ctx, cohort.Keys(query.Agent), l.Reader.Agents)
	})
}

// Users gives the ids and names of the cohort's users, as far as they are known and granted.
func (l Loaders) Users(ctx context.Context, cohort *Cohort) (map[Key]trace.User, error) {
	return Once(cohort, users{}, func() (map[Key]trace.User, error) {
		return inEachSpace(ctx, cohort.Keys(query.User), l.Reader.Users)
	})
}

// DisplayNames gives what the directory calls the cohort's users, by space and user id.
func (l Loaders) DisplayNames(ctx context.Context, cohort *Cohort) (map[Key]string, error) {
	return Once(cohort, displayNames{}, func() (map[Key]string, error) {
		known, err := l.Users(ctx, cohort)
		if err != nil {
			return nil, err
		}
		var ids []Key
		for _, key := range cohort.Keys(query.User) {
			if id := known[key].ID; id != "" {
				ids = append(ids, Key{key.Space, id})
			}
		}
		return inEachSpace(ctx, ids, l.Reader.DisplayNames)
	})
}

func inEachSpace[V any](ctx context.Context, keys []Key, read func(context.Context, string, []string) (map[string]V, error)) (map[Key]V, error) {
	values := map[Key]V{}
	for space, ids := range BySpace(keys) {
		found, err := read(ctx, space, ids)
		if err != nil {
			return nil, err
		}
		for id, value := range found {
			values[Key{space, id}] = value
		}
	}
	return values, nil
}
