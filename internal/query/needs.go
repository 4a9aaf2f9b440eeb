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
			needs.Fields = with(needs.Fields, f.Field)
		case Prefix:
			needs.Fields = with(needs.Fields, f.Field)
		case Compare:
			needs.Numbers = with(needs.Numbers, f.Number)
		case HasAttribute:
			needs.Attributes = with(needs.Attributes, f.Attribute)
		case AttributeIn:
			needs.Attributes = with(needs.Attributes, f.Attribute)
		case AttributePrefix:
			needs.Attributes = with(needs.Attributes, f.Attribute)
		case AttributeCompare:
			needs.Attributes = with(needs.Attributes, f.Attribute)
		case HasContent, Text:
			needs.Content = true
		}
	}
	return needs
}

// Needs gives what the aggregate's filter, grouping and measures read.
func (a Aggregate) Needs() Needs {
	needs := NeedsOf(a.Filter)
	needs.Fields = with(with(needs.Fields, a.GroupBy.Fields...), a.Measures.Distinct...)
	needs.Attributes = with(needs.Attributes, a.GroupBy.Attributes...)
	for _, series := range a.Measures.Series {
		if series.Number != "" {
			needs.Numbers = with(needs.Numbers, series.Number)
		} else {
			needs.Attributes = with(needs.Attributes, series.Attribute)
		}
	}
	return needs
}

// Add extends n by other.
func (n *Needs) Add(other Needs) {
	n.Fields = with(n.Fields, other.Fields...)
	n.Numbers = with(n.Numbers, other.Numbers...)
	n.Attributes = with(n.Attributes, other.Attributes...)
	n.Content = n.Content || other.Content
}

func with[T comparable](set []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(set, item) {
			set = append(set, item)
		}
	}
	return set
}
