package elastic

import (
	"spangraph/internal/query"
	"spangraph/internal/trace"
)

// sheet collects the rows of some jobs of a run, slice by slice.
type sheet struct {
	run     *run
	jobs    []*job
	cells   map[*job][]query.Cells
	leaders map[*job][]*query.Collector[int]
	seen    []extent
}

// extent tells how far the traces of a slice go.
type extent struct {
	query.Range
	open bool // unknown for some
}

func newSheet(r *run, jobs []*job) *sheet {
	s := &sheet{
		run: r, jobs: jobs, seen: make([]extent, len(r.slices)),
		cells: map[*job][]query.Cells{}, leaders: map[*job][]*query.Collector[int]{},
	}
	for i, cut := range r.slices {
		s.seen[i].Range = cut.window()
		for _, j := range jobs {
			s.cells[j] = append(s.cells[j], query.Cells{})
			if j.ranking != nil {
				s.leaders[j] = append(s.leaders[j], query.NewCollector(*j.ranking, func(row query.Row) int { return row.Trace.SpanCount }))
			}
		}
	}
	return s
}

// adder gives a function that counts a resolved trace for some of the jobs.
func (s *sheet) adder(jobs []*job) func(*trace.Trace) {
	return func(t *trace.Trace) { s.add(t, jobs) }
}

// passOver notes that there are traces which were never loaded. Any of those can still gain the span that makes it match.
func (s *sheet) passOver() {
	for i := range s.seen {
		s.seen[i].open = true
	}
}

// add counts the rows that start in the run.
func (s *sheet) add(t *trace.Trace, jobs []*job) {
	whole := query.Range{From: t.Start, To: t.End()}
	for _, span := range t.Spans {
		whole = whole.Hull(query.Range{From: span.Start, To: span.End()})
	}
	for _, subject := range []query.Subject{query.Spans, query.Traces} {
		for row := range subject.Rows(t) {
			i, inRun := s.run.sliceOf(row.Start().UnixMilli())
			if !inRun {
				continue
			}
			s.seen[i] = extent{s.seen[i].Hull(whole), s.seen[i].open || !t.HasRoot}
			for _, j := range jobs {
				switch {
				case j.Subject != subject:
				case j.ranking != nil:
					s.leaders[j][i].Offer(row)
				default:
					j.Add(s.cells[j][i], row)
				}
			}
		}
	}
}

// harvests gives what the job has of each slice.
func (s *sheet) harvests(j *job) []harvest {
	all := make([]harvest, len(s.run.slices))
	for i := range all {
		if all[i].cells = s.cells[j][i]; j.ranking != nil {
			all[i].leaders = s.leaders[j][i].Hits()
		}
	}
	return all
}

// dependence gives the time in which a new span could change a job's harvest of the i-th slice.
func (s *sheet) dependence(j *job, i int) query.Range {
	window := s.seen[i].Range
	if s.seen[i].open && !j.plain() { // a plain job reads nothing of the trace as a whole
		return query.Range{From: window.From.Add(-openReach), To: window.To.Add(openReach)}
	}
	return window
}
