// Package query describes requests without regard to a store, and evaluates them over traces in
// memory. That evaluation defines the answer that every store must give.
package query

import (
	"iter"
	"math"
	"slices"

	"spangraph/internal/trace"
)

// Source says whose attribute is meant. The values are the API's.
type Source string

// For a trace, Own is Root and Resource is the root's resource.
const (
	Own      Source = "OWN"
	Root     Source = "ROOT"
	Resource Source = "RESOURCE"
	// Inherited is a span's own value, else its nearest ancestor's, else its resource's. A trace has its lead's, else its root's.
	Inherited Source = "INHERITED"
)

// Attribute names an attribute.
type Attribute struct {
	Key string
	On  Source
}

// Operator compares two numbers.
type Operator string

// The operators, spelled as in SQL.
const (
	Above   Operator = ">"
	AtLeast Operator = ">="
	Below   Operator = "<"
	AtMost  Operator = "<="
)

// Filter chooses spans or traces; nil chooses all. The logic has two values: a test of a value that
// a row lacks is false, and Not makes it true. Filters hold no pointers, so %#v identifies one.
type Filter interface{ among(rows []Row) []Row }

type (
	// All matches when every filter does, so an empty one matches everything.
	All []Filter
	// Any matches when some filter does, so an empty one matches nothing.
	Any []Filter
	// Not inverts a filter.
	Not struct{ Filter Filter }

	// In matches when the field has one of the values. The empty text matches nothing.
	In struct {
		Field  Field
		Values []string
	}
	// Prefix matches when the field has a value that starts with the text.
	Prefix struct {
		Field Field
		Text  string
	}
	// Compare matches when the number stands in this relation to Value.
	Compare struct {
		Number   Number
		Operator Operator
		Value    float64
	}

	// HasAttribute matches when Elements gives anything for the attribute.
	HasAttribute struct{ Attribute Attribute }
	// AttributeIn matches when one of the attribute's Elements has one of these texts.
	AttributeIn struct {
		Attribute Attribute
		Texts     []string
	}
	// AttributePrefix matches when the text of one of the attribute's Elements starts with Text.
	AttributePrefix struct {
		Attribute Attribute
		Text      string
	}
	// AttributeCompare matches when the attribute's NumberOf stands in this relation to Value.
	AttributeCompare struct {
		Attribute Attribute
		Operator  Operator
		Value     float64
	}

	// HasContent matches spans with recorded content.
	HasContent struct{}
	// Text matches spans whose content.SearchText contains content.Fold(Needle).
	Text struct{ Needle string }

	// HasSpan matches traces in which one span meets the whole filter.
	HasSpan struct{ Filter Filter }
	// InTrace matches the spans of the traces that meet the filter.
	InTrace struct{ Filter Filter }
	// Related matches spans that stand in a relation to some span of their trace that meets the filter.
	Related struct {
		Relation Relation
		Filter   Filter
	}
	// ErrorText matches spans whose content.ErrorText contains content.Fold(Needle).
	ErrorText struct{ Needle string }
	// HasScore matches rows with a score of this name that is within all bounds and, unless Labels is nil, has one of those.
	HasScore struct {
		Name   string
		Bounds []Bound
		Labels []string
	}
)

// Relation is how a span stands to another.
type Relation string

// The relations.
const (
	Under Relation = "under" // the other is an ancestor
	Over  Relation = "over"  // a descendant
	After Relation = "after" // its Finish is not after this one's start
)

// Finish is the first start that counts as after a span. Starts are cut to the millisecond, so ends are too.
func Finish(start, duration float64) float64 { return start + max(math.Floor(duration), 1) }

// Bound is a test of a number.
type Bound struct {
	Operator Operator
	Value    float64
}

// And joins filters, leaving out those that are nil.
func And(filters ...Filter) Filter {
	var all All
	for _, filter := range filters {
		switch f := filter.(type) {
		case nil:
		case All:
			all = append(all, f...)
		default:
			all = append(all, f)
		}
	}
	switch len(all) {
	case 0:
		return nil
	case 1:
		return all[0]
	}
	return all
}

// Is matches when the field has one of the values.
func Is[T ~string](field Field, values ...T) In {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = string(value)
	}
	return In{Field: field, Values: texts}
}

// Equals is Is for one value, which may be the lack of any.
func Equals(field Field, value string) Filter {
	if value == "" {
		return Not{Prefix{Field: field}}
	}
	return Is(field, value)
}

// Has matches the rows that have a number.
func Has(number Number) Compare { return Compare{number, AtLeast, -math.MaxFloat64} }

// Agentic matches the traces that have an AI span, and their spans.
var Agentic = HasSpan{Not{Is(Kind, trace.KindOther)}}

// Leaves yields the tests in a filter, at any depth.
func Leaves(filter Filter) iter.Seq[Filter] {
	return func(yield func(Filter) bool) { walk(filter, yield) }
}

func walk(filter Filter, yield func(Filter) bool) bool {
	switch filter.(type) {
	case nil:
		return true
	case All, Any, Not, HasSpan, InTrace, Related:
		return !slices.ContainsFunc(Parts(filter), func(part Filter) bool { return !walk(part, yield) })
	default:
		return yield(filter)
	}
}

// Parts gives the filters that a filter is directly made of. A test has none.
func Parts(filter Filter) []Filter {
	switch f := filter.(type) {
	case All:
		return f
	case Any:
		return f
	case Not:
		return []Filter{f.Filter}
	case HasSpan:
		return []Filter{f.Filter}
	case InTrace:
		return []Filter{f.Filter}
	case Related:
		return []Filter{f.Filter}
	default:
		return nil
	}
}

// NamesTraces reports whether the filter can only match in traces or conversations that it names.
func NamesTraces(filter Filter) bool {
	switch f := filter.(type) {
	case In:
		return f.Field == TraceID || f.Field == Conversation
	case Prefix:
		return f.Field == TraceID
	case All:
		return slices.ContainsFunc(f, NamesTraces)
	default:
		return false
	}
}
