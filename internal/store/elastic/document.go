package elastic

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"spangraph/internal/trace"
)

// document is a span, a span event or a log record as the OpenTelemetry mapping stores it.
type document map[string]any

func documentOf(value any) document {
	d, _ := value.(map[string]any)
	return d
}

func (d document) text(key string) string { return trace.AsText(d[key]) }

func (d document) attributes() trace.Attributes { return trace.Attributes(documentOf(d["attributes"])) }

// native turns decoded JSON into the types of trace.Attributes, in place.
func native(value any) any {
	switch v := value.(type) {
	case json.Number:
		return nativeNumber(v)
	case []any:
		for i := range v {
			v[i] = native(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = native(v[key])
		}
	}
	return value
}

func nativeNumber(text json.Number) any {
	if whole, err := text.Int64(); err == nil {
		return whole
	}
	if number, err := text.Float64(); err == nil {
		return number
	}
	return text.String()
}

// time comes from the sort value, since writers spell the timestamp in three ways.
func (h hit) time() time.Time {
	millis, _ := native(h.Sort[0]).(int64)
	return time.UnixMilli(millis).UTC()
}

func (h hit) record() trace.Record {
	d := documentOf(native(h.Source))
	status, scope := documentOf(d["status"]), documentOf(d["scope"])
	dropped, _ := d["dropped_attributes_count"].(int64)
	record := trace.Record{
		TraceID: d.text(traceIDField), SpanID: d.text(spanIDField), ParentID: d.text(parentField),
		Name: d.text(nameField), OtelKind: otelKindOf(d.text(kindField)), TraceState: d.text("trace_state"),
		Start: h.time(), End: endOf(h.time(), d[durationField]),
		Status: statusOf(status.text("code")), StatusMessage: status.text("message"),
		Attributes: d.attributes(), DroppedAttributes: uint32(dropped), Resource: documentOf(d["resource"]).attributes(),
		Scope: trace.Scope{Name: scope.text("name"), Version: scope.text("version"), Attributes: scope.attributes()},
	}
	for _, item := range listOf(d["links"]) {
		link := documentOf(item)
		record.Links = append(record.Links, trace.Link{TraceID: link.text(traceIDField), SpanID: link.text(spanIDField), Attributes: link.attributes()})
	}
	return record
}

// observedField is what log records have and span events lack.
const observedField = "observed_timestamp"

func (h hit) isLogRecord() bool { return h.Source[observedField] != nil }

func (h hit) log() trace.Log {
	d := documentOf(native(h.Source))
	event := trace.Event{Name: d.text(eventNameField), Time: h.time(), Attributes: d.attributes()}.Named()
	body := documentOf(d["body"])
	if event.Body = body["structured"]; event.Body == nil {
		event.Body = body["text"]
	}
	return trace.Log{TraceID: d.text(traceIDField), SpanID: d.text(spanIDField), Event: event}
}

func listOf(value any) []any {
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
