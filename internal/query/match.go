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

func (f HasAttribute) matches(row Row) bool { return len(Elements(row.Attribute(f.Attribute))) > 0 }

func (f AttributeIn) matches(row Row) bool {
	return slices.ContainsFunc(Elements(row.Attribute(f.Attribute)), func(element any) bool {
		return slices.Contains(f.Texts, TextOf(element))
	})
}

func (f AttributePrefix) matches(row Row) bool {
	return slices.ContainsFunc(Elements(row.Attribute(f.Attribute)), func(element any) bool {
		return strings.HasPrefix(TextOf(element), f.Text)
	})
}

func (f AttributeCompare) matches(row Row) bool {
	value, ok := NumberOf(row.Attribute(f.Attribute))
	return ok && f.Operator.Holds(value, f.Value)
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
