package resolvers

import (
	"context"
	"slices"
	"strings"
	"time"

	"spangraph/graph/model"
	"spangraph/internal/query"
	"spangraph/internal/query/report"
	"spangraph/internal/trace"
	"spangraph/internal/trace/evalset"
	"spangraph/loaders"
)

type conversationResolver struct{}

// findConversation gives the conversation with the first of the ids that a trace has, or nil.
func findConversation(ctx context.Context, space string, ids ...string) (*model.Conversation, error) {
	keys := model.Each(ids, func(id string) loaders.Key { return loaders.Key{Space: space, ID: id} })
	batch := loaders.BatchOfKeys(keys...)
	histories, err := requestOf(ctx).Histories(ctx, batch)
	for _, key := range keys {
		if histories.ByKey[key] != nil {
			return model.NewConversation(key, batch), nil
		}
	}
	return nil, err
}

// historyOf gives the conversation's history, and the batch of its traces.
func historyOf(ctx context.Context, c *model.Conversation) (*loaders.History, *loaders.Batch, error) {
	histories, err := requestOf(ctx).Histories(ctx, c.Batch)
	if err == nil && histories.ByKey[c.Ref] == nil {
		err = removed("a conversation")
	}
	return histories.ByKey[c.Ref], histories.Batch, err
}

func fromHistory[V any](ctx context.Context, c *model.Conversation, read func(*loaders.History) V) (value V, err error) {
	history, _, err := historyOf(ctx, c)
	if err != nil {
		return value, err
	}
	return read(history), nil
}

func (conversationResolver) Title(ctx context.Context, c *model.Conversation) (*string, error) {
	if !reader(ctx).ReadsContent() {
		return nil, nil
	}
	titles, err := requestOf(ctx).Titles(ctx, c.Batch)
	return model.Text(titles[c.Ref]), err
}

func (conversationResolver) StartTime(ctx context.Context, c *model.Conversation) (*time.Time, error) {
	return fromHistory(ctx, c, func(history *loaders.History) *time.Time { return &history.Start })
}

func (conversationResolver) EndTime(ctx context.Context, c *model.Conversation) (*time.Time, error) {
	return fromHistory(ctx, c, func(history *loaders.History) *time.Time { return &history.End })
}

func (conversationResolver) TraceCount(ctx context.Context, c *model.Conversation) (int, error) {
	return fromHistory(ctx, c, func(history *loaders.History) int { return len(history.Turns) })
}

func (conversationResolver) ErrorCount(ctx context.Context, c *model.Conversation) (int, error) {
	return fromHistory(ctx, c, func(history *loaders.History) int { return history.ErrorCount })
}

func (conversationResolver) Usage(ctx context.Context, c *model.Conversation) (*model.Usage, error) {
	return fromHistory(ctx, c, func(history *loaders.History) *model.Usage { return (*model.Usage)(&history.Usage) })
}

func (conversationResolver) Cost(ctx context.Context, c *model.Conversation) (*model.Cost, error) {
	return fromHistory(ctx, c, func(history *loaders.History) *model.Cost { return (*model.Cost)(&history.Cost) })
}

func (conversationResolver) User(ctx context.Context, c *model.Conversation) (*model.User, error) {
	history, batch, err := historyOf(ctx, c)
	if err != nil {
		return nil, err
	}
	return model.NewUser(loaders.Key{Space: c.Ref.Space, ID: history.UserKey}, batch), nil
}

func (conversationResolver) Agents(ctx context.Context, c *model.Conversation) ([]*model.Agent, error) {
	return forPeers(ctx, c.Entity, func(ctx context.Context, o owners) (map[loaders.Key][]*model.Agent, error) {
		found, err := list(ctx, listing{owners: o, kind: query.Agent, when: query.AllTime})
		if err != nil {
			return nil, err
		}
		keysOf := func(owner loaders.Key) []loaders.Key {
			return model.Each(found[owner], func(group *report.Group) loaders.Key { return loaders.Key{Space: owner.Space, ID: idOf(group)} })
		}
		batch := loaders.BatchOfKeys(slices.Concat(model.Each(o.keys, keysOf)...)...)
		agents := map[loaders.Key][]*model.Agent{}
		for _, owner := range o.keys {
			agents[owner] = model.Each(keysOf(owner), func(key loaders.Key) *model.Agent { return model.NewAgent(key, batch) })
			slices.SortFunc(agents[owner], func(a, b *model.Agent) int { return strings.Compare(a.Key(), b.Key()) })
		}
		return agents, nil
	})
}

func (conversationResolver) Traces(
	ctx context.Context, c *model.Conversation, given *model.TraceFilter, orderBy *model.Order, _ int, _ *string,
) (*model.TraceConnection, error) {
	if orderBy == nil {
		orderBy = &model.Order{By: model.OrderFieldStartTime, Direction: model.DirectionAsc}
	}
	return forPeers(ctx, c.Entity, func(ctx context.Context, o owners) (map[loaders.Key]*model.TraceConnection, error) {
		p, err := newPager(ctx, o.keys[0])
		if err != nil {
			return nil, err
		}
		filter, err := p.traceFilter(given)
		if err != nil {
			return nil, err
		}
		order, err := rowOrder(orderBy)
		if err != nil {
			return nil, err
		}
		turns, err := matchingTurns(ctx, c.Batch, o.keys, filter, order)
		if err != nil {
			return nil, err
		}
		pages := &rowPages[query.Hit[*trace.Trace]]{pager: p}
		for _, owner := range o.keys {
			pages.totals = append(pages.totals, int64(len(turns[owner])))
			pages.hits = append(pages.hits, report.Following(turns[owner], order.Descending, p.after))
		}
		return traceConnections(ctx, o, pages), nil
	})
}

// matchingTurns mostly needs no read of its own, since a history holds the summaries of all the turns.
func matchingTurns(ctx context.Context, batch *loaders.Batch, keys []loaders.Key, filter query.Filter, order query.Order) (map[loaders.Key][]query.Hit[*trace.Trace], error) {
	if _, byScore := order.By.ScoreName(); byScore || filter != nil {
		return requestOf(ctx).Turns(ctx, keys, filter, order)
	}
	histories, err := requestOf(ctx).Histories(ctx, batch)
	turns := map[loaders.Key][]query.Hit[*trace.Trace]{}
	for key, history := range histories.ByKey {
		turns[key] = model.Each(history.Turns, func(t *trace.Trace) query.Hit[*trace.Trace] {
			return query.Hit[*trace.Trace]{Position: order.Position(query.RowOf(t)), Item: t}
		})
	}
	return turns, err
}

func (conversationResolver) Scores(ctx context.Context, c *model.Conversation) ([]*model.Score, error) {
	scores, err := requestOf(ctx).Scores(ctx, c.Batch)
	return model.ScoresOf(scores[c.Ref], nil), err
}

func (conversationResolver) Export(ctx context.Context, c *model.Conversation, format model.ExportFormat) (*model.JSON, error) {
	if !reader(ctx).ReadsContent() {
		return nil, nil
	}
	history, batch, err := historyOf(ctx, c)
	if err != nil {
		return nil, err
	}
	traces := make([]*trace.Trace, len(history.Turns))
	for i, turn := range history.Turns {
		t, err := treeOf(ctx, &model.Trace{Data: turn, Batch: batch, Detail: loaders.Everything})
		if err != nil {
			return nil, err
		}
		traces[i] = t.Data
	}
	if format == model.ExportFormatEvalset {
		return exportEvalset(func() *evalset.Set { return evalset.OfConversation(c.Ref.ID, traces, requestOf(ctx).now()) }, traces...)
	}
	scores, err := requestOf(ctx).Scores(ctx, c.Batch)
	if err != nil {
		return nil, err
	}
	return exportOTLP(traces, scores[c.Ref]...)
}
