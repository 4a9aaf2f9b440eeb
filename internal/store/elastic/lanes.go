package elastic

import (
	"context"
	"errors"
	"slices"
)

// runResult holds a run's harvests by job and then by slice. Several callers may read one.
type runResult [][]harvest

// errNotPlain says that sums and sketches cannot give a run's exact result, so all its traces are to be loaded.
var errNotPlain = errors.New("the traces must be loaded whole")

// errChanged says that spans came or went between an audit and the work that relied on it.
var errChanged = errors.New("the spans changed during the work")

// lanes sorts the jobs of a run by how they get at plain traces.
type lanes struct {
	summed   []*job // in ES|QL
	sketched []*job
	scanned  []*job // they load every trace whole that can matter, and need no audit
}

func (l lanes) audited() []*job { return slices.Concat(l.summed, l.sketched) }

// split gives the jobs that pass the test, and the others.
func split(jobs []*job, test func(*job) bool) (passed, others []*job) {
	for _, j := range jobs {
		if test(j) {
			passed = append(passed, j)
		} else {
			others = append(others, j)
		}
	}
	return passed, others
}

func (v *view) worthAnAudit(r *run) bool {
	return r.spans >= int64(v.config.PlainLaneFrom) && !r.slices[0].edge
}

func (a *aggregation) lanesOf(ctx context.Context, r *run) (lanes, error) {
	if !a.worthAnAudit(r) {
		return lanes{scanned: r.jobs}, nil
	}
	var l lanes
	l.summed, l.scanned = split(r.jobs, (*job).plain)
	if l.sketched, l.scanned = split(l.scanned, (*job).sketchable); len(l.sketched) > 0 {
		if scanner, err := a.scannerFor(ctx, l.sketched); err != nil {
			return l, err
		} else if scanner.only != nil { // their few traces are not worth an audit
			l.sketched, l.scanned = nil, append(l.scanned, l.sketched...)
		}
	}
	if len(l.scanned) > 0 && !slices.ContainsFunc(l.scanned, needsContent) {
		// One job that needs every trace loaded gets the others their rows for nothing.
		if scanner, err := a.scannerFor(ctx, l.scanned); err != nil || !scanner.passesOver() {
			return lanes{scanned: r.jobs}, err
		}
	}
	return l, nil
}

func needsContent(j *job) bool { return j.needs.Content }

// compute does a run's work and caches it.
func (a *aggregation) compute(ctx context.Context, r *run) (runResult, error) {
	if err := a.recountFor(ctx, r); err != nil {
		return nil, err
	}
	l, err := a.lanesOf(ctx, r)
	if err != nil {
		return nil, err
	}
	var sheets []*sheet
	if len(l.audited()) > 0 {
		s, err := a.byAudit(ctx, r, l)
		if errors.Is(err, errNotPlain) {
			l.scanned = r.jobs
		} else if sheets = append(sheets, s); err != nil {
			return nil, err
		}
	}
	// Content is dear to load, so it is not loaded for the traces that only other jobs want.
	withContent, without := split(l.scanned, needsContent)
	for _, jobs := range [][]*job{without, withContent} {
		if len(jobs) > 0 {
			s, err := a.byScan(ctx, r, jobs)
			if err != nil {
				return nil, err
			}
			sheets = append(sheets, s)
		}
	}
	return a.keep(ctx, r, sheets), nil
}

// byScan loads every trace that can matter.
func (a *aggregation) byScan(ctx context.Context, r *run, jobs []*job) (*sheet, error) {
	scanner, err := a.scannerFor(ctx, jobs)
	if err != nil {
		return nil, err
	}
	s := newSheet(r, jobs)
	if scanner.passesOver() {
		s.passOver()
	}
	return s, scanner.scan(ctx, r.stretch(), s.adder(jobs))
}

// byAudit serves the jobs that rely on an audit, and once more if the spans changed under it.
func (a *aggregation) byAudit(ctx context.Context, r *run, l lanes) (s *sheet, err error) {
	m, err := a.spans(ctx)
	if err != nil {
		return nil, err
	} else if !m.allowsPlainLane() {
		return nil, errNotPlain
	}
	for _, reuse := range []bool{true, false} {
		found, err := a.audit(ctx, m, r, concernsOf(l.audited()), reuse)
		if err == nil {
			s, err = a.inLanes(ctx, m, r, l, found)
		}
		if !errors.Is(err, errChanged) {
			return s, err
		}
	}
	return nil, errNotPlain
}

// inLanes adds up or sketches the plain traces, and loads only the irregular ones.
func (a *aggregation) inLanes(ctx context.Context, m *mapping, r *run, l lanes, found findings) (*sheet, error) {
	s := newSheet(r, l.audited())
	if err := a.addUpAll(ctx, m, sumsFor(r, l.summed), idsOf(found.irregular), s); err != nil {
		return nil, err
	}
	if len(l.sketched) > 0 {
		scanner, err := a.scannerFor(ctx, l.sketched)
		if err != nil {
			return nil, err
		} else if scanner.passesOver() {
			s.passOver()
		}
		if err := scanner.visitSketches(ctx, r.stretch(), sketchFor(m, l.sketched), found, s.adder(l.sketched)); err != nil {
			return nil, err
		}
	}
	if err := a.confirm(ctx, r.window(), found); err != nil {
		return nil, err
	}
	return s, a.loadAll(ctx, found.irregular, depthFor(needsOf(l.audited())), s.adder(l.audited()))
}

// keep caches the sheets' slices, and gives them in the order of the run's jobs.
func (a *aggregation) keep(ctx context.Context, r *run, sheets []*sheet) runResult {
	result := make(runResult, len(r.jobs))
	entries := map[string][]byte{}
	for _, s := range sheets {
		for _, j := range s.jobs {
			bySlice := s.harvests(j)
			result[slices.Index(r.jobs, j)] = bySlice
			for i, cut := range r.slices {
				if !j.cacheable(cut) || a.config.Cache == nil {
					continue
				}
				if b, ok := a.lastingBasis(r, s.dependence(j, i)); ok {
					entries[j.sliceKey(cut)] = encodeEntry(b, bySlice[i], (*codec).harvest)
				}
			}
		}
	}
	a.cachePut(ctx, entries)
	return result
}
