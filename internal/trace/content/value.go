package content

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// maxDepth bounds the nesting of every value that this package hands out. Deeper JSON stays text.
const maxDepth = 100

type object = map[string]any

// AsText gives a string as it is and any other JSON value as JSON.
func AsText(value any) string {
	if text, ok := value.(string); ok {
		return text
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return fmt.Sprint(value) // NaN and the infinities
	}
	return strings.TrimSuffix(text.String(), "\n")
}

// parse reads text that is exactly one JSON value.
func parse(text string) (value any, ok bool) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return nil, false
	}
	if _, err := decoder.Token(); err != io.EOF {
		return nil, false
	}
	return value, fits(value, maxDepth)
}

func fits(value any, depth int) bool {
	switch value := value.(type) {
	case []any:
		return depth > 0 && !slices.ContainsFunc(value, func(item any) bool { return !fits(item, depth-1) })
	case object:
		for _, item := range value {
			if !fits(item, depth-1) {
				return false
			}
		}
		return depth > 0
	default:
		return true
	}
}

// opensJSON reports whether text begins as a JSON object, array or string does.
func opensJSON(text string) bool {
	text = strings.TrimLeft(text, " \t\r\n")
	return text != "" && strings.IndexByte(`{["`, text[0]) >= 0
}

// decoded opens a string that holds a JSON object, array or string. Frameworks often encode what is
// already JSON, so it opens two layers. Any other value is returned as it is.
func decoded(value any) any {
	for range 2 {
		text, ok := value.(string)
		if !ok || !opensJSON(text) {
			break
		}
		inner, ok := parse(text)
		if !ok {
			break
		}
		value = inner
	}
	return value
}

// asJSON copies an attribute's value with its numbers as json.Number.
func asJSON(value any, depth int) any {
	if depth == 0 {
		return nil
	}
	switch value := value.(type) {
	case []any:
		copied := make([]any, len(value))
		for i, item := range value {
			copied[i] = asJSON(item, depth-1)
		}
		return copied
	case object:
		copied := make(object, len(value))
		for name, item := range value {
			copied[name] = asJSON(item, depth-1)
		}
		return copied
	case int64, float64:
		digits := AsText(value)
		if !json.Valid([]byte(digits)) {
			return digits
		}
		return json.Number(digits)
	default:
		return value
	}
}

// nest rebuilds a value from its leaves, which are given by dotted path.
func nest(leaves object, withLists bool) any {
	root := object{}
	for _, path := range slices.Sorted(maps.Keys(leaves)) {
		steps := strings.SplitN(path, ".", maxDepth)
		at := root
		for len(steps) > 1 {
			if at[steps[0]] == nil {
				at[steps[0]] = object{}
			}
			below, ok := at[steps[0]].(object)
			if !ok {
				break // a leaf is in the way, so the rest of the path stays one name
			}
			at, steps = below, steps[1:]
		}
		at[strings.Join(steps, ".")] = leaves[path]
	}
	if withLists {
		return numberedToLists(root)
	}
	return root
}

// numberedToLists turns each object whose names are all numbers into a list. Gaps close up.
func numberedToLists(value any) any {
	fields, ok := value.(object)
	if !ok || len(fields) == 0 {
		return value
	}
	numbered := true
	for name, item := range fields {
		fields[name] = numberedToLists(item)
		numbered = numbered && isIndex(name)
	}
	if !numbered {
		return fields
	}
	var list []any
	for _, name := range slices.SortedFunc(maps.Keys(fields), compareIndexes) {
		list = append(list, fields[name])
	}
	return list
}

func isIndex(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

func compareIndexes(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }

// listOf treats a lone value as a list of one: emitters and Elasticsearch both drop the brackets.
func listOf(value any) []any {
	switch value := value.(type) {
	case nil:
		return nil
	case []any:
		return value
	default:
		return []any{value}
	}
}

// first returns the first of these fields that has a value.
func first(fields object, names ...string) any {
	for _, name := range names {
		if value := fields[name]; value != nil {
			return value
		}
	}
	return nil
}

func firstText(fields object, names ...string) string {
	text, _ := first(fields, names...).(string)
	return text
}

func firstObject(fields object, names ...string) object {
	found, _ := first(fields, names...).(object)
	return found
}

func firstPresent(values ...any) any {
	if at := slices.IndexFunc(values, func(value any) bool { return value != nil }); at >= 0 {
		return values[at]
	}
	return nil
}
