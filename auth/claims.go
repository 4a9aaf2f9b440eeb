package auth

import (
	"cmp"
	"slices"
	"strings"

	"github.com/golang-jwt/jwt/v5"

	"spangraph/internal/store"
)

// ClaimNames says where a token keeps its grant. A name is a claim's whole name, which may be a URL,
// or a path through nested objects such as realm_access.roles. An empty name is the default.
type ClaimNames struct {
	Spaces string
	Scope  string
	User   string // once it is set, every token must have the claim
}

func (n ClaimNames) spaces() string { return cmp.Or(n.Spaces, "spaces") }
func (n ClaimNames) scope() string  { return cmp.Or(n.Scope, "scope") }
func (n ClaimNames) user() string   { return cmp.Or(n.User, "user") }

// read takes the grant from claims whose signature, expiry, audience and issuer are good.
func (n ClaimNames) read(claims jwt.MapClaims) (Grant, error) {
	subject, _ := claims["sub"].(string)
	if subject == "" {
		return Grant{}, refuse("the token needs a sub claim")
	}
	expiry, err := claims.GetExpirationTime()
	if err != nil || expiry == nil {
		return Grant{}, refuse("the token needs an exp claim")
	}
	grant := Grant{Subject: subject, ExpiresAt: expiry.UTC()}

	if grant.Spaces, err = words(claims, n.spaces()); err != nil {
		return Grant{}, err
	}
	// A claim of roles or groups holds other things besides spaces.
	grant.Spaces = slices.DeleteFunc(grant.Spaces, func(space string) bool { return space != AllSpaces && store.CheckSpace(space) != nil })
	scopes, err := words(claims, n.scope())
	if err != nil {
		return Grant{}, err
	}
	for _, scope := range Scopes {
		if slices.Contains(scopes, string(scope)) {
			grant.Scopes = append(grant.Scopes, scope)
		}
	}

	// A token without a user sees everyone, so a claim that failed to arrive must not pass for that.
	if user, present := lookUp(claims, n.user()); present || n.User != "" {
		if grant.User, _ = user.(string); grant.User == "" {
			return Grant{}, refuse("the token's %s claim must be a user id: text that is not empty", n.user())
		}
	}
	return grant, nil
}

// words reads a list of texts, or one text of words between blanks. A missing claim grants nothing.
func words(claims jwt.MapClaims, name string) ([]string, error) {
	malformed := refuse("the token's %s claim must be a list of texts, or words separated by blanks", name)
	switch value, _ := lookUp(claims, name); value := value.(type) {
	case nil:
		return nil, nil
	case string:
		return strings.Fields(value), nil
	case []any:
		texts := make([]string, len(value))
		for i, item := range value {
			var ok bool
			if texts[i], ok = item.(string); !ok {
				return nil, malformed
			}
		}
		return texts, nil
	default:
		return nil, malformed
	}
}

// lookUp tries the whole name first, then each dot in it as a step into an object, since the names
// of the steps may hold dots themselves.
func lookUp(object map[string]any, name string) (any, bool) {
	if value, ok := object[name]; ok {
		return value, true
	}
	for i, char := range name {
		if inner, ok := object[name[:i]].(map[string]any); ok && char == '.' {
			if value, ok := lookUp(inner, name[i+1:]); ok {
				return value, true
			}
		}
	}
	return nil, false
}
