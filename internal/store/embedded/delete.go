package embedded

import (
	"context"
	"encoding/json"
	"time"

	"spangraph/internal/store"
	"spangraph/internal/store/embedded/chunk"
	"spangraph/internal/store/rows"
)

// expire deletes the traces whose spans all ended longer ago than the retention. Logs whose spans never came count from their arrival.
func (s *Store) expire(ctx context.Context) error {
	cutoff := time.Now().Add(-s.config.Retention).UnixMilli()
	for _, sp := range s.allSpaces() {
		_, _, err := s.remove(ctx, sp, func(t *transaction, space int64) []traceRow {
			return findTraces(t, "latest < ? AND +space = ? LIMIT ?", cutoff, space, tracesPerDeletion)
		})
		if err == nil {
			err = s.expireScores(ctx, sp, cutoff)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Clear implements store.Clearer.
func (s *Store) Clear(ctx context.Context, id string) (spans int64, err error) {
	if err := store.CheckSpace(id); err != nil {
		return 0, err
	}
	err = s.serve(ctx, func(context.Context) (err error) {
		if sp := s.space(id); sp != nil { // once begun, it goes on if the caller leaves
			upTo := sp.row.Load().changes
			_, spans, err = s.remove(s.life, sp, func(t *transaction, space int64) []traceRow {
				t.exec("DELETE FROM scores WHERE space = ? AND changed <= ?", space, upTo)
				return findTraces(t, "space = ? AND changed <= ? ORDER BY changed LIMIT ?", space, upTo, tracesPerDeletion)
			})
		}
		return err
	})
	return spans, err
}

const tracesPerDeletion = 5000

// remove deletes the traces that next gives until it gives none, with all that only they used, and counts them and their spans.
func (s *Store) remove(ctx context.Context, sp *space, next func(t *transaction, space int64) []traceRow) (traces, spans int64, err error) {
	for {
		removed, err := s.removeSome(ctx, sp, next)
		for _, row := range removed {
			traces, spans = traces+1, spans+row.spans
		}
		if err != nil || len(removed) == 0 {
			if traces > 0 {
				_ = sp.table.Save() // a failure is logged, and the rows are then derived anew at the next start
			}
			return traces, spans, err
		}
	}
}

func (s *Store) removeSome(ctx context.Context, sp *space, next func(*transaction, int64) []traceRow) (found []traceRow, err error) {
	if err := sp.deriving.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer sp.deriving.Release(1)
	err = s.changeSpace(ctx, sp, func(t *transaction, row *spaceRow) {
		if found = next(t, row.number); len(found) == 0 {
			return
		}
		numbers := list(numbersOf(found))
		s.removeScores(t, row, found)
		releaseOrigins(t, numbers)
		for _, table := range traceTables {
			t.exec("DELETE FROM "+table+" WHERE trace "+among, numbers)
		}
		t.exec("DELETE FROM traces WHERE number "+among, numbers)
		for _, removed := range found {
			row.spans -= removed.spans
			s.growing.Invalidate(removed.number)
		}
		row.deletions++
	})
	if err != nil || len(found) == 0 {
		return nil, err
	}
	derived := sp.derived()
	// If this fails, the count of deletions has all rows derived anew.
	_ = sp.table.Update(func(c *rows.Change) {
		c.Remove(idsOf(found))
		c.State = derivedUpTo{derived.Changes, derived.Deletions + 1}
	})
	return found, nil
}

// changeSpace runs a transaction that may change the space's row.
func (s *Store) changeSpace(ctx context.Context, sp *space, change func(*transaction, *spaceRow)) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	row := *sp.row.Load()
	err := s.db.write(ctx, func(t *transaction) {
		if change(t, &row); row != *sp.row.Load() {
			row.save(t)
		}
	})
	if err == nil {
		s.noteChange(row)
	}
	return err
}

func releaseOrigins(t *transaction, traces string) {
	uses := map[chunk.Origin]int{}
	var text []byte
	var chunks int
	t.each("SELECT origins, count(*) FROM chunks WHERE trace "+among+" GROUP BY origins", []any{traces}, []any{&text, &chunks}, func() {
		var numbers []chunk.Origin
		t.fail(json.Unmarshal(text, &numbers))
		for _, number := range numbers {
			uses[number] += chunks
		}
	})
	for number, count := range uses {
		useOrigin(t, number, -count)
	}
}
