package format2

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"reflect"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/klauspost/compress/zstd"

	"spangraph/internal/trace"
)

// These types are the format on disk: CBOR arrays.
type (
	// storedChunk is a count of records, the records and then the logs, one after the other and compressed together.
	storedChunk struct {
		Records []storedRecord
		Logs    []storedEvent
	}
	storedRecord struct {
		_                         struct{} `cbor:",toarray"`
		SpanID, ParentID, Name    string
		Kind                      trace.OtelKind
		Start, End                int64
		Status                    trace.Status
		StatusMessage, TraceState string
		Attributes                trace.Attributes
		DroppedAttributes         uint32
		Resource, Scope           int64 // origins
		Events                    []storedEvent
		Links                     []storedLink
	}
	// storedEvent is also a log record, which alone has a SpanID.
	storedEvent struct {
		_            struct{} `cbor:",toarray"`
		SpanID, Name string
		Time         int64
		Attributes   trace.Attributes
		Body         any
	}
	storedLink struct {
		_               struct{} `cbor:",toarray"`
		TraceID, SpanID string
		Attributes      trace.Attributes
	}
	storedOrigin struct {
		_             struct{} `cbor:",toarray"`
		Name, Version string
		Attributes    trace.Attributes
	}
)

var (
	decoder, _ = cbor.DecOptions{
		IntDec: cbor.IntDecConvertSignedOrFail, DefaultMapType: reflect.TypeFor[map[string]any](), UTF8: cbor.UTF8DecodeInvalid,
		MaxNestedLevels: math.MaxUint16, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32,
	}.DecMode()
	decompressor, _ = zstd.NewReader(nil)
)

func (r *storedRecord) record(traceID string, origins map[int64]trace.Scope) trace.Record {
	record := trace.Record{
		TraceID: traceID, SpanID: r.SpanID, ParentID: r.ParentID, Name: r.Name, OtelKind: r.Kind,
		Start: timeOf(r.Start), End: timeOf(r.End),
		Status: r.Status, StatusMessage: r.StatusMessage, TraceState: r.TraceState,
		Attributes: r.Attributes, DroppedAttributes: r.DroppedAttributes,
		Resource: origins[r.Resource].Attributes, Scope: origins[r.Scope],
	}
	for _, event := range r.Events {
		record.Events = append(record.Events, event.event())
	}
	for _, link := range r.Links {
		record.Links = append(record.Links, trace.Link{TraceID: link.TraceID, SpanID: link.SpanID, Attributes: link.Attributes})
	}
	return record
}

func (e storedEvent) event() trace.Event {
	return trace.Event{Name: e.Name, Time: timeOf(e.Time), Attributes: e.Attributes, Body: e.Body}
}

// noTime stands for the zero time, which has no UnixNano.
const noTime = math.MinInt64

func timeOf(nanos int64) time.Time {
	if nanos == noTime {
		return time.Time{}
	}
	return time.Unix(0, nanos).UTC()
}

func unpackChunk(packed []byte) (chunk storedChunk, err error) {
	data, err := decompressor.DecodeAll(packed, nil)
	count, width := binary.Uvarint(data)
	if err == nil && width == 0 {
		err = io.ErrUnexpectedEOF
	}
	chunk.Records, data = make([]storedRecord, count), data[width:]
	for i := 0; err == nil && i < len(chunk.Records); i++ {
		data, err = decoder.UnmarshalFirst(data, &chunk.Records[i])
	}
	for err == nil && len(data) > 0 {
		chunk.Logs = append(chunk.Logs, storedEvent{})
		data, err = decoder.UnmarshalFirst(data, &chunk.Logs[len(chunk.Logs)-1])
	}
	if err != nil {
		return chunk, fmt.Errorf("a stored chunk is damaged: %w", err)
	}
	return chunk, nil
}

func decodeOrigin(data []byte) (trace.Scope, error) {
	var origin storedOrigin
	err := decoder.Unmarshal(data, &origin)
	return trace.Scope{Name: origin.Name, Version: origin.Version, Attributes: origin.Attributes}, err
}
