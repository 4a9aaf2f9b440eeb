package loaders

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"spangraph/internal/access"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/trace"
)

// Loaders reads for one caller.
type Loaders struct{ Reader *access.Reader }

// Trees is whole traces, with the batch of all that their spans name.
type Trees struct {
	ByKey map[Key]*trace.Trace
	Batch *Batch
}

// The names of what a batch loads.
type (
	treesAt      string
	exchanges    struct{}
	histories    struct{}
	titles       struct{}
	scores       struct{}
	agents       struct{}
	users        struct{}
	displayNames struct{}
)

// Trees loads the batch's traces. Unknown ones are left out.
func (l Loaders) Trees(ctx context.Context, batch *Batch, detail Detail) (Trees, error) {
	return Once(batch, treesAt(fmt.Sprintf("%#v", detail)), func() (Trees, error) {
		var refs []trace.Ref
		for _, key := range batch.Keys(query.TraceID) {
			refs = append(refs, trace.Ref{Space: key.Space, TraceID: key.ID})
		}
		if len(refs) == 0 {
			return Trees{}, nil
		}
		traces, err := l.Reader.Traces(ctx, refs, detail.forStore())
		trees := Trees{ByKey: map[Key]*trace.Trace{}, Batch: BatchOfTraces(slices.Collect(maps.Values(traces))...)}
		for ref, t := range traces {
			trees.ByKey[Key{ref.Space, ref.TraceID}] = t
		}
		return trees, err
	})
}

// Exchanges gives the input and the output of the batch's traces.
func (l Loaders) Exchanges(ctx context.Context, batch *Batch) (map[Key]store.Turn, error) {
	return Once(batch, exchanges{}, func() (map[Key]store.Turn, error) {
		return inEachSpace(ctx, batch.Keys(query.TraceID), l.Reader.Turns)
	})
}

// Turns gives the traces of each conversation that match a filter, from any time and in order.
// They have summaries and no spans.
func (l Loaders) Turns(ctx context.Context, conversations []Key, filter query.Filter, order query.Order) (map[Key][]query.Hit[*trace.Trace], error) {
	turns := map[Key][]query.Hit[*trace.Trace]{}
	for space, ids := range BySpace(conversations) {
		hits, err := l.Reader.FindTraces(ctx, query.Page{
			Space: space, Range: query.AllTime, Order: order,
			Filter: query.And(query.Is(query.Conversation, ids...), filter),
		})
		if err != nil {
			return nil, err
		}
		for _, hit := range hits {
			key := Key{space, hit.Item.Conversation}
			turns[key] = append(turns[key], query.Hit[*trace.Trace]{Position: hit.Position, Item: &trace.Trace{Summary: hit.Item}})
		}
	}
	return turns, nil
}

// Histories is the whole histories of conversations, with the batch of all that their traces name.
type Histories struct {
	ByKey map[Key]*History
	Batch *Batch
}

// Histories loads the batch's conversations. Unknown ones are left out.
func (l Loaders) Histories(ctx context.Context, batch *Batch) (Histories, error) {
	return Once(batch, histories{}, func() (Histories, error) {
		turns, err := l.Turns(ctx, batch.Keys(query.Conversation), nil, query.Order{By: query.Start})
		loaded := Histories{ByKey: map[Key]*History{}}
		var all []*trace.Trace
		for key, hits := range turns {
			for _, hit := range hits {
				all = append(all, hit.Item)
			}
			loaded.ByKey[key] = historyOf(slices.Clip(all[len(all)-len(hits):]))
		}
		loaded.Batch = BatchOfTraces(all...)
		return loaded, err
	})
}

// Titles gives the title of each of the batch's conversations that has one: that of its latest trace with a title.
func (l Loaders) Titles(ctx context.Context, batch *Batch) (map[Key]string, error) {
	return Once(batch, titles{}, func() (map[Key]string, error) {
		loaded, err := l.Histories(ctx, batch)
		if err != nil {
			return nil, err
		}
		titled := map[Key]Key{}
		for key, history := range loaded.ByKey {
			for _, turn := range history.Turns {
				if turn.Titled {
					titled[key] = Key{key.Space, turn.TraceID}
				}
			}
		}
		ofTraces, err := inEachSpace(ctx, BatchOfKeys(slices.Collect(maps.Values(titled))...).Keys(query.TraceID), l.Reader.Titles)
		found := make(map[Key]string, len(titled))
		for key, turn := range titled {
			found[key] = ofTraces[turn]
		}
		return found, err
	})
}

// Scores gives those that are about each of the batch's conversations as a whole.
func (l Loaders) Scores(ctx context.Context, batch *Batch) (map[Key][]trace.Score, error) {
	return Once(batch, scores{}, func() (map[Key][]trace.Score, error) {
		return inEachSpace(ctx, batch.Keys(query.Conversation), l.ScoresByConversation)
	})
}

// ScoresByConversation reads those of any conversation if ids is nil.
func (l Loaders) ScoresByConversation(ctx context.Context, space string, ids []string) (map[string][]trace.Score, error) {
	all, err := l.Reader.ConversationScores(ctx, space, ids)
	return ByConversation(all), err
}

// ByConversation sorts scores by the conversation that they are about.
func ByConversation(scores []trace.Score) map[string][]trace.Score {
	byID := map[string][]trace.Score{}
	for _, score := range scores {
		byID[score.Conversation] = append(byID[score.Conversation], score)
	}
	return byID
}

// Agents names the batch's agents. Those whose key is their name may be left out.
func (l Loaders) Agents(ctx context.Context, batch *Batch) (map[Key]trace.Agent, error) {
	return Once(batch, agents{}, func() (map[Key]trace.Agent, error) {
		return inEachSpace(ctx, batch.Keys(query.Agent), l.Reader.Agents)
	})
}

// Users gives the ids and names of the batch's users, as far as they are known and granted.
func (l Loaders) Users(ctx context.Context, batch *Batch) (map[Key]trace.User, error) {
	return Once(batch, users{}, func() (map[Key]trace.User, error) {
		return inEachSpace(ctx, batch.Keys(query.User), l.Reader.Users)
	})
}

// DisplayNames gives what the directory calls the batch's users, by space and user id.
func (l Loaders) DisplayNames(ctx context.Context, batch *Batch) (map[Key]string, error) {
	return Once(batch, displayNames{}, func() (map[Key]string, error) {
		known, err := l.Users(ctx, batch)
		if err != nil {
			return nil, err
		}
		var ids []Key
		for _, key := range batch.Keys(query.User) {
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
