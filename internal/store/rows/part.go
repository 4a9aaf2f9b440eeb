package rows

import (
	"slices"

	"spangraph/internal/query"
	"spangraph/internal/store/rows/column"
)

// part is a segment as one snapshot sees it, without the traces that were replaced or removed.
type part struct {
	*Segment
	dead      []bool // by trace; nil for none
	liveSpans int
	hours     HourSums

	spanRuns, traceRuns []run // of live rows, ascending
}

// run is the rows from first up to, but not including, end.
type run struct{ first, end uint32 }

func wholePart(s *Segment) *part {
	return &part{Segment: s, liveSpans: s.Spans, hours: s.Hours, spanRuns: []run{{0, uint32(s.Spans)}}, traceRuns: []run{{0, uint32(s.Traces)}}}
}

func (p *part) runs(subject query.Subject) []run {
	if subject == query.Traces {
		return p.traceRuns
	}
	return p.spanRuns
}

func (r run) appendTo(rows []uint32) []uint32 {
	rows = slices.Grow(rows, int(r.end-r.first))
	added := rows[len(rows) : len(rows)+int(r.end-r.first)]
	for i := range added {
		added[i] = r.first + uint32(i)
	}
	return rows[:len(rows)+len(added)]
}

// reading reads the columns of one part. After an error they all read as empty, so check err at the end.
type reading struct {
	*part
	err    error
	firsts *column.Column
}

func (p *part) read() *reading { return &reading{part: p} }

func (r *reading) column(id columnID) *column.Column {
	if _, exists := r.places[id]; !exists {
		return noColumn
	}
	return r.remembered(id, nil)
}

// remembered gives a column from memory or from the segment, or else makes it.
func (r *reading) remembered(id columnID, build func() *column.Column) *column.Column {
	c, cached := r.inMemory(id)
	if !cached && r.err == nil {
		if _, stored := r.places[id]; stored {
			c = r.columnOnce(id)
		} else {
			c = build()
		}
		if r.err == nil {
			r.folder.cacheOf(id).put(cachedColumn{r.id, id}, c)
		}
	}
	if r.err != nil {
		return noColumn
	}
	return c
}

func (r *reading) inMemory(id columnID) (*column.Column, bool) {
	return r.folder.cacheOf(id).get(cachedColumn{r.id, id})
}

// columnOnce is for a column that nobody will ask for again.
func (r *reading) columnOnce(id columnID) (c *column.Column) {
	if r.err != nil {
		return noColumn
	}
	c, r.err = r.load(id)
	return c
}

// liveRows lists rows in ascending order, as all lists of rows are.
func (r *reading) liveRows(subject query.Subject) []uint32 {
	rows := make([]uint32, 0, r.size(subject))
	for _, live := range r.runs(subject) {
		rows = live.appendTo(rows)
	}
	return rows
}

// spansOf gives the bounds of a trace's rows of spans.
func (r *reading) spansOf(t uint32) (first, end uint32) {
	if r.firsts == nil {
		r.firsts = r.column(firstSpans)
	}
	if first, end = uint32(r.firsts.Integer(t)), uint32(r.Spans); int(t)+1 < r.Traces {
		end = uint32(r.firsts.Integer(t + 1))
	}
	return first, end
}

// tracesWhere lists the live traces whose text in a column passes a test.
func (r *reading) tracesWhere(id columnID, passes func(code uint32) bool) []uint32 {
	c := r.column(id)
	return slices.DeleteFunc(r.liveRows(query.Traces), func(t uint32) bool { return !passes(c.Code(t)) })
}

// tracesNamed lists the live traces with these ids.
func (r *reading) tracesNamed(ids []string) []uint32 {
	if named := codesOf(&r.column(traceIDs).Dictionary, ids); named != nil {
		return r.tracesWhere(traceIDs, func(code uint32) bool { return named[code] })
	}
	return nil
}

// codesOf marks the codes of some texts. It gives nil if the dictionary has none of them.
func codesOf(d *column.Dictionary, texts []string) (marked []bool) {
	for _, code := range d.Find(texts) {
		if code > 0 {
			marked = mark(marked, int(code), d.Len())
		}
	}
	return marked
}

// without gives the part less some live traces, and the hours in which they had anything.
func (r *reading) without(traces []uint32) (*part, []query.Hour) {
	if len(traces) == 0 {
		return r.part, nil
	}
	rest := &part{Segment: r.Segment, dead: make([]bool, r.Traces), liveSpans: r.liveSpans, hours: slices.Clone(r.hours)}
	copy(rest.dead, r.dead)
	var touched []query.Hour
	hours, digests, sizes := r.column(traceHours), r.column(traceDigests), r.column(spanCounts)
	for _, t := range traces {
		own := hoursIn(hours.Text(t))
		rest.dead[t], rest.liveSpans = true, rest.liveSpans-int(sizes.Integer(t))
		rest.hours, touched = rest.hours.add(own, uint64(digests.Integer(t)), -sizes.Integer(t)), query.With(touched, own...)
	}
	for t := uint32(0); int(t) < r.Traces; t++ {
		first := t
		for int(t) < r.Traces && !rest.dead[t] {
			t++
		}
		if t > first {
			firstSpan, _ := r.spansOf(first)
			_, end := r.spansOf(t - 1)
			rest.traceRuns, rest.spanRuns = append(rest.traceRuns, run{first, t}), append(rest.spanRuns, run{firstSpan, end})
		}
	}
	return rest, touched
}
