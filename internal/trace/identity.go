package trace

import (
	"cmp"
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

// UserOf reads the user that attributes name. The key is the same whether the id or its hash was stored.
func UserOf(attributes Attributes) User { return userIn(attributes.unmarked()) }

func userIn(attributes lookup) User {
	user := User{Key: attributes.text(UserHashKey), ID: attributes.text(UserIDKeys...)}
	if user.Key == "" && user.ID != "" {
		user.Key = Hash(user.ID)
	}
	if user.Key != "" {
		user.Name = attributes.text(UserNameKey)
	}
	return user
}

func userOf(span *Span) User {
	user := userIn(span.attributes())
	if span.Dialect == DialectGoogleADK { // it names the user on log records alone
		for _, event := range span.Events {
			if id := event.Attributes.Text(UserIDKeys...); id != "" && user.Key == "" {
				user = User{Key: Hash(id), ID: id}
			}
		}
	}
	return user
}

func agentOf(span *Span) Agent {
	attributes := span.attributes()
	id, name := attributes.text(AgentIDKey), attributes.text(AgentNameKeys...)
	if name == "" && span.Dialect == DialectOpenInference {
		name = langChainAgent(attributes)
	}
	// Vercel names a run after its model or its function, and no agent is called that.
	if name == "" && id == "" && (span.Kind == KindAgent || span.Kind == KindRound) && span.Dialect != DialectVercel {
		name = cmp.Or(attributes.text(EntityNameKey), subjectOf(span.Record.Name))
	}
	if span.Dialect == DialectAgentBuilder { // every custom agent's name can be "custom"
		return Agent{Key: cmp.Or(id, name), Name: name}
	}
	return Agent{Key: cmp.Or(name, id), Name: name} // elsewhere an id is often new for each run
}

func conversationOf(span *Span) string {
	id := span.attributes().text(ConversationKeys...)
	if id == "sessionId" && span.Dialect == DialectBallerina { // shared by all runs that were given no session
		return ""
	}
	return id
}
