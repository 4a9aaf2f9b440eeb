package otlp

import (
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/protobuf/encoding/protowire"

	"spangraph/internal/fault"
)

// document is a request or one of a file's documents, found to be within the limits but not yet decoded.
type document struct {
	weight int64
	decode func(*Decoder) error
}

// shape is a type of OTLP message, as far as weighing goes.
type shape int

const (
	opaque shape = iota
	traceRequest
	resourceSpans
	scopeSpans
	span
	spanEvent
	spanLink
	metricRequest
	logRequest
	resourceLogs
	scopeLogs
	logRecord
	resource
	entityRef
	scope
	keyValue
	anyValue
	arrayValue
	keyValueList
)

type part struct {
	shape  shape
	weight int64
}

// parts has every field from which pdata builds a message or a list. Field 1000 is the old place of field 2.
var parts = [...]map[protowire.Number]part{
	traceRequest:  {1: {resourceSpans, recordWeight}},
	resourceSpans: {1: {resource, 0}, 2: {scopeSpans, recordWeight}, 1000: {scopeSpans, recordWeight}},
	scopeSpans:    {1: {scope, 0}, 2: {span, recordWeight}},
	span:          {9: {keyValue, itemWeight}, 11: {spanEvent, itemWeight}, 13: {spanLink, itemWeight}},
	spanEvent:     {3: {keyValue, itemWeight}},
	spanLink:      {4: {keyValue, itemWeight}},
	logRequest:    {1: {resourceLogs, recordWeight}},
	resourceLogs:  {1: {resource, 0}, 2: {scopeLogs, recordWeight}, 1000: {scopeLogs, recordWeight}},
	scopeLogs:     {1: {scope, 0}, 2: {logRecord, recordWeight}},
	logRecord:     {5: {anyValue, 0}, 6: {keyValue, itemWeight}},
	resource:      {1: {keyValue, itemWeight}, 3: {entityRef, itemWeight}},
	entityRef:     {3: {opaque, itemWeight}, 4: {opaque, itemWeight}},
	scope:         {3: {keyValue, itemWeight}},
	keyValue:      {2: {anyValue, 0}},
	anyValue:      {5: {arrayValue, 0}, 6: {keyValueList, 2 * itemWeight}},
	arrayValue:    {1: {anyValue, itemWeight}},
	keyValueList:  {1: {keyValue, itemWeight}},
}

// protobufDocument checks a request.
func protobufDocument(data []byte, request shape, limits Limits) (document, error) {
	if request == metricRequest {
		return document{}, ErrMetrics
	}
	scale := protobufScale{limits: limits}
	if err := scale.weigh(data, request, 0); err != nil {
		return document{}, err
	}
	// Requests, unlike pdata's plain unmarshalers, also read the old place of scopes.
	return document{weight: scale.weight, decode: func(d *Decoder) error {
		if request == logRequest {
			logs := plogotlp.NewExportRequest()
			if err := logs.UnmarshalProto(data); err != nil {
				return notProtobuf(err.Error())
			}
			return d.logs(logs.Logs())
		}
		traces := ptraceotlp.NewExportRequest()
		if err := traces.UnmarshalProto(data); err != nil {
			return notProtobuf(err.Error())
		}
		return d.Traces(traces.Traces())
	}}, nil
}

// ErrMetrics is a document of metrics.
var ErrMetrics = fault.New(fault.BadUserInput, "OTLP metrics, which are not kept")

// Protobuf reads one message of spans or of log records.
func (d *Decoder) Protobuf(data []byte) error {
	checked, err := protobufDocument(data, requestIn(data, 0), d.limits)
	if err != nil {
		return err
	}
	return checked.decode(d)
}

// requestIn tells the signals apart by their first record, since all that is around it has the same form.
func requestIn(data []byte, depth int) shape {
	const recordDepth, spanStart = 3, 7
	found := opaque
	for len(data) > 0 {
		number, wireType, size := protowire.ConsumeField(data)
		if size < 0 {
			return traceRequest // whose decoder names the fault
		}
		inner, _ := protowire.ConsumeBytes(data[protowire.SizeTag(number):])
		data = data[size:]
		switch {
		case depth < recordDepth && wireType == protowire.BytesType && (depth == 0 || number == 2 || number == 1000):
			if found = requestIn(inner, depth+1); found != opaque {
				return found
			}
		case depth < recordDepth:
		case number == spanStart && wireType == protowire.Fixed64Type:
			return traceRequest
		case number == 1 && wireType == protowire.BytesType: // a metric's name, or a span's trace id
			found = metricRequest
		case found == opaque:
			found = logRequest
		}
	}
	if depth == 0 {
		return traceRequest
	}
	return found
}

type protobufScale struct {
	limits Limits
	weight int64
}

func (s *protobufScale) weigh(data []byte, of shape, depth int) error {
	if of == arrayValue || of == keyValueList {
		if depth++; depth > s.limits.maxDepth() {
			return s.limits.tooDeep()
		}
	}
	for len(data) > 0 && of != opaque {
		number, wireType, tagSize := protowire.ConsumeTag(data)
		// OTLP has no groups, and pdata skips them differently, so one could hide what it holds.
		if tagSize < 0 || wireType == protowire.StartGroupType {
			return notProtobuf("a field has an invalid tag")
		}
		data = data[tagSize:]
		size := protowire.ConsumeFieldValue(number, wireType, data)
		if size < 0 {
			return notProtobuf("a field is cut off or of an unknown type")
		}
		if inner, known := parts[of][number]; known && wireType == protowire.BytesType {
			if s.weight += inner.weight; s.weight > s.limits.maxWeight() {
				return s.limits.tooHeavy()
			}
			message, _ := protowire.ConsumeBytes(data)
			if err := s.weigh(message, inner.shape, depth); err != nil {
				return err
			}
		}
		data = data[size:]
	}
	return nil
}

func notProtobuf(cause string) error {
	return fault.New(fault.BadUserInput, "not OTLP protobuf: %s", cause)
}
