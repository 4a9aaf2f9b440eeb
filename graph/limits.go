// Package graph holds what surrounds gqlgen's executor: the limits on a query and its response, the
// look at what a query selects, and a fast way to write plain objects.
package graph

import "cmp"

// Limits bounds a query and its response. A zero stands for the default.
type Limits struct {
	Depth         int // of nested fields
	Fields        int // selections in a document, with its fragments written out
	Cost          int // as cost.go counts it
	Objects       int // in a response
	ResponseBytes int
	PageSize      int // of traces, conversations, agents, tools and users
	LargePageSize int // of spans and metric groups
	MetricRows    int // groups times buckets
}

// DefaultLimits holds the defaults.
var DefaultLimits = Limits{
	Depth: 20, Fields: 5_000, Cost: 10_000_000, Objects: 500_000, ResponseBytes: 256 << 20,
	PageSize: 1_000, LargePageSize: 10_000, MetricRows: 200_000,
}

// OrDefaults fills in the limits that are zero.
func (l Limits) OrDefaults() Limits {
	d := DefaultLimits
	return Limits{
		Depth: cmp.Or(l.Depth, d.Depth), Fields: cmp.Or(l.Fields, d.Fields), Cost: cmp.Or(l.Cost, d.Cost),
		Objects: cmp.Or(l.Objects, d.Objects), ResponseBytes: cmp.Or(l.ResponseBytes, d.ResponseBytes),
		PageSize: cmp.Or(l.PageSize, d.PageSize), LargePageSize: cmp.Or(l.LargePageSize, d.LargePageSize),
		MetricRows: cmp.Or(l.MetricRows, d.MetricRows),
	}
}

// MaxFirst gives the largest page of a field of this GraphQL type.
func (l Limits) MaxFirst(typeName string) int {
	if typeName == "SpanConnection" || typeName == "Metrics" {
		return l.LargePageSize
	}
	return l.PageSize
}
