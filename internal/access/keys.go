package access

import (
	"slices"
	"strings"

	"spangraph/auth"
	"spangraph/internal/trace/content"
	"spangraph/internal/trace/dialect"
)

// secrecy says what a value may hold. Zero is structure, which traces:read alone may see.
type secrecy uint8

const (
	holdsContent secrecy = 1 << iota
	holdsIdentity
	holdsEither = holdsContent | holdsIdentity
)

func (s secrecy) scopes() string {
	switch s {
	case holdsContent:
		return "the scope " + string(auth.ContentRead)
	case holdsIdentity:
		return "the scope " + string(auth.IdentityRead)
	default:
		return "the scopes " + string(auth.ContentRead) + " and " + string(auth.IdentityRead)
	}
}

// classifier knows keys: a dialect.Set on any span, a dialect.Table on the spans that it reads.
type classifier interface {
	ClassOf(key string) dialect.Class
}

// secrecyOf classifies an attribute key wherever it may be.
func (p *Policy) secrecyOf(key string) secrecy { return p.secrecyIn(p.dialects, key) }

// secrecyIn takes whatever is not known to be structure for secret.
func (p *Policy) secrecyIn(known classifier, key string) secrecy {
	class := known.ClassOf(key)
	switch {
	case class == dialect.ClassMixed || blobKeys.MatchString(key):
		return holdsEither
	case class == dialect.ClassContent:
		return holdsContent
	case class == dialect.ClassIdentity:
		return holdsIdentity
	case class == dialect.ClassStructure:
		return 0
	}
	// Elasticsearch can index a value again under a longer name, such as user.id.keyword.
	for i, char := range key {
		if char == '.' && !dialect.IsBare(key[:i]) && known.ClassOf(key[:i]) > dialect.ClassStructure {
			return holdsEither
		}
	}
	if p.opened.MatchString(key) && !p.aboveSecrets[key] {
		return 0
	}
	return holdsEither
}

func (p *Policy) adviceOn(key string) string {
	if p.dialects.ClassOf(key) == dialect.ClassUnknown {
		return "If it holds neither content nor identity, the server can open it to all tokens with --open-attribute"
	}
	return "It is known to hold content or identity, so --open-attribute does not open it"
}

// isMessageKey knows the short keys that are part of the message in a message event. Elsewhere the same
// keys could mean anything.
func isMessageKey(eventName, key string) bool {
	return strings.HasPrefix(eventName, "gen_ai.") &&
		(content.IsMessageField(key) || slices.Contains([]string{"role", "id", "index", "finish_reason"}, key))
}

// secrecyOfBody classifies the body of a log record. An application's own log lines could say anything.
func secrecyOfBody(eventName string) secrecy {
	if strings.HasPrefix(eventName, "gen_ai.") {
		return holdsContent
	}
	return holdsEither
}

// Blobs carry whatever the application passed, user ids and prompts included.
var blobKeys = anyOf("*.invocation_parameters", "*.invocation_parameters.*")

// keysAbove gives keys such as "user", under which an object would hold one of these.
func keysAbove(keys []string) map[string]bool {
	above := map[string]bool{}
	for _, key := range keys {
		for i, char := range key {
			if char == '.' {
				above[key[:i]] = true
			}
		}
	}
	return above
}
