package report

import (
	"encoding/json"
	"slices"
	"strings"

	"spangraph/internal/query"
)

// Group is the rows that share the values of a grouping.
type Group struct {
	// Values are those of the grouping's fields and then its attributes.
	Values query.Group
	// Stats covers the whole range.
	Stats Stats

	of   *grouped
	last int // one more than the place of its last cell
}

// grouped is what the groups of one aggregate share.
type grouped struct {
	cells  query.Cells
	before []int // for each cell, as Group.last for the one before it
	fields int
}

// Groups gathers the cells of an aggregate by group, in no order. Attribute values with the same text,
// such as 30 and "30", are one group. A grouping by time alone has its one group even without cells.
func Groups(cells query.Cells, aggregate *query.Aggregate) []*Group {
	of, measures := &grouped{cells, make([]int, len(cells)), len(aggregate.GroupBy.Fields)}, &aggregate.Measures
	if len(cells) == 0 && of.fields+len(aggregate.GroupBy.Attributes) == 0 {
		return []*Group{{Stats: Empty(measures), of: of}}
	}
	var groups []*Group
	var room []Group
	byValues, byKey := make(map[query.Group]*Group, len(cells)/2), map[string]*Group{}
	for i, cell := range cells {
		group := byValues[cell.Group]
		if group == nil {
			if len(room) == 0 {
				room = make([]Group, min(len(cells)-i, 256))
			}
			group, room = &room[0], room[1:]
			if *group = (Group{Values: cell.Group, of: of}); len(aggregate.GroupBy.Attributes) > 0 {
				group = group.sameAs(byKey)
			}
			if byValues[cell.Group] = group; group.last == 0 {
				groups = append(groups, group)
			}
		}
		switch {
		case group.last == 0:
			group.Stats = Stats{cell.Partial, measures}
		case of.before[group.last-1] == 0: // the first is not its own to change
			group.Stats = sum([]*query.Partial{group.Stats.Partial, cell.Partial}, measures)
		default:
			group.Stats.Merge(cell.Partial)
		}
		of.before[i], group.last = group.last, i+1
	}
	return groups
}

// sameAs gives the first group with this one's key. Of two spellings of a value, it keeps the one that is not quoted.
func (g *Group) sameAs(byKey map[string]*Group) *Group {
	key := g.key()
	first := byKey[key]
	if first == nil {
		byKey[key] = g
		return g
	}
	values := first.Values.Values()
	for i, value := range g.Values.Values() {
		values[i] = max(values[i], value)
	}
	first.Values = query.GroupOf(values...)
	return first
}

// key is equal for groups that are one, and ordered as their values are.
func (g *Group) key() string { return keyOf(g.Values.Values(), g.of.fields) }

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

// OverTime gives the group's stats in each bucket in which it has anything, by the bucket's place.
func (g *Group) OverTime(buckets *Buckets) map[int]Stats {
	partials := map[int][]*query.Partial{}
	for next := g.last; next > 0; next = g.of.before[next-1] {
		cell := g.of.cells[next-1]
		bucket := buckets.indexOf(cell.Step)
		partials[bucket] = append(partials[bucket], cell.Partial)
	}
	stats := make(map[int]Stats, len(partials))
	for bucket, some := range partials {
		stats[bucket] = sum(some, g.Stats.Measures)
	}
	return stats
}

// Order sorts groups by a figure. Groups without it come last, and ties go by key.
type Order struct {
	By         Figure
	Descending bool
}

// Page gives the first groups after a position, or from the beginning if that is nil. A position's TraceID holds the group's key.
func (o Order) Page(groups []*Group, after *query.Position, limit int) []query.Hit[*Group] {
	page := query.NewCollector[*Group](query.Page{Order: query.Order{Descending: o.Descending}, After: after, Limit: limit})
	for _, group := range groups {
		if value, known := o.By.Of(group.Stats); known && page.Admits(value, false) {
			page.Offer(query.Hit[*Group]{Item: group, Position: query.Position{Value: value, TraceID: group.key()}})
		} else if !known && page.Admits(0, true) {
			page.Offer(query.Hit[*Group]{Item: group, Position: query.Position{Null: true, TraceID: group.key()}})
		}
	}
	return page.Hits()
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
