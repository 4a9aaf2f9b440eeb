package embedded

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"spangraph/internal/query"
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

// Clear implements store.Deleter.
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

// DeleteTraces implements store.Deleter.
func (s *Store) DeleteTraces(ctx context.Context, id string, within query.Range, filter query.Filter) (deleted int64, err error) {
	var ids []string
	conversations := map[string]bool{}
	err = s.find(ctx, query.Traces, query.Page{Space: id, Range: within, Filter: filter, Order: query.Order{By: query.Start}}, func(hits []query.Hit[rows.Row]) error {
		for _, hit := range hits {
			conversation, err := hit.Item.Field(query.Conversation)
			if err != nil {
				return err
			}
			ids, conversations[conversation] = append(ids, hit.Position.TraceID), true
		}
		return nil
	})
	if err != nil || len(ids) == 0 {
		return 0, err
	}
	sp := s.space(id) // once begun, it goes on if the caller leaves
	deleted, _, err = s.remove(s.life, sp, func(t *transaction, space int64) (found []traceRow) {
		for len(found) == 0 && len(ids) > 0 {
			count := min(len(ids), tracesPerDeletion)
			found, ids = findNamed(t, space, ids[:count]), ids[count:]
		}
		return found
	})
	if err == nil {
		err = s.forgetConversations(s.life, sp, conversations)
	}
	return deleted, err
}

// forgetConversations deletes the scores of those of some conversations that have no trace left.
func (s *Store) forgetConversations(ctx context.Context, sp *space, conversations map[string]bool) error {
	id := sp.row.Load().id
	cells, err := s.Aggregate(ctx, []query.Aggregate{{
		Subject: query.Traces, Spaces: []string{id}, Range: query.AllTime, Private: true,
		Filter: query.Is(query.Conversation, slices.Collect(maps.Keys(conversations))...), GroupBy: query.Grouping{Fields: []query.Field{query.Conversation}},
	}})
	if err != nil {
		return err
	}
	for _, cell := range cells[0] {
		delete(conversations, cell.Group.Value(0))
	}
	return s.changeSpace(ctx, sp, func(t *transaction, row *spaceRow) {
		t.exec("DELETE FROM scores WHERE space = ? AND target "+among, row.number, targets(ofConversation, slices.Collect(maps.Keys(conversations))))
	})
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
		s.removeScores(t, row, found)
		s.deleteContents(t, found)
		t.exec("DELETE FROM traces WHERE number "+among, list(numbersOf(found)))
		for _, removed := range found {
			row.spans -= removed.spans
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

// deleteContents leaves only the traces' own rows.
func (s *Store) deleteContents(t *transaction, traces []traceRow) {
	numbers := list(numbersOf(traces))
	releaseOrigins(t, numbers)
	for _, table := range traceTables {
		t.exec("DELETE FROM "+table+" WHERE trace "+among, numbers)
	}
	for _, row := range traces {
		s.growing.Invalidate(row.number)
	}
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
