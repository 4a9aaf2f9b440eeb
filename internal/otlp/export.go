package otlp

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"time"

	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// Export writes traces as one OTLP JSON document, which a Decoder reads back to the same traces. An event
// with a body becomes a log record, since a span event has no place for one. So do further scores, and those that no span states.
func Export(traces []*trace.Trace, further ...trace.Score) (json.RawMessage, error) {
	var records []trace.Record
	var logs []trace.Log
	further = slices.Clip(further)
	for _, t := range traces {
		for _, span := range t.Spans {
			record := *span.Record
			record.Events = nil
			for _, event := range span.Events {
				if event.Body == nil {
					record.Events = append(record.Events, event)
				} else {
					logs = append(logs, trace.Log{TraceID: record.TraceID, SpanID: record.SpanID, Event: event})
				}
			}
			records = append(records, record)
		}
		further = append(further, t.Scores...)
	}
	for i := range further {
		if !further[i].Recorded {
			logs = append(logs, dialect.LogOf(&further[i]))
		}
	}
	return encode(records, logs)
}

// The document is built from these types and not with pdata, whose maps either come out in random
// order or take quadratic time to fill.
type (
	documentJSON struct {
		ResourceSpans []*resourceJSON `json:"resourceSpans"`
		ResourceLogs  []*resourceJSON `json:"resourceLogs,omitempty"`
	}
	resourceJSON struct {
		Resource   *ownerJSON   `json:"resource"`
		ScopeSpans []*scopeJSON `json:"scopeSpans,omitempty"`
		ScopeLogs  []*scopeJSON `json:"scopeLogs,omitempty"`
	}
	scopeJSON struct {
		Scope      *ownerJSON `json:"scope"`
		Spans      []spanJSON `json:"spans,omitempty"`
		LogRecords []noteJSON `json:"logRecords,omitempty"`
	}
	// ownerJSON is a resource or a scope.
	ownerJSON struct {
		Name       string     `json:"name,omitempty"`
		Version    string     `json:"version,omitempty"`
		Attributes []pairJSON `json:"attributes,omitempty"`
	}
	spanJSON struct {
		TraceID    string     `json:"traceId"`
		SpanID     string     `json:"spanId"`
		ParentID   string     `json:"parentSpanId,omitempty"`
		TraceState string     `json:"traceState,omitempty"`
		Name       string     `json:"name"`
		Kind       int        `json:"kind,omitempty"`
		Start      string     `json:"startTimeUnixNano"`
		End        string     `json:"endTimeUnixNano,omitempty"`
		Attributes []pairJSON `json:"attributes,omitempty"`
		Dropped    uint32     `json:"droppedAttributesCount,omitempty"`
		Events     []noteJSON `json:"events,omitempty"`
		Links      []noteJSON `json:"links,omitempty"`
		Status     statusJSON `json:"status"`
	}
	statusJSON struct {
		Code    int    `json:"code,omitempty"`
		Message string `json:"message,omitempty"`
	}
	// noteJSON is an event, a link or a log record.
	noteJSON struct {
		TraceID    string     `json:"traceId,omitempty"`
		SpanID     string     `json:"spanId,omitempty"`
		Time       string     `json:"timeUnixNano,omitempty"`
		Name       string     `json:"name,omitempty"`
		EventName  string     `json:"eventName,omitempty"`
		Attributes []pairJSON `json:"attributes,omitempty"`
		Body       valueJSON  `json:"body,omitzero"`
	}
	pairJSON struct {
		Key   string    `json:"key"`
		Value valueJSON `json:"value"`
	}
	valueJSON struct {
		String any                  `json:"stringValue,omitempty"`
		Bool   any                  `json:"boolValue,omitempty"`
		Int    string               `json:"intValue,omitempty"`
		Double any                  `json:"doubleValue,omitempty"`
		Array  *listJSON[valueJSON] `json:"arrayValue,omitempty"`
		Map    *listJSON[pairJSON]  `json:"kvlistValue,omitempty"`
	}
	listJSON[T any] struct {
		Values []T `json:"values,omitempty"`
	}
)

func encode(records []trace.Record, logs []trace.Log) ([]byte, error) {
	groups := grouper{
		listed: []*resourceJSON{}, byAddress: map[ownerKey]*ownerJSON{}, byText: map[string]*ownerJSON{},
		resources: map[*ownerJSON]*resourceJSON{}, scopes: map[[2]*ownerJSON]*scopeJSON{},
	}
	for i := range records {
		group, err := groups.of(&records[i])
		if err != nil {
			return nil, err
		}
		group.Spans = append(group.Spans, encodeSpan(&records[i]))
	}
	whole := documentJSON{ResourceSpans: groups.listed}
	if len(logs) > 0 {
		group := &scopeJSON{Scope: &ownerJSON{}}
		for _, log := range logs {
			group.LogRecords = append(group.LogRecords, noteJSON{
				TraceID: log.TraceID, SpanID: log.SpanID, Time: encodeTime(log.Time), EventName: log.Name,
				Attributes: encodePairs(log.Attributes), Body: encodeValue(log.Body),
			})
		}
		whole.ResourceLogs = []*resourceJSON{{Resource: &ownerJSON{}, ScopeLogs: []*scopeJSON{group}}}
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(whole); err != nil {
		return nil, err
	}
	return bytes.TrimSpace(text.Bytes()), nil
}

// grouper lists each distinct resource once, and each distinct scope once within it.
type grouper struct {
	listed    []*resourceJSON
	resources map[*ownerJSON]*resourceJSON
	scopes    map[[2]*ownerJSON]*scopeJSON
	byText    map[string]*ownerJSON
	byAddress map[ownerKey]*ownerJSON // spares encoding a shared map once for each span
}

type ownerKey struct {
	name, version string
	attributes    uintptr
}

func (g *grouper) of(record *trace.Record) (*scopeJSON, error) {
	resource, err := g.owner(trace.Scope{Attributes: record.Resource})
	if err != nil {
		return nil, err
	}
	scope, err := g.owner(record.Scope)
	if err != nil {
		return nil, err
	}
	if g.resources[resource] == nil {
		g.resources[resource] = &resourceJSON{Resource: resource}
		g.listed = append(g.listed, g.resources[resource])
	}
	key := [2]*ownerJSON{resource, scope}
	if g.scopes[key] == nil {
		g.scopes[key] = &scopeJSON{Scope: scope}
		g.resources[resource].ScopeSpans = append(g.resources[resource].ScopeSpans, g.scopes[key])
	}
	return g.scopes[key], nil
}

func (g *grouper) owner(of trace.Scope) (*ownerJSON, error) {
	key := ownerKey{of.Name, of.Version, reflect.ValueOf(of.Attributes).Pointer()}
	if known := g.byAddress[key]; known != nil {
		return known, nil
	}
	owner := &ownerJSON{Name: of.Name, Version: of.Version, Attributes: encodePairs(of.Attributes)}
	text, err := json.Marshal(owner)
	if err != nil {
		return nil, err
	}
	if g.byText[string(text)] == nil {
		g.byText[string(text)] = owner
	}
	g.byAddress[key] = g.byText[string(text)]
	return g.byAddress[key], nil
}

func encodeSpan(record *trace.Record) spanJSON {
	span := spanJSON{
		TraceID: record.TraceID, SpanID: record.SpanID, ParentID: record.ParentID, TraceState: record.TraceState,
		Name: record.Name, Kind: max(slices.Index(trace.OtelKinds, record.OtelKind), 0),
		Start: encodeTime(record.Start), End: encodeTime(record.End),
		Attributes: encodePairs(record.Attributes), Dropped: record.DroppedAttributes,
		Status: statusJSON{Code: max(slices.Index(statuses, record.Status), 0), Message: record.StatusMessage},
	}
	for _, event := range record.Events {
		span.Events = append(span.Events, noteJSON{Time: encodeTime(event.Time), Name: event.Name, Attributes: encodePairs(event.Attributes)})
	}
	for _, link := range record.Links {
		span.Links = append(span.Links, noteJSON{TraceID: link.TraceID, SpanID: link.SpanID, Attributes: encodePairs(link.Attributes)})
	}
	return span
}

func encodeTime(at time.Time) string {
	if at.IsZero() {
		return "0"
	}
	return strconv.FormatUint(uint64(at.UnixNano()), 10)
}

func encodePairs(attributes map[string]any) []pairJSON {
	pairs := make([]pairJSON, 0, len(attributes))
	for _, key := range slices.Sorted(maps.Keys(attributes)) {
		pairs = append(pairs, pairJSON{key, encodeValue(attributes[key])})
	}
	return pairs
}

func encodeValue(value any) valueJSON {
	switch v := value.(type) {
	case string:
		return valueJSON{String: value}
	case bool:
		return valueJSON{Bool: value}
	case int64:
		return valueJSON{Int: strconv.FormatInt(v, 10)}
	case float64:
		return valueJSON{Double: value}
	case []any:
		values := make([]valueJSON, len(v))
		for i, element := range v {
			values[i] = encodeValue(element)
		}
		return valueJSON{Array: &listJSON[valueJSON]{values}}
	case map[string]any:
		return valueJSON{Map: &listJSON[pairJSON]{encodePairs(v)}}
	default:
		return valueJSON{}
	}
}
