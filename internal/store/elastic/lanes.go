package elastic

import (
	"context"
	"errors"
	"slices"

	"spangraph/internal/query"
)

// runResult holds a run's cells by job and then by slice. Several callers may read one.
type runResult [][]query.Cells

// errNotPlain says that ES|QL cannot give a run's exact result, so all its traces are to be loaded.
var errNotPlain = errors.New("the spans cannot be added up in ES|QL")

// errChanged says that spans came or went between an audit and the sums that relied on it.
var errChanged = errors.New("the spans changed during the work")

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
	return err == nil && !scanner.passesOver(), err
}

// byScan loads every trace that can matter.
func (a *aggregation) byScan(ctx context.Context, r *run, jobs []*job) (*sheet, error) {
	scanner, err := a.scannerFor(ctx, jobs)
	if err != nil {
		return nil, err
	}
	s := newSheet(r, jobs)
	for i := range s.seen {
		s.seen[i].open = scanner.passesOver() // any of those can still gain the span that makes it match
	}
	return s, scanner.scan(ctx, r.window(), s.add)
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
	// The first count shows that the sums saw the audit's spans. The others show that no span was in two
	// groups, as one is whose signature holds a list.
	counts, expected := []search{counting(a.traces, during(r.window()))}, []int64{found.Documents}
	for _, sums := range sumsFor(r, jobs) {
		filter := sums.filter(r.window(), found.TraceIDs)
		spans, err := a.addUp(ctx, m, sums, filter, s)
		if err != nil {
			return nil, err
		}
		counts, expected = append(counts, counting(a.traces, filter)), append(expected, spans)
	}
	if replies, err := a.multiSearch(ctx, counts...); err != nil {
		return nil, err
	} else if !slices.EqualFunc(replies, expected, func(reply []searchReply, spans int64) bool { return total(reply) == spans }) {
		return nil, errChanged
	}

	irregular := make([]candidate, len(found.TraceIDs))
	for i, id := range found.TraceIDs {
		irregular[i] = candidate{id: id, spans: int(found.Sizes[i])}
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
				if b, covered := a.census.basisOf(s.dependence(j, i)); covered {
					entries[j.sliceKey(cut)] = encodeEntry(b, bySlice[i], (*codec).cells)
				}
			}
		}
	}
	a.cachePut(ctx, entries)
	return result
}
