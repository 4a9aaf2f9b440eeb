package resolvers

import (
	"cmp"
	"context"

	"spangraph/graph/model"
	"spangraph/internal/trace"
	"spangraph/loaders"
)

type userResolver struct{}

func identityOf(ctx context.Context, user *model.User) (trace.User, error) {
	users, err := requestOf(ctx).Users(ctx, user.Batch)
	return users[user.Ref], err
}

func (userResolver) UserID(ctx context.Context, user *model.User) (*string, error) {
	identity, err := identityOf(ctx, user)
	return model.Text(identity.ID), err
}

func (userResolver) Name(ctx context.Context, user *model.User) (*string, error) {
	identity, err := identityOf(ctx, user)
	return model.Text(identity.Name), err
}

func (userResolver) DisplayName(ctx context.Context, user *model.User) (*string, error) {
	identity, err := identityOf(ctx, user)
	if err != nil {
		return nil, err
	}
	names, err := requestOf(ctx).DisplayNames(ctx, user.Batch)
	return model.Text(cmp.Or(names[loaders.Key{Space: user.Ref.Space, ID: identity.ID}], identity.Name)), err
}

func (userResolver) Stats(ctx context.Context, user *model.User, r *model.TimeRange) (*model.Stats, error) {
	return ownStats(ctx, user.Entity, r)
}

func (userResolver) Conversations(
	ctx context.Context, user *model.User, r *model.TimeRange, filter *model.ConversationFilter, order *model.Order, _ int, _ *string,
) (*model.ConversationConnection, error) {
	return listConversations(ctx, user.Entity, r, filter, order)
}

func (userResolver) Traces(
	ctx context.Context, user *model.User, r *model.TimeRange, filter *model.TraceFilter, order *model.Order, _ int, _ *string,
) (*model.TraceConnection, error) {
	return listTraces(ctx, user.Entity, r, filter, order)
}
