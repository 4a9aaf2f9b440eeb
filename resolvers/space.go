package resolvers

import (
	"context"
	"slices"
	"strings"

	"spangraph/graph/model"
	"spangraph/internal/query"
	"spangraph/internal/trace"
	"spangraph/loaders"
)

// The resolvers of lists leave `first` and `after` to newPager.
type spaceResolver struct{}

func (spaceResolver) Trace(ctx context.Context, space *model.Space, traceID string) (*model.Trace, error) {
	return forSpace(ctx, space, func(ctx context.Context) (*model.Trace, error) {
		return loadTrace(ctx, loaders.Key{Space: space.ID(), ID: strings.ToLower(traceID)}, selectedDetail(ctx))
	})
}

func (spaceResolver) Conversation(ctx context.Context, space *model.Space, id string) (*model.Conversation, error) {
	return forSpace(ctx, space, func(ctx context.Context) (*model.Conversation, error) {
		return findConversation(ctx, space.ID(), id, trace.Hash(id))
	})
}

func (spaceResolver) Agent(ctx context.Context, space *model.Space, key string) (*model.Agent, error) {
	return forSpace(ctx, space, func(ctx context.Context) (*model.Agent, error) {
		return findEntity(ctx, query.Agent, model.NewAgent, space.ID(), key, trace.HashedAgentKey(key))
	})
}

func (spaceResolver) Tool(ctx context.Context, space *model.Space, name string) (*model.Tool, error) {
	return forSpace(ctx, space, func(ctx context.Context) (*model.Tool, error) {
		return findEntity(ctx, query.Tool, model.NewTool, space.ID(), name)
	})
}

func (spaceResolver) User(ctx context.Context, space *model.Space, key string) (*model.User, error) {
	return forSpace(ctx, space, func(ctx context.Context) (*model.User, error) {
		return findEntity(ctx, query.User, model.NewUser, space.ID(), key)
	})
}

// findEntity gives the agent, tool or user with the first of the ids that a span has, or nil.
func findEntity[N any](ctx context.Context, kind query.Field, node newNode[*N], space string, ids ...string) (*N, error) {
	for _, id := range ids {
		spans, err := reader(ctx).FindSpans(ctx, query.Page{
			Space: space, Range: query.AllTime, Filter: owners{kind: kind}.filter(query.Spans, id), Order: newestFirst, Limit: 1,
		})
		if err != nil {
			return nil, err
		}
		if key := (loaders.Key{Space: space, ID: id}); len(spans) > 0 {
			return node(key, loaders.BatchOfKeys(key)), nil
		}
	}
	return nil, nil
}

func (spaceResolver) Traces(
	ctx context.Context, space *model.Space, r *model.TimeRange, filter *model.TraceFilter, order *model.Order, _ int, _ *string,
) (*model.TraceConnection, error) {
	return listTraces(ctx, space.Entity, r, filter, order)
}

func (spaceResolver) Spans(
	ctx context.Context, space *model.Space, r *model.TimeRange, filter *model.SpanFilter, order *model.Order, _ int, _ *string,
) (*model.SpanConnection, error) {
	return listSpans(ctx, space.Entity, r, filter, order)
}

func (spaceResolver) Conversations(
	ctx context.Context, space *model.Space, r *model.TimeRange, filter *model.ConversationFilter, order *model.Order, _ int, _ *string,
) (*model.ConversationConnection, error) {
	return listConversations(ctx, space.Entity, r, filter, order)
}

func (spaceResolver) Agents(
	ctx context.Context, space *model.Space, r *model.TimeRange, filter *model.TraceFilter, order *model.MetricOrder, _ int, _ *string,
) (*model.AgentConnection, error) {
	return listEntities(ctx, space.Entity, query.Agent, model.NewAgent, r, filter, order)
}

func (spaceResolver) Tools(
	ctx context.Context, space *model.Space, r *model.TimeRange, filter *model.TraceFilter, order *model.MetricOrder, _ int, _ *string,
) (*model.ToolConnection, error) {
	return listEntities(ctx, space.Entity, query.Tool, model.NewTool, r, filter, order)
}

func (spaceResolver) Users(
	ctx context.Context, space *model.Space, r *model.TimeRange, filter *model.TraceFilter, order *model.MetricOrder, _ int, _ *string,
) (*model.UserConnection, error) {
	return listEntities(ctx, space.Entity, query.User, model.NewUser, r, filter, order)
}

func (spaceResolver) SpanMetrics(
	ctx context.Context, space *model.Space, r *model.TimeRange, filter *model.SpanFilter, groupBy *model.SpanGrouping,
	order *model.MetricOrder, _ int, _ *string,
) (*model.Metrics, error) {
	return spanMetrics(r, filter, groupBy, order).inSpace(ctx, space)
}

func (spaceResolver) TraceMetrics(
	ctx context.Context, space *model.Space, r *model.TimeRange, filter *model.TraceFilter, groupBy *model.TraceGrouping,
	order *model.MetricOrder, _ int, _ *string,
) (*model.Metrics, error) {
	return traceMetrics(r, filter, groupBy, order).inSpace(ctx, space)
}

func (spaceResolver) AttributeKeys(ctx context.Context, space *model.Space, prefix *string) ([]string, error) {
	return attributeKeys(ctx, space, query.Own, prefix)
}

func (spaceResolver) ResourceAttributeKeys(ctx context.Context, space *model.Space, prefix *string) ([]string, error) {
	return attributeKeys(ctx, space, query.Resource, prefix)
}

func attributeKeys(ctx context.Context, space *model.Space, on query.Source, prefix *string) ([]string, error) {
	return forSpace(ctx, space, func(ctx context.Context) ([]string, error) {
		keys, err := reader(ctx).AttributeKeys(ctx, space.ID(), on)
		keys = slices.DeleteFunc(keys, func(key string) bool { return prefix != nil && !strings.HasPrefix(key, *prefix) })
		return append([]string{}, keys...), err // nil would be null
	})
}
