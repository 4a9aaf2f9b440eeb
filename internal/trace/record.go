// Package trace holds spans as they were sent, and the counting rules that turn one trace's spans into
// figures. The rules name no emitter: package dialect reads each span for them. It does no I/O.
package trace

import "time"

// Attributes maps keys to string, bool, int64, float64, []any, map[string]any or nil values.
// Bytes are hex text, as Elasticsearch keeps them. Records may share a map: replace it, never edit it.
type Attributes map[string]any

// Keys that OpenTelemetry gives every kind of program.
const (
	ServiceKey   = "service.name" // of the resource
	EventNameKey = "event.name"
)

// Status is a span's outcome. The values are the API's.
type Status string

// The OpenTelemetry status codes.
const (
	StatusUnset Status = "UNSET"
	StatusOK    Status = "OK"
	StatusError Status = "ERROR"
)

// OtelKind is the OpenTelemetry span kind. The values are the API's.
type OtelKind string

// OtelKinds lists the span kinds in the order of their OTLP numbers.
var OtelKinds = []OtelKind{"UNSPECIFIED", "INTERNAL", "SERVER", "CLIENT", "PRODUCER", "CONSUMER"}

// Record is a span as it was sent. Ids are lower-case hex and times are UTC.
type Record struct {
	TraceID  string
	SpanID   string
	ParentID string // empty on a root
	Name     string
	OtelKind OtelKind
	Start    time.Time
	End      time.Time // before Start when the sender gave none

	Status        Status
	StatusMessage string
	TraceState    string

	Attributes        Attributes
	DroppedAttributes uint32
	Resource          Attributes
	Scope             Scope
	Events            []Event
	Links             []Link

	// ContentGap, unless empty, is why a store has taken the span's content away.
	ContentGap ContentGap
}

// Scope names the instrumentation that recorded a span.
type Scope struct {
	Name       string
	Version    string
	Attributes Attributes
}

// Event is a span event or the payload of a log record. Elasticsearch stores both alike.
type Event struct {
	Name       string
	Time       time.Time
	Attributes Attributes
	Body       any        // of a log record; the same types as an attribute
	ContentGap ContentGap // as on a Record
}

// Named gives the event its name from the attribute that older senders put it in and that
// Elasticsearch's writers repeat it in. The attribute then goes, so that both stores show the same.
func (e Event) Named() Event {
	if name := e.Attributes.Text(EventNameKey); e.Name == "" || e.Name == name {
		e.Name = name
		delete(e.Attributes, EventNameKey)
	}
	if len(e.Attributes) == 0 {
		e.Attributes = nil
	}
	return e
}

// Log is an event that arrived apart from its span.
type Log struct {
	TraceID string
	SpanID  string
	Event
}

// Link points at another span.
type Link struct {
	TraceID    string
	SpanID     string
	Attributes Attributes
}

// Ref identifies a trace.
type Ref struct {
	Space   string
	TraceID string
}

// RefsOf names some traces of one space.
func RefsOf(space string, ids []string) []Ref {
	refs := make([]Ref, len(ids))
	for i, id := range ids {
		refs[i] = Ref{space, id}
	}
	return refs
}

// IDsBySpace groups the ids of traces.
func IDsBySpace(refs []Ref) map[string][]string {
	ids := map[string][]string{}
	for _, ref := range refs {
		ids[ref.Space] = append(ids[ref.Space], ref.TraceID)
	}
	return ids
}
