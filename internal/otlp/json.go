package otlp

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"spangraph/internal/fault"
)

const (
	// recordListDepth is the JSON depth of a list of spans. Scopes and resources are listed 2 and 4 above.
	recordListDepth = 6
	// An event's attribute value is the deepest place where a value starts, and a map within it adds most.
	valueDepth   = 12
	depthPerNest = 4
)

var errNotOTLP = fault.New(fault.BadUserInput, "JSON, but not OTLP: expected an object with resourceSpans or resourceLogs")

// jsonDocument checks one JSON document of spans, log records or both. It may change data.
func jsonDocument(data []byte, limits Limits) (document, error) {
	scale := jsonScale{limits: limits}
	if err := scale.weigh(data); err != nil {
		return document{}, err
	}
	// pdata would stop after the first document, and take some broken ones.
	if err := checkSyntax(data); err != nil {
		return document{}, err
	}
	if !scale.hasSpans && !scale.hasLogs {
		return document{}, errNotOTLP
	}
	return document{weight: scale.weight, decode: func(c *converter) error {
		if scale.hasSpans {
			traces, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces(data)
			if err != nil {
				return badField(err)
			}
			if err := c.addTraces(traces); err != nil {
				return err
			}
		}
		if !scale.hasLogs {
			return nil
		}
		logs, err := new(plog.JSONUnmarshaler).UnmarshalLogs(data)
		if err != nil {
			return badField(err)
		}
		return c.addLogs(logs)
	}}, nil
}

func checkSyntax(data []byte) error {
	if json.Valid(data) {
		return nil
	}
	return &syntaxFault{json.Unmarshal(data, new(struct{}))}
}

// syntaxFault reads as a fault, and still gives the file reader the offset.
type syntaxFault struct{ cause error }

func (f *syntaxFault) Error() string { return "not valid JSON: " + f.cause.Error() }

func (f *syntaxFault) Unwrap() error { return fault.New(fault.BadUserInput, "%s", f.Error()) }

func (f *syntaxFault) offset() int {
	if syntax, ok := errors.AsType[*json.SyntaxError](f.cause); ok {
		return max(int(syntax.Offset)-1, 0)
	}
	return 0
}

var decoderNames = regexp.MustCompile(`^(?:[\w.]+: )+`)

func badField(err error) error {
	cause, _, _ := strings.Cut(err.Error(), ", bigger context")
	// The decoder puts its own method's name first, and the text around the place last.
	cause = decoderNames.ReplaceAllString(strings.Join(strings.Fields(cause), " "), "")
	return fault.New(fault.BadUserInput, "a field is not valid OTLP: %.300s", repair(cause))
}

// jsonScale makes one pass over text that need not be valid.
type jsonScale struct {
	limits            Limits
	weight            int64
	hasSpans, hasLogs bool
}

func (s *jsonScale) weigh(data []byte) error {
	var open, text []byte // the brackets around this place, and the last string
	for i := 0; i < len(data); i++ {
		switch c := data[i]; c {
		case '"':
			end := endOfString(data, i+1)
			text, i = data[i+1:end], end
		case ':':
			if err := s.field(text, data[i+1:], len(open)); err != nil {
				return err
			}
			text = nil
		case '{', '[':
			if open = append(open, c); len(open) > valueDepth+depthPerNest*s.limits.maxDepth() {
				return s.limits.tooDeep()
			}
			if c == '[' && !bytes.HasPrefix(skipBlanks(data[i+1:]), []byte("]")) {
				s.element(len(open))
			}
		case '}', ']':
			open = open[:max(len(open)-1, 0)]
		case ',':
			if len(open) > 0 && open[len(open)-1] == '[' {
				s.element(len(open))
			}
		}
		if s.weight > s.limits.maxWeight() {
			return s.limits.tooHeavy()
		}
	}
	return nil
}

func (s *jsonScale) element(listDepth int) {
	if listDepth <= recordListDepth && listDepth%2 == 0 {
		s.weight += recordWeight
	} else {
		s.weight += itemWeight
	}
}

func (s *jsonScale) field(name, value []byte, depth int) error {
	switch string(name) {
	case "":
		if name != nil { // pdata would take it for the end of the object, and lose the rest
			return fault.New(fault.BadUserInput, "JSON, but not OTLP: a field has an empty name")
		}
	case "resourceSpans", "resource_spans":
		s.hasSpans = s.hasSpans || depth == 1
	case "resourceLogs", "resource_logs":
		s.hasLogs = s.hasLogs || depth == 1
	case "kvlistValue", "kvlist_value":
		s.weight += 2 * itemWeight
	}
	// Null means absent, but pdata refuses it for ids and numbers. It does skip fields that it does not know.
	if bytes.HasPrefix(skipBlanks(value), []byte("null")) {
		for i := range name {
			name[i] = '_'
		}
	}
	return nil
}

// endOfString gives the place of the quote that closes a string, or the end of the data.
func endOfString(data []byte, from int) int {
	for i := from; i < len(data); i++ {
		switch data[i] {
		case '\\':
			i++
		case '"':
			return i
		}
	}
	return len(data)
}

func skipBlanks(data []byte) []byte {
	for len(data) > 0 && isBlank(data[0]) {
		data = data[1:]
	}
	return data
}

func isBlank(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }
