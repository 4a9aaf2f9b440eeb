package server

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"math"
	"sync"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/executor"
	"github.com/99designs/gqlgen/graphql/handler/extension"
	"github.com/vektah/gqlparser/v2/ast"

	"spangraph/auth"
	"spangraph/internal/access"
	"spangraph/internal/fault"
	"spangraph/internal/pressure"
	"spangraph/resolvers"
)

const (
	persistedQueryBytes = 8 << 20
	parsedQueryBytes    = 512 << 10 // of query text; its parsed form is some fifty times the size
	maxRequestErrors    = 20
)

// Executor runs GraphQL operations under the grant in their context, and under every limit. All
// transports go through it.
type Executor struct {
	engine  *executor.Executor
	limits  Limits
	quotas  *quotas
	outbox  *outbox
	metrics *metrics
	logger  *slog.Logger
}

func newExecutor(config Config, metrics *metrics) *Executor {
	schema, extensions := resolvers.New(resolvers.Config{
		Reader: func(ctx context.Context) *access.Reader { return config.Policy.Bind(config.Store, auth.GrantOf(ctx)) },
		Rules:  config.Rules,
		Limits: config.Limits.Query,
		Worked: metrics.countWork,
	})
	engine := executor.New(schema)
	engine.SetErrorPresenter(presentFieldError)
	engine.SetRecoverFunc(recovered)
	engine.SetQueryCache(newTextCache(parsedQueryBytes, func(query string, _ *ast.QueryDocument) int { return len(query) }))
	engine.Use(extension.Introspection{})
	engine.Use(extension.AutomaticPersistedQuery{
		Cache: ownQueries{newTextCache(persistedQueryBytes, func(key, query string) int { return len(key) + len(query) })},
	})
	for _, extension := range extensions {
		engine.Use(extension)
	}
	engine.AroundFields(startEventClock)
	return &Executor{engine: engine, limits: config.Limits, quotas: newQuotas(config.Limits), outbox: newOutbox(), metrics: metrics, logger: config.Logger}
}

// Execute runs a query for the caller whose grant is in ctx. It is for handlers that answer through
// GraphQL and have charged the rate limit themselves; it refuses mutations and subscriptions. Numbers in
// variables are json.Number, int or float64.
func (e *Executor) Execute(ctx context.Context, query string, variables map[string]any) *Result {
	operation, refused := e.check(ctx, &graphql.RawParams{Query: query, Variables: variables})
	if refused != nil {
		return refused
	}
	if operation.Operation.Operation != ast.Query {
		return e.refuse(ctx, fault.New(fault.BadUserInput, "only queries can be run here, not a %s", operation.Operation.Operation))
	}
	result := e.answer(ctx, operation)
	result.sent()
	return result
}

// charge takes one operation from the caller's rate limit, or refuses it.
func (e *Executor) charge(ctx context.Context) (refused *Result) {
	if err := e.quotas.operation(auth.GrantOf(ctx).Subject); err != nil {
		return e.refuse(ctx, err)
	}
	return nil
}

// prepare charges and checks a request, or refuses it.
func (e *Executor) prepare(ctx context.Context, params *graphql.RawParams) (operation *graphql.OperationContext, refused *Result) {
	if refused := e.charge(ctx); refused != nil {
		return nil, refused
	}
	return e.check(ctx, params)
}

// check parses and validates a request, or refuses it.
func (e *Executor) check(ctx context.Context, params *graphql.RawParams) (operation *graphql.OperationContext, refused *Result) {
	defer func() { // a WebSocket's operations run outside net/http's own recovery
		if value := recover(); value != nil {
			operation, refused = nil, e.refuse(ctx, recovered(ctx, value))
		}
	}()
	if !time.Now().Before(auth.GrantOf(ctx).ExpiresAt) {
		return nil, e.refuse(ctx, auth.Expired())
	}
	operation, errs := e.engine.CreateOperationContext(graphql.StartOperationTrace(ctx), params)
	if len(errs) == 0 {
		return operation, nil
	}
	refused = &Result{}
	for _, err := range errs[:min(len(errs), maxRequestErrors)] {
		refused.Errors = append(refused.Errors, presentRequestError(err))
	}
	return nil, e.observe(ctx, refused)
}

// answer runs a query or a mutation.
func (e *Executor) answer(ctx context.Context, operation *graphql.OperationContext) *Result {
	started, caller := time.Now(), ctx
	ctx, cancel := context.WithTimeout(ctx, e.limits.Timeout)
	defer cancel()
	responses, ctx := e.engine.DispatchOperation(ctx, operation)
	result := e.next(ctx, caller, responses)
	if result == nil {
		result = e.refuse(ctx, ctx.Err())
	}
	e.metrics.operations.WithLabelValues(string(operation.Operation.Operation)).Observe(time.Since(started).Seconds())
	return result
}

// subscribe starts a subscription, or refuses it. It is listening by the time it returns. The caller
// must range over the results, which end with ctx.
func (e *Executor) subscribe(ctx context.Context, operation *graphql.OperationContext) (iter.Seq[*Result], *Result) {
	release, err := e.quotas.subscription(auth.GrantOf(ctx).Subject)
	if err != nil {
		return nil, e.refuse(ctx, err)
	}
	ctx, cancel := context.WithCancel(ctx)
	responses, ctx := e.engine.DispatchOperation(ctx, operation)
	return func(yield func(*Result) bool) {
		e.metrics.subscriptions.Inc()
		defer e.metrics.subscriptions.Dec()
		defer release()
		defer cancel()
		for {
			result := e.nextEvent(ctx, responses)
			if result == nil || ctx.Err() != nil || !yield(result) || result.Data == nil {
				return
			}
		}
	}, nil
}

type eventClockKey struct{}

// nextEvent gives an event the time that a query has. The wait for it does not count, so its clock
// starts with its first field.
func (e *Executor) nextEvent(caller context.Context, responses graphql.ResponseHandler) *Result {
	ctx, cancel := context.WithCancel(caller)
	defer cancel()
	clock := time.AfterFunc(math.MaxInt64, cancel)
	defer clock.Stop()
	return e.next(context.WithValue(ctx, eventClockKey{}, sync.OnceFunc(func() { clock.Reset(e.limits.Timeout) })), caller, responses)
}

func startEventClock(ctx context.Context, next graphql.Resolver) (any, error) {
	if start, ok := ctx.Value(eventClockKey{}).(func()); ok {
		start()
	}
	return next(ctx)
}

// next gives an operation's next result, or nil after the last. The caller's context outlasts the operation's.
func (e *Executor) next(ctx, caller context.Context, responses graphql.ResponseHandler) (result *Result) {
	defer func() {
		if value := recover(); value != nil {
			result = e.refuse(ctx, recovered(ctx, value))
		}
	}()
	ctx, end := pressure.WithBudget(ctx)
	defer end()
	response := responses(ctx)
	if response == nil {
		return nil
	}
	result = &Result{Errors: response.Errors, Data: response.Data, Extensions: response.Extensions}
	if err := e.outbox.reserve(ctx, caller, result); err != nil { // meanwhile it keeps its turn at memory
		return e.refuse(ctx, err)
	}
	return e.observe(ctx, result)
}

func (e *Executor) refuse(ctx context.Context, err error) *Result {
	return e.observe(ctx, refusal(err))
}

// observe counts a result's errors, and logs the first of each code that is the server's own trouble.
// The messages of the others can quote the caller's input, so they stay out of the log.
func (e *Executor) observe(ctx context.Context, result *Result) *Result {
	if errors.Is(ctx.Err(), context.Canceled) {
		return result // the caller left, and all else followed from that
	}
	seen := map[fault.Code]bool{}
	for _, err := range result.Errors {
		known := fault.Of(err.Err)
		if seen[known.Code] {
			continue
		}
		seen[known.Code] = true
		e.metrics.errors.WithLabelValues(string(known.Code)).Inc()
		if level, ours := logLevels[known.Code]; ours {
			e.logger.Log(ctx, level, "a request failed", "code", known.Code, "subject", auth.GrantOf(ctx).Subject, "error", known.Error())
		}
	}
	return result
}

var logLevels = map[fault.Code]slog.Level{
	fault.Internal:    slog.LevelError,
	fault.Unavailable: slog.LevelWarn,
	fault.Timeout:     slog.LevelWarn,
}
