package resolvers

import (
	"context"
	"slices"
	"strings"
	"time"

	"spangraph/graph/model"
	"spangraph/internal/query"
	"spangraph/internal/query/report"
	"spangraph/internal/store"
	"spangraph/internal/trace"
	"spangraph/internal/trace/evalset"
	"spangraph/loaders"
)

type conversationResolver struct{}

// findConversation gives the conversation with the first of the ids that a trace has, or nil.
func findConversation(ctx context.Context, space string, ids ...string) (*model.Conversation, error) {
	keys := model.Each(ids, func(id string) loaders.Key { return loaders.Key{Space: space, ID: id} })
	cohort := loaders.CohortOfKeys(keys...)
	lives, err := requestOf(ctx).Lives(ctx, cohort)
	for _, key := range keys {
		if lives.ByKey[key] != nil {
			return model.NewConversation(key, cohort), nil
		}
	}
	return nil, err
}

// lifeOf gives the conversation's life, and the cohort of its traces.
func lifeOf(ctx context.Context, c *model.Conversation) (*loaders.Life, *loaders.Cohort, error) {
	lives, err := requestOf(ctx).Lives(ctx, c.Cohort)
	if err == nil && lives.ByKey[c.Ref] == nil {
		err = removed("a conversation")
	}
	return lives.ByKey[c.Ref], lives.Cohort, err
}

func fromLife[V any](ctx context.Context, c *model.Conversation, read func(*loaders.Life) V) (value V, err error) {
	life, _, err := lifeOf(ctx, c)
	if err != nil {
		return value, err
	}
	return read(life), nil
}

func (conversationResolver) Title(ctx context.Context, c *model.Conversation) (*string, error) {
	return fromLife(ctx, c, func(life *loaders.Life) *string { return model.Text(life.Title) })
}

func (conversationResolver) StartTime(ctx context.Context, c *model.Conversation) (*time.Time, error) {
	return fromLife(ctx, c, func(life *loaders.Life) *time.Time { return &life.Start })
}

func (conversationResolver) EndTime(ctx context.Context, c *model.Conversation) (*time.Time, error) {
	return fromLife(ctx, c, func(life *loaders.Life) *time.Time { return &life.End })
}

func (conversationResolver) TraceCount(ctx context.Context, c *model.Conversation) (int, error) {
	return fromLife(ctx, c, func(life *loaders.Life) int { return len(life.Turns) })
}

func (conversationResolver) ErrorCount(ctx context.Context, c *model.Conversation) (int, error) {
	return fromLife(ctx, c, func(life *loaders.Life) int { return life.ErrorCount })
}

func (conversationResolver) Usage(ctx context.Context, c *model.Conversation) (*model.Usage, error) {
	return fromLife(ctx, c, func(life *loaders.Life) *model.Usage { return (*model.Usage)(&life.Usage) })
}

func (conversationResolver) Cost(ctx context.Context, c *model.Conversation) (*model.Cost, error) {
	return fromLife(ctx, c, func(life *loaders.Life) *model.Cost { return (*model.Cost)(&life.Cost) })
}

func (conversationResolver) User(ctx context.Context, c *model.Conversation) (*model.User, error) {
	life, cohort, err := lifeOf(ctx, c)
	if err != nil {
		return nil, err
	}
	return model.NewUser(loaders.Key{Space: c.Ref.Space, ID: life.UserKey}, cohort), nil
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
		cohort := loaders.CohortOfKeys(slices.Concat(model.Each(o.keys, keysOf)...)...)
		agents := map[loaders.Key][]*model.Agent{}
		for _, owner := range o.keys {
			agents[owner] = model.Each(keysOf(owner), func(key loaders.Key) *model.Agent { return model.NewAgent(key, cohort) })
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
		turns, err := matchingTurns(ctx, c.Cohort, o.keys, filter)
		if err != nil {
			return nil, err
		}
		order, pages := rowOrder(orderBy), &rowPages[query.Hit[*trace.Trace]]{pager: p}
		for _, owner := range o.keys {
			hits := model.Each(turns[owner], func(t *trace.Trace) query.Hit[*trace.Trace] {
				return query.Hit[*trace.Trace]{Position: order.Position(query.Row{Trace: t}), Item: t}
			})
			pages.totals = append(pages.totals, int64(len(hits)))
			pages.hits = append(pages.hits, report.Following(hits, order.Descending, p.after))
		}
		return traceConnections(ctx, o, pages), nil
	})
}

// matchingTurns needs no read of its own without a filter, since a life holds all the turns.
func matchingTurns(ctx context.Context, cohort *loaders.Cohort, keys []loaders.Key, filter query.Filter) (map[loaders.Key][]*trace.Trace, error) {
	if filter != nil {
		return requestOf(ctx).Turns(ctx, keys, filter)
	}
	lives, err := requestOf(ctx).Lives(ctx, cohort)
	turns := map[loaders.Key][]*trace.Trace{}
	for key, life := range lives.ByKey {
		turns[key] = life.Turns
	}
	return turns, err
}

func (conversationResolver) Export(ctx context.Context, c *model.Conversation, format model.ExportFormat) (*model.JSON, error) {
	if !reader(ctx).ReadsContent() {
		return nil, nil
	}
	life, cohort, err := lifeOf(ctx, c)
	if err != nil {
		return nil, err
	}
	traces := make([]*trace.Trace, len(life.Turns))
	for i, turn := range life.Turns {
		t, err := treeOf(ctx, &model.Trace{Data: turn, Cohort: cohort, Detail: store.Events})
		if err != nil {
			return nil, err
		}
		traces[i] = t.Data
	}
	if format == model.ExportFormatEvalset {
		return exportEvalset(func() *evalset.Set { return evalset.OfConversation(c.Ref.ID, traces, requestOf(ctx).now()) }, traces...)
	}
	return exportOTLP(traces...)
}
