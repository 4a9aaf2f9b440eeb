package indexer

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"spangraph/internal/store"
	"spangraph/internal/trace"
)

type object = map[string]any

// routingKeys choose a document's stream, and are not stored among its attributes.
var routingKeys = []string{"data_stream.type", "data_stream.dataset", "data_stream.namespace", "elasticsearch.index"}

var statusCodes = map[trace.Status]string{trace.StatusOK: "Ok", trace.StatusError: "Error"}

// documents yields each document with its signal. Span events go with the log records.
func documents(batch store.Batch) iter.Seq2[string, object] {
	return func(yield func(string, object) bool) {
		for i := range batch.Records {
			record := &batch.Records[i]
			if !yield("traces", withOrigin(spanDocument(record), record)) {
				return
			}
			for _, event := range record.Events {
				if !yield("logs", withOrigin(spanEventDocument(record, event), record)) {
					return
				}
			}
		}
		for _, log := range batch.Logs {
			if !yield("logs", logDocument(log)) {
				return
			}
		}
	}
}

func spanDocument(record *trace.Record) object {
	links := []object{}
	for _, link := range record.Links {
		links = append(links, filled(object{"trace_id": link.TraceID, "span_id": link.SpanID, "attributes": attributes(link.Attributes)}))
	}
	document := filled(object{
		"@timestamp": timestamp(record.Start), "trace_id": record.TraceID, "span_id": record.SpanID,
		"parent_span_id": record.ParentID, "name": record.Name, "trace_state": record.TraceState,
		"kind": kindName(record.OtelKind), "links": links, "attributes": attributes(record.Attributes),
		"duration": uint64(record.End.Sub(record.Start)), // the exporter wraps a negative duration too
	})
	document["status"] = filled(object{"code": statusCodes[record.Status], "message": record.StatusMessage})
	if record.DroppedAttributes > 0 {
		document["dropped_attributes_count"] = record.DroppedAttributes
	}
	return document
}

func spanEventDocument(record *trace.Record, event trace.Event) object {
	values := attributes(event.Attributes)
	if event.Name != "" {
		values["event.name"] = event.Name
	}
	return filled(object{
		"@timestamp": timestamp(event.Time), "trace_id": record.TraceID, "span_id": record.SpanID,
		"event_name": event.Name, "attributes": values,
	})
}

func logDocument(log trace.Log) object {
	return filled(object{
		"@timestamp": timestamp(log.Time), "observed_timestamp": timestamp(log.Time),
		"trace_id": log.TraceID, "span_id": log.SpanID,
		"event_name": log.Name, "attributes": attributes(log.Attributes), "body": logBody(log.Body),
	})
}

func logBody(body any) object {
	switch b := body.(type) {
	case nil:
		return nil
	case map[string]any:
		return object{"structured": typed(b)}
	case []any:
		if slices.ContainsFunc(b, func(item any) bool { _, isObject := item.(map[string]any); return !isObject }) {
			return object{"structured": object{"value": typed(b)}}
		}
		return object{"structured": typed(b)}
	default:
		return object{"text": typed(b)}
	}
}

func withOrigin(document object, record *trace.Record) object {
	scope := record.Scope
	document["resource"] = filled(object{"attributes": attributes(record.Resource)})
	document["scope"] = filled(object{"name": scope.Name, "version": scope.Version, "attributes": attributes(scope.Attributes)})
	return document
}

// filled removes the fields that hold empty text or an empty object.
func filled(fields object) object {
	for key, value := range fields {
		if nested, isObject := value.(object); value == "" || isObject && len(nested) == 0 {
			delete(fields, key)
		}
	}
	return fields
}

func attributes(values trace.Attributes) object {
	stored := make(object, len(values))
	for key, value := range values {
		if !slices.Contains(routingKeys, key) {
			stored[key] = typed(value)
		}
	}
	return stored
}

// typed gives whole doubles a decimal point, without which Elasticsearch would map their field as long.
func typed(value any) any {
	switch v := value.(type) {
	case float64:
		text := strconv.FormatFloat(v, 'g', -1, 64)
		if !strings.ContainsAny(text, ".e") {
			text += ".0"
		}
		return json.Number(text)
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = typed(item)
		}
		return items
	case map[string]any:
		fields := make(object, len(v))
		for key, item := range v {
			fields[key] = typed(item)
		}
		return fields
	default:
		return v
	}
}

// timestamp writes milliseconds and nanoseconds, the latter without leading zeros as the exporter does.
func timestamp(t time.Time) string {
	return fmt.Sprintf("%d.%d", t.UnixMilli(), t.Nanosecond()%int(time.Millisecond))
}

func kindName(kind trace.OtelKind) string {
	if kind == "" {
		return "Unspecified"
	}
	return string(kind[:1]) + strings.ToLower(string(kind[1:]))
}
