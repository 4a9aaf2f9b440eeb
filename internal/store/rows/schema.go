// Package rows keeps a row for each resolved span and trace, and answers pages and aggregates from them. Both
// stores use it. Rows are derived, so they can always be made again, and they hold no content.
//
// The rows of some thousand whole traces form a segment, which is stored column by column and never changed.
// A Table is the segments of one space, and a Folder holds the tables.
package rows

import (
	"math"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/trace"
)

// formatVersion goes up when a segment's bytes, or what package query gives for a column, change.
const formatVersion = 7

// scoreRows is the third kind of row. Those of one trace are consecutive.
const scoreRows query.Subject = "scores"

// columnID names a column of a segment.
type columnID struct {
	Subject query.Subject
	Family  family
	Name    string
}

type family uint8

const (
	fieldFamily     family = iota // a query.Field
	numberFamily                  // a query.Number
	attributeFamily               // the query.GroupValue of a span's attribute
	ownFamily                     // one of those below

	// These do not outlive a merge.
	detailFamily   // a column with what the Source has added
	linkFamily     // a place in the segment, which says nothing of the trace
	extremesFamily // see extremesOf
	matchFamily    // 1 where a filter matches; it is only ever in memory
	keptFamily     // see keptValues; it is only ever in memory too
)

func fieldColumn(subject query.Subject, field query.Field) columnID {
	return columnID{subject, fieldFamily, string(field)}
}

func numberColumn(subject query.Subject, number query.Number) columnID {
	return columnID{subject, numberFamily, string(number)}
}

func (id columnID) isTime() bool {
	return id == numberColumn(id.Subject, query.Start) || id == numberColumn(id.Subject, query.Duration)
}

func (id columnID) countsTokens() bool {
	for _, count := range counts {
		if !count.ofCost && id == ownColumn(id.Subject, count.name) {
			return true
		}
	}
	return false
}

func attributeColumn(key string) columnID { return columnID{query.Spans, attributeFamily, key} }

func ownColumn(subject query.Subject, name string) columnID {
	return columnID{subject, ownFamily, name}
}

var (
	spanIDs = ownColumn(query.Spans, "id")
	// omittedKeys lists, as a query.Group, the keys of a span's attributes that have no column.
	omittedKeys = ownColumn(query.Spans, "omitted")
	// resources has, as a query.Group, each key of a span's resource followed by its query.GroupValue, or by nothing if that is omitted.
	resources = ownColumn(query.Spans, "resource")

	traceIDs    = fieldColumn(query.Traces, query.TraceID)
	traceHours  = ownColumn(query.Traces, "hours")
	traceCopies = ownColumn(query.Traces, "copies")
	// traceSilences marks the traces that are known to have no content.
	traceSilences = ownColumn(query.Traces, "silent")
	traceDigests  = columnID{query.Traces, linkFamily, "digest"}
	firstSpans    = columnID{query.Traces, linkFamily, "first"} // a trace's spans are consecutive, from its root on
	tracesOfSpans = columnID{query.Spans, linkFamily, "trace"}
	spanCounts    = ownColumn(query.Traces, "spans")
	leads         = ownColumn(query.Traces, "lead") // counted from its first span

	parentDistances = ownColumn(query.Spans, "parent") // see parentOf
	strayParents    = ownColumn(query.Spans, "strayParent")
	descendants     = ownColumn(query.Spans, "descendants")
	errorTexts      = ownColumn(query.Spans, "errorText") // 1 unless it is known to have none
	responses       = ownColumn(query.Spans, "response")  // the responseHash of its response id

	scoreCounts    = ownColumn(query.Traces, "scores")
	tracesOfScores = columnID{scoreRows, linkFamily, "trace"}
	scoreSpans     = ownColumn(scoreRows, "span") // counted from its trace's first; -1 for none
	scoreNames     = ownColumn(scoreRows, "name")
	scoreLabels    = ownColumn(scoreRows, "label")
	scoreValues    = ownColumn(scoreRows, "value")
)

// usages marks the rows on which any usage is counted.
func usages(subject query.Subject) columnID { return ownColumn(subject, "usage") }

// counts and amounts are the figures that add up.
var counts = []struct {
	name   string
	ofCost bool
	in     func(*trace.Usage, *trace.Cost) *int64
}{
	{"input", false, func(u *trace.Usage, _ *trace.Cost) *int64 { return &u.Input }},
	{"output", false, func(u *trace.Usage, _ *trace.Cost) *int64 { return &u.Output }},
	{"cacheRead", false, func(u *trace.Usage, _ *trace.Cost) *int64 { return &u.CacheRead }},
	{"cacheWrite", false, func(u *trace.Usage, _ *trace.Cost) *int64 { return &u.CacheWrite }},
	{"reasoning", false, func(u *trace.Usage, _ *trace.Cost) *int64 { return &u.Reasoning }},
	{"unknownCalls", false, func(u *trace.Usage, _ *trace.Cost) *int64 { return &u.UnknownCalls }},
	{"unpricedCalls", true, func(_ *trace.Usage, c *trace.Cost) *int64 { return &c.UnpricedCalls }},
}

var amounts = []struct {
	name string
	in   func(*trace.Cost) (usd *float64, known *bool)
}{
	{"reported", func(c *trace.Cost) (*float64, *bool) { return &c.Reported, &c.HasReported }},
	{"estimated", func(c *trace.Cost) (*float64, *bool) { return &c.Estimated, &c.HasEstimated }},
	{"allocated", func(c *trace.Cost) (*float64, *bool) { return &c.Allocated, &c.HasAllocated }},
}

// summaryIntegers are the parts of a summary that no field, number or figure gives exactly.
var summaryIntegers = []struct {
	id  columnID
	get func(*trace.Summary) int64
	set func(*trace.Summary, int64)
}{
	{spanCounts, func(s *trace.Summary) int64 { return int64(s.SpanCount) }, func(s *trace.Summary, n int64) { s.SpanCount = int(n) }},
	{ownColumn(query.Traces, "duration"), func(s *trace.Summary) int64 { return int64(s.Duration) }, func(s *trace.Summary, n int64) { s.Duration = time.Duration(n) }},
	{ownColumn(query.Traces, "hasRoot"), func(s *trace.Summary) int64 { return oneIf(s.HasRoot) }, func(s *trace.Summary, n int64) { s.HasRoot = n == 1 }},
	{ownColumn(query.Traces, "titled"), func(s *trace.Summary) int64 { return oneIf(s.Titled) }, func(s *trace.Summary, n int64) { s.Titled = n == 1 }},
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}

func orNaN(value float64, known bool) float64 {
	if known {
		return value
	}
	return math.NaN()
}
