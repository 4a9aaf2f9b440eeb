// Package resolvers answers the fields of the schema that need I/O: it turns arguments and selected
// fields into requests to a reader that is bound to the caller's grant.
package resolvers

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"spangraph/graph"
	"spangraph/graph/generated"
	"spangraph/graph/model"
	"spangraph/internal/access"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/trace"
	"spangraph/loaders"
)

// Config sets up the API.
type Config struct {
	// Reader gives the store as the context's caller may see it.
	Reader func(ctx context.Context) *access.Reader
	Rules  trace.Rules
	Limits graph.Limits
	Clock  func() time.Time // nil is time.Now
	// Worked, unless nil, is told the store's work for each response.
	Worked func(*store.Tally)
}

// New gives the executable schema and the extensions that it cannot run without. Use them in this
// order, and after an extension that supplies the text of persisted queries.
func New(config Config) (graphql.ExecutableSchema, []graphql.HandlerExtension) {
	config.Limits = config.Limits.OrDefaults()
	if config.Clock == nil {
		config.Clock = time.Now
	}
	// Loading, limits and figures all take a response to be sent whole.
	schema := *generated.NewExecutableSchema(generated.Config{}).Schema()
	schema.Directives = maps.Clone(schema.Directives)
	delete(schema.Directives, "defer")

	return generated.NewExecutableSchema(generated.Config{Schema: &schema, Resolvers: root{}}),
		[]graphql.HandlerExtension{&requests{config}, &graph.Guard{Schema: &schema, Limits: config.Limits, Lookups: lookups}}
}

var lookups = map[string]graph.Lookup{
	"Agent.name":       graph.LookupOf(agentResolver{}.Name),
	"Agent.anonymized": graph.LookupOf(agentResolver{}.Anonymized),
	"User.userId":      graph.LookupOf(userResolver{}.UserID),
	"User.name":        graph.LookupOf(userResolver{}.Name),
	"User.displayName": graph.LookupOf(userResolver{}.DisplayName),
}

type root struct{}

func (root) Query() generated.QueryResolver               { return queryResolver{} }
func (root) Mutation() generated.MutationResolver         { return mutationResolver{} }
func (root) Subscription() generated.SubscriptionResolver { return subscriptionResolver{} }
func (root) Space() generated.SpaceResolver               { return spaceResolver{} }
func (root) Trace() generated.TraceResolver               { return traceResolver{} }
func (root) Conversation() generated.ConversationResolver { return conversationResolver{} }
func (root) Agent() generated.AgentResolver               { return agentResolver{} }
func (root) Tool() generated.ToolResolver                 { return toolResolver{} }
func (root) User() generated.UserResolver                 { return userResolver{} }

// request is what the fields of one response share.
type request struct {
	loaders.Loaders
	limits graph.Limits
	rules  trace.Rules
	batch  *loaders.Batch // of the root fields
	// now is read when it is first needed, since a subscription's response begins by waiting.
	now func() time.Time
}

type requestKey struct{}

func requestOf(ctx context.Context) *request { return ctx.Value(requestKey{}).(*request) }

// reader is the only way to the store.
func reader(ctx context.Context) *access.Reader { return requestOf(ctx).Reader }

// requests is the extension that gives each response its request, and reports the work that it took.
type requests struct{ config Config }

func (*requests) ExtensionName() string                   { return "Requests" }
func (*requests) Validate(graphql.ExecutableSchema) error { return nil }

func (r *requests) begin(ctx context.Context) context.Context {
	return context.WithValue(ctx, requestKey{}, &request{
		Loaders: loaders.Loaders{Reader: r.config.Reader(ctx)},
		limits:  r.config.Limits,
		rules:   r.config.Rules,
		batch:   loaders.BatchOfKeys(),
		now:     sync.OnceValue(r.config.Clock),
	})
}

// stream is what a subscription tells its responses.
type stream struct {
	lastEvent atomic.Pointer[time.Time]
	failure   atomic.Pointer[error]
}

type streamKey struct{}

func (r *requests) InterceptOperation(ctx context.Context, next graphql.OperationHandler) graphql.ResponseHandler {
	if graphql.GetOperationContext(ctx).Operation.Operation == ast.Subscription {
		ctx = context.WithValue(r.begin(ctx), streamKey{}, &stream{})
	}
	return next(ctx)
}

func (r *requests) InterceptResponse(ctx context.Context, next graphql.ResponseHandler) *graphql.Response {
	start := time.Now()
	ctx, tally := store.WithTally(ctx)
	ctx = r.begin(ctx)
	response := next(ctx)
	if r.config.Worked != nil {
		r.config.Worked(tally)
	}
	if s, ok := ctx.Value(streamKey{}).(*stream); ok {
		if event := s.lastEvent.Load(); event != nil && event.After(start) {
			start = *event
		}
		if response == nil {
			if failure := s.failure.Swap(nil); failure != nil {
				return graph.Failure(ctx, *failure)
			}
		}
	}
	if response == nil || response.Extensions["cost"] == nil { // a query that was refused did no work
		return response
	}
	response.Extensions["durationMs"] = query.Milliseconds(time.Since(start).Round(time.Microsecond))
	if warnings := tally.Warnings(); len(warnings) > 0 {
		response.Extensions["warnings"] = model.Each(warnings, func(w trace.Warning) map[string]string {
			return map[string]string{"code": w.Code, "message": w.Message}
		})
	}
	// The work depends on everybody's traces. It would tell one user which ids exist, and when others were active.
	if reader(ctx).UserKey() == "" {
		response.Extensions["backendRequests"] = tally.Requests.Load()
		response.Extensions["cacheHits"] = tally.CacheHits.Load()
		response.Extensions["cacheMisses"] = tally.CacheMisses.Load()
	}
	return response
}
