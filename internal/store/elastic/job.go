package elastic

import (
	"fmt"
	"slices"
	"sync"

	"spangraph/internal/query"
	"spangraph/internal/trace"
)

// job is one aggregate in one space.
type job struct {
	query.Aggregate
	// ranking asks for this page of each slice in place of cells. The aggregate then only says what is read.
	ranking *query.Page

	needs query.Needs
	reads kinds // of the spans that it reads, besides their roots and owners
	key   string

	mutex   sync.Mutex
	cells   query.Cells
	leaders [][]leader // of each slice
}

// harvest is what a job gets from one slice.
type harvest struct {
	cells   query.Cells
	leaders []leader
}

func newJob(a query.Aggregate, space string) *job {
	a.Spaces = []string{space}
	j := &job{Aggregate: a, needs: a.Needs(), cells: query.Cells{}}
	j.reads = kindsInside(a.Filter)
	if a.Subject == query.Spans {
		j.reads = j.reads.or(kindsOf(a.Filter))
	} else if j.needsTokens() {
		j.reads = j.reads.or(kinds{[]trace.Kind{trace.KindModel, trace.KindEmbedding}, true})
	}
	return j
}

// keyOf is the same for equal jobs over any range.
func (v *view) keyOf(j *job) string {
	parts := []any{j.Subject, j.Filter, j.GroupBy, j.Measures, j.Private}
	if r := j.ranking; r != nil {
		parts = append(parts, r.Order, r.Limit, fmt.Sprint(r.After))
	}
	return v.cacheKey(parts...)
}

func (j *job) sliceKey(s slice) string { return fmt.Sprintf("%s:%d:%d", j.key, s.from/1000, s.to/1000) }

func (j *job) cacheable(s slice) bool { return !j.Private && !s.edge }

func (j *job) merge(h harvest) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.cells.Merge(h.cells, j.Measures)
	j.leaders = append(j.leaders, h.leaders)
}

// take is merge for a harvest that nothing else holds.
func (j *job) take(h harvest) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	for key, partial := range h.cells {
		j.cells.Take(key, partial)
	}
	j.leaders = append(j.leaders, h.leaders)
}

func needsOf(jobs []*job) (needs query.Needs) {
	for _, j := range jobs {
		needs.Add(j.needs)
	}
	return needs
}

func (j *job) needsField(fields ...query.Field) bool { return overlap(j.needs.Fields, fields) }

func overlap[T comparable](a, b []T) bool {
	return slices.ContainsFunc(a, func(item T) bool { return slices.Contains(b, item) })
}

func (j *job) needsCost() bool {
	return j.Measures.Cost || slices.Contains(j.needs.Numbers, query.Cost)
}

func (j *job) needsTokens() bool {
	return j.Measures.Usage || j.needsCost() || slices.Contains(j.needs.Numbers, query.TotalTokens)
}

// plain reports whether the job reads only what each span of a plain trace tells by itself.
func (j *job) plain() bool {
	measures, tests := j.Measures, query.NeedsOf(j.Filter)
	if j.Subject != query.Spans || j.ranking != nil || j.needs.Content || len(j.needs.Attributes)+len(tests.Numbers)+len(measures.Distinct) > 0 || measures.Extent {
		return false
	}
	for _, field := range j.needs.Fields {
		if _, known := signatures[field]; !known {
			return false
		}
	}
	// Other spans mostly get their agent from an ancestor.
	return (j.reads.only(trace.KindAgent, trace.KindRound) || !j.needsField(query.Agent)) &&
		!slices.ContainsFunc(measures.Series, func(s query.Series) bool { return s.Number != query.Duration || len(s.Bounds) > 0 })
}
