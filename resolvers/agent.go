package resolvers

import (
	"cmp"
	"context"

	"spangraph/graph/model"
	"spangraph/internal/query"
	"spangraph/internal/trace"
)

type agentResolver struct{}

func namedAgent(ctx context.Context, agent *model.Agent) (trace.Agent, error) {
	agents, err := requestOf(ctx).Agents(ctx, agent.Batch)
	return trace.Agent{Key: agent.Key(), Name: cmp.Or(agents[agent.Ref].Name, agent.Key())}, err
}

func (agentResolver) Name(ctx context.Context, agent *model.Agent) (*string, error) {
	named, err := namedAgent(ctx, agent)
	return &named.Name, err
}

func (agentResolver) Anonymized(ctx context.Context, agent *model.Agent) (bool, error) {
	named, err := namedAgent(ctx, agent)
	return named.Anonymized(), err
}

func (agentResolver) Stats(ctx context.Context, agent *model.Agent, r *model.TimeRange) (*model.Stats, error) {
	return ownStats(ctx, agent.Entity, r)
}

func (agentResolver) Tools(
	ctx context.Context, agent *model.Agent, r *model.TimeRange, order *model.MetricOrder, _ int, _ *string,
) (*model.ToolConnection, error) {
	return listEntities(ctx, agent.Entity, query.Tool, model.NewTool, r, nil, order)
}

func (agentResolver) Traces(
	ctx context.Context, agent *model.Agent, r *model.TimeRange, filter *model.TraceFilter, order *model.Order, _ int, _ *string,
) (*model.TraceConnection, error) {
	return listTraces(ctx, agent.Entity, r, filter, order)
}
