// Package fault defines the errors that a caller may see. Any other error is internal, and only logged.
package fault

import (
	"context"
	"errors"
	"fmt"
)

// Code classifies an error for callers.
type Code string

// The codes in extensions.code.
const (
	Unauthenticated Code = "UNAUTHENTICATED"
	Forbidden       Code = "FORBIDDEN"
	BadUserInput    Code = "BAD_USER_INPUT"
	LimitExceeded   Code = "LIMIT_EXCEEDED"
	Unavailable     Code = "UNAVAILABLE"
	Timeout         Code = "TIMEOUT"
	Internal        Code = "INTERNAL"
)

// Error has a message for the caller, which says what to change, and a cause for the log.
type Error struct {
	Code    Code
	Message string
	Cause   error
}

// New makes an error that is safe to show.
func New(code Code, format string, args ...any) *Error {
	return Wrap(nil, code, format, args...)
}

// Wrap is New with a cause that the caller never sees.
func Wrap(cause error, code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...), Cause: cause}
}

func (e *Error) Error() string {
	if e.Cause == nil {
		return e.Message
	}
	return e.Message + ": " + e.Cause.Error()
}

func (e *Error) Unwrap() error { return e.Cause }

// Of gives the form of err that a caller may see.
func Of(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		return Wrap(err, Timeout, "the request ran out of time; narrow its range or add a filter")
	}
	return Wrap(err, Internal, "internal error; the server's log has the cause")
}
