package otlp

import (
	"cmp"
	"encoding/hex"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"spangraph/internal/trace"
)

// Traces takes spans that pdata has decoded.
func (d *Decoder) Traces(traces ptrace.Traces) error {
	for _, group := range traces.ResourceSpans().All() {
		namespace, resource := namespaceOf(group.Resource()), d.attributes(group.Resource().Attributes())
		for _, scoped := range group.ScopeSpans().All() {
			scope := trace.Scope{
				Name:       repair(scoped.Scope().Name()),
				Version:    repair(scoped.Scope().Version()),
				Attributes: d.attributes(scoped.Scope().Attributes()),
			}
			for _, span := range scoped.Spans().All() {
				d.add(namespace, []trace.Record{d.record(span, resource, scope)}, nil)
			}
		}
	}
	return d.depthFault()
}

func (d *Decoder) logs(logs plog.Logs) error {
	for _, group := range logs.ResourceLogs().All() {
		namespace := namespaceOf(group.Resource())
		for _, scoped := range group.ScopeLogs().All() {
			for _, record := range scoped.LogRecords().All() {
				d.add(namespace, nil, []trace.Log{d.log(record)})
			}
		}
	}
	return d.depthFault()
}

func (d *Decoder) depthFault() error {
	if d.tooDeep {
		return d.limits.tooDeep()
	}
	return nil
}

func namespaceOf(resource pcommon.Resource) string {
	if value, ok := resource.Attributes().Get(spaceAttribute); ok {
		return value.AsString()
	}
	return ""
}

func (d *Decoder) record(span ptrace.Span, resource trace.Attributes, scope trace.Scope) trace.Record {
	record := trace.Record{
		TraceID:           span.TraceID().String(),
		SpanID:            span.SpanID().String(),
		ParentID:          span.ParentSpanID().String(),
		Name:              repair(span.Name()),
		OtelKind:          byNumber(trace.OtelKinds, int(span.Kind())),
		Start:             timeOf(uint64(span.StartTimestamp())),
		End:               timeOf(uint64(span.EndTimestamp())),
		Status:            byNumber(statuses, int(span.Status().Code())),
		StatusMessage:     repair(span.Status().Message()),
		TraceState:        repair(span.TraceState().AsRaw()),
		Attributes:        d.attributes(span.Attributes()),
		DroppedAttributes: span.DroppedAttributesCount(),
		Resource:          resource,
		Scope:             scope,
	}
	for _, event := range span.Events().All() {
		record.Events = append(record.Events, trace.Event{
			Name: repair(event.Name()), Time: event.Timestamp().AsTime(), Attributes: d.attributes(event.Attributes()),
		}.Named())
	}
	for _, link := range span.Links().All() {
		record.Links = append(record.Links, trace.Link{
			TraceID: link.TraceID().String(), SpanID: link.SpanID().String(), Attributes: d.attributes(link.Attributes()),
		})
	}
	return record
}

func (d *Decoder) log(record plog.LogRecord) trace.Log {
	return trace.Log{TraceID: record.TraceID().String(), SpanID: record.SpanID().String(), Event: trace.Event{
		Name:       repair(record.EventName()),
		Time:       cmp.Or(record.Timestamp(), record.ObservedTimestamp()).AsTime(),
		Attributes: d.attributes(record.Attributes()),
		Body:       d.value(record.Body(), 0),
	}.Named()}
}

func (d *Decoder) attributes(from pcommon.Map) trace.Attributes {
	var attributes trace.Attributes
	for key, value := range from.All() {
		if routing[key] {
			continue
		}
		if attributes == nil {
			attributes = make(trace.Attributes, from.Len())
		}
		attributes[repair(key)] = d.value(value, 0)
	}
	return attributes
}

func (d *Decoder) value(from pcommon.Value, depth int) any {
	switch from.Type() {
	case pcommon.ValueTypeStr:
		return repair(from.Str())
	case pcommon.ValueTypeBytes:
		return hex.EncodeToString(from.Bytes().AsRaw())
	case pcommon.ValueTypeDouble:
		return finite(from.Double())
	case pcommon.ValueTypeSlice:
		d.tooDeep = d.tooDeep || depth >= d.limits.maxDepth()
		list := make([]any, from.Slice().Len())
		for i, element := range from.Slice().All() {
			list[i] = d.value(element, depth+1)
		}
		return list
	case pcommon.ValueTypeMap:
		d.tooDeep = d.tooDeep || depth >= d.limits.maxDepth()
		object := make(map[string]any, from.Map().Len())
		for key, element := range from.Map().All() {
			object[repair(key)] = d.value(element, depth+1)
		}
		return object
	default:
		return from.AsRaw()
	}
}
