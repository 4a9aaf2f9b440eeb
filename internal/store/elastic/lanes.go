package elastic

import (
	"context"
	"errors"
	"slices"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/trace"
)

// runResult holds a run's cells by job and then by slice. Several callers may read one.
type runResult [][]query.Cells

// errNotPlain says that ES|QL cannot give a run's exact result, so all its traces are to be loaded.
var errNotPlain = errors.New("the spans cannot be added up in ES|QL")

// errChanged says that spans came or went between an audit and the sums that relied on it.
var errChanged = errors.New("the spans changed during the work")

// sheet collects the cells of some jobs of a run.
type sheet struct {
	run   *run
	jobs  []*job
	cells map[*job][]query.Cells
	// lastEnd tells, for each slice, when the last trace with a span in it ended.
	lastEnd []time.Time
}

func newSheet(r *run, jobs []*job) *sheet {
	s := &sheet{run: r, jobs: jobs, cells: map[*job][]query.Cells{}, lastEnd: make([]time.Time, len(r.slices))}
	for _, j := range jobs {
		for range r.slices {
			s.cells[j] = append(s.cells[j], query.Cells{})
		}
	}
	return s
}

// add counts the rows of a resolved trace that start in the run.
func (s *sheet) add(t *trace.Trace) {
	end := t.End()
	for _, span := range t.Spans {
		end = latest(end, span.End())
	}
	for _, subject := range []query.Subject{query.Spans, query.Traces} {
		for row := range subject.Rows(t) {
			i, inRun := s.run.sliceOf(row.Start().UnixMilli())
			if !inRun {
				continue
			}
			s.lastEnd[i] = latest(s.lastEnd[i], end)
			for _, j := range s.jobs {
				if j.Subject == subject {
					j.Add(s.cells[j][i], row)
				}
			}
		}
	}
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// compute does a run's work and caches it.
func (a *aggregation) compute(ctx context.Context, r *run) (runResult, error) {
	var sheets []*sheet
	rest := r.jobs
	// One job that needs every trace loaded gets the others their rows for nothing.
	if r.spans >= int64(a.config.PlainLaneFrom) && !r.slices[0].edge {
		plain := slices.DeleteFunc(slices.Clone(r.jobs), func(j *job) bool { return !j.plain() })
		others := slices.DeleteFunc(slices.Clone(r.jobs), (*job).plain)
		loadsAll, err := a.loadsAll(ctx, others)
		if err != nil {
			return nil, err
		}
		if len(plain) > 0 && !loadsAll {
			s, err := a.inTwoLanes(ctx, r, plain, true)
			if errors.Is(err, errChanged) {
				s, err = a.inTwoLanes(ctx, r, plain, false)
			}
			if err == nil {
				sheets, rest = append(sheets, s), others
			} else if !errors.Is(err, errNotPlain) && !errors.Is(err, errChanged) {
				return nil, err
			}
		}
	}
	// Content is dear to load, so it is not loaded for the traces that only other jobs want.
	for _, content := range []bool{false, true} {
		if jobs := slices.DeleteFunc(slices.Clone(rest), func(j *job) bool { return j.needs.Content != content }); len(jobs) > 0 {
			s, err := a.byScan(ctx, r, jobs)
			if err != nil {
				return nil, err
			}
			sheets = append(sheets, s)
		}
	}
	return a.keep(ctx, r, sheets), nil
}

func (a *aggregation) loadsAll(ctx context.Context, jobs []*job) (bool, error) {
	if len(jobs) == 0 || slices.ContainsFunc(jobs, func(j *job) bool { return j.needs.Content }) {
		return false, nil
	}
	scanner, err := a.scannerFor(ctx, jobs)
	return err == nil && scanner.only == nil && len(scanner.witnesses) == 0, err
}

// byScan loads every trace that can matter.
func (a *aggregation) byScan(ctx context.Context, r *run, jobs []*job) (*sheet, error) {
	scanner, err := a.scannerFor(ctx, jobs)
	if err != nil {
		return nil, err
	}
	s := newSheet(r, jobs)
	lastEnd, err := scanner.scan(ctx, r.window(), s.add)
	if len(scanner.witnesses) > 0 || scanner.only != nil {
		// A trace that was passed over can still gain the span that makes it match.
		for i := range s.lastEnd {
			s.lastEnd[i] = latest(s.lastEnd[i], lastEnd)
		}
	}
	return s, err
}

// inTwoLanes adds up the plain traces in ES|QL and loads only the irregular ones.
func (a *aggregation) inTwoLanes(ctx context.Context, r *run, jobs []*job, reuseAudit bool) (*sheet, error) {
	m, err := a.spans(ctx)
	if err != nil {
		return nil, err
	}
	if !m.allowsPlainLane() {
		return nil, errNotPlain
	}
	found, err := a.audit(ctx, m, r.window(), concernsOf(jobs), reuseAudit)
	if err != nil {
		return nil, err
	}

	s := newSheet(r, jobs)
	for _, sums := range sumsFor(r, jobs) {
		if err := a.addUp(ctx, m, sums, found.TraceIDs, s); err != nil {
			return nil, err
		}
	}
	if documents, err := a.countSpans(ctx, r.window()); err != nil {
		return nil, err
	} else if documents != found.Documents {
		return nil, errChanged
	}

	irregular := make([]candidate, len(found.TraceIDs))
	for i, id := range found.TraceIDs {
		irregular[i] = candidate{id: id, spans: found.Sizes[i]}
	}
	loader := &scanner{view: a.view, mapping: m, depth: depth{errorTypes: concernsOf(jobs).ErrorTypes}}
	return s, loader.visit(ctx, irregular, s.add)
}

// keep caches the sheets' slices, and gives them in the order of the run's jobs.
func (a *aggregation) keep(ctx context.Context, r *run, sheets []*sheet) runResult {
	result := make(runResult, len(r.jobs))
	entries := map[string][]byte{}
	for _, s := range sheets {
		for j, bySlice := range s.cells {
			result[slices.Index(r.jobs, j)] = bySlice
			for i, cut := range r.slices {
				if !j.cacheable(cut) || a.config.Cache == nil {
					continue
				}
				seen := cut.window()
				seen.To = latest(seen.To, s.lastEnd[i])
				// Owners and reported costs come from a root, which can have started at any earlier time.
				if b, covered := a.census.basisOf(seen, !j.plain() || j.Measures.Cost); covered {
					entries[j.sliceKey(cut)] = encodeEntry(b, cachedCells(bySlice[i]))
				}
			}
		}
	}
	a.cachePut(ctx, entries)
	return result
}
