package tracefile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"spangraph/internal/otlp"
)

const (
	headBytes = 4096
	// firstFieldTag starts every OTLP message. It is also a line feed, which can start text.
	firstFieldTag = 0x0a
	prefixBytes   = 4
)

// isBinary is true of a file that starts with a length or a protobuf field, and has bytes that text has not.
func isBinary(start []byte) bool {
	isControl := func(c byte) bool { return c < ' ' && !isBlank(c) && c != '\x1b' }
	return len(start) > 0 && (start[0] == firstFieldTag || isControl(start[0])) && slices.ContainsFunc(start, isControl)
}

// messages is a binary file. A Collector's file exporter puts a length in front of each message, which it may
// have compressed. A plain message is read a resource at a time, so that it may be of any size.
type messages struct {
	content  *bufio.Reader
	limits   otlp.Limits
	prefixed bool
	count    int
}

func (m *messages) place() string { return fmt.Sprint("message ", m.count) }

var errCutOff = errors.New("the message is cut off, or the file is in none of the forms that are read: " + formNames)

func (m *messages) next(decoder *otlp.Decoder) (int, error) {
	m.count++
	size, err := m.nextSize()
	if err != nil {
		return 0, err
	}
	data, err := m.readAll(io.LimitReader(m.content, size))
	if err == nil && int64(len(data)) < size {
		err = errCutOff
	}
	if err == nil && bytes.HasPrefix(data, zstdMagic) {
		var inner io.Reader
		if inner, err = decompressed(bytes.NewReader(data)); err == nil {
			data, err = m.readAll(inner)
		}
	}
	switch {
	case err != nil:
		return 0, err
	case bytes.HasPrefix(data, []byte("{")):
		return len(data), decodeJSON(decoder, data)
	}
	return len(data), decoder.Protobuf(data)
}

func (m *messages) nextSize() (int64, error) {
	start, err := m.content.Peek(1 + binary.MaxVarintLen32)
	if len(start) == 0 {
		return 0, err
	}
	if m.prefixed && len(start) >= prefixBytes {
		size := binary.BigEndian.Uint32(start)
		_, err := m.content.Discard(prefixBytes)
		return int64(size), err
	}
	size, sizeBytes := protowire.ConsumeVarint(start[1:])
	if m.prefixed || start[0] != firstFieldTag || sizeBytes < 0 {
		return 0, errCutOff
	}
	return 1 + int64(sizeBytes) + int64(size), nil
}

func (m *messages) readAll(source io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(source, m.limits.Bytes()+1))
	if int64(len(data)) > m.limits.Bytes() {
		return nil, tooLarge(m.limits)
	}
	return data, err
}
