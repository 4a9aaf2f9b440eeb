package embedded

import (
	"context"
	"errors"
	"os"
)

// Compact writes a data folder's files anew, so that nothing that was deleted or has expired is left in them.
// It can be interrupted at any time.
func Compact(ctx context.Context, config Config) error {
	if _, err := os.Stat(config.Dir); err != nil {
		return err
	}
	s, err := Open(config)
	if err != nil {
		return err
	}
	fresh := s.folder.databasePath() + ".new"
	err = s.serve(ctx, func(ctx context.Context) error {
		if err := s.applyRetention(ctx); err != nil {
			return err
		}
		return s.copyDatabase(ctx, fresh)
	})
	// Rows keep deleted traces until their segments are merged, so they are derived again.
	if err = errors.Join(err, s.stop()); err == nil {
		err = os.RemoveAll(s.folder.rowsPath())
	}
	if err == nil {
		err = os.Rename(fresh, s.folder.databasePath())
	}
	_ = os.Remove(fresh) // it is there only after a failure
	if err := errors.Join(err, s.folder.release()); err != nil {
		return err
	}
	if s, err = Open(config); err != nil {
		return err
	}
	return errors.Join(s.Settle(ctx), s.Close())
}

func (s *Store) copyDatabase(ctx context.Context, path string) error {
	info, err := os.Stat(s.folder.databasePath())
	if err == nil {
		err = s.folder.checkRoom(0, info.Size())
	}
	if err == nil {
		err = os.WriteFile(path, nil, 0o600)
	}
	if err == nil {
		_, err = s.db.writer.ExecContext(ctx, "VACUUM INTO ?", path)
	}
	return explain(err)
}
