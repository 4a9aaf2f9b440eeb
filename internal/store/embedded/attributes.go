package embedded

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"spangraph/internal/query"
	"spangraph/internal/trace"
)

// A row's attributes are packed into one text, because DuckDB writes lists and maps to its log many
// times over. An attribute with elements has an entry between two copies of its key's tag. The entry
// has these parts, and the texts of the elements within theirs are separated again.
type entryPart int

const (
	groupingPart entryPart = iota + 1 // query.GroupValue
	numberPart                        // query.NumberOf, or empty
	elementsPart                      // query.TextOf each of query.Elements
)

const (
	tagMark          = "\x1d"
	partSeparator    = "\x1e"
	elementSeparator = "\x1f"
	separators       = tagMark + partSeparator + elementSeparator

	// A wider value, which is usually content, stays in its chunk alone, and so does one that holds a
	// separator. Its entry is wideMark, and a row whose answer depends on it is decided in Go.
	maxValueBytes = 200
	wideMark      = "?"
)

// appendTag needs a hash that nobody can aim: a caller could else make up an open key with the tag of a withheld one.
func appendTag(packed []byte, key string) []byte {
	hash := sha256.Sum256([]byte(key))
	return base64.RawStdEncoding.AppendEncode(append(packed, tagMark...), hash[:12])
}

func packAttributes(attributes trace.Attributes, keys []string) string {
	packed, tag := make([]byte, 0, 64*len(keys)), make([]byte, 0, 32)
	for _, key := range keys {
		if entry := entryOf(attributes[key]); entry != "" {
			tag = appendTag(tag[:0], key)
			packed = append(append(append(packed, tag...), entry...), tag...)
		}
	}
	return string(packed)
}

func sortedKeys(attributes trace.Attributes) []string {
	keys := slices.AppendSeq(make([]string, 0, len(attributes)), maps.Keys(attributes))
	slices.Sort(keys)
	return keys
}

func entryOf(value any) string {
	switch width := trace.SizeOf(value); {
	case width == 0:
		return ""
	case width > maxValueBytes:
		return wideMark
	}
	elements := query.Elements(value)
	texts := make([]string, len(elements))
	for i, element := range elements {
		if texts[i] = query.TextOf(element); strings.ContainsAny(texts[i], separators) {
			return wideMark
		}
	}
	var numberText string
	if number, ok := query.NumberOf(value); ok {
		numberText = strconv.FormatFloat(number, 'g', -1, 64)
	}
	return query.GroupValue(value) + partSeparator + numberText + partSeparator + strings.Join(texts, elementSeparator)
}

// attribute gives a part of an attribute's entry, or NULL. It is computed in a subquery, once for
// each row however often it is used.
func (s *scope) attribute(attribute query.Attribute, part entryPart) string {
	use := attributeUse{attribute, part}
	if s.attributes[use] != "" {
		return s.attributes[use]
	}
	value := fmt.Sprintf("string_split(string_split(attributes, %s)[2], %s)[%d]",
		s.text(string(appendTag(nil, attribute.Key))), s.text(partSeparator), part)
	if part == numberPart {
		value = "try_cast(" + value + " AS DOUBLE)"
	}
	name := s.alias()
	switch {
	case attribute.On == query.Resource:
		s.joins += fmt.Sprintf(" LEFT JOIN (SELECT id, %s AS %s FROM resources) of_%[2]s ON of_%[2]s.id = %[3]s", value, name, s.column("resource"))
	case attribute.On == query.Root && s.subject == query.Spans:
		s.joins += fmt.Sprintf(" LEFT JOIN (SELECT trace, %s AS %s FROM traces) of_%[2]s ON of_%[2]s.trace = %[3]s", value, name, s.column("trace"))
	default:
		s.computed += ", " + value + " AS " + name
	}
	s.attributes[use] = name
	return name
}

type attributeUse struct {
	attribute query.Attribute
	part      entryPart
}
