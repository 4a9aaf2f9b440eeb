package embedded

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"spangraph/internal/fault"
	"spangraph/internal/store/embedded/format2"
)

// migration copies a folder of format 2. Until its last step the folder still has that format, and its old file is as it was.
type migration struct {
	finished  chan struct{}
	done, all atomic.Int64 // spans
	failure   atomic.Pointer[error]
}

// pending says why the store cannot be used yet, or gives nil.
func (m *migration) pending() error {
	select {
	case <-m.finished:
		return nil
	default:
	}
	if failure := m.failure.Load(); failure != nil {
		return fault.Wrap(*failure, fault.Unavailable, "the data folder cannot be migrated to the new format; the server's log has the cause")
	}
	return fault.New(fault.Unavailable, "the data folder is being migrated, and %d of %d spans are done; try again shortly", m.done.Load(), m.all.Load())
}

func (m *migration) wait(ctx context.Context) error {
	for m.pending() != nil {
		select {
		case <-m.finished:
		case <-ctx.Done():
			return m.pending()
		case <-time.After(time.Second):
			if m.failure.Load() != nil {
				return m.pending()
			}
		}
	}
	return nil
}

// prepareMigration refuses one that the disk may have no room for.
func (s *Store) prepareMigration() error {
	s.migration.finished = make(chan struct{})
	if s.folder.format != 2 {
		return nil
	}
	needed, _ := format2.Describe(s.folder.format2Path())
	if begun, err := os.Stat(s.folder.databasePath()); err == nil {
		needed = max(needed-begun.Size(), 0)
	}
	if free, err := freeBytes(s.folder.path(storeFolder)); err == nil && free-needed < s.config.MinFreeBytes {
		return fault.New(fault.Unavailable, "the data folder %s must be migrated to a new format, which needs %d MiB of free disk, and %d MiB are free; "+
			"make room, or go on with the spangraph that wrote it", s.folder.dir, needed>>20+s.config.MinFreeBytes>>20+1, free>>20)
	}
	return nil
}

// migrate returns when the folder has the current format, or the store closes.
func (s *Store) migrate() {
	for s.folder.format == 2 && s.life.Err() == nil {
		err := fault.Contained(s.copyFormat2)()
		if err == nil {
			err = s.folder.writeFormat()
		}
		if err == nil {
			s.config.Logger.Info("the data folder is migrated", "format", formatVersion, "spans", s.migration.all.Load())
			break
		} else if s.life.Err() == nil {
			s.migration.failure.Store(&err)
			s.config.Logger.Error("migrating the data folder failed, and is tried again shortly; nothing is lost", "error", err)
		}
		select {
		case <-s.life.Done():
		case <-time.After(expireEvery):
			s.migration.failure.Store(nil)
		}
	}
	if s.life.Err() != nil {
		return
	}
	for _, file := range format2.Files(s.folder.format2Path()) {
		if err := os.RemoveAll(file); err != nil {
			s.config.Logger.Warn("a file of the old format could not be deleted", "error", err)
		}
	}
	// What has expired is never shown.
	if s.config.Retention > 0 {
		if err := s.expire(s.life); err != nil && s.life.Err() == nil {
			s.config.Logger.Error("the embedded store's upkeep failed", "error", err)
		}
	}
	close(s.migration.finished)
}

func (s *Store) copyFormat2() (err error) {
	size, stamp := format2.Describe(s.folder.format2Path())
	if size == 0 { // the folder was made, and no more
		return nil
	}
	after, err := s.resumeMigration(stamp)
	if err != nil {
		return err
	}
	old, err := format2.Open(s.life, s.folder.format2Path())
	if err != nil {
		return fmt.Errorf("open the old store: %w", err)
	}
	defer func() { err = errors.Join(err, old.Close()) }()
	done, all, err := old.Spans(s.life, after)
	s.migration.done.Store(done)
	s.migration.all.Store(all)

	var reported time.Time
	for err == nil {
		if time.Since(reported) > reportEvery {
			reported = time.Now()
			s.config.Logger.Info("migrating the data folder to a new format", "done", s.migration.done.Load(), "of", all)
		}
		var chunks []*format2.Chunk
		if chunks, err = old.After(s.life, after); len(chunks) == 0 || err != nil {
			break
		}
		w := &write{origins: map[originKey]*newOrigin{}, migrated: true}
		for _, c := range chunks {
			if err := w.add(c.Batch, s.dialects, c.Received); err != nil {
				return err
			}
			after, done = c.ID, done+c.NewSpans
		}
		if err = s.commit([]*write{w}, func(c *commit) { setSetting(c.tx, "migrated up to", after) }); err == nil {
			s.migration.done.Store(done)
		}
	}
	return err
}

// resumeMigration gives the last chunk that was copied. It starts over if the older program has written to the folder since.
func (s *Store) resumeMigration(stamp string) (after int64, err error) {
	var same bool
	err = s.db.read(s.life, func(t *transaction) {
		same, after = setting[string](t, "migrated from") == stamp, setting[int64](t, "migrated up to")
	})
	if same || err != nil {
		return after, err
	}
	for _, sp := range s.allSpaces() {
		_, _, err := s.remove(s.life, sp, func(t *transaction, space int64) []traceRow {
			return findTraces(t, "space = ? LIMIT ?", space, tracesPerDeletion)
		})
		if err != nil {
			return 0, err
		}
	}
	return 0, s.db.write(s.life, func(t *transaction) {
		setSetting(t, "migrated from", stamp)
		setSetting(t, "migrated up to", 0)
	})
}
