package elastic

import (
	"context"
	"fmt"
	"time"

	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/elastic/fetch"
	"spangraph/internal/store/rows"
	"spangraph/internal/trace"
)

const (
	// restTime is how long nobody must have asked before details are read at full speed.
	restTime = 2 * time.Second
	// A server that never rests reads one segment's details this often, and so does one that has failed to.
	completeAtLeastEvery = 15 * time.Second
	// A failure that recurs costs a pass over all roots this often.
	retryAheadEvery = time.Hour
)

// keepCompleting reads, once a space is caught up, the details that its rows lack and the text to search. They lie in _source, so
// reading them with the rows would hold up all the questions that do not need them.
func (s *Store) keepCompleting() {
	ticker, retry := time.NewTicker(restTime/4), time.NewTicker(retryAheadEvery)
	defer ticker.Stop()
	defer retry.Stop()
	for last, failed := time.Now(), false; ; {
		select {
		case <-s.life.Done():
			return
		case <-retry.C:
			s.folder.RetryAhead()
		case <-ticker.C:
		}
		for s.life.Err() == nil && (s.catchUp.atRest() && !failed || time.Since(last) > completeAtLeastEvery) {
			due := s.dueAtRest()
			if last, failed = time.Now(), false; len(due) == 0 {
				break
			}
			for _, read := range due {
				if err := fault.Contained(read)(); err != nil {
					s.config.Logger.Debug("details or text could not be read ahead", "error", err)
					failed = true
				}
			}
			last = time.Now()
		}
	}
}

// dueAtRest gives the next portion of each kind of reading.
func (s *Store) dueAtRest() (due []func() error) {
	for _, sp := range s.inUse() {
		if sp.table.Snapshot().Incomplete() > 0 {
			due = append(due, func() error {
				if err := sp.table.CompleteNewest(s.life, s.newReader(sp.id)); err != nil {
					return fmt.Errorf("space %s: %w", sp.id, err)
				}
				return nil
			})
		}
	}
	if s.folder.LackingAhead() > 0 {
		due = append(due, func() error { return s.readAhead(2 * restTime) })
	}
	return due
}

// yieldingReader lets the questions that come during a portion of reading ahead go first, for a while.
type yieldingReader struct {
	*fetch.Reader
	catchUp *catchUp
	until   time.Time
}

func (r yieldingReader) yield(ctx context.Context) {
	for !r.catchUp.atRest() && time.Now().Before(r.until) && ctx.Err() == nil {
		time.Sleep(restTime / 20)
	}
}

func (r yieldingReader) EachWithContent(ctx context.Context, ids []string, visit func(*trace.Trace, *trace.Span)) error {
	r.yield(ctx)
	return r.Reader.EachWithContent(ctx, ids, visit)
}

func (r yieldingReader) Values(ctx context.Context, wanted rows.Wanted, test query.AttributeTest, visit func(traceID, spanID string, value any)) error {
	r.yield(ctx)
	return r.Reader.Values(ctx, wanted, test, visit)
}

func (r yieldingReader) TimedValues(
	ctx context.Context, wanted rows.TimedWanted, test query.AttributeTest, visit func(rows.Timing, rows.TimedValue),
) (covered func(name string) bool, err error) {
	r.yield(ctx)
	return r.Reader.TimedValues(ctx, wanted, test, visit)
}

func (s *Store) readAhead(patience time.Duration) error {
	id, within, err := s.folder.ReadAhead(s.life, func(space string) rows.AheadSource {
		return yieldingReader{s.newReader(space), &s.catchUp, time.Now().Add(patience)}
	})
	if id == "" {
		return err
	}
	sp, err := s.space(id)
	if err != nil {
		return err
	}
	// The text may be newer than the rows. A document that came and went between two looks at the streams would stay in it.
	ctx, _ := store.WithTally(s.life)
	return sp.refresh(ctx, within)
}

// Incomplete implements store.Completer.
func (s *Store) Incomplete() (spans int64) {
	for _, sp := range s.inUse() {
		spans += sp.table.Snapshot().Incomplete()
	}
	return max(spans, s.folder.LackingAhead())
}
