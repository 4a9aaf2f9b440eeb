package report

import (
	"encoding/json"
	"slices"
	"strings"

	"spangraph/internal/query"
)

// Group is the rows that share the values of a grouping.
type Group struct {
	// Values are those of the grouping's fields and then its attributes, as in query.Group.
	Values []string
	// Stats covers the whole range.
	Stats Stats

	key      string // equal for groups that are one, and ordered as their values are
	steps    []int64
	partials []*query.Partial // one for each of steps
}

// Groups gathers the cells of an aggregate by group, in no order. Attribute values with the same text,
// such as 30 and "30", are one group. A grouping by time alone has its one group even without cells.
func Groups(cells query.Cells, aggregate *query.Aggregate) []*Group {
	fields := len(aggregate.GroupBy.Fields)
	if len(cells) == 0 && fields+len(aggregate.GroupBy.Attributes) == 0 {
		return []*Group{{Stats: Empty(&aggregate.Measures)}}
	}
	var groups []*Group
	byCell, byKey := map[query.Group]*Group{}, map[string]*Group{}
	for cell, partial := range cells {
		group := byCell[cell.Group]
		if group == nil {
			values := cell.Group.Values()
			key := keyOf(values, fields)
			if group = byKey[key]; group == nil {
				group = &Group{Values: values, key: key}
				byKey[key], groups = group, append(groups, group)
			}
			group.adopt(values)
			byCell[cell.Group] = group
		}
		group.steps, group.partials = append(group.steps, cell.Step), append(group.partials, partial)
	}
	for _, group := range groups {
		group.Stats = sum(group.partials, &aggregate.Measures)
	}
	return groups
}

// adopt keeps, of two spellings of a value, the one that is not quoted.
func (g *Group) adopt(values []string) {
	for i, value := range values {
		g.Values[i] = max(g.Values[i], value)
	}
}

// keyOf joins values so that keys sort as the values do, with missing ones last.
func keyOf(values []string, fields int) string {
	var key strings.Builder
	for i, value := range values {
		if value == "" {
			key.WriteString("\x02")
			continue
		}
		if i >= fields {
			value = textOf(value)
		}
		key.WriteString("\x01" + strings.ReplaceAll(value, "\x00", "\x00\xff") + "\x00")
	}
	return key.String()
}

// textOf gives the text by which a query.GroupValue is compared.
func textOf(encoded string) string {
	var text string
	if encoded[0] == '"' && json.Unmarshal([]byte(encoded), &text) == nil {
		return text
	}
	var elements []json.RawMessage
	if encoded[0] != '[' || json.Unmarshal([]byte(encoded), &elements) != nil {
		return encoded
	}
	texts := make([]string, len(elements))
	for i, element := range elements {
		texts[i] = textOf(string(element))
	}
	return "[" + string(query.GroupOf(texts...))
}

// OverTime gives the group's stats in each bucket, empty ones included.
func (g *Group) OverTime(buckets *Buckets) []Stats {
	partials := make([][]*query.Partial, len(buckets.Starts))
	for i, step := range g.steps {
		bucket := buckets.indexOf(step)
		partials[bucket] = append(partials[bucket], g.partials[i])
	}
	empty := Empty(g.Stats.Measures)
	stats := make([]Stats, len(partials))
	for i := range stats {
		stats[i] = empty
		if len(partials[i]) > 0 {
			stats[i] = sum(partials[i], g.Stats.Measures)
		}
	}
	return stats
}

// Order sorts groups by a figure. Groups without it come last, and ties go by key.
type Order struct {
	By         Figure
	Descending bool
}

// Rank gives each group its place in the order. The position's TraceID holds the group's key.
func (o Order) Rank(groups []*Group) []query.Hit[*Group] {
	hits := make([]query.Hit[*Group], len(groups))
	for i, group := range groups {
		hits[i] = query.Hit[*Group]{Item: group, Position: query.Position{Null: true, TraceID: group.key}}
		if value, known := o.By.Of(group.Stats); known {
			hits[i].Position.Value, hits[i].Position.Null = value, false
		}
	}
	return hits
}

// Following sorts hits and gives those that come after a position, or all if it is nil.
func Following[T any](hits []query.Hit[T], descending bool, after *query.Position) []query.Hit[T] {
	order := query.Order{Descending: descending}
	if after != nil {
		hits = slices.DeleteFunc(hits, func(hit query.Hit[T]) bool { return order.Compare(hit.Position, *after) <= 0 })
	}
	slices.SortFunc(hits, func(a, b query.Hit[T]) int { return order.Compare(a.Position, b.Position) })
	return hits
}
