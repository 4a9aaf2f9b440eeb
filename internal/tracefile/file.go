// Package tracefile reads files of traces in the forms that tools save them in.
package tracefile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"spangraph/internal/fault"
	"spangraph/internal/otlp"
	"spangraph/internal/store"
)

const readBuffer = 64 << 10

// File is a file to be read. Its form is told from what it holds, never from its name.
type File struct {
	Name    string // for errors
	Content io.Reader
	Space   string // when set, overrides the resources' data_stream.namespace
	Limits  otlp.Limits
}

// Payloads yields the file's documents one by one. An error ends them, and names the file, the place and the cause.
func (f File) Payloads() iter.Seq2[otlp.Payload, error] {
	return func(yield func(otlp.Payload, error) bool) {
		if err := f.each(func(payload otlp.Payload, _ int) bool { return yield(payload, nil) }); err != nil {
			yield(otlp.Payload{}, err)
		}
	}
}

// documents is a file's content, cut into the parts that are decoded one at a time.
type documents interface {
	// next decodes a document and gives its size, or gives io.EOF.
	next(*otlp.Decoder) (int, error)
	// place tells where the last document, or its fault, is.
	place() string
}

// each visits payloads, with the size of their documents, until visit returns false.
func (f File) each(visit func(otlp.Payload, int) bool) error {
	if f.Space != "" {
		if err := store.CheckSpace(f.Space); err != nil {
			return err
		}
	}
	content, err := f.open()
	if err != nil {
		return f.failure("line 1", err)
	}
	decoder, nothing := otlp.NewDecoder(f.Space, f.Limits), errors.New("the file is empty")
	for {
		size, err := content.next(decoder)
		switch payload := decoder.Take(); {
		case errors.Is(err, io.EOF) && nothing == nil:
			return nil
		case errors.Is(err, io.EOF):
			return f.failure("line 1", nothing)
		case errors.Is(err, otlp.ErrMetrics): // a Collector writes all signals to one file
			if nothing != nil {
				nothing = errors.New("the file holds only OTLP metrics, which are not kept")
			}
		case err != nil:
			return f.failure(content.place(), err)
		case !visit(payload, size):
			return nil
		default:
			nothing = nil
		}
	}
}

func (f File) open() (documents, error) {
	content, err := decompressed(f.Content)
	if err != nil {
		return nil, err
	}
	if start, _ := content.Peek(headBytes); isBinary(start) { // an error shows again when reading
		return &messages{content: content, limits: f.Limits, prefixed: start[0] != firstFieldTag}, nil
	}
	text := transform.NewReader(content, unicode.BOMOverride(transform.Nop))
	return newTexts(bufio.NewReaderSize(text, readBuffer), f.Limits), nil
}

func (f File) failure(place string, cause error) error {
	code := fault.BadUserInput
	if known, ok := errors.AsType[*fault.Error](cause); ok {
		code = known.Code
	}
	return fault.New(code, "%s: %s: %v", f.Name, place, cause)
}

var (
	gzipMagic = []byte{0x1f, 0x8b}
	zstdMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}
)

func decompressed(content io.Reader) (*bufio.Reader, error) {
	buffered := bufio.NewReaderSize(content, readBuffer)
	magic, err := buffered.Peek(len(zstdMagic))
	switch {
	case bytes.HasPrefix(magic, gzipMagic):
		content, err = gzip.NewReader(buffered)
	case bytes.HasPrefix(magic, zstdMagic):
		content, err = zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1)) // so it needs no closing
	case err == nil || errors.Is(err, io.EOF):
		return buffered, nil
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return bufio.NewReaderSize(content, readBuffer), err
}
