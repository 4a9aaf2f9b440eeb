package graph

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"spangraph/internal/fault"
	"spangraph/internal/pressure"
)

// Guard is the gqlgen extension that enforces the limits on a query and on the size of its response,
// and reports the cost.
type Guard struct {
	Schema *ast.Schema
	Limits Limits
	// Lookups are the resolvers that a plain selection may have, by names such as "Agent.name".
	Lookups map[string]Lookup
}

const guardName = "Guard"

// ExtensionName implements graphql.HandlerExtension.
func (*Guard) ExtensionName() string { return guardName }

// Validate implements graphql.HandlerExtension.
func (*Guard) Validate(graphql.ExecutableSchema) error { return nil }

// MutateOperationParameters checks the query's shape before gqlgen validates it.
func (g *Guard) MutateOperationParameters(_ context.Context, request *graphql.RawParams) *gqlerror.Error {
	return Shown(checkShape(request.Query, g.Limits))
}

// MutateOperationContext checks the operation's arguments and cost.
func (g *Guard) MutateOperationContext(_ context.Context, operation *graphql.OperationContext) *gqlerror.Error {
	if err := checkConditions(operation, operation.Operation.SelectionSet); err != nil {
		return Shown(err)
	}
	cost, err := costOf(operation, g.Schema, g.Limits)
	if err == nil {
		operation.Stats.SetExtension(guardName, cost)
	}
	return Shown(err)
}

// Shown gives the form of err that a caller may see, or nil for nil. It keeps the fault in Err, which is
// never sent, for the log and the HTTP status.
func Shown(err error) *gqlerror.Error {
	if err == nil {
		return nil
	}
	known := fault.Of(err)
	return &gqlerror.Error{Err: known, Message: known.Message, Extensions: map[string]any{"code": string(known.Code)}}
}

// Failure gives a response that holds nothing but the error, as the server presents it.
func Failure(ctx context.Context, err error) *graphql.Response {
	ctx = graphql.WithFreshResponseContext(ctx)
	graphql.AddError(ctx, err)
	return &graphql.Response{Errors: graphql.GetErrors(ctx), Extensions: map[string]any{}}
}

// InterceptResponse measures one response, and replaces it with an error if it grows too large or takes
// too long to write.
func (g *Guard) InterceptResponse(ctx context.Context, next graphql.ResponseHandler) *graphql.Response {
	running, stop := context.WithCancel(ctx)
	defer stop()
	// A response is in memory about three times over: as values, and in a buffer that doubles.
	m := &meter{limits: g.Limits, ended: ctx.Err, stop: stop, spend: func(bytes int64) error { return pressure.Spend(running, 3*bytes) }}
	response := next(context.WithValue(running, meterKey{}, m))
	if response == nil {
		return nil
	}
	if excess := m.excess.Load(); excess != nil {
		known := response.Errors
		response = Failure(ctx, excess)
		if excess.Code == fault.Timeout && len(known) > 0 { // a store says better what took too long
			response.Errors = slices.Concat(known, response.Errors)
		}
	}
	if graphql.HasOperationContext(ctx) {
		if cost, ok := graphql.GetOperationContext(ctx).Stats.GetExtension(guardName).(int); ok {
			response.Extensions["cost"] = cost
		}
	}
	return response
}

// InterceptField counts what a field adds to the response, and writes it at once if it is plain.
func (g *Guard) InterceptField(ctx context.Context, next graphql.Resolver) (any, error) {
	m, ok := ctx.Value(meterKey{}).(*meter)
	if !ok { // a subscription that is starting
		return next(ctx)
	}
	if m.stopped() {
		return graphql.Null, nil
	}
	result, err := next(ctx)
	if err != nil && m.ended() == nil { // past the deadline it would cost the siblings their data
		m.add(1, 0) // an error is an object too
	}
	value := reflect.ValueOf(result)
	if err != nil || result == nil || value.IsZero() {
		return result, err
	}
	field := graphql.GetFieldContext(ctx).Field
	if len(field.Selections) == 0 {
		if text := reflect.Indirect(value); text.Kind() == reflect.String {
			m.add(0, text.Len())
		}
		return result, nil
	}

	layout := m.layoutOf(compiler{g.Schema, graphql.GetOperationContext(ctx), g.Lookups}, field, value.Type())
	if layout.write != nil {
		out := &output{ctx: ctx, meter: m}
		if layout.write(out, value); !out.failed {
			out.count()
			return out, nil
		}
		out.discard()
	}
	objects := 1
	if value.Kind() == reflect.Slice {
		objects = value.Len()
	}
	if !m.add(objects, objects*layout.keyBytes) {
		return graphql.Null, nil
	}
	return result, nil
}

type meterKey struct{}

// meter counts the objects and, roughly, the bytes of one response.
type meter struct {
	limits         Limits
	ended          func() error
	stop           context.CancelFunc
	spend          func(bytes int64) error
	objects, bytes atomic.Int64
	excess         atomic.Pointer[fault.Error]
	layouts        sync.Map
}

func (m *meter) stopped() bool { return m.excess.Load() != nil }

// add reports whether the response is still within its limits and its time, and stops its work if not.
func (m *meter) add(objects, bytes int) bool {
	const mend = "ask for smaller pages or fewer fields"
	switch {
	case m.stopped():
	case m.ended() != nil:
		m.excess.Store(fault.Of(m.ended()))
	case m.objects.Add(int64(objects)) > int64(m.limits.Objects):
		m.excess.Store(fault.New(fault.LimitExceeded, "the response has more than the limit of %d objects; %s", m.limits.Objects, mend))
	case m.bytes.Add(int64(bytes)) > int64(m.limits.ResponseBytes):
		m.excess.Store(fault.New(fault.LimitExceeded, "the response is larger than the limit of %d bytes; %s", m.limits.ResponseBytes, mend))
	case m.spend(int64(bytes)) != nil:
		m.excess.Store(fault.Of(context.DeadlineExceeded))
	default:
		return true
	}
	m.stop()
	return false
}

// layout is how the objects of one field of the query are written.
type layout struct {
	write    writer // nil leaves them to gqlgen
	keyBytes int    // of each object, without its texts
}

func (m *meter) layoutOf(c compiler, field graphql.CollectedField, goType reflect.Type) *layout {
	if known, ok := m.layouts.Load(PlaceOf(field)); ok {
		return known.(*layout)
	}
	made := &layout{write: c.value(goType, field.Definition.Type, field.Selections)}
	for _, child := range graphql.CollectFields(c.operation, field.Selections, nil) {
		made.keyBytes += len(child.Alias) + len(`"":null,`)
	}
	m.layouts.Store(PlaceOf(field), made)
	return made
}

// Place identifies a field of the query together with all that is selected of it there. It is the same
// for every parent object, because gqlgen collects the fields of each selection set once.
type Place struct {
	field      *ast.Field
	selections *ast.Selection
}

// PlaceOf gives the field's place.
func PlaceOf(field graphql.CollectedField) Place {
	if len(field.Selections) == 0 {
		return Place{field: field.Field}
	}
	return Place{field.Field, &field.Selections[0]}
}
