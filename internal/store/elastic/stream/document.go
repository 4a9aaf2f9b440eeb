package stream

import (
	"slices"
	"strings"
	"time"

	"spangraph/internal/store/elastic/client"
	"spangraph/internal/trace"
)

// document is a span, a span event or a log record as the OpenTelemetry mapping stores it.
type document map[string]any

func documentOf(value any) document {
	d, _ := value.(map[string]any)
	return d
}

func (d document) text(key string) string { return trace.AsText(d[key]) }

// object also gathers an object's fields from dotted keys, which is how a columnar index gives them.
func (d document) object(key string) document {
	object := documentOf(d[key])
	if object != nil {
		return object
	}
	for path, value := range d {
		if field, found := strings.CutPrefix(path, key+"."); found {
			if object == nil {
				object = document{}
			}
			object[field] = value
		}
	}
	return object
}

func (d document) attributes() trace.Attributes { return trace.Attributes(d.object("attributes")) }

// NamespaceOf gives the space that a document's _source names.
func NamespaceOf(source map[string]any) string {
	return document(source).object("data_stream").text("namespace")
}

// RecordOf reads a span.
func RecordOf(h client.Hit) trace.Record { return RecordAt(h.Source, h.Time()) }

// RecordAt reads the _source of a span whose time is known.
func RecordAt(source map[string]any, start time.Time) trace.Record {
	d := documentOf(client.Native(source))
	status, scope := d.object("status"), d.object("scope")
	dropped, _ := d["dropped_attributes_count"].(int64)
	return trace.Record{
		TraceID: d.text(TraceID), SpanID: d.text(SpanID), ParentID: d.text(ParentID),
		Name: d.text(Name), OtelKind: otelKindOf(d.text(Kind)), TraceState: d.text("trace_state"),
		Start: start, End: endOf(start, d[Duration]),
		Status: statusOf(status.text("code")), StatusMessage: status.text("message"),
		Attributes: d.attributes(), DroppedAttributes: uint32(dropped), Resource: d.object("resource").attributes(),
		Scope: trace.Scope{Name: scope.text("name"), Version: scope.text("version"), Attributes: scope.attributes()}, Links: d.links(),
	}
}

func (d document) links() (links []trace.Link) {
	for _, item := range ListOf(d[Links]) {
		link := documentOf(item)
		links = append(links, trace.Link{TraceID: link.text(TraceID), SpanID: link.text(SpanID), Attributes: link.attributes()})
	}
	// A columnar index keeps the order of the ids, but not which link had which attribute.
	if traces, spans := ListOf(d[Links+"."+TraceID]), ListOf(d[Links+"."+SpanID]); len(traces) == len(spans) {
		for i := range traces {
			links = append(links, trace.Link{TraceID: trace.AsText(traces[i]), SpanID: trace.AsText(spans[i])})
		}
	}
	return links
}

// IsLogRecord tells a log record from a span event.
func IsLogRecord(h client.Hit) bool { return h.Source[Observed] != nil }

// LogOf reads a span event or a log record.
func LogOf(h client.Hit) trace.Log { return LogAt(h.Source, h.Time()) }

// LogAt reads the _source of one whose time is known.
func LogAt(source map[string]any, at time.Time) trace.Log {
	d := documentOf(client.Native(source))
	event := trace.Event{Name: d.text(EventName), Time: at, Attributes: d.attributes()}.Named()
	body := d.object("body")
	if event.Body = body["structured"]; event.Body == nil {
		event.Body = body["text"]
	}
	return trace.Log{TraceID: d.text(TraceID), SpanID: d.text(SpanID), Event: event}
}

// ListOf reads a value that may be one item or several.
func ListOf(value any) []any {
	if items, ok := value.([]any); ok || value == nil {
		return items
	}
	return []any{value}
}

// endOf gives no end for a span that had none, which writers store as no duration or one beyond int64.
func endOf(start time.Time, duration any) time.Time {
	if nanoseconds, ok := duration.(int64); ok {
		return start.Add(time.Duration(nanoseconds))
	}
	return time.Time{}
}

func statusOf(code string) trace.Status {
	for _, status := range []trace.Status{trace.StatusOK, trace.StatusError} {
		if strings.EqualFold(code, string(status)) {
			return status
		}
	}
	return trace.StatusUnset
}

func otelKindOf(name string) trace.OtelKind {
	return trace.OtelKinds[max(slices.IndexFunc(trace.OtelKinds, func(kind trace.OtelKind) bool { return strings.EqualFold(name, string(kind)) }), 0)]
}

// MaybeSynthetic is false for a _source that is surely the one that was sent. Elasticsearch spells a time in one way.
func MaybeSynthetic(h client.Hit) bool {
	return h.Source[client.TimestampField] == h.Time().Format("2006-01-02T15:04:05.000Z")
}
