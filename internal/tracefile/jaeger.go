package tracefile

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"time"

	jaeger "github.com/jaegertracing/jaeger-idl/model/v1"
	translator "github.com/open-telemetry/opentelemetry-collector-contrib/pkg/translator/jaeger"

	"spangraph/internal/otlp"
)

// A trace as Jaeger's UI saves it. Times are in microseconds.
type (
	jaegerTrace struct {
		Spans     []jaegerSpan
		Processes map[string]struct {
			ServiceName string
			Tags        []jaegerTag
		}
	}
	jaegerIDs  struct{ TraceID, SpanID string }
	jaegerSpan struct {
		jaegerIDs
		ParentSpanID, OperationName, ProcessID string
		StartTime, Duration                    int64
		References                             []struct {
			jaegerIDs
			RefType string
		}
		Tags []jaegerTag
		Logs []struct {
			Timestamp int64
			Fields    []jaegerTag
		}
	}
	jaegerTag struct {
		Key, Type string
		Value     any
	}
)

// convertJaeger builds Jaeger's own model, from which the Collector's translator restores kinds, statuses,
// scopes, events and links.
func convertJaeger(decoder *otlp.Decoder, data []byte) error {
	var saved jaegerTrace
	if err := unmarshal(data, "Jaeger trace", &saved); err != nil {
		return err
	}
	var batches []*jaeger.Batch
	batchOf := map[string]*jaeger.Batch{}
	for _, from := range saved.Spans {
		span, err := from.model()
		if err != nil {
			return fmt.Errorf("not a valid Jaeger trace: %.300s", err.Error())
		}
		if batchOf[from.ProcessID] == nil {
			process := saved.Processes[from.ProcessID]
			batchOf[from.ProcessID] = &jaeger.Batch{Process: &jaeger.Process{ServiceName: process.ServiceName, Tags: tagsOf(process.Tags)}}
			batches = append(batches, batchOf[from.ProcessID])
		}
		batchOf[from.ProcessID].Spans = append(batchOf[from.ProcessID].Spans, span)
	}
	traces, err := translator.ProtoToTraces(batches)
	if err != nil {
		return err
	}
	return decoder.Traces(traces)
}

func (s jaegerSpan) model() (*jaeger.Span, error) {
	own, err := s.ref("")
	if err != nil {
		return nil, err
	}
	span := &jaeger.Span{
		TraceID: own.TraceID, SpanID: own.SpanID, OperationName: s.OperationName, Tags: tagsOf(s.Tags),
		StartTime: time.UnixMicro(s.StartTime), Duration: time.Duration(s.Duration) * time.Microsecond,
	}
	for _, reference := range s.References {
		ref, err := reference.ref(reference.RefType)
		if err != nil {
			return nil, err
		}
		span.References = append(span.References, ref)
	}
	if parent, err := jaeger.SpanIDFromString(s.ParentSpanID); err == nil { // older versions have no reference for it
		span.References = jaeger.MaybeAddParentSpanID(span.TraceID, parent, span.References)
	}
	for _, log := range s.Logs {
		span.Logs = append(span.Logs, jaeger.Log{Timestamp: time.UnixMicro(log.Timestamp), Fields: tagsOf(log.Fields)})
	}
	return span, nil
}

func (i jaegerIDs) ref(refType string) (ref jaeger.SpanRef, err error) {
	ref.RefType = jaeger.SpanRefType(jaeger.SpanRefType_value[refType])
	if ref.TraceID, err = jaeger.TraceIDFromString(i.TraceID); err == nil {
		ref.SpanID, err = jaeger.SpanIDFromString(i.SpanID)
	}
	return ref, err
}

func tagsOf(tags []jaegerTag) []jaeger.KeyValue {
	converted := make([]jaeger.KeyValue, len(tags))
	for i, tag := range tags {
		converted[i] = tag.model()
	}
	return converted
}

// model keeps as text a value that is not of its stated type.
func (t jaegerTag) model() jaeger.KeyValue {
	text := fmt.Sprint(t.Value)
	switch t.Type {
	case "bool":
		return jaeger.Bool(t.Key, text == "true")
	case "int64":
		if number, err := strconv.ParseInt(text, 10, 64); err == nil {
			return jaeger.Int64(t.Key, number)
		}
	case "float64":
		if number, err := strconv.ParseFloat(text, 64); err == nil {
			return jaeger.Float64(t.Key, number)
		}
	case "binary":
		if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
			return jaeger.Binary(t.Key, decoded)
		}
	}
	return jaeger.String(t.Key, text)
}
