// Package otlp reads and writes the OpenTelemetry protocol: receivers for HTTP and gRPC, a decoder
// of documents, a client for a running server, and the export of traces as a document.
package otlp

import (
	"cmp"
	"time"

	"spangraph/internal/fault"
)

// The default limits.
const (
	DefaultMaxBytes    = 64 << 20
	DefaultMaxDepth    = 32
	defaultBodyTimeout = 30 * time.Second
)

// Limits bound one request, or one document of a file. A zero stands for the default.
type Limits struct {
	MaxBytes    int64         // after decompression
	MaxDepth    int           // of lists and maps within one value
	BodyTimeout time.Duration // frees what a stalled sender holds
}

// Two bytes on the wire can decode to a span of hundreds, so size alone does not bound memory. A
// document is weighed before it is decoded, at roughly the bytes that each part will take.
const (
	recordWeight  = 1024 // a span or log record, or a resource or scope that groups them
	itemWeight    = 128  // an attribute, event, link or list element
	weightPerByte = 4    // of MaxBytes
)

// Bytes is the size limit.
func (l Limits) Bytes() int64  { return cmp.Or(l.MaxBytes, DefaultMaxBytes) }
func (l Limits) maxDepth() int { return cmp.Or(l.MaxDepth, DefaultMaxDepth) }

func (l Limits) bodyTimeout() time.Duration { return cmp.Or(l.BodyTimeout, defaultBodyTimeout) }

// maxWeight does not fall with a low size limit, under which any document is harmless.
func (l Limits) maxWeight() int64 { return weightPerByte * max(l.Bytes(), DefaultMaxBytes) }

// TooLarge is the error for what is over the size limit.
func (l Limits) TooLarge() error {
	return fault.New(fault.LimitExceeded, "over the OTLP size limit of %d bytes after decompression; send smaller batches", l.Bytes())
}

func (l Limits) tooHeavy() error {
	return fault.New(fault.LimitExceeded, "over the OTLP limit of %d items, where an attribute, event or list element is one and a span is %d; send smaller batches",
		l.maxWeight()/itemWeight, recordWeight/itemWeight)
}

func (l Limits) tooDeep() error {
	return fault.New(fault.BadUserInput, "a value is nested deeper than the OTLP limit of %d", l.maxDepth())
}
