package resolvers

import (
	"context"

	"spangraph/graph/model"
	"spangraph/internal/query"
)

type toolResolver struct{}

func (toolResolver) Stats(ctx context.Context, tool *model.Tool, r *model.TimeRange) (*model.Stats, error) {
	return ownStats(ctx, tool.Entity, r)
}

func (toolResolver) Agents(
	ctx context.Context, tool *model.Tool, r *model.TimeRange, order *model.MetricOrder, _ int, _ *string,
) (*model.AgentConnection, error) {
	return listEntities(ctx, tool.Entity, query.Agent, model.NewAgent, r, nil, order)
}

func (toolResolver) Spans(
	ctx context.Context, tool *model.Tool, r *model.TimeRange, filter *model.SpanFilter, order *model.Order, _ int, _ *string,
) (*model.SpanConnection, error) {
	return listSpans(ctx, tool.Entity, r, filter, order)
}
