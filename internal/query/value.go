package query

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"spangraph/internal/trace"
)

// Filters and groups see an attribute as Elasticsearch indexes it, so that both stores agree: a list
// is a set, a list of one is its element, and 30 equals "30".

// Elements gives the distinct values of an attribute, ordered by their text.
func Elements(value any) []any {
	switch v := value.(type) {
	case nil:
		return nil
	case []any:
		var elements []any
		for _, item := range v {
			elements = append(elements, Elements(item)...)
		}
		slices.SortStableFunc(elements, func(a, b any) int { return strings.Compare(TextOf(a), TextOf(b)) })
		return slices.CompactFunc(elements, func(a, b any) bool { return TextOf(a) == TextOf(b) })
	default:
		return []any{v}
	}
}

// TextOf gives the text by which an element is compared: a string itself, anything else as JSON.
func TextOf(element any) string {
	if text, ok := element.(string); ok {
		return text
	}
	return asJSON(element)
}

// NumberOf reads an attribute with one element as a number: numeric text counts, and booleans are 0 and 1.
func NumberOf(value any) (float64, bool) {
	elements := Elements(value)
	if len(elements) != 1 {
		return 0, false
	}
	switch elements[0] {
	case true, "true":
		return 1, true
	case false, "false":
		return 0, true
	}
	return trace.AsNumber(elements[0])
}

// GroupValue gives an attribute's place in a Group: its Elements as JSON, or the empty text.
func GroupValue(value any) string {
	if text, isText := value.(string); isText && !strings.ContainsFunc(text, mayBeEscaped) { // as most values are
		return `"` + text + `"`
	}
	switch elements := Elements(value); len(elements) {
	case 0:
		return ""
	case 1:
		return asJSON(elements[0])
	default:
		return asJSON(elements)
	}
}

func mayBeEscaped(r rune) bool {
	return r < ' ' || r > '~' || r == '"' || r == '\\' || r == '<' || r == '>' || r == '&'
}

// ValueOf is the reverse of GroupValue, but for the types of numbers.
func ValueOf(grouped string) (value any) {
	switch {
	case grouped == "":
		return nil
	case grouped[0] == '"' && !strings.Contains(grouped, `\`):
		return grouped[1 : len(grouped)-1]
	case grouped[0] == '-' || grouped[0] >= '0' && grouped[0] <= '9': // numeric text compares as its number does
		return grouped
	}
	decoder := json.NewDecoder(strings.NewReader(grouped))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // GroupValue wrote it
	return value
}

func asJSON(value any) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		return "null" // only NaN and the infinities fail, and readers turn those into text
	}
	return string(encoded)
}

// Round keeps twelve significant digits. Sums of floats differ beyond that with the order of
// addition, which must not decide a tie or show as a difference between two views.
func Round(value float64) float64 {
	// Within these bounds the power of ten is exact, so the division gives the float nearest to the decimal.
	if size := math.Abs(value); size >= 1e-10 && size < 1e11 {
		scale := math.Pow10(11 - int(math.Floor(math.Log10(size))))
		return math.Round(value*scale) / scale
	} else if size == 0 {
		return value
	}
	var buffer [32]byte
	rounded, _ := strconv.ParseFloat(string(strconv.AppendFloat(buffer[:0], value, 'e', 11, 64)), 64)
	return rounded
}
