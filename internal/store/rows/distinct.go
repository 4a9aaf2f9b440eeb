package rows

import (
	"slices"

	"spangraph/internal/query"
)

func (g *grouping) addDistinct(field query.Field, in func(group uint32) *query.Set) {
	codes, texts := g.field(g.subject, field, g.rows)
	items := slices.DeleteFunc(g.refine(g.groups, codes, texts.Len()).first, func(item uint32) bool { return codes[item] == 0 })
	g.addHashes(field, items, in)
}

// addTraces counts the traces that lie within one cell's time, and so needs hashes only for the few others.
func (g *grouping) addTraces(by query.Grouping, ranges []query.Range, in func(group uint32) *query.Set) {
	isConfined, lastPlusOne, hashed := g.confinement(by, ranges), g.rowLists.takeZeros(len(g.first)), g.list(len(g.rows))[:0]
	var previousPlusOne uint32
	var confined bool
	for item, t := range g.tracesOf(g.subject, g.rows) {
		group := g.of[item]
		if lastPlusOne[group] == t+1 {
			continue
		}
		isFirst := previousPlusOne != t+1
		if lastPlusOne[group], previousPlusOne = t+1, t+1; isFirst {
			confined = isConfined(t)
		}
		if !confined {
			hashed = append(hashed, uint32(item))
		} else if in(group).Counted++; isFirst {
			in(group).Firsts++
		}
	}
	g.addHashes(query.TraceID, hashed, in)
}

// confinement gives a test of whether a trace can have only one cell in each group.
func (g *grouping) confinement(by query.Grouping, ranges []query.Range) func(trace uint32) bool {
	bounds, step := newBounds(ranges), by.Step.Milliseconds()
	if len(by.Attributes) > 0 { // 30 and "30" have a cell each
		return func(uint32) bool { return false }
	} else if g.subject == query.Traces || g.atTraceStart || bounds.coversInOneStep(g.From, g.To-1, step) {
		return func(uint32) bool { return true }
	}
	starts := g.column(numberColumn(query.Spans, query.Start))
	return func(t uint32) bool {
		least, greatest := g.To, g.From
		for span, end := g.spansOf(t); span < end; span++ {
			start := int64(starts.Number(span))
			least, greatest = min(least, start), max(greatest, start)
		}
		return bounds.coversInOneStep(least, greatest, step)
	}
}

// addHashes takes items of which no two have both the same group and the same value.
func (g *grouping) addHashes(field query.Field, items []uint32, in func(group uint32) *query.Set) {
	if len(items) == 0 {
		return
	}
	rows, sizes := g.list(len(items)), g.rowLists.takeZeros(len(g.first))
	for i, item := range items {
		rows[i] = g.rows[item]
		sizes[g.of[item]]++
	}
	room, hashes := make([]uint64, len(items)), make([][]uint64, len(g.first))
	for group, size := range sizes {
		hashes[group], room = room[:0:size], room[size:]
	}
	codes, texts := g.field(g.subject, field, rows)
	space := g.column(fieldColumn(query.Traces, query.Space)).Text(0)
	hashOf := byCode(texts, func(text string) uint64 { return query.DistinctHash(space, field, text) })
	for i, item := range items {
		hashes[g.of[item]] = append(hashes[g.of[item]], hashOf(codes[i]))
	}
	for group := range hashes {
		set, counted := in(uint32(group)), *in(uint32(group))
		*set = query.SetOf(hashes[group])
		set.Merge(counted)
	}
}
