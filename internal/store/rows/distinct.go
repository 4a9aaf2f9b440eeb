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
	for item, t := range g.tracesOf(g.subject, g.rows) {
		group := g.of[item]
		if lastPlusOne[group] == t+1 {
			continue
		} else if lastPlusOne[group] = t + 1; !isConfined(t) {
			hashed = append(hashed, uint32(item))
			continue
		}
		set := in(group)
		if set.Counted++; previousPlusOne != t+1 {
			set.Firsts, previousPlusOne = set.Firsts+1, t+1
		}
	}
	g.addHashes(query.TraceID, hashed, in)
}

// confinement gives a test of whether a trace can have only one cell in each group.
func (g *grouping) confinement(by query.Grouping, ranges []query.Range) func(trace uint32) bool {
	if len(by.Attributes) > 0 { // 30 and "30" have a cell each
		return func(uint32) bool { return false }
	} else if g.subject == query.Traces || g.atTraceStart {
		return func(uint32) bool { return true }
	}
	hours, bounds, step := g.column(traceHours), newBounds(ranges), by.Step.Milliseconds()
	inOneCell := byCode(hours, func(text string) bool {
		own := hoursIn(text)
		if len(own) == 0 { // the scan has failed
			return false
		}
		first, last := slices.Min(own).Range().From.UnixMilli(), slices.Max(own).Range().To.UnixMilli()-1
		return bounds.covers(float64(first), float64(last)) && (step == 0 || first/step == last/step)
	})
	return func(t uint32) bool { return inOneCell(hours.Code(t)) }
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
