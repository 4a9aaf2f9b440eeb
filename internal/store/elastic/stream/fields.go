package stream

import (
	"strings"

	"spangraph/internal/query"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// Fields of the documents.
const (
	TraceID     = "trace_id"
	SpanID      = "span_id"
	ParentID    = "parent_span_id"
	Name        = "name"
	Kind        = "kind"
	Duration    = "duration"
	Status      = "status.code"
	Message     = "status.message"
	Scope       = "scope.name"
	EventName   = "event_name"
	Observed    = "observed_timestamp" // which log records have and span events lack
	Links       = "links"
	LinkedTrace = Links + "." + TraceID
	Ignored     = "_ignored" // lists the fields whose values were too long or malformed to index

	AttributePrefix = "attributes."
	ResourcePrefix  = "resource.attributes."
	ScoreName       = AttributePrefix + dialect.EvaluationNameKey
	ScoredResponse  = AttributePrefix + dialect.ResponseIDKey
	Service         = ResourcePrefix + trace.ServiceKey
)

// FieldsOf gives the fields that hold span attributes.
func FieldsOf(keys ...string) []string {
	fields := make([]string, len(keys))
	for i, key := range keys {
		fields[i] = AttributePrefix + key
	}
	return fields
}

// PlainFields gives the fields of plain OpenTelemetry spans, in order of precedence.
func PlainFields(concepts ...dialect.Field) []string {
	return FieldsOf(dialect.Builtin.Plain().Keys(concepts...)...)
}

// FieldOf gives the field that holds an attribute.
func FieldOf(attribute query.Attribute) string {
	if attribute.On == query.Resource {
		return ResourcePrefix + attribute.Key
	}
	return AttributePrefix + attribute.Key
}

// KeyOf gives the key of a span's or a resource's attribute that a field holds.
func KeyOf(field string) (string, bool) {
	if key, ok := strings.CutPrefix(field, AttributePrefix); ok {
		return key, true
	}
	return strings.CutPrefix(field, ResourcePrefix)
}
