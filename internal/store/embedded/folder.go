package embedded

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"spangraph/internal/fault"
)

// formatVersion goes up when what was received is kept in a way that older programs cannot read.
const (
	formatVersion = 3
	oldestFormat  = 2
)

// The names in a data folder.
const (
	formatFile = "format"
	lockFile   = "lock"
	holderFile = "holder"
	// The store's files get a private folder even if the data folder is not.
	storeFolder = "store"
)

// folder is a data folder that this process holds.
type folder struct {
	dir    string
	lock   *flock.Flock
	format int // as it was found; 0 for a new folder
}

func holdFolder(dir string) (*folder, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	f := &folder{dir: dir, lock: flock.New(filepath.Join(dir, lockFile))}
	if err := f.checkFormat(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(f.path(storeFolder), 0o700); err != nil {
		return nil, fmt.Errorf("create the data folder: %w", err)
	}
	locked, err := f.lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock the data folder: %w", err)
	}
	if !locked {
		holder, _ := os.ReadFile(f.path(holderFile)) // the refusal stands without it
		return nil, fault.New(fault.Unavailable,
			"the data folder %s is held by %s; stop that, or send files to it with `spangraph import --to URL`",
			dir, cmp.Or(string(holder), "another process"))
	}
	if err := f.claim(); err != nil {
		return nil, errors.Join(err, f.release())
	}
	return f, nil
}

func (f *folder) checkFormat() error {
	text, err := os.ReadFile(f.path(formatFile))
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(text) == 0 {
		return nil
	} else if err != nil {
		return fmt.Errorf("read the data folder: %w", err)
	}
	if f.format, err = strconv.Atoi(strings.TrimSpace(string(text))); err != nil {
		return fault.New(fault.BadUserInput, "%s holds no format version; is this a spangraph data folder?", f.path(formatFile))
	} else if f.format < oldestFormat || f.format > formatVersion {
		return fault.New(fault.BadUserInput, "the data folder %s has format %d, and this spangraph reads formats %d to %d; use the spangraph that wrote it, or another folder",
			f.dir, f.format, oldestFormat, formatVersion)
	}
	return nil
}

func (f *folder) claim() error {
	host, _ := os.Hostname()
	holder := fmt.Sprintf("%s (process %d on %s)", filepath.Base(os.Args[0]), os.Getpid(), cmp.Or(host, "this machine"))
	_ = os.WriteFile(f.path(holderFile), []byte(holder), 0o600) // a full disk must not keep the store from being read
	if err := f.checkFormat(); f.format != 0 || err != nil {
		return err
	}
	return f.writeFormat()
}

// writeFormat takes effect at once and for good, since a migration then deletes the old files.
func (f *folder) writeFormat() error {
	file, err := os.OpenFile(f.path(formatFile+".new"), os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, formatVersion)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	} else if err := os.Rename(file.Name(), f.path(formatFile)); err != nil {
		return err
	}
	if dir, err := os.Open(f.dir); err == nil {
		_ = dir.Sync() // Windows cannot, and need not
		_ = dir.Close()
	}
	return nil
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f *folder) databasePath() string { return filepath.Join(f.dir, storeFolder, "spans.sqlite") }

func (f *folder) format2Path() string { return filepath.Join(f.dir, storeFolder, "spans.duckdb") }

func (f *folder) rowsPath() string { return filepath.Join(f.dir, storeFolder, "rows") }

func (f *folder) release() error { return f.lock.Close() }

// checkRoom refuses a write that would leave less than floor free.
func (f *folder) checkRoom(size, floor int64) error {
	free, err := freeBytes(f.path(storeFolder))
	if err != nil {
		return fault.Wrap(err, fault.Unavailable, "the data folder cannot be reached; retry later")
	}
	if free-size < floor {
		return fault.New(fault.Unavailable, "the disk is nearly full: %d MiB are free and the store leaves %d MiB; retry once there is room", free>>20, floor>>20)
	}
	return nil
}
