package otlp

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"iter"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"spangraph/internal/fault"
	"spangraph/internal/store"
)

const readBuffer = 64 << 10

// File is OTLP JSON to be read: one document a line or pretty-printed, gzipped or not, in UTF-8 or UTF-16.
type File struct {
	Name    string // for errors
	Content io.Reader
	Space   string // when set, overrides the resources' data_stream.namespace
	Limits  Limits
}

// Payloads yields the file's documents one by one. An error ends them, and names the file, line and cause.
func (f File) Payloads() iter.Seq2[Payload, error] {
	return func(yield func(Payload, error) bool) {
		if err := f.each(func(payload Payload, _ int) bool { return yield(payload, nil) }); err != nil {
			yield(Payload{}, err)
		}
	}
}

// each visits payloads, with the size of their text, until visit returns false.
func (f File) each(visit func(Payload, int) bool) error {
	if f.Space != "" {
		if err := store.CheckSpace(f.Space); err != nil {
			return err
		}
	}
	text, err := textOf(f.Content)
	if err != nil {
		return f.failure(1, err)
	}
	frames := framer{text: text, line: 1, limits: f.Limits}
	for count := 0; ; count++ {
		data, line, err := frames.next()
		switch {
		case errors.Is(err, io.EOF) && count > 0:
			return nil
		case errors.Is(err, io.EOF):
			return f.failure(1, errors.New("the file is empty"))
		}
		var payload Payload
		if err == nil {
			payload, err = f.decode(data)
		}
		if err != nil {
			line, err = locate(data, line, err)
			return f.failure(line, err)
		}
		if !visit(payload, len(data)) {
			return nil
		}
	}
}

func (f File) decode(data []byte) (Payload, error) {
	checked, err := jsonDocument(data, f.Limits)
	if err != nil {
		return Payload{}, err
	}
	converted := newConverter(f.Space, f.Limits)
	err = checked.decode(converted)
	return converted.Payload, err
}

func (f File) failure(line int, cause error) error {
	code := fault.BadUserInput
	if known, ok := errors.AsType[*fault.Error](cause); ok {
		code = known.Code
	}
	return fault.New(code, "%s: line %d: %v", f.Name, line, cause)
}

// locate gives the line to blame for an error in a document that starts on the given line.
func locate(data []byte, line int, err error) (int, error) {
	syntax, ok := errors.AsType[*syntaxFault](err)
	if !ok {
		return line, err
	}
	at := syntax.offset()
	// A line that is cut off shows only where the next document starts, or where the file ends.
	if startsDocument := at > 0 && data[at] == '{' && data[at-1] == '\n'; startsDocument || isCutOff(data, syntax) {
		return line, errors.New("not valid JSON: the document that starts here is cut off")
	}
	return line + bytes.Count(data[:at], []byte("\n")), err
}

// isCutOff reports whether the data is valid as far as it goes.
func isCutOff(data []byte, syntax *syntaxFault) bool {
	return syntax.offset() == len(data)-1 && syntax.cause.Error() == "unexpected end of JSON input"
}

func textOf(content io.Reader) (*bufio.Reader, error) {
	buffered := bufio.NewReaderSize(content, readBuffer)
	content = buffered
	magic, err := buffered.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		if content, err = gzip.NewReader(buffered); err != nil {
			return nil, err
		}
	}
	return bufio.NewReaderSize(transform.NewReader(content, unicode.BOMOverride(transform.Nop)), readBuffer), nil
}

// framer cuts text into JSON documents by their brackets. Unlike json.Decoder, it stops at the size
// limit and counts lines.
type framer struct {
	text   *bufio.Reader
	line   int
	limits Limits
}

// next gives a document and its first line, or io.EOF. The document keeps its line ends, but only
// one blank of its indentation, which can be most of a pretty-printed file.
func (f *framer) next() (data []byte, line int, err error) {
	var depth int
	var inString, escaped bool
	for line = f.line; int64(len(data)) < f.limits.maxBytes(); {
		c, err := f.text.ReadByte()
		if errors.Is(err, io.EOF) && len(data) > 0 {
			return data, line, nil
		} else if err != nil {
			return nil, f.line, err
		}
		if c == '\n' {
			f.line++
		}
		switch {
		case len(data) == 0 && isBlank(c):
			line = f.line
			continue
		case c == '\n' && (inString || depth == 0): // no JSON string holds one
			return data, line, nil
		case escaped:
			escaped = false
		case inString:
			inString, escaped = c != '"', c == '\\'
		case c == '"':
			inString = true
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			if depth--; depth <= 0 {
				return append(data, c), line, nil
			}
		case c != '\n' && isBlank(c) && data[len(data)-1] == c:
			continue
		}
		data = append(data, c)
	}
	// A line that is cut off swallows those after it.
	if syntax, ok := errors.AsType[*syntaxFault](checkSyntax(data)); ok && syntax.offset() < len(data)-1 {
		return data, line, syntax
	}
	return nil, line, f.limits.tooLarge()
}
