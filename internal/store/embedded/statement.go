package embedded

import (
	"slices"
	"strconv"
	"unicode/utf8"

	"spangraph/internal/query"
)

// selection is the rows that a request is about.
type selection struct {
	subject query.Subject
	spaces  []string
	period  query.Range
	filter  query.Filter
}

// statement gathers the parameters of one SQL statement. No text of a caller's gets into it any other way.
type statement struct {
	selection
	directory *directory
	args      []any
	aliases   int
}

func (s *statement) bind(value any, sqlType string) string {
	s.args = append(s.args, value)
	return "$" + strconv.Itoa(len(s.args)) + "::" + sqlType
}

func (s *statement) number(value float64) string { return s.bind(value, "DOUBLE") }

// text binds NULL for text that is not UTF-8, which DuckDB refuses and no stored text matches.
func (s *statement) text(value string) string {
	return s.bind(orNull(value, utf8.ValidString(value)), "VARCHAR")
}

func (s *statement) texts(values []string) string { return s.bind(validTexts(values), "VARCHAR[]") }

func validTexts(values []string) []string {
	return slices.DeleteFunc(append([]string{}, values...), func(value string) bool { return !utf8.ValidString(value) })
}

func (s *statement) oneOf(column string, values []string) string {
	switch values = validTexts(values); len(values) {
	case 0:
		return "false"
	case 1:
		return column + " = " + s.text(values[0])
	}
	return column + " IN (SELECT unnest(" + s.texts(values) + "))"
}

func (s *statement) alias() string {
	s.aliases++
	return "t" + strconv.Itoa(s.aliases)
}
