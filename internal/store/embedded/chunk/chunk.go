// Package chunk is how the embedded store writes spans and log records. A chunk is what one trace gained
// in one commit: a sequence of items in CBOR, compressed together. Equal items have equal bytes.
package chunk

import (
	_ "embed"
	"encoding/hex"
	"fmt"
	"math"
	"reflect"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/klauspost/compress/zstd"

	"spangraph/internal/trace"
)

// These types are the format on disk.
type (
	// item is a span, or a log record if it has no Span.
	item struct {
		_          struct{} `cbor:",toarray"`
		SpanID     []byte
		Time       int64
		Name       string
		Attributes trace.Attributes
		Span       *span
		Body       any
		ContentGap trace.ContentGap
	}
	span struct {
		_                         struct{} `cbor:",toarray"`
		ParentID                  []byte
		Duration                  int64 // which wraps around for no end
		Kind                      trace.OtelKind
		Status                    trace.Status
		StatusMessage, TraceState string
		DroppedAttributes         uint32
		Origin                    Origin
		Events                    []item
		Links                     []link
	}
	link struct {
		_               struct{} `cbor:",toarray"`
		TraceID, SpanID []byte
		Attributes      trace.Attributes
	}
	origin struct {
		_                       struct{} `cbor:",toarray"`
		Resource                trace.Attributes
		ScopeName, ScopeVersion string
		ScopeAttributes         trace.Attributes
	}
)

// Origin is the number of a resource and a scope, which many spans share.
type Origin int64

// deferredTag marks a trace.Deferred. It is among the tags that anyone may take.
const deferredTag = 50_001

var encoder, decoder = func() (cbor.EncMode, cbor.DecMode) {
	tags := cbor.NewTagSet()
	check(tags.Add(cbor.TagOptions{EncTag: cbor.EncTagRequired, DecTag: cbor.DecTagRequired}, reflect.TypeFor[trace.Deferred](), deferredTag))
	encoder, err := cbor.EncOptions{Sort: cbor.SortBytewiseLexical}.EncModeWithTags(tags)
	check(err)
	decoder, err := cbor.DecOptions{
		IntDec: cbor.IntDecConvertSignedOrFail, DefaultMapType: reflect.TypeFor[map[string]any](), UTF8: cbor.UTF8DecodeInvalid,
		MaxNestedLevels: math.MaxUint16, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32,
	}.DecModeWithTags(tags)
	check(err)
	return encoder, decoder
}()

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// dictionary primes the compression of chunks, most of which are too small to repeat their own keys. Stored chunks
// cannot be read with another, so it must stay as it is.
//
//go:embed dictionary.txt
var dictionary []byte

const dictionaryID = 1

var (
	chunkCompressor, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
		zstd.WithWindowSize(1<<20), zstd.WithEncoderDictRaw(dictionaryID, dictionary))
	textCompressor, _ = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(2), zstd.WithWindowSize(1<<20), zstd.WithAllLitEntropyCompression(true))
	decompressor, _   = zstd.NewReader(nil, zstd.WithDecoderDictRaw(dictionaryID, dictionary))
)

// Pack compresses the items of a chunk, which lie one after the other.
func Pack(items []byte) []byte { return chunkCompressor.EncodeAll(items, nil) }

// PackText compresses anything else.
func PackText(data []byte) []byte { return textCompressor.EncodeAll(data, nil) }

// Unpack is the reverse of both.
func Unpack(packed []byte) ([]byte, error) {
	data, err := decompressor.DecodeAll(packed, nil)
	return data, damaged(err)
}

func damaged(err error) error {
	if err != nil {
		return fmt.Errorf("stored spans are damaged: %w", err)
	}
	return nil
}

// Marshal encodes any value as items do.
func Marshal(value any) ([]byte, error) { return encoder.Marshal(value) }

// Unmarshal is the reverse of Marshal.
func Unmarshal(data []byte, into any) error { return damaged(decoder.Unmarshal(data, into)) }

// PackID halves an id of the usual form. Any other gets a prefix that makes it longer than those.
func PackID(id string) []byte {
	packed, err := hex.DecodeString(id)
	if err == nil && (len(packed) == 8 || len(packed) == 16 || id == "") && hex.EncodeToString(packed) == id {
		return packed
	}
	return append(make([]byte, plainIDPrefix), id...)
}

const plainIDPrefix = 17

// UnpackID is the reverse of PackID.
func UnpackID(packed []byte) string {
	if len(packed) >= plainIDPrefix {
		return string(packed[plainIDPrefix:])
	}
	return hex.EncodeToString(packed)
}

// EncodeRecord gives a span's item.
func EncodeRecord(r *trace.Record, from Origin) ([]byte, error) {
	s := span{
		ParentID: PackID(r.ParentID), Duration: nanosOf(r.End) - nanosOf(r.Start), Kind: r.OtelKind, Status: r.Status, StatusMessage: r.StatusMessage,
		TraceState: r.TraceState, DroppedAttributes: r.DroppedAttributes, Origin: from,
	}
	for _, event := range r.Events {
		s.Events = append(s.Events, itemOf("", event))
	}
	for _, l := range r.Links {
		s.Links = append(s.Links, link{TraceID: PackID(l.TraceID), SpanID: PackID(l.SpanID), Attributes: l.Attributes})
	}
	return encoder.Marshal(&item{SpanID: PackID(r.SpanID), Time: nanosOf(r.Start), Name: r.Name, Attributes: r.Attributes, Span: &s, ContentGap: r.ContentGap})
}

// EncodeLog gives a log record's item.
func EncodeLog(log *trace.Log) ([]byte, error) { return encoder.Marshal(itemOf(log.SpanID, log.Event)) }

func itemOf(spanID string, event trace.Event) item {
	return item{SpanID: PackID(spanID), Time: nanosOf(event.Time), Name: event.Name, Attributes: event.Attributes, Body: event.Body, ContentGap: event.ContentGap}
}

// Contents are the items of some chunks of one trace.
type Contents struct {
	TraceID  string
	Records  []trace.Record // without their resources and scopes
	Origins  []Origin       // one for each of Records
	Logs     []trace.Log
	Deferred []*trace.Deferred // all that they hold
}

// Add takes in a chunk. It passes the bytes of each item to visit, unless that is nil.
func (c *Contents) Add(packed []byte, visit func(item []byte)) error {
	data, err := Unpack(packed)
	for err == nil && len(data) > 0 {
		var i item
		var rest []byte
		if rest, err = decoder.UnmarshalFirst(data, &i); err != nil {
			return damaged(err)
		} else if visit != nil {
			visit(data[:len(data)-len(rest)])
		}
		if data = rest; i.Span == nil {
			c.Logs = append(c.Logs, trace.Log{TraceID: c.TraceID, SpanID: UnpackID(i.SpanID), Event: c.event(&i)})
		} else {
			c.Records, c.Origins = append(c.Records, c.record(&i)), append(c.Origins, i.Span.Origin)
		}
	}
	return err
}

func (c *Contents) record(i *item) trace.Record {
	s := i.Span
	record := trace.Record{
		TraceID: c.TraceID, SpanID: UnpackID(i.SpanID), ParentID: UnpackID(s.ParentID), Name: i.Name, OtelKind: s.Kind,
		Start: timeOf(i.Time), End: timeOf(i.Time + s.Duration), Status: s.Status, StatusMessage: s.StatusMessage, TraceState: s.TraceState,
		Attributes: c.attributes(i.Attributes), DroppedAttributes: s.DroppedAttributes, ContentGap: i.ContentGap,
	}
	for j := range s.Events {
		record.Events = append(record.Events, c.event(&s.Events[j]))
	}
	for _, l := range s.Links {
		record.Links = append(record.Links, trace.Link{TraceID: UnpackID(l.TraceID), SpanID: UnpackID(l.SpanID), Attributes: l.Attributes})
	}
	return record
}

func (c *Contents) event(i *item) trace.Event {
	return trace.Event{Name: i.Name, Time: timeOf(i.Time), Attributes: c.attributes(i.Attributes), Body: c.value(i.Body), ContentGap: i.ContentGap}
}

func (c *Contents) attributes(attributes trace.Attributes) trace.Attributes {
	for key, value := range attributes {
		if _, deferred := value.(trace.Deferred); deferred {
			attributes[key] = c.value(value)
		}
	}
	return attributes
}

// value gives a pointer to a deferred value, which the decoder does not.
func (c *Contents) value(value any) any {
	if deferred, ok := value.(trace.Deferred); ok {
		c.Deferred = append(c.Deferred, new(deferred))
		return c.Deferred[len(c.Deferred)-1]
	}
	return value
}

// EncodeOrigin gives the bytes of a span's resource and scope.
func EncodeOrigin(r *trace.Record) ([]byte, error) {
	return encoder.Marshal(origin{Resource: r.Resource, ScopeName: r.Scope.Name, ScopeVersion: r.Scope.Version, ScopeAttributes: r.Scope.Attributes})
}

// DecodeOrigin is the reverse of EncodeOrigin.
func DecodeOrigin(data []byte) (resource trace.Attributes, scope trace.Scope, err error) {
	var o origin
	err = Unmarshal(data, &o)
	return o.Resource, trace.Scope{Name: o.ScopeName, Version: o.ScopeVersion, Attributes: o.ScopeAttributes}, err
}

// noTime stands for the zero time, which has no UnixNano.
const noTime = math.MinInt64

func nanosOf(at time.Time) int64 {
	if at.IsZero() {
		return noTime
	}
	return at.UnixNano()
}

func timeOf(nanos int64) time.Time {
	if nanos == noTime {
		return time.Time{}
	}
	return time.Unix(0, nanos).UTC()
}
