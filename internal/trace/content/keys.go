package content

import "spangraph/internal/trace/dialect"

// The fields of an event that carries one message.
const (
	eventContentField     = "content"
	eventMessageField     = "message"
	eventToolCallsField   = "tool_calls"
	eventToolResultsField = "tool.result"
)

// IsMessageField reports whether a key is one of those, such as "message", that are known to hold
// content only in MessageEvents.
func IsMessageField(name string) bool {
	found, _ := dialect.Builtin.Plain().Content().Find(name)
	return found != nil && found.Use == dialect.EventField
}

// IsSearchedKey reports whether SearchText reads this attribute of a span or an event. It also
// reads the bodies of MessageEvents.
func IsSearchedKey(keys *dialect.ContentKeys, name string) bool {
	found, _ := keys.Find(name)
	return found != nil && found.Use <= dialect.EventField || name == dialect.EventBodyKey
}
