// Package access binds a store to one caller's grant. It is the only place that decides which spaces,
// traces, content and identity a caller sees; docs/access.md has the rules.
package access

import (
	"log/slog"
	"regexp"
	"strings"

	"spangraph/auth"
	"spangraph/internal/fault"
	"spangraph/internal/store"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// Policy holds what is the same for all callers.
type Policy struct {
	dialects     *dialect.Set
	aboveSecrets map[string]bool
	patterns     []string
	opened       *regexp.Regexp
	audit        *slog.Logger
}

// NewPolicy opens the attributes of unknown meaning that match a pattern, in which * stands for any
// text. Reads of content or identity are reported to audit.
func NewPolicy(dialects *dialect.Set, openAttributes []string, audit *slog.Logger) *Policy {
	return &Policy{dialects: dialects, aboveSecrets: keysAbove(dialects.SecretKeys()), patterns: openAttributes, opened: anyOf(openAttributes...), audit: audit}
}

// IsStructure reports whether an attribute is neither content nor identity, wherever it may be.
func (p *Policy) IsStructure(key string) bool { return p.secrecyOf(key) == 0 }

// Opened lists the patterns of the attributes that were opened.
func (p *Policy) Opened() []string { return p.patterns }

// IsOpened reports whether a key matches one of them.
func (p *Policy) IsOpened(key string) bool { return p.opened.MatchString(key) }

// Bind gives the view of the store that the grant allows.
func (p *Policy) Bind(source store.Reader, grant auth.Grant) *Reader {
	reader := &Reader{policy: p, source: source, grant: grant}
	if grant.Has(auth.ContentRead) {
		reader.allowed |= holdsContent
	}
	if grant.Has(auth.IdentityRead) {
		reader.allowed |= holdsIdentity
	}
	if grant.User != "" {
		reader.userKey = trace.Hash(grant.User)
	}
	return reader
}

// CheckWrite refuses a grant that may not add spans to the space.
func CheckWrite(grant auth.Grant, space string) error {
	return checkChange(grant, auth.TracesWrite, space)
}

// CheckWriter refuses a grant that may not add spans anywhere, before its request is read.
func CheckWriter(grant auth.Grant) error { return checkChanger(grant, auth.TracesWrite) }

func checkChange(grant auth.Grant, scope auth.Scope, space string) error {
	if err := checkChanger(grant, scope); err != nil {
		return err
	}
	return checkSpace(grant, space)
}

func checkChanger(grant auth.Grant, scope auth.Scope) error {
	if grant.User != "" {
		return fault.New(fault.Forbidden, "a token that is limited to one user cannot write or delete")
	}
	return checkScope(grant, scope)
}

func checkScope(grant auth.Grant, scope auth.Scope) error {
	if !grant.Has(scope) {
		return fault.New(fault.Forbidden, "this needs a token with the scope %s", scope)
	}
	return nil
}

func checkSpace(grant auth.Grant, space string) error {
	if err := store.CheckSpace(space); err != nil {
		return err
	}
	if !grant.Covers(space) {
		return fault.New(fault.Forbidden, "the token does not grant the space %q", space)
	}
	return nil
}

// anyOf matches whole keys against patterns in which only * has a meaning.
func anyOf(patterns ...string) *regexp.Regexp {
	expressions := make([]string, len(patterns))
	for i, pattern := range patterns {
		expressions[i] = strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "\uFFFD")), `\*`, ".*")
	}
	if len(patterns) == 0 {
		return regexp.MustCompile(`[^\s\S]`) // matches nothing, not even the empty key
	}
	return regexp.MustCompile("^(?s:" + strings.Join(expressions, "|") + ")$")
}
