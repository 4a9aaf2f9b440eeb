package embedded

import (
	"context"
	"errors"
	"maps"
	"time"

	"spangraph/internal/store/rows"
)

const (
	upkeepEvery = time.Second
	expireEvery = 30 * time.Second
	// quietFor is how long a trace has not changed before its content is read.
	quietFor = 2 * time.Second
)

// keepUp applies the retention, reads the content of the traces that have gone quiet, completes the rows, and empties SQLite's log.
func (s *Store) keepUp() {
	var expired, noted time.Time
	var quiet, settled map[string]spaceRow // the spaces as they were some time ago
	for pause := time.Duration(0); ; pause = upkeepEvery {
		var err error
		select {
		case <-s.life.Done():
			return
		case read := <-s.turnsRead:
			if s.folder.checkRoom(0, s.config.MinFreeBytes) == nil {
				err = s.saveReadings(s.life, read, unreadSayings)
			}
		case <-time.After(pause):
		}
		if err == nil && time.Since(expired) > expireEvery {
			expired, err = time.Now(), s.applyRetention(s.life)
		}
		if now := s.spaceRows(); err == nil && time.Since(noted) >= quietFor {
			if quiet != nil && !maps.Equal(quiet, settled) {
				if err = s.readQuiet(s.life, quiet); err == nil && maps.Equal(quiet, now) {
					_, err = s.db.writer.Exec("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA busy_timeout = 60000")
					settled = now
				}
			}
			quiet, noted = now, time.Now()
		}
		if err == nil {
			err = s.completeRows(maps.Equal(s.spaceRows(), settled))
		}
		if err != nil && s.life.Err() == nil {
			s.config.Logger.Error("the embedded store's upkeep failed", "error", err)
			quiet, noted = nil, time.Now().Add(expireEvery)
		}
	}
}

// completeRows adds repeated tool calls to one segment of each space, or for more while nothing is written.
func (s *Store) completeRows(atRest bool) error {
	for _, sp := range s.allSpaces() {
		for began, more := time.Now(), true; more && sp.table.Snapshot().Incomplete() > 0; more = atRest && time.Since(began) < upkeepEvery {
			if err := sp.table.CompleteNewest(s.life, source{s, *sp.row.Load()}); errors.Is(err, rows.ErrDamaged) {
				break // the next query has them derived again
			} else if err != nil {
				return err
			}
		}
	}
	return nil
}

// Incomplete implements store.Completer.
func (s *Store) Incomplete() (spans int64) {
	for _, sp := range s.allSpaces() {
		spans += sp.table.Snapshot().Incomplete()
	}
	return spans
}

func (s *Store) applyRetention(ctx context.Context) (err error) {
	if s.config.Retention > 0 {
		err = s.expire(ctx)
	}
	if s.config.ContentRetention != nil && err == nil {
		err = s.expireContent(ctx)
	}
	return err
}

func (s *Store) spaceRows() map[string]spaceRow {
	all := map[string]spaceRow{}
	for _, sp := range s.allSpaces() {
		all[sp.row.Load().id] = *sp.row.Load()
	}
	return all
}

// readQuiet reads the content of the traces that have not changed since the spaces were like this: first all turns, which take little time.
func (s *Store) readQuiet(ctx context.Context, then map[string]spaceRow) error {
	const tracesAtOnce = 50 // so that a search does not wait long for its turn
	for _, level := range []unread{unreadTurn, unreadSayings} {
		for _, row := range then {
			for after := int64(0); ; {
				var found []traceRow
				err := s.db.read(ctx, func(t *transaction) {
					found = findTraces(t, "unread > 1 AND unread = ? AND number > ? AND +space = ? AND +changed <= ? ORDER BY number LIMIT ?",
						level, after, row.number, row.changes, tracesAtOnce)
				})
				if err == nil && len(found) > 0 {
					err = s.folder.checkRoom(0, s.config.MinFreeBytes)
				}
				if err == nil && len(found) > 0 {
					after, err = found[len(found)-1].number, s.readContent(ctx, row, numbersOf(found), level-1)
				}
				if err != nil {
					return err
				} else if len(found) < tracesAtOnce {
					break
				}
			}
		}
	}
	return nil
}
