package resolvers

import (
	"cmp"
	"slices"
	"time"

	"spangraph/graph/model"
	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/query/report"
)

const defaultRange = 24 * time.Hour

// timeRange reads a range. Without one, a filter that names traces or conversations covers all time.
func (c chooser) timeRange(r *model.TimeRange, filter query.Filter) (query.Range, error) {
	if r == nil {
		r = &model.TimeRange{}
	}
	if r.From == nil && r.To == nil && requiresID(filter) {
		return query.AllTime, nil
	}
	zone, err := report.Zone(*cmp.Or(r.TimeZone, new("UTC")))
	if err != nil {
		return query.Range{}, err
	}
	to := c.now
	if r.To != nil {
		to = r.To.In(zone, c.now)
	}
	from := to.Add(-defaultRange)
	if r.From != nil {
		from = r.From.In(zone, c.now)
	}
	if from.After(to) {
		return query.Range{}, fault.New(fault.BadUserInput, "the range's `from` (%s) is after its `to` (%s); swap them, or set both",
			from.UTC().Format(time.RFC3339Nano), to.UTC().Format(time.RFC3339Nano))
	}
	return query.Range{From: rangeEdge(from), To: rangeEdge(to)}, nil
}

// rangeEdge gives an edge that has the same spans on either side, whose starts are whole milliseconds.
func rangeEdge(t time.Time) time.Time {
	switch {
	case t.Before(query.AllTime.From):
		return query.AllTime.From
	case t.After(query.AllTime.To):
		return query.AllTime.To
	}
	return time.UnixMilli(t.Add(time.Millisecond - 1).UnixMilli()).UTC()
}

func requiresID(filter query.Filter) bool {
	switch f := filter.(type) {
	case query.In:
		return f.Field == query.TraceID || f.Field == query.Conversation
	case query.InTrace:
		return requiresID(f.Filter)
	case query.HasSpan:
		return requiresID(f.Filter)
	case query.All:
		return slices.ContainsFunc(f, requiresID)
	case query.Any:
		return len(f) > 0 && !slices.ContainsFunc(f, func(option query.Filter) bool { return !requiresID(option) })
	}
	return false
}
