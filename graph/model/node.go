//nolint:revive // the schema describes each method that is a field
package model

import (
	"encoding/base64"
	"slices"
	"strings"

	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/trace"
	"spangraph/loaders"
)

// Node is an object with a global id.
type Node interface{ ID() string }

// SpanID stands beside the fields that name the other kinds of node. A span's key is its
// trace id, a colon and its span id.
const SpanID query.Field = "spanId"

const idVersion = "1"

var (
	nodeKinds  = []query.Field{query.TraceID, SpanID, query.Conversation, query.Agent, query.Tool, query.User}
	idEncoding = base64.RawURLEncoding
)

// NodeID gives the id of a node. It is no secret and grants nothing.
func NodeID(kind query.Field, key loaders.Key) string {
	return idEncoding.EncodeToString([]byte(idVersion + ":" + string(kind) + ":" + key.Space + ":" + key.ID))
}

// ParseNodeID reads what NodeID wrote.
func ParseNodeID(id string) (query.Field, loaders.Key, error) {
	decoded, _ := idEncoding.DecodeString(id) // what does not decode does not encode back
	if parts := strings.SplitN(string(decoded), ":", 4); len(parts) == 4 {
		kind, key := query.Field(parts[1]), loaders.Key{Space: parts[2], ID: parts[3]}
		if slices.Contains(nodeKinds, kind) && NodeID(kind, key) == id {
			return kind, key, nil
		}
	}
	return "", loaders.Key{}, fault.New(fault.BadUserInput,
		"%.60q is not a node id: pass the id field of an object, or look a trace up with space { trace(traceId:) }", id)
}

// Entity is an object that is known by its key, and whose fields are loaded for its whole batch.
type Entity struct {
	Kind  query.Field
	Ref   loaders.Key
	Batch *loaders.Batch
}

// ID is the global id.
func (e *Entity) ID() string { return NodeID(e.Kind, e.Ref) }

// The entities.
type (
	// Space is its own key.
	Space struct{ Entity }
	// Conversation is the traces with one conversation id.
	Conversation struct{ Entity }
	// Agent is known by its key.
	Agent struct{ Entity }
	// Tool is known by its name.
	Tool struct{ Entity }
	// User is known by a pseudonym.
	User struct{ Entity }
)

// NewSpace gives the space with this id.
func NewSpace(id string, batch *loaders.Batch) *Space {
	return &Space{Entity{query.Space, loaders.Key{Space: id, ID: id}, batch}}
}

func entityOf[T ~struct{ Entity }](kind query.Field, key loaders.Key, batch *loaders.Batch) *T {
	if key.ID == "" {
		return nil
	}
	return &T{Entity{kind, key, batch}}
}

// NewConversation gives a member of the batch, or nil for a key without an id.
func NewConversation(key loaders.Key, batch *loaders.Batch) *Conversation {
	return entityOf[Conversation](query.Conversation, key, batch)
}

// NewAgent gives a member of the batch, or nil for a key without an id.
func NewAgent(key loaders.Key, batch *loaders.Batch) *Agent {
	return entityOf[Agent](query.Agent, key, batch)
}

// NewTool gives a member of the batch, or nil for a key without an id.
func NewTool(key loaders.Key, batch *loaders.Batch) *Tool {
	return entityOf[Tool](query.Tool, key, batch)
}

// NewUser gives a member of the batch, or nil for a key without an id.
func NewUser(key loaders.Key, batch *loaders.Batch) *User {
	return entityOf[User](query.User, key, batch)
}

func (s *Space) ID() string { return s.Ref.ID }

func (c *Conversation) ConversationID() string { return c.Ref.ID }
func (c *Conversation) Space() *Space          { return NewSpace(c.Ref.Space, c.Batch) }

func (a *Agent) Key() string { return a.Ref.ID }

func (t *Tool) Name() string     { return t.Ref.ID }
func (t *Tool) Anonymized() bool { return t.Ref.ID == trace.AnonymousName }

func (u *User) Key() string { return u.Ref.ID }
