package query

import (
	"math"
	"slices"
	"strings"

	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
)

// Matching gives those of some rows of one trace that the filter chooses, in the same order.
func Matching(filter Filter, rows []Row) []Row {
	if filter == nil || len(rows) == 0 {
		return rows
	}
	return filter.among(rows)
}

// Matches reports whether the filter chooses the row.
func Matches(filter Filter, row Row) bool { return len(Matching(filter, []Row{row})) > 0 }

func where(rows []Row, holds func(Row) bool) (kept []Row) {
	for _, row := range rows {
		if !row.analysis.abandoned() && holds(row) {
			kept = append(kept, row)
		}
	}
	return kept
}

func except(rows, some []Row) []Row {
	return where(rows, func(row Row) bool {
		found := len(some) > 0 && some[0] == row
		if found {
			some = some[1:]
		}
		return !found
	})
}

func (f All) among(rows []Row) []Row {
	for _, filter := range f {
		rows = Matching(filter, rows)
	}
	return rows
}

func (f Any) among(rows []Row) []Row {
	rest := rows
	for _, filter := range f {
		rest = except(rest, Matching(filter, rest))
	}
	return except(rows, rest)
}

func (f Not) among(rows []Row) []Row { return except(rows, Matching(f.Filter, rows)) }

func (f In) among(rows []Row) []Row {
	read := f.Field.Reader()
	return where(rows, func(row Row) bool {
		value := read(row)
		return value != "" && slices.Contains(f.Values, value)
	})
}

func (f Prefix) among(rows []Row) []Row {
	read := f.Field.Reader()
	return where(rows, func(row Row) bool {
		value := read(row)
		return value != "" && strings.HasPrefix(value, f.Text)
	})
}

func (f Compare) among(rows []Row) []Row {
	return where(rows, func(row Row) bool {
		value, ok := row.Number(f.Number)
		return ok && f.Operator.Holds(value, f.Value)
	})
}

func (f HasSpan) among(rows []Row) []Row {
	if len(Matching(f.Filter, rows[0].Rows(Spans))) == 0 {
		return nil
	}
	return rows
}

func (f InTrace) among(rows []Row) []Row {
	if !Matches(f.Filter, rows[0].At(nil)) {
		return nil
	}
	return rows
}

func (f Related) among(rows []Row) []Row {
	spans := rows[0].Trace.Spans
	matches, related, finish := make([]bool, len(spans)), make([]bool, len(spans)), math.Inf(1)
	for _, other := range Matching(f.Filter, rows[0].Rows(Spans)) {
		matches[other.Span.Index()] = true
		finish = min(finish, Finish(float64(other.Start().UnixMilli()), Milliseconds(other.duration())))
	}
	for i, span := range spans {
		if f.Relation == After {
			related[i] = finish <= float64(span.Start.UnixMilli())
		} else if f.Relation == Under && span.Parent != nil {
			related[i] = matches[span.Parent.Index()] || related[span.Parent.Index()]
		}
	}
	for i, span := range slices.Backward(spans) {
		if f.Relation == Over && span.Parent != nil && (matches[i] || related[i]) {
			related[span.Parent.Index()] = true
		}
	}
	return where(rows, func(row Row) bool { return row.Span != nil && related[row.Span.Index()] })
}

func (f HasScore) among(rows []Row) []Row {
	return where(rows, func(row Row) bool { return slices.ContainsFunc(row.Scores(f.Name), f.Admits) })
}

// Admits tests one score, whatever its name.
func (f HasScore) Admits(score *trace.Score) bool {
	if score.Value == nil {
		return f.Passes(math.NaN(), score.Label)
	}
	return f.Passes(*score.Value, score.Label)
}

// Passes tests a score's value, which is NaN if it has none, and its label.
func (f HasScore) Passes(value float64, label string) bool {
	return (f.Labels == nil || label != "" && slices.Contains(f.Labels, label)) &&
		!slices.ContainsFunc(f.Bounds, func(bound Bound) bool { return !bound.Operator.Holds(value, bound.Value) })
}

// AttributeTest is a filter that looks at nothing but one attribute's value.
type AttributeTest interface {
	Filter
	Of() Attribute
	Passes(value any) bool
}

func (f HasAttribute) among(rows []Row) []Row     { return passing(f, rows) }
func (f AttributeIn) among(rows []Row) []Row      { return passing(f, rows) }
func (f AttributePrefix) among(rows []Row) []Row  { return passing(f, rows) }
func (f AttributeCompare) among(rows []Row) []Row { return passing(f, rows) }

func passing(test AttributeTest, rows []Row) []Row {
	return where(rows, func(row Row) bool { return test.Passes(row.Attribute(test.Of())) })
}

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

func (HasContent) among(rows []Row) []Row {
	return where(rows, func(row Row) bool { return row.Span != nil && content.Of(row.Span) != nil })
}

func (f Text) among(rows []Row) []Row      { return saying(rows, content.SearchText, f.Needle) }
func (f ErrorText) among(rows []Row) []Row { return saying(rows, content.ErrorText, f.Needle) }

func saying(rows []Row, textOf func(*trace.Span) string, needle string) []Row {
	needle = content.Fold(needle)
	return where(rows, func(row Row) bool { return row.Span != nil && strings.Contains(textOf(row.Span), needle) })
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
