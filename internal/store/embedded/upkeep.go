package embedded

import (
	"context"
	"fmt"
	"time"

	"spangraph/internal/store"
	"spangraph/internal/trace"
)

const (
	upkeepEvery = 30 * time.Second
	// refreshTraces is how many stale traces one transaction resolves.
	refreshTraces = 2000
)

// prepare creates the tables, and marks every trace stale if other rules derived them. The marks
// are stored, so a rebuild that is interrupted goes on at the next start.
func (s *Store) prepare() error {
	version := fmt.Sprint(derivedVersion, " ", s.config.Rules.Version())
	var outdated bool
	err := s.db.transact(s.life, func(tx *transaction) (err error) {
		if err := tx.exec(keptSchema + "; " + piecesSchema()); err != nil {
			return err
		}
		if s.nextChunk, err = single[int64](tx, "SELECT coalesce(max(id), 0) + 1 FROM chunks"); err != nil {
			return err
		}
		if outdated, err = single[bool](tx, "SELECT count(*) = 0 FROM settings WHERE derived_by = ?", version); err != nil || !outdated {
			return err
		}
		return tx.exec(derivedSchema()+`;
			INSERT INTO stale SELECT min(id) AS first, space, trace_id, 0 FROM chunks GROUP BY space, trace_id ORDER BY first;
			DELETE FROM settings;
			INSERT INTO settings VALUES (?)`, version)
	})
	if err != nil {
		return err
	}
	if outdated && s.nextChunk > 1 {
		s.config.Logger.Info("the counting rules, cost attributes or prices have changed; resolving the stored traces again")
	}
	s.hasStale.Store(true)
	if err := s.keepUp(); err != nil { // on a full disk, what can be read still can
		s.config.Logger.Error("the embedded store's upkeep failed", "error", err)
	}
	return nil
}

// keepUp applies the retention, and resolves the stale traces that have gone quiet.
func (s *Store) keepUp() error {
	if s.config.Retention > 0 {
		if err := s.expire(time.Now().Add(-s.config.Retention)); err != nil {
			return err
		}
	}
	if !s.hasStale.Load() {
		return nil
	}
	return s.refresh("max(since) < ?", time.Now().Add(-upkeepEvery).UnixMilli())
}

// refresh resolves the stale traces that meet a HAVING condition.
func (s *Store) refresh(condition string, arg any) error {
	for {
		var refs []trace.Ref
		var remain bool
		err := s.db.transact(s.life, func(tx *transaction) error {
			var ref trace.Ref
			err := tx.each("SELECT space, trace_id FROM stale GROUP BY space, trace_id HAVING "+condition+" ORDER BY min(trace) LIMIT ?",
				[]any{arg, refreshTraces}, []any{&ref.Space, &ref.TraceID}, func() error {
					refs = append(refs, ref)
					return nil
				})
			if err != nil {
				return err
			}
			err = inPortions(tx, refs, func(histories []*history) error {
				if err := dropDerived(tx, chunksOf(histories)); err != nil {
					return err
				}
				return s.derive(tx, histories)
			})
			if err == nil {
				remain, err = single[bool](tx, "SELECT EXISTS (FROM stale)")
			}
			return err
		})
		if err != nil {
			return err
		}
		if s.hasStale.Store(remain); len(refs) < refreshTraces {
			return nil
		}
	}
}

// expire deletes the traces whose spans all ended before the cutoff. Logs whose spans never came count from their arrival.
func (s *Store) expire(cutoff time.Time) error {
	return s.db.transact(s.life, func(tx *transaction) error {
		_, err := remove(tx, `hash IN (
			SELECT hash FROM chunks WHERE hash IN (SELECT hash FROM chunks WHERE coalesce(latest, received) < $1)
			GROUP BY hash HAVING coalesce(max(latest), max(received)) < $1)`, cutoff.UnixMilli())
		return err
	})
}

// Clear implements store.Clearer.
func (s *Store) Clear(ctx context.Context, space string) (int64, error) {
	if err := store.CheckSpace(space); err != nil {
		return 0, err
	}
	var spans int64
	err := s.asWriter(ctx, func() error {
		return s.db.transact(ctx, func(tx *transaction) (err error) {
			spans, err = remove(tx, "space = $1", space)
			return err
		})
	})
	if err != nil {
		return 0, err
	}
	return spans, nil
}

// remove deletes the chunks that meet a condition, which must choose whole traces, and all that only
// they used. It gives the number of their spans.
func remove(tx *transaction, condition string, arg any) (int64, error) {
	chosen := "FROM chunks WHERE " + condition
	spans, err := single[*int64](tx, "SELECT sum(new_spans)::BIGINT "+chosen, arg)
	if spans == nil || err != nil {
		return 0, err
	}
	for _, table := range traceTables {
		if err := tx.exec("DELETE FROM "+table+" WHERE trace IN (SELECT id "+chosen+")", arg); err != nil {
			return 0, err
		}
	}
	if err := tx.exec("DELETE FROM pieces WHERE chunk IN (SELECT id "+chosen+")", arg); err != nil {
		return 0, err
	}
	if err := tx.exec("DELETE "+chosen, arg); err != nil {
		return 0, err
	}
	err = tx.exec(`DELETE FROM origins WHERE id NOT IN (SELECT unnest(origins) FROM chunks);
		DELETE FROM resources WHERE id NOT IN (SELECT id FROM origins)`)
	if err != nil {
		return 0, err
	}
	return *spans, dropUnusedLabels(tx)
}
