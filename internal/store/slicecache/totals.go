package slicecache

import (
	"sync"

	"spangraph/internal/query"
	"spangraph/internal/trace"
)

// Totals adds up tasks over traces in memory. Their aggregates are of spans, and have no Subtrees. It is safe for concurrent use.
type Totals struct {
	tasks []*Task

	mutex    sync.Mutex
	partials []map[sliceKey]*query.Partial // of each task
}

type sliceKey struct {
	slice int
	query.Key
}

// NewTotals starts with no traces.
func NewTotals(tasks []*Task) *Totals {
	totals := &Totals{tasks: tasks}
	for range tasks {
		totals.partials = append(totals.partials, map[sliceKey]*query.Partial{})
	}
	return totals
}

// Add counts those of a trace's spans that start within some time.
func (s *Totals) Add(t *trace.Trace, within query.Range) {
	all := query.Spans.Rows(t)
	for i, task := range s.tasks {
		s.addRows(i, query.Matching(task.Aggregate.Filter, all), within)
	}
}

func (s *Totals) addRows(place int, rows []query.Row, within query.Range) {
	task, partials := s.tasks[place], s.partials[place]
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, row := range rows {
		start := row.Start()
		slice := SliceAt(task.Slices, start)
		if !within.Contains(start) || !task.Slices[slice].Contains(start) {
			continue
		}
		key := sliceKey{slice, task.Aggregate.GroupBy.Key(row, start)}
		partial := partials[key]
		if partial == nil {
			partial = query.NewPartial(task.Aggregate.Measures)
			partials[key] = partial
		}
		partial.Add(row, &task.Aggregate.Measures)
	}
}

// AddToTasks ends the adding. Each task must have a list of cells for each slice.
func (s *Totals) AddToTasks() {
	for i, task := range s.tasks {
		for key, partial := range s.partials[i] {
			task.Cells[key.slice] = append(task.Cells[key.slice], query.Cell{Key: key.Key, Partial: partial})
		}
	}
}
