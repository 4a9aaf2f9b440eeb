package rows

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"

	"spangraph/internal/query"
)

const (
	// The columns that are kept in memory have two bounds, since the large ones of spans would push out the
	// small ones that every page needs.
	largeColumnBytes = 120 << 20
	smallColumnBytes = 80 << 20
	// maxUnwrittenBytes bounds the segments that a folder with a size keeps in memory while it cannot write them.
	maxUnwrittenBytes = 96 << 20
	saveEvery         = 10 * time.Second
)

// Config sets up a Folder.
type Config struct {
	Dir     string // the caller keeps other processes out of it; empty keeps the rows in memory
	Version string // of all that the rows depend on; those of another are dropped
	// MaxBytes, unless 0, has the segments that were used least dropped, and their time noted as missing.
	MaxBytes int64

	// Holds chooses the attributes that get a column. If the records that a Builder is given can lack
	// others, set Partial: their values are then always taken from the Source.
	Holds   func(key string) bool
	Partial bool
	// Keeps says, if Partial is set, what may stay in memory of the other attributes once the Source has given them.
	Keeps func(key string) Keeping

	// AheadBytes bounds the search text and the attributes that ReadAhead keeps in memory, for segments of AheadFrom spans or more.
	AheadBytes int64
	AheadFrom  int // default: settledSpans

	Logger *slog.Logger
}

// Folder holds the tables. Trouble with its files costs speed alone.
type Folder struct {
	config       Config
	large, small *recentColumns
	cores        *otter.Cache[coreKey, *standings]

	mutex  sync.Mutex
	tables map[string]*Table

	evicting     sync.Mutex
	readingAhead sync.Mutex
	unwritable   atomic.Bool
	closing      chan struct{}
	running      sync.WaitGroup
}

// Open reads what the folder holds, and leaves out the tables that it cannot read.
func Open(config Config) *Folder {
	config.Version = fmt.Sprint(formatVersion, query.Spans.Fields(), query.Traces.Fields(), query.Spans.Numbers(), query.Traces.Numbers(), config.Version)
	f := &Folder{config: config, cores: newCores(), tables: map[string]*Table{}, closing: make(chan struct{})}
	f.large, f.small = newRecentColumns(largeColumnBytes), newRecentColumns(smallColumnBytes)
	if config.Dir == "" {
		return f
	}
	entries, _ := os.ReadDir(config.Dir) // it may not exist yet
	for _, entry := range entries {
		if entry.IsDir() {
			f.Table(entry.Name()).restore()
		}
	}
	f.keepWithinSize()
	f.running.Go(f.keepSaving)
	f.running.Go(f.preloadAll)
	return f
}

func (f *Folder) cacheOf(id columnID) *recentColumns {
	if id.Subject == query.Spans && id.Family != extremesFamily {
		return f.large
	}
	return f.small
}

// Table gives the table of a space, whose id the caller has checked.
func (f *Folder) Table(space string) *Table {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	t := f.tables[space]
	if t == nil {
		t = &Table{folder: f, space: space, saved: new(Snapshot)}
		t.current.Store(t.saved)
		f.tables[space] = t
	}
	return t
}

// Snapshot gives a space's table as it is now, without making one.
func (f *Folder) Snapshot(space string) *Snapshot {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if t := f.tables[space]; t != nil {
		return t.Snapshot()
	}
	return new(Snapshot)
}

func (f *Folder) all() []*Table {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return slices.Collect(maps.Values(f.tables))
}

// Spaces lists, sorted, the spaces that have rows.
func (f *Folder) Spaces() (spaces []string) {
	for _, t := range f.all() {
		if len(t.Snapshot().parts) > 0 {
			spaces = append(spaces, t.space)
		}
	}
	slices.Sort(spaces)
	return spaces
}

// Fullness is the share of the folder's size that is in use.
func (f *Folder) Fullness() float64 {
	var bytes int64
	for _, t := range f.all() {
		for _, p := range t.Snapshot().parts {
			bytes += p.bytes
		}
	}
	most := f.config.MaxBytes
	if f.config.Dir == "" || f.unwritable.Load() {
		most = min(most, maxUnwrittenBytes)
	}
	return float64(bytes) / float64(most)
}

func (f *Folder) keepWithinSize() {
	if f.config.MaxBytes == 0 {
		return
	}
	f.evicting.Lock()
	defer f.evicting.Unlock()
	for f.Fullness() > 1 {
		var table *Table
		var least *Segment
		for _, t := range f.all() {
			for _, p := range t.Snapshot().parts {
				if least == nil || cmp.Or(cmp.Compare(p.lastUsed.Load(), least.lastUsed.Load()), cmp.Compare(p.To, least.To)) < 0 {
					table, least = t, p.Segment
				}
			}
		}
		if table == nil || table.update(func(c *Change) { c.evict(least) }) != nil {
			return
		}
		_ = table.Save() // which deletes the file; a failure is logged
	}
}

func (c *Change) evict(segment *Segment) {
	c.parts = slices.DeleteFunc(c.parts, func(p *part) bool {
		if p.Segment != segment {
			return false
		}
		var hours []query.Hour
		for _, sum := range p.hours {
			hours = append(hours, sum.Hour)
		}
		c.Lose(query.RangesOf(hours).Within(p.span()))
		return true
	})
}

func (f *Folder) keepSaving() {
	ticker := time.NewTicker(saveEvery)
	defer ticker.Stop()
	for {
		select {
		case <-f.closing:
			return
		case <-ticker.C:
			_ = f.Save() // a failure is logged
		}
	}
}

// Save writes all tables, so that the next Open finds them as they are now.
func (f *Folder) Save() (err error) {
	for _, t := range f.all() {
		err = errors.Join(err, t.Save())
	}
	return err
}

// noteWriting logs the first of some failures in a row.
func (f *Folder) noteWriting(err error) {
	if wasFailing := f.unwritable.Swap(err != nil); err != nil && !wasFailing {
		f.config.Logger.Warn("the folder of rows cannot be written; going on with less in memory", "dir", f.config.Dir, "error", err)
	}
}

// Close saves the tables. Their files close once nothing reads them.
func (f *Folder) Close() {
	close(f.closing)
	f.running.Wait()
	_ = f.Save() // a failure is logged
	f.cores.StopAllGoroutines()
}

func (t *Table) dir() string { return filepath.Join(t.folder.config.Dir, t.space) }
