package elastic

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/elastic/fetch"
	"spangraph/internal/store/rows"
)

// newRowReader also reads the attributes that rows hold.
func (s *space) newRowReader() *fetch.Reader {
	reader := s.newReader(s.id)
	reader.Also = s.holds
	return reader
}

// loadTraces gives the rows of any number of traces, a segment at a time.
func (s *space) loadTraces(ctx context.Context, reader *fetch.Reader, ids []string, take func(*rows.Segment) error) (err error) {
	builder := s.folder.NewBuilder()
	flush := func() {
		if builder.Spans() > 0 && err == nil {
			err, builder = take(builder.Segment()), s.folder.NewBuilder()
		}
	}
	loadErr := reader.Load(ctx, ids, store.Figures, func(l fetch.Loaded) {
		if builder.Add(rows.Entry{Trace: l.Trace, Records: l.Records, Logs: l.Logs}); builder.Spans() >= windowSpans {
			flush()
		}
	})
	if loadErr != nil {
		return loadErr
	}
	flush()
	return err
}

type loadKey struct {
	window  query.Range
	version int64
}

// loadWindow gives rows that have all traces with a span in the window, and adds them to the table.
func (s *space) loadWindow(ctx context.Context, window query.Range) (*rows.Snapshot, error) {
	snapshot, _, err := s.loads.Do(ctx, loadKey{window, s.current.Load().version}, func(ctx context.Context) (snapshot *rows.Snapshot, err error) {
		release, err := s.roomFor(ctx, window)
		if err != nil {
			return nil, err
		}
		defer release()
		if snapshot = s.table.Snapshot(); len(snapshot.Missing.Within(window)) == 0 {
			return snapshot, nil
		}
		err = fault.Contained(func() error {
			snapshot, err = s.fetchWindow(ctx, window)
			return err
		})()
		return snapshot, err
	})
	return snapshot, err
}

// roomFor waits until the window's spans fit in memory beside those that are being loaded.
func (s *space) roomFor(ctx context.Context, window query.Range) (release func(), err error) {
	weight := min(s.current.Load().counts.Estimate(window), windowSpans)
	return func() { s.Store.loading.Release(weight) }, s.Store.loading.Acquire(ctx, weight)
}

func (s *space) fetchWindow(ctx context.Context, window query.Range) (*rows.Snapshot, error) {
	missed := new([]edit)
	s.updating.Lock()
	s.loading[missed] = struct{}{}
	s.updating.Unlock()

	reader, builder := s.newRowReader(), s.folder.NewBuilder()
	builder.Expect(int(min(s.current.Load().counts.Estimate(window), windowSpans)))
	err := reader.LoadWindow(ctx, window, func(l fetch.Loaded) { builder.Add(rows.Entry{Trace: l.Trace, Records: l.Records, Logs: l.Logs}) })
	segment := builder.Segment()

	s.updating.Lock()
	defer s.updating.Unlock()
	delete(s.loading, missed)
	if err == nil && s.keepsRows() && !reader.Lagged.Load() {
		now := s.current.Load()
		s.update(now, s.progress, func(c *rows.Change) {
			var newer []string
			for _, e := range *missed {
				newer = append(newer, e.reloaded...)
			}
			c.Add(segment, newer...)
			c.Missing = c.Missing.Without(query.Ranges{window})
			for _, e := range *missed {
				e.drop(c, now)
			}
		})
	}
	return segment.Snapshot(), err
}

// loadTime loads missing time, and visits each window of it with rows that have all its traces.
func (s *space) loadTime(ctx context.Context, missing query.Ranges, visit func(context.Context, *rows.Snapshot, query.Range) error) error {
	return s.eachWindow(ctx, missing, func(ctx context.Context, window query.Range) error {
		snapshot, err := s.loadWindow(ctx, window)
		if err != nil {
			return err
		}
		return visit(ctx, snapshot, window)
	})
}

// eachWindow begins with the newest.
func (s *space) eachWindow(ctx context.Context, time query.Ranges, do func(context.Context, query.Range) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(windowsAtOnce)
	for _, window := range slices.Backward(s.windows(time)) {
		group.Go(fault.Contained(func() error { return do(ctx, window) }))
	}
	return group.Wait()
}

func (s *space) windows(missing query.Ranges) (windows []query.Range) {
	for _, r := range missing {
		windows = append(windows, s.current.Load().counts.Windows(r, windowSpans)...)
	}
	return windows
}

// loadCandidates visits the rows of the traces in which a filter may match, if those are few, and says whether they are.
func (s *space) loadCandidates(ctx context.Context, filter query.Filter, missing query.Ranges, visit func(*rows.Snapshot) error) (bool, error) {
	if s.keepsRows() && s.current.Load().counts.Estimate(missing...) < 2000 { // loading them all is as quick, and done once
		return false, nil
	}
	reader := s.newRowReader()
	ids, few, err := reader.Candidates(ctx, filter)
	if err != nil || !few {
		return false, err
	}
	return true, s.loadTraces(ctx, reader, ids, func(segment *rows.Segment) error { return visit(segment.Snapshot()) })
}
