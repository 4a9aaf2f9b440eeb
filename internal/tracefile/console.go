package tracefile

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"spangraph/internal/otlp"
	"spangraph/internal/store/elastic/client"
	"spangraph/internal/trace"
)

// What the Python SDK's console exporters print.
type (
	consoleIDs struct {
		TraceID string `json:"trace_id"`
		SpanID  string `json:"span_id"`
	}
	consoleSpanJSON struct {
		Name, Kind string
		Context    consoleIDs
		ParentID   string    `json:"parent_id"`
		Start      time.Time `json:"start_time"`
		End        time.Time `json:"end_time"`
		Status     struct {
			Code        trace.Status `json:"status_code"`
			Description string
		}
		Attributes map[string]any
		Events     []consoleEvent
		Links      []struct {
			Context    consoleIDs
			Attributes map[string]any
		}
		Resource struct{ Attributes map[string]any }
	}
	consoleEvent struct {
		Name       string
		Timestamp  time.Time
		Attributes map[string]any
	}
	consoleLogJSON struct {
		consoleIDs
		consoleEvent
		EventName string    `json:"event_name"`
		Observed  time.Time `json:"observed_timestamp"`
		Body      any
		Resource  struct{ Attributes map[string]any }
	}
)

func convertConsoleSpan(decoder *otlp.Decoder, data []byte) error {
	var span consoleSpanJSON
	if err := unmarshal(data, "span of the console exporter", &span); err != nil {
		return err
	}
	var id ids
	record := trace.Record{
		TraceID: id.trace(span.Context.TraceID), SpanID: id.span(span.Context.SpanID), ParentID: id.span(span.ParentID), Name: span.Name,
		OtelKind: trace.OtelKinds[max(slices.Index(trace.OtelKinds, trace.OtelKind(strings.TrimPrefix(span.Kind, "SpanKind."))), 0)],
		Start:    span.Start.UTC(), End: span.End.UTC(), Status: trace.StatusUnset, StatusMessage: span.Status.Description,
		Attributes: attributesOf(span.Attributes), Resource: attributesOf(span.Resource.Attributes),
	}
	if code := span.Status.Code; code == trace.StatusOK || code == trace.StatusError {
		record.Status = code
	}
	for _, event := range span.Events {
		record.Events = append(record.Events, event.converted())
	}
	for _, link := range span.Links {
		record.Links = append(record.Links, trace.Link{
			TraceID: id.trace(link.Context.TraceID), SpanID: id.span(link.Context.SpanID), Attributes: attributesOf(link.Attributes),
		})
	}
	return cmp.Or(id.err, decoder.AddSpan(otlp.TakeNamespace(record.Resource), record))
}

func convertConsoleLog(decoder *otlp.Decoder, data []byte) error {
	var printed consoleLogJSON
	if err := unmarshal(data, "log record of the console exporter", &printed); err != nil {
		return err
	}
	var id ids
	printed.Name, printed.Timestamp = printed.EventName, cmp.Or(printed.Timestamp, printed.Observed)
	log := trace.Log{TraceID: id.trace(printed.TraceID), SpanID: id.span(printed.SpanID), Event: printed.converted()}
	log.Body = client.Native(printed.Body)
	return cmp.Or(id.err, decoder.AddLog(otlp.TakeNamespace(printed.Resource.Attributes), log))
}

func (e consoleEvent) converted() trace.Event {
	return trace.Event{Name: e.Name, Time: e.Timestamp.UTC(), Attributes: attributesOf(e.Attributes)}.Named()
}

func attributesOf(decoded map[string]any) trace.Attributes {
	if len(decoded) == 0 {
		return nil
	}
	return client.Native(decoded).(map[string]any)
}
