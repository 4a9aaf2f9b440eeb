package resolvers

import (
	"context"
	"strings"

	"spangraph/auth"
	"spangraph/graph/model"
	"spangraph/internal/access"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/loaders"
)

type queryResolver struct{}

func (queryResolver) Viewer(ctx context.Context) (*model.Viewer, error) {
	grant := reader(ctx).Grant()
	return &model.Viewer{
		Subject: grant.Subject, Spaces: grant.Spaces, Scopes: texts(grant.Scopes), ExpiresAt: grant.ExpiresAt,
		UserKey: model.Text(reader(ctx).UserKey()),
	}, nil
}

func (queryResolver) Space(ctx context.Context, id *string) (*model.Space, error) {
	space, err := chosenSpace(reader(ctx), id)
	return model.NewSpace(space, requestOf(ctx).batch), err
}

func (queryResolver) Spaces(ctx context.Context) ([]*model.Space, error) {
	ids, err := reader(ctx).Spaces(ctx)
	return model.Each(ids, func(id string) *model.Space { return model.NewSpace(id, requestOf(ctx).batch) }), err
}

func (queryResolver) Node(ctx context.Context, id string) (model.Node, error) {
	kind, key, err := model.ParseNodeID(id)
	if err != nil {
		return nil, err
	}
	if err := reader(ctx).CheckSpace(key.Space); err != nil {
		return nil, err
	}
	switch kind {
	case query.TraceID:
		return asNode(loadTrace(ctx, key, selectedDetail(ctx)))
	case query.Conversation:
		return asNode(findConversation(ctx, key.Space, key.ID))
	case query.Agent:
		return asNode(findEntity(ctx, query.Agent, model.NewAgent, key.Space, key.ID))
	case query.Tool:
		return asNode(findEntity(ctx, query.Tool, model.NewTool, key.Space, key.ID))
	case query.User:
		return asNode(findEntity(ctx, query.User, model.NewUser, key.Space, key.ID))
	default:
		traceID, spanID, _ := strings.Cut(key.ID, ":")
		t, err := loadTrace(ctx, loaders.Key{Space: key.Space, ID: traceID}, selectedDetail(ctx, spanID))
		return asNode(spanIn(t, spanID), err)
	}
}

// asNode keeps a nil pointer from becoming a Node that is not nil.
func asNode[N interface {
	model.Node
	comparable
}](node N, err error) (model.Node, error) {
	var none N
	if node == none {
		return nil, err
	}
	return node, err
}

func (queryResolver) SpanMetrics(
	ctx context.Context, spaces []string, r *model.TimeRange, filter *model.SpanFilter, groupBy *model.SpanGrouping,
	order *model.MetricOrder, _ int, _ *string,
) (*model.Metrics, error) {
	return spanMetrics(r, filter, groupBy, order).inSpaces(ctx, spaces)
}

func (queryResolver) TraceMetrics(
	ctx context.Context, spaces []string, r *model.TimeRange, filter *model.TraceFilter, groupBy *model.TraceGrouping,
	order *model.MetricOrder, _ int, _ *string,
) (*model.Metrics, error) {
	return traceMetrics(r, filter, groupBy, order).inSpaces(ctx, spaces)
}

// chosenSpace gives the space that was named, else the token's only one, else the default one.
func chosenSpace(reader *access.Reader, named *string) (string, error) {
	space := reader.Grant().SpaceOr(named, store.DefaultSpace)
	return space, reader.CheckSpace(space)
}

// chosenSpaces gives the spaces that were named, else all that are granted.
func chosenSpaces(ctx context.Context, named []string) ([]string, error) {
	switch grant := reader(ctx).Grant(); {
	case named != nil:
	case grant.CoversAll():
		return loaders.Once(requestOf(ctx).batch, query.Space, func() ([]string, error) { return reader(ctx).Spaces(ctx) })
	default:
		named = grant.Spaces
	}
	return distinct(named), reader(ctx).Require(auth.TracesRead)
}

type mutationResolver struct{}

func (mutationResolver) ClearSpace(ctx context.Context, id string) (*int64, error) {
	spans, err := reader(ctx).Clear(ctx, id)
	return &spans, err
}

func (queryResolver) UnreadStreams(ctx context.Context) ([]*model.UnreadStream, error) {
	streams, err := reader(ctx).UnreadStreams(ctx)
	return model.Each(streams, func(s store.UnreadStream) *model.UnreadStream {
		return &model.UnreadStream{Name: s.Name, Advice: s.Advice}
	}), err
}
