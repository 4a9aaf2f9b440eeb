package resolvers

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/99designs/gqlgen/graphql"

	"spangraph/graph"
	"spangraph/graph/model"
	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/query/report"
)

const maxGroupAttributes = 10

// grouping is a SpanGrouping or a TraceGrouping.
type grouping struct {
	subject    query.Subject
	dimensions []string
	attributes []*model.AttributeRef
	interval   *model.Interval
	timeZone   string
	fillEmpty  bool
}

func spanGrouping(g *model.SpanGrouping) grouping {
	if g == nil {
		return grouping{subject: query.Spans, timeZone: "UTC", fillEmpty: true}
	}
	return grouping{query.Spans, texts(g.Dimensions), g.Attributes, g.Interval, g.TimeZone, g.FillEmpty}
}

func traceGrouping(g *model.TraceGrouping) grouping {
	if g == nil {
		return grouping{subject: query.Traces, timeZone: "UTC", fillEmpty: true}
	}
	return grouping{query.Traces, texts(g.Dimensions), g.Attributes, g.Interval, g.TimeZone, g.FillEmpty}
}

// apply sets the aggregate's grouping. It gives the buckets of its range, or nil without an interval.
func (g grouping) apply(ctx context.Context, a *query.Aggregate) (*report.Buckets, error) {
	if len(g.attributes) > maxGroupAttributes {
		return nil, fault.New(fault.LimitExceeded, "the grouping has more than the limit of %d attributes; use fewer", maxGroupAttributes)
	}
	for _, dimension := range g.dimensions {
		a.GroupBy.Fields = query.With(a.GroupBy.Fields, query.Field(dimension))
	}
	// The key of an entity means nothing outside its space.
	if len(a.Spaces) > 1 && slices.ContainsFunc(a.GroupBy.Fields, isEntity) {
		a.GroupBy.Fields = query.With(a.GroupBy.Fields, query.Space)
	}
	for _, attribute := range g.attributes {
		a.GroupBy.Attributes = query.With(a.GroupBy.Attributes, model.AttributeOf(g.subject, attribute.Key, attribute.On))
	}

	zone, err := report.Zone(g.timeZone)
	if err != nil || g.interval == nil {
		return nil, err
	}
	if a.Range == query.AllTime {
		if a.Range, err = rangeOfRows(ctx, *a); err != nil {
			return nil, err
		}
	}
	buckets, err := report.NewBuckets(a.Range, report.Interval(*g.interval), zone, requestOf(ctx).limits.MetricRows)
	if err == nil {
		a.GroupBy.Step = buckets.Step()
	}
	return buckets, err
}

// rangeOfRows narrows all time, which is too long to fill with buckets, to that of the aggregate's rows.
func rangeOfRows(ctx context.Context, a query.Aggregate) (query.Range, error) {
	a.GroupBy, a.Measures = query.Grouping{}, query.Measures{Extent: true}
	cells, err := requestOf(ctx).Aggregate(ctx, a)
	if err != nil {
		return query.Range{}, err
	}
	extent := report.Total(cells[0], &a.Measures)
	if extent.Count == 0 {
		return chooser{requestOf(ctx).now()}.timeRange(nil, nil)
	}
	return query.Range{From: rangeEdge(time.UnixMilli(int64(extent.FirstStart))), To: rangeEdge(time.UnixMilli(int64(extent.LastEnd) + 1))}, nil
}

func isEntity(field query.Field) bool {
	return field == query.Tool || field == query.Agent || field == query.Caller || field == query.User || field == query.Conversation
}

// checkKeys refuses once, and not in every row, a selection of an attribute that was not grouped by.
func checkKeys(keys graph.Selection, a *query.Aggregate) error {
	for _, field := range keys.Get("attribute").Fields {
		on, _ := keys.Only(field).Argument("on").(string)
		key, _ := graphql.UnmarshalString(keys.Only(field).Argument("key"))
		if _, err := model.GroupedAttribute(a, key, model.AttributeSource(on), field.Arguments.ForName("on") != nil); err != nil {
			return err
		}
	}
	return nil
}

// checkRows takes a function that counts the rows that are not empty.
func (g grouping) checkRows(ctx context.Context, groups, buckets int, filled func() int) error {
	if limit := requestOf(ctx).limits.MetricRows; groups*buckets > limit && (g.fillEmpty || filled() > limit) {
		return fault.New(fault.LimitExceeded,
			"%d groups in %d buckets are more than the limit of %d metric rows; ask for fewer groups, a longer interval or a shorter range",
			groups, buckets, limit)
	}
	return nil
}

// overTime gives a group's stats in each bucket that has any, or over the whole range if there are no buckets.
func overTime(group *report.Group, buckets *report.Buckets) map[int]report.Stats {
	if buckets == nil {
		return map[int]report.Stats{0: group.Stats}
	}
	return group.OverTime(buckets)
}

// shown lists the buckets in which a group has a row.
func (g grouping) shown(buckets int, sides ...map[int]report.Stats) (shown []int) {
	if !g.fillEmpty {
		for _, filled := range sides {
			shown = slices.AppendSeq(shown, maps.Keys(filled))
		}
		slices.Sort(shown)
		return slices.Compact(shown)
	}
	for bucket := range buckets {
		shown = append(shown, bucket)
	}
	return shown
}

// bucketTimes gives the time in the key of each bucket.
func bucketTimes(buckets *report.Buckets) []*time.Time {
	if buckets == nil {
		return []*time.Time{nil}
	}
	return model.Each(buckets.Starts, func(start time.Time) *time.Time { return new(start.In(buckets.Zone)) })
}
