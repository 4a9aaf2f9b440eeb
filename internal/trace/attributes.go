package trace

import (
	"encoding/json"
	"math"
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
func (a Attributes) Text(keys ...string) string { return a.unmarked().text(keys...) }

// lookup reads attributes for the rules. These try some sixty keys on a span that has about eight, so a
// bit for each key that is there answers most of them without hashing.
type lookup struct {
	attributes Attributes
	marks      uint64
}

func markOf(key string) uint64 {
	if key == "" {
		return 1
	}
	return 1 << ((uint(len(key)) + 7*uint(key[len(key)/2])) % 64)
}

func (a Attributes) marks() (marks uint64) {
	for key := range a {
		marks |= markOf(key)
	}
	return marks
}

func (a Attributes) unmarked() lookup { return lookup{a, math.MaxUint64} }

func (s *Span) attributes() lookup { return lookup{s.Record.Attributes, s.own.marks} }

// get gives a key's value. A list of one is its element, since Elasticsearch indexes both alike.
func (a lookup) get(key string) any {
	if a.marks&markOf(key) == 0 {
		return nil
	}
	value := a.attributes[key]
	if list, ok := value.([]any); ok && len(list) <= 1 {
		if len(list) == 0 {
			return nil
		}
		return list[0]
	}
	return value
}

// first gives the value of the first key that is present.
func (a lookup) first(keys ...string) any {
	for _, key := range keys {
		if value := a.get(key); value != nil {
			return value
		}
	}
	return nil
}

func (a lookup) text(keys ...string) string {
	for _, key := range keys {
		if text := AsText(a.get(key)); text != "" {
			return text
		}
	}
	return ""
}

// name is text without the placeholder that some emitters write for a missing name.
func (a lookup) name(keys ...string) string {
	for _, key := range keys {
		if text := a.text(key); text != "" && text != "unknown" {
			return text
		}
	}
	return ""
}

// amount gives the first value under the keys if it is a number from 0 to most.
func (a lookup) amount(most float64, keys ...string) (float64, bool) {
	number, ok := AsNumber(a.first(keys...))
	if !ok || number < 0 || number > most {
		return 0, false
	}
	return math.Abs(number), true // not -0
}

// object reads a JSON object that was sent as text or as a structured value.
func (a lookup) object(key string) lookup {
	switch v := a.get(key).(type) {
	case map[string]any:
		return Attributes(v).unmarked()
	case string:
		var object Attributes
		if json.Unmarshal([]byte(v), &object) == nil {
			return object.unmarked()
		}
	}
	return lookup{}
}
