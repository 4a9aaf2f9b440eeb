package tracefile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"spangraph/internal/fault"
	"spangraph/internal/otlp"
)

// texts is JSON documents one after another, or in a list. It cuts them apart by their brackets: unlike
// json.Decoder, that stops at the size limit and counts lines.
type texts struct {
	text   *bufio.Reader
	limits otlp.Limits
	// console is a program's standard output, where spans stand among whatever else it printed.
	console bool

	data       []byte
	line, last int // the line that is being read, and the one to blame
	inList     bool
}

var (
	consoleSpan = regexp.MustCompile(`"context":\s*\{\s*"trace_id"`)
	// Text with one of these is never passed over.
	printedID = regexp.MustCompile(`"span_id":\s*"0x|"spanI[dD]"`)
)

func newTexts(text *bufio.Reader, limits otlp.Limits) *texts {
	start, _ := text.Peek(readBuffer) // an error shows again when reading
	return &texts{text: text, limits: limits, line: 1, console: consoleSpan.Match(start)}
}

func (t *texts) place() string { return fmt.Sprint("line ", t.last) }

func (t *texts) next(decoder *otlp.Decoder) (int, error) {
	for {
		if err := t.cut(); err != nil {
			return 0, t.locate(err)
		}
		err := decodeJSON(decoder, t.data)
		if err == nil || !t.console || printedID.Match(t.data) {
			return len(t.data), t.locate(err)
		}
	}
}

// locate finds the line of a syntax error.
func (t *texts) locate(err error) error {
	syntax, ok := errors.AsType[*otlp.SyntaxError](err)
	if !ok {
		return err
	}
	at := max(int(syntax.Cause.Offset)-1, 0)
	// A line that is cut off shows only where the next document starts, or where the file ends.
	if at > 0 && t.data[at] == '{' && t.data[at-1] == '\n' || at == len(t.data)-1 && syntax.Cause.Error() == "unexpected end of JSON input" {
		return errors.New("not valid JSON: the document that starts here is cut off")
	}
	if t.last += bytes.Count(t.data[:at], []byte("\n")); t.data[0] != '{' {
		return fmt.Errorf("%w, in %.40q. The forms that are read: %s", err, t.data, formNames)
	}
	return err
}

func tooLarge(limits otlp.Limits) error {
	return fault.New(fault.LimitExceeded, "one document is over the size limit of %d bytes; raise --max-otlp-bytes, or save fewer traces in each", limits.Bytes())
}

func isBlank(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }

// seek passes over what stands between documents, and gives the first byte of the next.
func (t *texts) seek() (byte, error) {
	for {
		c, err := t.text.ReadByte()
		switch t.last = t.line; {
		case errors.Is(err, io.EOF) && t.inList:
			return 0, errors.New("not valid JSON: the list of documents is cut off")
		case err != nil:
			return 0, err
		case c == '\n':
			t.line++
		case c == '[' && !t.inList && !t.console, c == ']' && t.inList:
			t.inList = !t.inList
		case !isBlank(c) && (c != ',' || !t.inList):
			return c, t.text.UnreadByte()
		}
	}
}

// cut reads the next document into data, or a line of anything else.
func (t *texts) cut() error {
	first, err := t.seek()
	if err != nil {
		return err
	}
	t.data = t.data[:0]
	scanned := brackets{prose: first != '{'}
	for !scanned.done {
		if _, err := t.text.Peek(1); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			t.last = t.line
			return err
		}
		chunk, _ := t.text.Peek(t.text.Buffered())
		chunk = chunk[:scanned.scan(chunk)]
		t.keep(chunk)
		_, _ = t.text.Discard(len(chunk)) // they are buffered
		if int64(len(t.data)) > t.limits.Bytes() {
			// A line that is cut off swallows those after it.
			if syntax, ok := errors.AsType[*otlp.SyntaxError](otlp.CheckSyntax(t.data)); ok && int(syntax.Cause.Offset) < len(t.data) {
				return syntax
			}
			return tooLarge(t.limits)
		}
	}
	return nil
}

// keep drops indentation, which can be most of a pretty-printed file. No JSON string holds a line feed.
func (t *texts) keep(chunk []byte) {
	for line := range bytes.Lines(chunk) {
		if line[len(line)-1] == '\n' {
			t.line++
		}
		if text := bytes.TrimLeft(line, " \t"); len(text) < len(line) && bytes.HasSuffix(t.data, []byte("\n")) {
			line = line[len(line)-len(text)-1:] // one blank tells it from the start of a document
		}
		t.data = append(t.data, line...)
	}
}

// brackets follows JSON text that need not be valid.
type brackets struct {
	prose                   bool
	depth                   int
	inString, escaped, done bool
}

var significant = [256]bool{'"': true, '\\': true, '\n': true, '{': true, '}': true, '[': true, ']': true}

// scan tells how much of the text belongs to the document.
func (b *brackets) scan(text []byte) int {
	i := 0
	if b.escaped {
		i, b.escaped = 1, false
	}
	for ; i < len(text); i++ {
		switch c := text[i]; {
		case !significant[c]:
		case c == '\n':
			if b.done = b.inString || b.prose; b.done {
				return i
			}
		case b.prose:
		case c == '"':
			b.inString = !b.inString
		case b.inString:
			if c == '\\' && (i+1 == len(text) || text[i+1] != '\n') {
				i++
				b.escaped = i == len(text)
			}
		case c == '{' || c == '[':
			b.depth++
		case c != '\\':
			b.depth--
			if b.done = b.depth == 0; b.done {
				return i + 1
			}
		}
	}
	return len(text)
}
