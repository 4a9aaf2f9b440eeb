package resolvers

import (
	"context"
	"slices"

	"github.com/99designs/gqlgen/graphql"

	"spangraph/graph"
	"spangraph/graph/model"
	"spangraph/internal/query"
	"spangraph/internal/trace"
	"spangraph/loaders"
)

// owners is the objects of one kind for which a field is resolved in one go.
type owners struct {
	kind query.Field
	keys []loaders.Key // sorted
}

// aggregating names the fields that share one call of Aggregate with their siblings.
var aggregating = []string{"spanMetrics", "traceMetrics", "compare", "explainChange", "insights", "conversations", "agents", "tools", "users", "stats"}

// forPeers resolves the current field for the owner and for all of its kind in its batch, once.
// A space has no peers, and neither has an owner whose list a cursor continues.
func forPeers[V any](ctx context.Context, owner model.Entity, load func(context.Context, owners) (map[loaders.Key]V, error)) (V, error) {
	type name struct {
		place graph.Place
		alone loaders.Key
	}
	field := graphql.GetFieldContext(ctx)
	after, _ := field.Args["after"].(*string)
	alone := owner.Kind == query.Space || after != nil
	what := name{place: graph.PlaceOf(field.Field)}
	if alone {
		what.alone = owner.Ref
	}
	values, err := loaders.Once(owner.Batch, what, func() (map[loaders.Key]V, error) {
		if slices.Contains(aggregating, field.Field.Name) {
			var leave func()
			ctx, leave = sharedCallOf(ctx, owner).Join(ctx, field.Field.Alias)
			defer leave()
		}
		if alone {
			return load(ctx, owners{owner.Kind, []loaders.Key{owner.Ref}})
		}
		return load(ctx, owners{owner.Kind, owner.Batch.Keys(owner.Kind)})
	})
	return values[owner.Ref], err
}

// forSpace is forPeers for a field that only a space, or the root, has.
func forSpace[V any](ctx context.Context, space *model.Space, load func(context.Context) (V, error)) (V, error) {
	return forPeers(ctx, space.Entity, func(ctx context.Context, _ owners) (map[loaders.Key]V, error) {
		value, err := load(ctx)
		return map[loaders.Key]V{space.Ref: value}, err
	})
}

func sharedCallOf(ctx context.Context, owner model.Entity) *loaders.SharedCall {
	type name struct {
		firstMember graph.Place
		space       string
	}
	members := graph.Siblings(ctx).Where(func(field graphql.CollectedField) bool { return slices.Contains(aggregating, field.Name) }).Fields
	call := name{firstMember: graph.PlaceOf(members[0])}
	if owner.Kind == query.Space {
		call.space = owner.Ref.Space
	}
	found, _ := loaders.Once(owner.Batch, call, func() (*loaders.SharedCall, error) {
		return loaders.NewSharedCall(model.Each(members, func(field graphql.CollectedField) string { return field.Alias })), nil
	})
	return found
}

// filter chooses the rows that belong to the owners with these ids.
func (o owners) filter(subject query.Subject, ids ...string) query.Filter {
	switch {
	case o.kind == query.Space:
		return nil
	case o.kind == query.Tool:
		return query.And(toolCalls, query.Is(query.Tool, ids...))
	case o.kind == query.Agent && subject == query.Traces:
		return query.HasSpan{Filter: query.Is(query.Agent, ids...)}
	}
	return query.Is(o.kind, ids...)
}

var toolCalls = query.Is(query.Kind, trace.KindTool)
