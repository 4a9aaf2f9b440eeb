package otlp

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/go-faster/jx"

	"spangraph/internal/fault"
	"spangraph/internal/trace"
)

// Keys, names and short values repeat from span to span, and are kept once.
const (
	maxSharedBytes = 48
	maxShared      = 4096
)

// jsonReader reads the values of protobuf's JSON form. After the first error it reads nothing more.
type jsonReader struct {
	in     jx.Decoder
	limits Limits
	weight int64
	err    error
	field  []byte // the last one that was begun

	shared    map[string]any
	buffer    []byte
	pairs     []pair
	namespace string // of the last attributes that had one
	records   []trace.Record
	logs      []trace.Log
}

type pair struct {
	key   string
	value any
}

func (r *jsonReader) reset(data []byte, limits Limits) {
	r.in.ResetBytes(data)
	r.limits, r.weight, r.err = limits, 0, nil
	if r.shared == nil {
		r.shared = map[string]any{}
	}
}

func (r *jsonReader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// badField describes the error, in text that is valid JSON.
func (r *jsonReader) badField() error {
	if r.err == nil {
		return ErrNotOTLP
	}
	if known, ok := errors.AsType[*fault.Error](r.err); ok {
		return known
	}
	cause := "it is of the wrong type"
	if bad, ok := errors.AsType[badValue](r.err); ok {
		cause = bad.Error()
	}
	return fault.New(fault.BadUserInput, "a field is not valid OTLP: %.100q: %s", r.field, cause)
}

type badValue struct{ text, wanted string }

func (b badValue) Error() string { return fmt.Sprintf("%.100q is not %s", b.text, b.wanted) }

func (r *jsonReader) weigh(weight int64) {
	if r.weight += weight; r.weight > r.limits.maxWeight() {
		r.fail(r.limits.tooHeavy())
	}
}

// null passes over a null, which stands for something absent.
func (r *jsonReader) null() bool {
	if r.in.Next() != jx.Null {
		return false
	}
	r.fail(r.in.Null())
	return true
}

func (r *jsonReader) skip() { r.fail(r.in.Skip()) }

func (r *jsonReader) object(field func(name []byte)) {
	if r.err != nil || r.null() {
		return
	}
	r.fail(r.in.ObjBytes(func(_ *jx.Decoder, name []byte) error {
		if r.field = name; !r.null() {
			field(name)
		}
		return r.err
	}))
}

func (r *jsonReader) list(elementWeight int64, element func()) {
	r.fail(r.in.Arr(func(*jx.Decoder) error {
		if r.weigh(elementWeight); r.err == nil {
			element()
		}
		return r.err
	}))
}

// bytes gives a string that lasts until the next one is read.
func (r *jsonReader) bytes() []byte {
	var err error
	r.buffer, err = r.in.StrAppend(r.buffer[:0])
	r.fail(err)
	return r.buffer
}

func (r *jsonReader) text() string { return repair(string(r.bytes())) }

func (r *jsonReader) word() string { return r.boxedText().(string) }

func (r *jsonReader) boxedText() any {
	raw := r.bytes()
	if len(raw) > maxSharedBytes {
		return repair(string(raw))
	}
	boxed, ok := r.shared[string(raw)]
	if !ok {
		if len(r.shared) == maxShared {
			clear(r.shared)
		}
		text := string(raw)
		boxed = repair(text)
		r.shared[text] = boxed
	}
	return boxed
}

func (r *jsonReader) boolean() bool {
	value, err := r.in.Bool()
	r.fail(err)
	return value
}

// numeral gives a number's text, whether or not it is in quotes.
func (r *jsonReader) numeral() []byte {
	if r.in.Next() == jx.String {
		return r.bytes()
	}
	number, err := r.in.Num()
	r.fail(err)
	return number
}

func (r *jsonReader) double() float64 {
	text := r.numeral()
	number, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		r.fail(badValue{string(text), "a number"})
	}
	return number
}

func (r *jsonReader) integer() int64 {
	text := r.numeral()
	if number, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		return number
	}
	return r.wholeFloat(string(text))
}

func (r *jsonReader) unsigned() uint64 {
	text := r.numeral()
	if number, err := strconv.ParseUint(string(text), 10, 64); err == nil {
		return number
	}
	number := r.wholeFloat(string(text))
	if number < 0 {
		r.fail(badValue{string(text), "a positive number"})
	}
	return uint64(number)
}

// wholeFloat reads a whole number with a point or an exponent, as tools that know only doubles write it.
func (r *jsonReader) wholeFloat(text string) int64 {
	const longest, bits = 32, 128
	if rough, err := strconv.ParseFloat(text, 64); err == nil && len(text) <= longest && rough == float64(int64(rough)) {
		if exact, _, err := big.ParseFloat(text, 10, bits, big.ToNearestEven); err == nil {
			number, _ := exact.Int64()
			return number
		}
	}
	r.fail(badValue{text, "a whole number"})
	return 0
}

// enum reads a number, or one of the names that are listed in the order of their numbers.
func (r *jsonReader) enum(names []string) int {
	text := string(r.numeral())
	if number, err := strconv.Atoi(text); err == nil {
		return number
	} else if text != "" && text[0] <= '9' {
		return int(r.wholeFloat(text))
	}
	// Some tools leave out the prefix.
	return slices.IndexFunc(names, func(name string) bool { return strings.HasSuffix("_"+name, "_"+strings.ToUpper(text)) })
}

func (r *jsonReader) bytesAsHex() string {
	text := r.text()
	decoded, ok := fromBase64(text)
	if !ok {
		r.fail(badValue{text, "base64"})
	}
	return hex.EncodeToString(decoded)
}

func (r *jsonReader) id(size int) string {
	id, err := ParseID(r.word(), size)
	r.fail(err)
	return id
}

// The sizes of ids.
const (
	TraceIDBytes = 16
	SpanIDBytes  = 8
)

// ParseID gives an id in lower-case hex, or nothing for one of zeros. OTLP spells it in hex, protobuf's own
// printers in base64, and Python with 0x in front. Jaeger and Zipkin also have trace ids of half the size.
func ParseID(text string, size int) (string, error) {
	var space [TraceIDBytes]byte
	digits := strings.TrimPrefix(text, "0x")
	decoded, err := hex.AppendDecode(space[:0], []byte(digits))
	switch {
	case err == nil && len(decoded) == size:
		digits = strings.ToLower(digits)
	case err == nil && len(decoded) == SpanIDBytes:
		digits = strings.Repeat("0", len(digits)) + strings.ToLower(digits)
	case text != "":
		decoded, ok := fromBase64(text)
		if !ok || len(decoded) != size {
			return "", badValue{text, fmt.Sprintf("an id of %d bytes in hex or base64", size)}
		}
		digits = hex.EncodeToString(decoded)
	}
	if strings.TrimLeft(digits, "0") == "" {
		return "", nil
	}
	return digits, nil
}

// fromBase64 takes either alphabet, padded or not, as protobuf asks.
func fromBase64(text string) ([]byte, bool) {
	encoding := base64.RawStdEncoding
	if strings.ContainsAny(text, "-_") {
		encoding = base64.RawURLEncoding
	}
	decoded, err := encoding.DecodeString(strings.TrimRight(text, "="))
	return decoded, err == nil
}
