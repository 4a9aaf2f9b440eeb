package query

import "slices"

// Needs lists what a request reads, so that access can be checked and stores can load no more.
type Needs struct {
	Fields     []Field
	Numbers    []Number
	Attributes []Attribute
	Content    bool
}

// NeedsOf gives what a filter reads.
func NeedsOf(filter Filter) Needs {
	var needs Needs
	for leaf := range Leaves(filter) {
		switch f := leaf.(type) {
		case In:
			needs.Fields = With(needs.Fields, f.Field)
		case Prefix:
			needs.Fields = With(needs.Fields, f.Field)
		case Compare:
			needs.addNumber(f.Number)
		case AttributeTest:
			needs.Attributes = With(needs.Attributes, f.Of())
		case HasContent, Text, ErrorText:
			needs.Content = true
		}
	}
	return needs
}

// Needs gives what the aggregate's filter, grouping and measures read.
func (a Aggregate) Needs() Needs {
	needs := NeedsOf(And(a.Filter, a.Spans))
	needs.Fields = With(With(needs.Fields, a.GroupBy.Fields...), a.Measures.Distinct...)
	needs.Attributes = With(needs.Attributes, a.GroupBy.Attributes...)
	for _, series := range a.Measures.Series {
		if series.Number != "" {
			needs.addNumber(series.Number)
		} else if series.Score == "" {
			needs.Attributes = With(needs.Attributes, series.Attribute)
		}
	}
	return needs
}

func (n *Needs) addNumber(number Number) {
	n.Numbers, n.Content = With(n.Numbers, number), n.Content || number.Detail() == ToolArguments
}

// Details lists those that the fields and numbers are read from.
func (n Needs) Details() (details []Detail) {
	for _, field := range n.Fields {
		details = With(details, field.Detail())
	}
	for _, number := range n.Numbers {
		details = With(details, number.Detail())
	}
	return slices.DeleteFunc(details, func(detail Detail) bool { return detail == "" })
}

// With adds to a small set the items that it lacks.
func With[T comparable](set []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(set, item) {
			set = append(set, item)
		}
	}
	return set
}
