package query

import (
	"slices"
	"strings"

	"spangraph/internal/trace/content"
)

// Matches reports whether the filter chooses the row.
func Matches(filter Filter, row Row) bool { return filter == nil || filter.matches(row) }

func (f All) matches(row Row) bool {
	return !slices.ContainsFunc(f, func(filter Filter) bool { return !Matches(filter, row) })
}

func (f Any) matches(row Row) bool {
	return slices.ContainsFunc(f, func(filter Filter) bool { return Matches(filter, row) })
}

func (f Not) matches(row Row) bool { return !Matches(f.Filter, row) }

func (f In) matches(row Row) bool {
	value := row.Field(f.Field)
	return value != "" && slices.Contains(f.Values, value)
}

func (f Prefix) matches(row Row) bool {
	value := row.Field(f.Field)
	return value != "" && strings.HasPrefix(value, f.Text)
}

func (f Compare) matches(row Row) bool {
	value, ok := row.Number(f.Number)
	return ok && f.Operator.Holds(value, f.Value)
}

// AttributeTest is a filter that looks at nothing but one attribute's value.
type AttributeTest interface {
	Filter
	Of() Attribute
	Passes(value any) bool
}

func (f HasAttribute) matches(row Row) bool     { return f.Passes(row.Attribute(f.Attribute)) }
func (f AttributeIn) matches(row Row) bool      { return f.Passes(row.Attribute(f.Attribute)) }
func (f AttributePrefix) matches(row Row) bool  { return f.Passes(row.Attribute(f.Attribute)) }
func (f AttributeCompare) matches(row Row) bool { return f.Passes(row.Attribute(f.Attribute)) }

// Of implements AttributeTest.
func (f HasAttribute) Of() Attribute { return f.Attribute }

// Of implements AttributeTest.
func (f AttributeIn) Of() Attribute { return f.Attribute }

// Of implements AttributeTest.
func (f AttributePrefix) Of() Attribute { return f.Attribute }

// Of implements AttributeTest.
func (f AttributeCompare) Of() Attribute { return f.Attribute }

// Passes implements AttributeTest.
func (f HasAttribute) Passes(value any) bool { return len(Elements(value)) > 0 }

// Passes implements AttributeTest.
func (f AttributeIn) Passes(value any) bool {
	return slices.ContainsFunc(Elements(value), func(element any) bool { return slices.Contains(f.Texts, TextOf(element)) })
}

// Passes implements AttributeTest.
func (f AttributePrefix) Passes(value any) bool {
	return slices.ContainsFunc(Elements(value), func(element any) bool { return strings.HasPrefix(TextOf(element), f.Text) })
}

// Passes implements AttributeTest.
func (f AttributeCompare) Passes(value any) bool {
	number, ok := NumberOf(value)
	return ok && f.Operator.Holds(number, f.Value)
}

func (HasContent) matches(row Row) bool { return row.Span != nil && content.Of(row.Span) != nil }

func (f Text) matches(row Row) bool {
	return row.Span != nil && strings.Contains(content.SearchText(row.Span), content.Fold(f.Needle))
}

func (f HasSpan) matches(row Row) bool {
	for span := range Spans.Rows(row.Trace) {
		if Matches(f.Filter, span) {
			return true
		}
	}
	return false
}

// Holds reports whether a stands in this relation to b.
func (o Operator) Holds(a, b float64) bool {
	switch o {
	case Above:
		return a > b
	case AtLeast:
		return a >= b
	case Below:
		return a < b
	default:
		return a <= b
	}
}
