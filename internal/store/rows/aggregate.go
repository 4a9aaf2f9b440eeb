package rows

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"

	"spangraph/internal/query"
)

// Sums is an aggregate's result for each of some ranges.
type Sums struct {
	Cells []query.Cells
	// Merged is how many cells of segments each was made from.
	Merged []int
	// Lasting says that the cells hold for as long as the digests of HoursFor do.
	Lasting bool
}

// Aggregate takes some ascending ranges in place of the aggregate's own range and spaces.
func (s *Snapshot) Aggregate(ctx context.Context, source Source, a *query.Aggregate, ranges []query.Range) (sums Sums, err error) {
	parts, mergers := s.partsIn(query.Union(ranges...)), make([]merger, len(ranges))
	origins, atOnce := make([]origin, len(parts)+1), runtime.GOMAXPROCS(0)
	if s.fetchesAttribute(a) { // then a scan mostly waits
		atOnce = max(atOnce, maxPartsAtOnce)
	}
	err = scanAtOnce(ctx, source, parts, atOnce, func(place int, scan *scan) {
		scan.aggregate(a, ranges, mergers)
		origins[place] = scan.origin
	})
	for i := range mergers {
		sums.Cells, sums.Merged = append(sums.Cells, mergers[i].cells), append(sums.Merged, mergers[i].taken)
	}
	from := slices.Max(origins)
	sums.Lasting = from == fromRows || from == fromKept && s.readsKept(a)
	return sums, err
}

// HoursFor gives the hours with digests for an aggregate. A digest of rows says nothing of what the Source adds to them, but a change
// to that replaces the trace's segment. So an aggregate that reads it gets digests of segments, which no other process shares.
func (s *Snapshot) HoursFor(a *query.Aggregate) (sums HourSums) {
	if !s.readsKept(a) {
		return s.Hours()
	}
	for _, p := range s.parts {
		for _, sum := range p.hours {
			sum.Digest = mix(sum.Digest + mix(processSeed+p.id))
			sums = sums.with(sum)
		}
	}
	return sums
}

var processSeed = rand.Uint64()

func (s *Snapshot) readsKept(a *query.Aggregate) bool {
	return s.isPartial() && len(a.Needs().Details()) > 0 || s.fetchesAttribute(a)
}

func (s *Snapshot) fetchesAttribute(a *query.Aggregate) bool {
	return s.isPartial() && slices.ContainsFunc(a.Needs().Attributes, func(a query.Attribute) bool { return !s.parts[0].folder.config.Holds(a.Key) })
}

func (s *Snapshot) isPartial() bool { return len(s.parts) > 0 && s.parts[0].folder.config.Partial }

// These are about what a cell takes until its answer is written.
const cellBytes, seriesBytes, setBytes = 500, 150, 250

func (s *scan) aggregate(a *query.Aggregate, ranges []query.Range, into []merger) {
	if s.excludes(a.Subject, a.Filter) {
		return
	}
	g := s.chosen(a, ranges)
	if len(g.rows) == 0 {
		return
	}
	keys := g.split(a.GroupBy, ranges)
	if !s.spend(len(keys) * (cellBytes + len(a.Measures.Series)*seriesBytes + len(a.Measures.Distinct)*setBytes)) {
		return
	}
	g.measureScratch = measureScratches.Get().(*measureScratch)
	defer g.release()
	partials := g.measure(a, ranges)
	if a.Measures.Subtrees && s.err == nil {
		g.addSubtrees(a, partials)
	}
	for first, end := 0, 0; first < len(keys); first = end {
		for end < len(keys) && keys[end].within == keys[first].within {
			end++
		}
		into[keys[first].within].take(keys[first:end], partials[first:end])
	}
}

// merger adds up the cells of one range as segments give them, so that its memory follows the keys and not the segments.
type merger struct {
	mutex sync.Mutex
	cells query.Cells
	byKey map[query.Key]*query.Partial // made once there is something to merge
	room  []query.Partial
	taken int
}

// take uses up the partials, and keeps none of their scan's memory.
func (m *merger) take(keys []cellKey, partials []query.Partial) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.taken > 0 && m.byKey == nil {
		m.byKey = make(map[query.Key]*query.Partial, len(m.cells)+len(keys))
		for _, cell := range m.cells {
			m.byKey[cell.Key] = cell.Partial
		}
	}
	for i, key := range keys {
		if known := m.byKey[key.Key]; known != nil {
			known.Merge(&partials[i])
			continue
		} else if len(m.room) == 0 {
			m.room = make([]query.Partial, len(keys)-i)
		}
		cell := query.Cell{Key: key.Key, Partial: &m.room[0]}
		*cell.Partial, m.room, m.cells = outlivingScan(partials[i]), m.room[1:], append(m.cells, cell)
		if m.byKey != nil {
			m.byKey[cell.Key] = cell.Partial
		}
	}
	m.taken += len(keys)
}

// chosen gives the rows that an aggregate measures in some time.
func (s *scan) chosen(a *query.Aggregate, ranges []query.Range) *grouping {
	g := &grouping{scan: s, subject: a.Subject, rows: s.matching(a.Subject, a.Filter, s.within(a.Subject, ranges))}
	if a.Spans != nil {
		g.subject, g.atTraceStart, g.rows = query.Spans, true, s.matching(query.Spans, a.Spans, s.allSpansOf(g.rows))
	}
	return g
}

// grouping puts each of some rows into a group.
type grouping struct {
	*scan
	*measureScratch // while it measures

	subject      query.Subject
	rows         []uint32
	atTraceStart bool
	groups
}

// groups numbers the distinct combinations of some codes, in the order in which they first occur.
type groups struct {
	of    []uint32 // for each item
	first []uint32 // for each group, its first item
}

// refine splits groups by a code below count for each item.
func (s *scan) refine(g groups, codes []uint32, count int) groups {
	refined := groups{of: s.list(len(g.of)), first: s.list(min(len(g.of), len(g.first)*count))[:0]}
	if combinations := len(g.first) * count; combinations <= 8*len(g.of) {
		plusOne := s.rowLists.takeZeros(combinations)
		for i, group := range g.of {
			slot := &plusOne[int(group)*count+int(codes[i])]
			if *slot == 0 {
				refined.first = append(refined.first, uint32(i))
				*slot = uint32(len(refined.first))
			}
			refined.of[i] = *slot - 1
		}
		return refined
	}
	known := make(map[uint64]uint32, len(g.first))
	for i, group := range g.of {
		combination := uint64(group)<<32 | uint64(codes[i])
		number, found := known[combination]
		if !found {
			number, refined.first = uint32(len(refined.first)), append(refined.first, uint32(i))
			known[combination] = number
		}
		refined.of[i] = number
	}
	return refined
}

type cellKey struct {
	query.Key
	within int // the place of its range
}

// split makes the groups, and gives their keys.
func (g *grouping) split(by query.Grouping, ranges []query.Range) []cellKey {
	g.groups = groups{of: g.rowLists.takeZeros(len(g.rows)), first: []uint32{0}}
	type texts struct {
		codes []uint32
		dictionary
	}
	var columns []texts
	for _, field := range by.Fields {
		codes, values := g.field(g.subject, field, g.rows)
		columns = append(columns, texts{codes, values})
	}
	for _, attribute := range by.Attributes {
		codes, values := g.attribute(g.subject, attribute, g.rows)
		columns = append(columns, texts{codes, values})
	}
	timeOf := g.splitByTime(by.Step.Milliseconds(), ranges)
	for _, c := range columns {
		g.groups = g.refine(g.groups, c.codes, c.Len())
	}

	var packed []byte
	keys, ends := make([]cellKey, len(g.first)), g.list(len(g.first))
	for group, item := range g.first {
		for _, c := range columns {
			packed = query.AppendGroup(packed, c.At(c.codes[item]))
		}
		keys[group], ends[group] = timeOf(item), uint32(len(packed))
	}
	all, start := query.Group(packed), uint32(0)
	for group, end := range ends {
		keys[group].Group, start = all[start:end], end
	}
	return keys
}

// splitByTime splits by range and by step, and gives the function that tells both for an item.
func (g *grouping) splitByTime(step int64, ranges []query.Range) func(item uint32) cellKey {
	bounds := newBounds(ranges)
	keyAt := func(start int64) (key cellKey) {
		if key.within, _ = bounds.find(float64(start)); step > 0 {
			key.Step = start / step * step
		}
		return key
	}
	if bounds.coversInOneStep(g.From, g.To-1, step) {
		key := keyAt(g.From)
		return func(uint32) cellKey { return key }
	}

	var keys []cellKey
	var from, to float64 // the time that has the last key
	var code uint32
	known, codes := map[cellKey]uint32{}, g.list(len(g.rows))
	subject, rows := g.subject, g.rows
	if g.atTraceStart {
		subject, rows = query.Traces, g.tracesOf(subject, rows)
	}
	for i, start := range g.numbers(subject, query.Start, rows) {
		if (start < from || start >= to) && g.err == nil {
			key := keyAt(int64(start))
			var found bool
			if code, found = known[key]; !found {
				code, known[key], keys = uint32(len(keys)), uint32(len(keys)), append(keys, key)
			}
			if from, to = bounds.from[key.within], bounds.to[key.within]; step > 0 {
				from, to = max(from, float64(key.Step)), min(to, float64(key.Step+step))
			}
		}
		codes[i] = code
	}
	keys = append(keys, cellKey{}) // for a scan that has failed
	g.groups = g.refine(g.groups, codes, len(keys))
	return func(item uint32) cellKey { return keys[codes[item]] }
}
