package embedded

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"spangraph/internal/fault"
	"spangraph/internal/store"
	"spangraph/internal/store/rows"
)

const (
	// segmentSpans is how many spans are derived in one step, while there are that many.
	segmentSpans = 32_000
	// deriveAfter is how long changes gather before their rows are derived, unless a query comes first.
	deriveAfter = 500 * time.Millisecond
	// maxBacklog is how many new spans may wait for their rows before their senders do.
	maxBacklog  = 4 * segmentSpans
	reportEvery = 5 * time.Second
)

// space follows one space's changes with its rows.
type space struct {
	row   atomic.Pointer[spaceRow] // as last committed
	table *rows.Table
	// backlog is about how many spans were written since this process last derived all.
	backlog atomic.Int64

	deriving *semaphore.Weighted
}

// derivedUpTo is saved with a space's rows.
type derivedUpTo struct{ Changes, Deletions int64 }

func (sp *space) derived() derivedUpTo { return rows.StateOf[derivedUpTo](sp.table.Snapshot()) }

func (sp *space) upToDate() bool {
	row := sp.row.Load()
	return sp.derived() == derivedUpTo{row.changes, row.deletions}
}

func (s *Store) loadSpaces() error {
	err := s.db.read(s.life, func(t *transaction) {
		for _, row := range findSpaces(t, "true") {
			s.noteChange(row)
			s.space(row.id).backlog.Store(0)
		}
	})
	for _, id := range s.rows.Spaces() {
		if s.space(id) == nil && err == nil {
			err = s.rows.Table(id).Update((*rows.Change).Clear)
		}
	}
	return err
}

// space gives nil for one that has never held anything.
func (s *Store) space(id string) *space {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.spaces[id]
}

func (s *Store) spaceRow(id string) spaceRow {
	if sp := s.space(id); sp != nil {
		return *sp.row.Load()
	}
	return spaceRow{id: id}
}

func (s *Store) allSpaces() []*space {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Collect(maps.Values(s.spaces))
}

// noteChange follows a commit.
func (s *Store) noteChange(row spaceRow) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	sp := s.spaces[row.id]
	if sp == nil {
		sp = &space{table: s.rows.Table(row.id), deriving: semaphore.NewWeighted(1)}
		sp.row.Store(new(spaceRow))
		s.spaces[row.id] = sp
	}
	if sp.backlog.Add(max(row.spans-sp.row.Swap(&row).spans, 0)) >= segmentSpans {
		select {
		case s.due <- struct{}{}:
		default:
		}
	}
}

// keepPace holds a sender up while the rows of its spaces are far behind what was written.
func (s *Store) keepPace(ctx context.Context, batches []store.Batch) error {
	for _, batch := range batches {
		for sp := s.space(batch.Space); sp != nil && sp.backlog.Load() > maxBacklog; {
			if _, err := s.deriveStep(ctx, sp); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// derive brings a space's rows up to what was written when it was called.
func (s *Store) derive(ctx context.Context, sp *space) (err error) {
	for done := sp.upToDate(); !done && err == nil; {
		done, err = s.deriveStep(ctx, sp)
	}
	return err
}

// deriveStep derives the rows of the next changes, and reports whether those were all.
func (s *Store) deriveStep(ctx context.Context, sp *space) (done bool, err error) {
	if err := sp.deriving.Acquire(ctx, 1); err != nil {
		return false, err
	}
	defer sp.deriving.Release(1)
	if sp.upToDate() {
		return true, nil
	}
	const maxTraces = 8000
	from, builder := sp.derived(), s.rows.NewBuilder()
	var next derivedUpTo
	var anew bool
	// Others wait for this step, so it is finished even if its caller leaves.
	err = s.db.read(s.life, func(t *transaction) {
		row := findSpaces(t, "number = ?", sp.row.Load().number)[0]
		if anew = from.Deletions != row.deletions || from.Changes > row.changes; anew {
			from.Changes = 0
		}
		changed := findTraces(t, "space = ? AND changed > ? ORDER BY changed LIMIT ?", row.number, from.Changes, maxTraces)
		next, done = derivedUpTo{row.changes, row.deletions}, len(changed) < maxTraces
		var spans int64
		for i := range changed {
			if spans += changed[i].spans; spans >= segmentSpans && i+1 < len(changed) {
				changed, done = changed[:i+1], false
				break
			}
		}
		if !done {
			next.Changes = changed[len(changed)-1].changed
		}
		if !anew {
			var upTo int64
			changed, upTo = withScoredResponses(t, sp.table.Snapshot(), row.number, changed, from.Changes, next.Changes)
			done, next.Changes = done && upTo == next.Changes, upTo
		}
		s.eachTrace(t, row.id, changed, func(l *loaded) {
			builder.Add(rows.Entry{Trace: l.Trace, Records: l.contents.Records, Logs: l.contents.Logs, Silent: l.row.unread == silent})
		})
	})
	if errors.Is(err, rows.ErrDamaged) {
		return false, s.dropRows(sp, err)
	} else if err != nil {
		return false, err
	}
	segment := builder.Segment()
	err = sp.table.Update(func(c *rows.Change) {
		if anew {
			c.Clear()
		}
		c.Add(segment)
		c.State = next
	})
	if left := sp.backlog.Add(-int64(builder.Spans())); done || left < 0 {
		sp.backlog.Store(0)
	}
	if errors.Is(err, rows.ErrDamaged) {
		return false, s.dropRows(sp, err)
	}
	return done, err
}

// dropRows needs the space's turn at deriving.
func (s *Store) dropRows(sp *space, cause error) error {
	s.config.Logger.Warn("a space's rows are damaged, and are derived again", "space", sp.row.Load().id, "error", cause)
	return sp.table.Update((*rows.Change).Clear)
}

// withRows runs work on rows that are up to date, and once more if their files prove damaged.
func (s *Store) withRows(ctx context.Context, id string, work func(context.Context, *rows.Snapshot, source) error) error {
	return s.serve(ctx, func(ctx context.Context) error {
		store.TallyOf(ctx).Requests.Add(1)
		sp := s.space(id)
		if sp == nil {
			return work(ctx, new(rows.Snapshot), source{s, spaceRow{id: id}})
		}
		try := func() error {
			if err := s.derive(ctx, sp); errors.Is(err, context.DeadlineExceeded) {
				held, all := s.Progress()
				return fault.New(fault.Unavailable, "the store is working out its figures anew, and has done %d of %d spans; try again shortly", held, all)
			} else if err != nil {
				return err
			}
			return work(ctx, sp.table.Snapshot(), source{s, *sp.row.Load()})
		}
		err := try()
		if !errors.Is(err, rows.ErrDamaged) {
			return err
		} else if err := sp.deriving.Acquire(ctx, 1); err != nil {
			return err
		}
		err = s.dropRows(sp, err)
		if sp.deriving.Release(1); err != nil {
			return err
		}
		return try()
	})
}

// keepDeriving spends at most a fifth of its time on changes that trickle in, as those of a large trace that keeps growing do.
func (s *Store) keepDeriving() {
	for pause := time.Duration(0); ; {
		select {
		case <-s.life.Done():
			return
		case <-s.due:
		case <-time.After(pause):
		}
		began := time.Now()
		reported, lastStep := began, began
		for _, sp := range s.allSpaces() {
			for done := sp.upToDate(); !done && s.life.Err() == nil; {
				var err error
				lastStep = time.Now()
				if done, err = s.deriveStep(s.life, sp); err != nil && s.life.Err() == nil {
					s.config.Logger.Error("a space's rows could not be derived", "space", sp.row.Load().id, "error", err)
					break
				}
				if backlog := sp.backlog.Load(); backlog > 0 && backlog < segmentSpans { // a fuller segment needs no merging
					break
				} else if held, all := s.Progress(); time.Since(reported) > reportEvery && all-held > maxBacklog {
					reported = time.Now()
					s.config.Logger.Info("working out the figures of the stored spans", "done", held, "of", all)
				}
			}
		}
		pause = max(deriveAfter, 4*time.Since(lastStep))
	}
}

// Progress implements store.Deriver. During a migration it tells of that.
func (s *Store) Progress() (held, all int64) {
	if s.migration.pending() != nil {
		return s.migration.done.Load(), s.migration.all.Load()
	}
	for _, sp := range s.allSpaces() {
		spans := sp.row.Load().spans
		if all += spans; sp.upToDate() {
			held += spans
		} else {
			held += min(sp.table.Snapshot().Spans(), spans)
		}
	}
	return held, all
}

// Settle waits until all that was written has its rows, so that the next Open has nothing to catch up on.
func (s *Store) Settle(ctx context.Context) error {
	return s.serve(ctx, func(ctx context.Context) (err error) {
		for _, sp := range s.allSpaces() {
			err = errors.Join(err, s.derive(ctx, sp))
		}
		return err
	})
}
