package rows

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"spangraph/internal/query"
)

// Table is the rows of one space. It is safe for concurrent use, and readers never wait.
type Table struct {
	folder  *Folder
	space   string
	current atomic.Pointer[Snapshot]

	mutex sync.Mutex
	saved *Snapshot
}

// Snapshot is a table at one moment.
type Snapshot struct {
	// Missing is the time of which traces may be lacking. For any other, the table has every trace with a span in it.
	Missing query.Ranges

	parts []*part
	state any
	hours struct {
		sync.Once
		sums HourSums
	}
}

// Snapshot gives the table as it is now.
func (t *Table) Snapshot() *Snapshot { return t.current.Load() }

// Snapshot gives the rows of a segment that is in no table.
func (s *Segment) Snapshot() *Snapshot { return &Snapshot{parts: []*part{wholePart(s)}} }

// Hours describes the hours in which the table has anything.
func (s *Snapshot) Hours() HourSums {
	s.hours.Do(func() {
		for _, p := range s.parts {
			for _, sum := range p.hours {
				s.hours.sums = s.hours.sums.with(sum)
			}
		}
	})
	return s.hours.sums
}

// Spans counts the spans.
func (s *Snapshot) Spans() (spans int64) {
	for _, p := range s.parts {
		spans += int64(p.liveSpans)
	}
	return spans
}

// partsIn lists the parts that have a span that starts within some time.
func (s *Snapshot) partsIn(within query.Ranges) (parts []*part) {
	bounds := newBounds(within)
	for _, p := range s.parts {
		if bounds.overlaps(float64(p.From), float64(p.To-1)) {
			parts = append(parts, p)
		}
	}
	return parts
}

// Reach gives the time in which the traces that touch a range can have anything.
func (s *Snapshot) Reach(r query.Range) query.Range {
	reach := r
	for _, p := range s.partsIn(query.Union(r)) {
		reach = reach.Hull(p.hours[0].Hour.Range()).Hull(p.hours[len(p.hours)-1].Hour.Range())
	}
	return reach
}

// StateOf gives what the table's owner last set, or else the zero value.
func StateOf[T any](s *Snapshot) (state T) {
	if encoded, ok := s.state.(savedState); ok {
		_ = decoder.Unmarshal(encoded, &state) // the manifest's checksum and version cover it
		return state
	}
	state, _ = s.state.(T)
	return state
}

// Change is the next snapshot in the making.
type Change struct {
	Missing query.Ranges
	// State is the owner's note of what the rows are derived from. It is saved with them, so it must not change afterwards.
	State any

	parts []*part
	err   error
}

// Update makes all of a change, or none.
func (t *Table) Update(edit func(*Change)) error {
	err := t.update(edit)
	t.folder.keepWithinSize()
	return err
}

func (t *Table) update(edit func(*Change)) error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	before := t.Snapshot()
	c := &Change{Missing: before.Missing, State: before.state, parts: slices.Clone(before.parts)}
	edit(c)
	if c.compact(t.folder); c.err != nil {
		return c.err
	}
	for _, p := range c.parts {
		if p.file == "" && p.Spans >= fullSpans {
			t.writeSegment(p.Segment)
			p.preload()
		}
	}
	t.current.Store(&Snapshot{Missing: c.Missing, parts: c.parts, state: c.State})
	return nil
}

// Clear removes all rows and the state.
func (c *Change) Clear() { *c = Change{} }

// Add puts in a segment's traces in place of their older rows, except for those with some ids. A trace
// is only looked for among those that share an hour with the segment.
func (c *Change) Add(segment *Segment, except ...string) {
	r := wholePart(segment).read()
	added, _ := r.without(r.tracesNamed(except))
	if added.liveSpans == 0 {
		return
	}
	ids := r.idsOf(added.read().liveRows(query.Traces))
	c.remove(func(r *reading) []uint32 {
		if !slices.ContainsFunc(r.hours, func(sum HourSum) bool { return added.hours.has(sum.Hour) }) {
			return nil
		}
		return r.tracesNamed(ids)
	})
	segment.lastUsed.Store(time.Now().UnixNano())
	c.parts = append(c.parts, added)
}

// Remove removes traces, and gives the time in which they had anything.
func (c *Change) Remove(ids []string) query.Ranges {
	if len(ids) == 0 {
		return nil
	}
	return c.remove(func(r *reading) []uint32 { return r.tracesNamed(ids) })
}

// RemoveTouching is Remove for the traces that have anything in some hours.
func (c *Change) RemoveTouching(hours []query.Hour) query.Ranges {
	hours = slices.Sorted(slices.Values(hours))
	isAmong := func(hour query.Hour) bool {
		_, found := slices.BinarySearch(hours, hour)
		return found
	}
	return c.remove(func(r *reading) []uint32 {
		if !slices.ContainsFunc(r.hours, func(sum HourSum) bool { return isAmong(sum.Hour) }) {
			return nil
		}
		texts := r.column(traceHours)
		return r.tracesWhere(traceHours, func(code uint32) bool { return slices.ContainsFunc(hoursIn(texts.At(code)), isAmong) })
	})
}

func (c *Change) remove(choose func(*reading) []uint32) query.Ranges {
	var touched []query.Hour
	for i, p := range c.parts {
		r := p.read()
		rest, hours := r.without(choose(r))
		if r.err != nil {
			c.err = r.err
			return nil
		}
		c.parts[i], touched = rest, append(touched, hours...)
	}
	c.parts = slices.DeleteFunc(c.parts, func(p *part) bool { return p.liveSpans == 0 })
	return query.RangesOf(touched)
}

// Lose notes that traces may be lacking in some time.
func (c *Change) Lose(time query.Ranges) { c.Missing = query.Union(slices.Concat(c.Missing, time)...) }

// A segment of fullSpans is left as it is. Smaller ones are merged with their like, so a span is written three times or so.
const (
	fullSpans = 16_384
	fanIn     = 8
)

func (c *Change) compact(folder *Folder) {
	for least, most := 0, fullSpans/fanIn/fanIn; most <= fullSpans && c.err == nil; least, most = most, most*fanIn {
		var alike []*part
		var spans int
		for _, p := range slices.Clone(c.parts) {
			if p.liveSpans < least || p.liveSpans >= most {
				continue
			}
			if alike, spans = append(alike, p), spans+p.liveSpans; len(alike) == fanIn || spans >= 2*fullSpans {
				c.merge(folder, alike)
				alike, spans = nil, 0
			}
		}
	}
	for _, p := range slices.Clone(c.parts) {
		if p.Spans >= fullSpans/fanIn && 2*p.liveSpans < p.Spans {
			c.merge(folder, []*part{p})
		}
	}
}

func (c *Change) merge(folder *Folder, parts []*part) {
	if c.err != nil {
		return
	}
	var merged *Segment
	if merged, c.err = merge(folder, parts); c.err == nil {
		for _, p := range parts {
			merged.lastUsed.Store(max(merged.lastUsed.Load(), p.lastUsed.Load()))
		}
		c.parts = append(slices.DeleteFunc(c.parts, func(p *part) bool { return slices.Contains(parts, p) }), wholePart(merged))
	}
}
