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
			needs.Numbers = With(needs.Numbers, f.Number)
		case AttributeTest:
			needs.Attributes = With(needs.Attributes, f.Of())
		case HasContent, Text:
			needs.Content = true
		}
	}
	return needs
}

// Needs gives what the aggregate's filter, grouping and measures read.
func (a Aggregate) Needs() Needs {
	needs := NeedsOf(a.Filter)
	needs.Fields = With(With(needs.Fields, a.GroupBy.Fields...), a.Measures.Distinct...)
	needs.Attributes = With(needs.Attributes, a.GroupBy.Attributes...)
	for _, series := range a.Measures.Series {
		if series.Number != "" {
			needs.Numbers = With(needs.Numbers, series.Number)
		} else {
			needs.Attributes = With(needs.Attributes, series.Attribute)
		}
	}
	return needs
}

// Add extends n by other.
func (n *Needs) Add(other Needs) {
	n.Fields = With(n.Fields, other.Fields...)
	n.Numbers = With(n.Numbers, other.Numbers...)
	n.Attributes = With(n.Attributes, other.Attributes...)
	n.Content = n.Content || other.Content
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
