package server

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"spangraph/graph"
	"spangraph/internal/fault"
)

// persistedQueryNotFound is the one code that is not ours: clients resend the query when they see it.
const persistedQueryNotFound = "PERSISTED_QUERY_NOT_FOUND"

// Result is a GraphQL response. It has no Data when the request was refused before it ran.
type Result struct {
	Errors     gqlerror.List   `json:"errors,omitempty"`
	Data       json.RawMessage `json:"data,omitempty"`
	Extensions map[string]any  `json:"extensions,omitempty"`

	release func() // its room in the outbox, if it has any
}

func refusal(err error) *Result {
	return &Result{Errors: gqlerror.List{graph.Shown(err)}}
}

// presentFieldError hides all that is not known to be fit for the caller.
func presentFieldError(ctx context.Context, err error) *gqlerror.Error {
	located, _ := errors.AsType[*gqlerror.Error](err)
	if located == nil {
		located = gqlerror.WrapPath(graphql.GetPath(ctx), err)
	}
	known := fault.Of(err)
	// gqlgen reports an argument that it cannot read as a plain error, before the field has its arguments.
	if field := graphql.GetFieldContext(ctx); known.Code == fault.Internal && field != nil && field.Args == nil &&
		field.Field.Field != nil && len(field.Field.Arguments) > 0 {
		known = fault.New(fault.BadUserInput, "%s", located.Message)
	}
	presented := graph.Shown(known)
	presented.Path, presented.Locations = located.Path, located.Locations
	return presented
}

// presentRequestError gives a code to an error from before execution. Those of the parser and the
// validator speak only of the caller's own document.
func presentRequestError(err *gqlerror.Error) *gqlerror.Error {
	known, ok := errors.AsType[*fault.Error](err.Err)
	switch {
	case ok:
	case err.Extensions["code"] == persistedQueryNotFound:
		known = fault.New(persistedQueryNotFound, "%s", err.Message)
	case strings.HasPrefix(err.Message, "exceeded "):
		known = fault.New(fault.LimitExceeded, "the query %s; split it", err.Message)
	case len(err.Path) > 0:
		known = fault.New(fault.BadUserInput, "%s: %s", err.Path, err.Message)
	default:
		known = fault.New(fault.BadUserInput, "%s", err.Message)
	}
	presented := graph.Shown(known)
	presented.Locations = err.Locations
	return presented
}

func recovered(_ context.Context, value any) error { return fault.OfPanic(value) }

// httpStatus is the cause of a fault whose status is the same for every media type.
type httpStatus int

func (s httpStatus) Error() string { return http.StatusText(int(s)) }

func withStatus(status int, code fault.Code, format string, args ...any) error {
	return fault.Wrap(httpStatus(status), code, format, args...)
}

// statusOf follows GraphQL over HTTP. Under application/json, a request that is well formed gets 200
// even when its document is refused; the newer media type tells that by the status.
func statusOf(result *Result, mediaType string) int {
	if result.Data != nil {
		return http.StatusOK
	}
	known := fault.Of(result.Errors[0].Err)
	if status, ok := errors.AsType[httpStatus](known); ok {
		return int(status)
	}
	switch {
	case known.Code == fault.Unauthenticated:
		return http.StatusUnauthorized
	case known.Code == fault.Unavailable:
		return http.StatusServiceUnavailable
	case known.Code == fault.Timeout:
		return http.StatusGatewayTimeout
	case known.Code == fault.Internal:
		return http.StatusInternalServerError
	case mediaType == plainJSON:
		return http.StatusOK
	case known.Code == fault.Forbidden:
		return http.StatusForbidden
	default:
		return http.StatusBadRequest
	}
}
