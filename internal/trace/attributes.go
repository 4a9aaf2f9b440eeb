package trace

import (
	"strconv"
	"strings"
)

// AsNumber reads a number, or text that spells a finite decimal number.
func AsNumber(value any) (float64, bool) {
	switch v := value.(type) {
	case int64:
		return float64(v), true
	case float64:
		return v, true
	case string:
		if strings.ContainsAny(v, "xXnN_") { // hex, NaN, Inf and digit separators, which ParseFloat takes
			return 0, false
		}
		number, err := strconv.ParseFloat(strings.TrimSpace(v), 64)
		return number, err == nil
	}
	return 0, false
}

// AsText reads a scalar as text, so that an id sent as 7 equals one sent as "7".
func AsText(value any) string {
	switch v := value.(type) {
	case string:
		return v
	case int64:
		return strconv.FormatInt(v, 10)
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case bool:
		return strconv.FormatBool(v)
	}
	return ""
}

// Text gives the first text that is not empty under the keys.
func (a Attributes) Text(keys ...string) string {
	for _, key := range keys {
		value := a[key]
		if list, ok := value.([]any); ok && len(list) == 1 { // Elasticsearch indexes it as its element
			value = list[0]
		}
		if text := AsText(value); text != "" {
			return text
		}
	}
	return ""
}
