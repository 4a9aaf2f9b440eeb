package otlp

import (
	"cmp"
	"encoding/hex"
	"math"
	"strings"
	"unicode/utf8"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"spangraph/internal/fault"
	"spangraph/internal/store"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

const spaceAttribute = "data_stream.namespace"

// routing holds the attributes that steer a record to its index. Elasticsearch's writers do not store them.
var routing = map[string]bool{
	spaceAttribute: true, "data_stream.dataset": true, "data_stream.type": true,
	"elasticsearch.index": true, "elasticsearch.mapping.hints": true,
	"elasticsearch.document_id": true, "elasticsearch.ingest_pipeline": true,
}

// statuses lists the status codes in the order of their OTLP numbers.
var statuses = []trace.Status{trace.StatusUnset, trace.StatusOK, trace.StatusError}

// Rejected counts what was left out for good, and gives the first reason.
type Rejected struct {
	Spans  int
	Logs   int
	Reason string
}

func (r *Rejected) add(other Rejected) {
	r.Spans += other.Spans
	r.Logs += other.Logs
	r.Reason = cmp.Or(r.Reason, other.Reason)
}

// Payload is the decoded content of OTLP documents, with one batch for each space.
type Payload struct {
	Batches  []store.Batch
	Rejected Rejected
}

// converter gathers a payload. It is of no use after an error.
type converter struct {
	Payload
	space   string // when set, overrides what resources say
	limits  Limits
	batchOf map[string]int
	tooDeep bool
}

func newConverter(space string, limits Limits) *converter {
	return &converter{space: space, limits: limits, batchOf: map[string]int{}}
}

func (c *converter) addTraces(traces ptrace.Traces) error {
	for _, group := range traces.ResourceSpans().All() {
		space, badSpace := c.spaceOf(group.Resource())
		resource := c.attributes(group.Resource().Attributes())
		for _, scoped := range group.ScopeSpans().All() {
			scope := trace.Scope{
				Name:       repair(scoped.Scope().Name()),
				Version:    repair(scoped.Scope().Version()),
				Attributes: c.attributes(scoped.Scope().Attributes()),
			}
			for _, span := range scoped.Spans().All() {
				if reason := cmp.Or(badSpace, flawOf(span)); reason != "" {
					c.Rejected.add(Rejected{Spans: 1, Reason: reason})
					continue
				}
				batch := c.batch(space)
				batch.Records = append(batch.Records, c.record(span, resource, scope))
			}
		}
	}
	return c.depthFault()
}

func (c *converter) addLogs(logs plog.Logs) error {
	for _, group := range logs.ResourceLogs().All() {
		space, badSpace := c.spaceOf(group.Resource())
		for _, scoped := range group.ScopeLogs().All() {
			for _, record := range scoped.LogRecords().All() {
				log := c.log(record)
				if _, isScore := dialect.ScoreIn(&log); badSpace != "" || !isScore && (log.TraceID == "" || log.SpanID == "") {
					c.Rejected.add(Rejected{Logs: 1, Reason: cmp.Or(badSpace, "a log record names no trace id and span id, so it belongs to no span")})
					continue
				}
				batch := c.batch(space)
				batch.Logs = append(batch.Logs, log)
			}
		}
	}
	return c.depthFault()
}

func (c *converter) depthFault() error {
	if c.tooDeep {
		return c.limits.tooDeep()
	}
	return nil
}

// spaceOf gives the space of a resource's records, or the reason why they have none.
func (c *converter) spaceOf(resource pcommon.Resource) (space, reason string) {
	if c.space != "" {
		return c.space, ""
	}
	if value, ok := resource.Attributes().Get(spaceAttribute); ok {
		space = value.AsString()
	}
	space = cmp.Or(space, store.DefaultSpace)
	if err := store.CheckSpace(space); err != nil {
		return "", "resource attribute " + spaceAttribute + ": " + fault.Of(err).Message
	}
	return space, ""
}

func (c *converter) batch(space string) *store.Batch {
	index, ok := c.batchOf[space]
	if !ok {
		index = len(c.Batches)
		c.batchOf[space] = index
		c.Batches = append(c.Batches, store.Batch{Space: space})
	}
	return &c.Batches[index]
}

// flawOf tells why a span cannot be kept. A missing or early end is no such reason: it gets a warning.
func flawOf(span ptrace.Span) string {
	switch {
	case span.TraceID().IsEmpty():
		return "a span has no trace id"
	case span.SpanID().IsEmpty():
		return "a span has no span id"
	case span.StartTimestamp() == 0:
		return "a span has no start time"
	case max(span.StartTimestamp(), span.EndTimestamp()) > math.MaxInt64:
		return "a span has a time after the year 2262"
	}
	return ""
}

func (c *converter) record(span ptrace.Span, resource trace.Attributes, scope trace.Scope) trace.Record {
	record := trace.Record{
		TraceID:           span.TraceID().String(),
		SpanID:            span.SpanID().String(),
		ParentID:          span.ParentSpanID().String(),
		Name:              repair(span.Name()),
		OtelKind:          byNumber(trace.OtelKinds, int(span.Kind())),
		Start:             span.StartTimestamp().AsTime(),
		End:               span.EndTimestamp().AsTime(),
		Status:            byNumber(statuses, int(span.Status().Code())),
		StatusMessage:     repair(span.Status().Message()),
		TraceState:        repair(span.TraceState().AsRaw()),
		Attributes:        c.attributes(span.Attributes()),
		DroppedAttributes: span.DroppedAttributesCount(),
		Resource:          resource,
		Scope:             scope,
	}
	for _, event := range span.Events().All() {
		record.Events = append(record.Events, trace.Event{
			Name: repair(event.Name()), Time: event.Timestamp().AsTime(), Attributes: c.attributes(event.Attributes()),
		}.Named())
	}
	for _, link := range span.Links().All() {
		record.Links = append(record.Links, trace.Link{
			TraceID: link.TraceID().String(), SpanID: link.SpanID().String(), Attributes: c.attributes(link.Attributes()),
		})
	}
	return record
}

func (c *converter) log(record plog.LogRecord) trace.Log {
	return trace.Log{TraceID: record.TraceID().String(), SpanID: record.SpanID().String(), Event: trace.Event{
		Name:       repair(record.EventName()),
		Time:       cmp.Or(record.Timestamp(), record.ObservedTimestamp()).AsTime(),
		Attributes: c.attributes(record.Attributes()),
		Body:       c.value(record.Body(), 0),
	}.Named()}
}

// byNumber gives an enum's value, or its first for a number from a later OTLP.
func byNumber[T any](values []T, number int) T {
	if number < 0 || number >= len(values) {
		return values[0]
	}
	return values[number]
}

func (c *converter) attributes(from pcommon.Map) trace.Attributes {
	var attributes trace.Attributes
	for key, value := range from.All() {
		if routing[key] {
			continue
		}
		if attributes == nil {
			attributes = make(trace.Attributes, from.Len())
		}
		attributes[repair(key)] = c.value(value, 0)
	}
	return attributes
}

func (c *converter) value(from pcommon.Value, depth int) any {
	switch from.Type() {
	case pcommon.ValueTypeStr:
		return repair(from.Str())
	case pcommon.ValueTypeBytes:
		return hex.EncodeToString(from.Bytes().AsRaw())
	case pcommon.ValueTypeDouble:
		return finite(from.Double())
	case pcommon.ValueTypeSlice:
		c.tooDeep = c.tooDeep || depth >= c.limits.maxDepth()
		list := make([]any, from.Slice().Len())
		for i, element := range from.Slice().All() {
			list[i] = c.value(element, depth+1)
		}
		return list
	case pcommon.ValueTypeMap:
		c.tooDeep = c.tooDeep || depth >= c.limits.maxDepth()
		object := make(map[string]any, from.Map().Len())
		for key, element := range from.Map().All() {
			object[repair(key)] = c.value(element, depth+1)
		}
		return object
	default:
		return from.AsRaw()
	}
}

// finite turns the numbers that JSON lacks into text.
func finite(number float64) any {
	switch {
	case math.IsNaN(number):
		return "NaN"
	case math.IsInf(number, 1):
		return "Infinity"
	case math.IsInf(number, -1):
		return "-Infinity"
	}
	return number
}

func repair(text string) string {
	if utf8.ValidString(text) { // many times faster than ToValidUTF8's own check
		return text
	}
	return strings.ToValidUTF8(text, string(utf8.RuneError))
}
