package otlp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"time"

	"github.com/go-faster/jx"

	"spangraph/internal/fault"
	"spangraph/internal/trace"
)

// ErrNotOTLP is JSON of another shape.
var ErrNotOTLP = fault.New(fault.BadUserInput, "JSON, but not OTLP: expected an object with resourceSpans or resourceLogs")

// SyntaxError reads as a fault, and also gives the place.
type SyntaxError struct{ Cause *json.SyntaxError }

func (e *SyntaxError) Error() string { return "not valid JSON: " + e.Cause.Error() }

func (e *SyntaxError) Unwrap() error { return fault.New(fault.BadUserInput, "%s", e.Error()) }

// CheckSyntax gives a *SyntaxError unless the data is one JSON value.
func CheckSyntax(data []byte) error {
	if cause, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(struct{}))); ok {
		return &SyntaxError{cause}
	}
	return nil
}

// jsonDocument is a request that is weighed as it is decoded, so its weight is an upper bound.
func jsonDocument(data []byte, limits Limits) document {
	const shortestSpan = 80 // bytes, of one that can be kept
	weight := int64(bytes.Count(data, []byte("{")))*itemWeight + int64(len(data))*recordWeight/shortestSpan
	return document{weight: min(weight, limits.maxWeight()), decode: func(d *Decoder) error { return d.JSON(data) }}
}

// JSON reads one document of spans, log records or both.
//
// It does not use pdata, which is three times slower here, refuses null and ids in base64, and passes over
// spans under their older field names.
func (d *Decoder) JSON(data []byte) error {
	r := &d.json
	r.reset(data, d.limits)
	var isOTLP bool
	var strayed error
	if r.in.Next() != jx.Object {
		r.skip()
	} else {
		r.object(func(name []byte) {
			switch string(name) {
			case "resourceSpans", "resource_spans", "batches", "resourceLogs", "resource_logs":
				isOTLP = true
				r.list(recordWeight, d.resourceGroup)
			default:
				strayed = cmp.Or(strayed, r.skipChecked(name))
			}
		})
	}
	if known, ok := errors.AsType[*fault.Error](r.err); ok && known.Code == fault.LimitExceeded {
		return known
	}
	switch {
	case r.err != nil || !errors.Is(r.in.Skip(), io.EOF):
		return cmp.Or(CheckSyntax(data), r.badField())
	case !isOTLP:
		return ErrNotOTLP
	}
	return strayed
}

// resourceGroup reads the spans or log records of one resource, whose fields may come in any order.
func (d *Decoder) resourceGroup() {
	r := &d.json
	var resource trace.Attributes
	var namespace string
	r.object(func(name []byte) {
		switch string(name) {
		case "resource":
			r.namespace = ""
			resource = r.scope().Attributes
			namespace = r.namespace
		case "scopeSpans", "scope_spans", "instrumentationLibrarySpans", "instrumentation_library_spans",
			"scopeLogs", "scope_logs", "instrumentationLibraryLogs", "instrumentation_library_logs":
			r.list(recordWeight, r.scopeGroup)
		default:
			r.fail(r.skipChecked(name))
		}
	})
	for i := range r.records {
		r.records[i].Resource = resource
	}
	d.add(namespace, r.records, r.logs)
	clear(r.records)
	clear(r.logs)
	r.records, r.logs = r.records[:0], r.logs[:0]
}

func (r *jsonReader) scopeGroup() {
	var scope trace.Scope
	first := len(r.records)
	r.object(func(name []byte) {
		switch string(name) {
		case "scope", "instrumentationLibrary", "instrumentation_library":
			scope = r.scope()
		case "spans":
			r.list(recordWeight, r.span)
		case "logRecords", "log_records", "logs":
			r.list(recordWeight, func() { r.logs = append(r.logs, r.log()) })
		default:
			r.fail(r.skipChecked(name))
		}
	})
	for i := first; i < len(r.records); i++ {
		r.records[i].Scope = scope
	}
}

var namesASpan = regexp.MustCompile(`"span_?(?i:id)"\s*:`)

// skipChecked passes over a field that OTLP does not have, and tells if spans would be lost with it.
func (r *jsonReader) skipChecked(name []byte) error {
	raw, err := r.in.Raw()
	r.fail(err)
	if !namesASpan.Match(raw) {
		return nil
	}
	return fault.New(fault.BadUserInput, "the field %.100q holds spans, but OTLP has them in resourceSpans[].scopeSpans[].spans", name)
}

// scope also reads a resource.
func (r *jsonReader) scope() (scope trace.Scope) {
	r.object(func(name []byte) {
		switch string(name) {
		case "name":
			scope.Name = r.word()
		case "version":
			scope.Version = r.word()
		case "attributes":
			scope.Attributes = r.attributes()
		default:
			r.skip()
		}
	})
	return scope
}

var (
	kindNames   = []string{"SPAN_KIND_UNSPECIFIED", "SPAN_KIND_INTERNAL", "SPAN_KIND_SERVER", "SPAN_KIND_CLIENT", "SPAN_KIND_PRODUCER", "SPAN_KIND_CONSUMER"}
	statusNames = []string{"STATUS_CODE_UNSET", "STATUS_CODE_OK", "STATUS_CODE_ERROR"}
)

func (r *jsonReader) span() {
	span := trace.Record{OtelKind: trace.OtelKinds[0], Status: trace.StatusUnset, End: epoch}
	r.object(func(name []byte) {
		switch string(name) {
		case "traceId", "trace_id":
			span.TraceID = r.id(TraceIDBytes)
		case "spanId", "span_id":
			span.SpanID = r.id(SpanIDBytes)
		case "parentSpanId", "parent_span_id":
			span.ParentID = r.id(SpanIDBytes)
		case "name":
			span.Name = r.word()
		case "kind":
			span.OtelKind = byNumber(trace.OtelKinds, r.enum(kindNames))
		case "startTimeUnixNano", "start_time_unix_nano":
			span.Start = timeOf(r.unsigned())
		case "endTimeUnixNano", "end_time_unix_nano":
			span.End = timeOf(r.unsigned())
		case "traceState", "trace_state":
			span.TraceState = r.text()
		case "attributes":
			span.Attributes = r.attributes()
		case "droppedAttributesCount", "dropped_attributes_count":
			span.DroppedAttributes = uint32(r.unsigned())
		case "events":
			r.list(itemWeight, func() { span.Events = append(span.Events, r.log().Event) })
		case "links":
			r.list(itemWeight, func() { span.Links = append(span.Links, r.link()) })
		case "status":
			r.status(&span)
		default:
			r.skip()
		}
	})
	r.records = append(r.records, span)
}

func (r *jsonReader) status(span *trace.Record) {
	r.object(func(name []byte) {
		switch string(name) {
		case "code":
			span.Status = byNumber(statuses, r.enum(statusNames))
		case "message":
			span.StatusMessage = r.text()
		default:
			r.skip()
		}
	})
}

// log also reads a span's event.
func (r *jsonReader) log() (log trace.Log) {
	var at, observed uint64
	r.object(func(name []byte) {
		switch string(name) {
		case "traceId", "trace_id":
			log.TraceID = r.id(TraceIDBytes)
		case "spanId", "span_id":
			log.SpanID = r.id(SpanIDBytes)
		case "name", "eventName", "event_name":
			log.Name = r.word()
		case "timeUnixNano", "time_unix_nano":
			at = r.unsigned()
		case "observedTimeUnixNano", "observed_time_unix_nano":
			observed = r.unsigned()
		case "attributes":
			log.Attributes = r.attributes()
		case "body":
			log.Body = r.value(0)
		default:
			r.skip()
		}
	})
	log.Time = time.Unix(0, int64(cmp.Or(at, observed))).UTC()
	log.Event = log.Named()
	return log
}

func (r *jsonReader) link() (link trace.Link) {
	r.object(func(name []byte) {
		switch string(name) {
		case "traceId", "trace_id":
			link.TraceID = r.id(TraceIDBytes)
		case "spanId", "span_id":
			link.SpanID = r.id(SpanIDBytes)
		case "attributes":
			link.Attributes = r.attributes()
		default:
			r.skip()
		}
	})
	return link
}

func (r *jsonReader) attributes() (attributes trace.Attributes) {
	r.list(itemWeight, func() {
		key, value := r.pair(0)
		if key == spaceAttribute {
			r.namespace = trace.AsText(value)
		}
		if !routing[key] {
			r.pairs = append(r.pairs, pair{key, value})
		}
	})
	if len(r.pairs) > 0 {
		attributes = make(trace.Attributes, len(r.pairs))
	}
	for _, p := range r.pairs {
		attributes[p.key] = p.value
	}
	clear(r.pairs)
	r.pairs = r.pairs[:0]
	return attributes
}

func (r *jsonReader) pair(depth int) (key string, value any) {
	r.object(func(name []byte) {
		switch string(name) {
		case "key":
			key = r.word()
		case "value":
			value = r.value(depth)
		default:
			r.skip()
		}
	})
	return key, value
}

func (r *jsonReader) value(depth int) (value any) {
	r.object(func(name []byte) {
		switch string(name) {
		case "stringValue", "string_value":
			value = r.boxedText()
		case "intValue", "int_value":
			value = r.integer()
		case "doubleValue", "double_value":
			value = finite(r.double())
		case "boolValue", "bool_value":
			value = r.boolean()
		case "bytesValue", "bytes_value":
			value = r.bytesAsHex()
		case "arrayValue", "array_value":
			list := []any{}
			r.values(depth, func() { list = append(list, r.value(depth+1)) })
			value = list
		case "kvlistValue", "kvlist_value":
			object := map[string]any{}
			r.weigh(2 * itemWeight)
			r.values(depth, func() {
				key, element := r.pair(depth + 1)
				object[key] = element
			})
			value = object
		default:
			r.skip()
		}
	})
	return value
}

// values reads the elements of a list or a map.
func (r *jsonReader) values(depth int, element func()) {
	if depth >= r.limits.maxDepth() {
		r.fail(r.limits.tooDeep())
		return
	}
	r.object(func(name []byte) {
		if string(name) == "values" {
			r.list(itemWeight, element)
		} else {
			r.skip()
		}
	})
}
