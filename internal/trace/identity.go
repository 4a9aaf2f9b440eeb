package trace

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// Hash is the pseudonym that Agent Builder stores in place of an id. It is no secret: whoever guesses
// the id can confirm it.
func Hash(id string) string {
	sum := sha256.Sum256([]byte(id))
	return hex.EncodeToString(sum[:8])
}

// HashedAgentKey is the form in which Agent Builder stores a custom agent's id by default.
func HashedAgentKey(key string) string { return AnonymousName + "-" + Hash(key) }

// AnonymousName is what Agent Builder calls every custom agent and tool by default.
const AnonymousName = "custom"

// Anonymized reports whether Agent Builder hashed the agent's id or hid its name.
func (a Agent) Anonymized() bool {
	hash, ok := strings.CutPrefix(a.Key, AnonymousName+"-")
	hashed := ok && len(hash) == len(Hash("")) && strings.Trim(hash, "0123456789abcdef") == ""
	return hashed || a.Name == AnonymousName
}
