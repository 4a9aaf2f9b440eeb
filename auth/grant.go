// Package auth verifies and mints the JSON Web Tokens that every request needs, and says what each grants.
package auth

import (
	"context"
	"slices"
	"time"
)

// Scope is one permission. None implies another.
type Scope string

// The scopes.
const (
	TracesRead   Scope = "traces:read"
	ContentRead  Scope = "content:read"
	IdentityRead Scope = "identity:read"
	TracesWrite  Scope = "traces:write"
	TracesDelete Scope = "traces:delete"
	ScoresWrite  Scope = "scores:write"
)

// Scopes lists every scope.
var Scopes = []Scope{TracesRead, ContentRead, IdentityRead, TracesWrite, TracesDelete, ScoresWrite}

// AllSpaces stands for every space in a grant's list.
const AllSpaces = "*"

// Grant is what a verified token allows. The zero value allows nothing.
type Grant struct {
	Subject   string
	Spaces    []string
	Scopes    []Scope
	ExpiresAt time.Time
	User      string // a user id; when set, only the traces of that user alone are visible
}

// Has reports whether the grant holds the scope.
func (g Grant) Has(scope Scope) bool { return slices.Contains(g.Scopes, scope) }

// CoversAll reports whether the grant is for every space.
func (g Grant) CoversAll() bool { return slices.Contains(g.Spaces, AllSpaces) }

// Covers reports whether the grant is for this space.
func (g Grant) Covers(space string) bool { return g.CoversAll() || slices.Contains(g.Spaces, space) }

type grantKey struct{}

// WithGrant attaches the caller's grant to a context.
func WithGrant(ctx context.Context, grant Grant) context.Context {
	return context.WithValue(ctx, grantKey{}, grant)
}

// GrantOf gives the caller's grant. Without one it gives the zero Grant, which allows nothing.
func GrantOf(ctx context.Context) Grant {
	grant, _ := ctx.Value(grantKey{}).(Grant)
	return grant
}

// SpaceOr gives the space that was named, else the grant's only one, else the default.
func (g Grant) SpaceOr(named *string, otherwise string) string {
	if named != nil {
		return *named
	} else if granted := slices.Compact(slices.Sorted(slices.Values(g.Spaces))); len(granted) == 1 && !g.CoversAll() {
		return granted[0]
	}
	return otherwise
}
