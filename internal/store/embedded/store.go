// Package embedded keeps spans in a data folder. What was received is kept for good, in a SQLite file, with its
// large values apart and stored once in each trace. Queries read rows, which are derived from that.
package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"
	"golang.org/x/sync/semaphore"

	"spangraph/internal/cache"
	"spangraph/internal/fault"
	"spangraph/internal/store"
	"spangraph/internal/store/embedded/chunk"
	"spangraph/internal/store/rows"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// DefaultMinFreeBytes leaves room to delete, and to write rows.
const DefaultMinFreeBytes = 256 << 20

// Config sets up a Store. Only Dir is required.
type Config struct {
	Dir       string
	Rules     trace.Rules
	MaxSpans  int           // of one trace; 0 is trace.MaxSpans
	Retention time.Duration // 0 keeps everything
	// ContentRetention, unless nil, is how long content is kept. With 0 it is never stored.
	ContentRetention *time.Duration
	// IsOpened, unless nil, names attributes of unknown meaning that are no content.
	IsOpened     func(key string) bool
	MinFreeBytes int64 // below this much free disk, writes are refused; 0 is DefaultMinFreeBytes
	Logger       *slog.Logger
}

// Store is a store.Store, store.Writer, store.Deleter, store.Deriver and store.Completer.
type Store struct {
	rows.Finder
	config   Config
	dialects *dialect.Set
	folder   *folder
	db       *database
	rows     *rows.Folder
	cache    cache.Cache
	origins  *otter.Cache[chunk.Origin, origin]
	hub      store.Hub

	migration migration
	writes    chan *write
	// writing is held for each change to what was received. It guards growing.
	writing sync.Mutex
	growing *otter.Cache[int64, *holdings]
	// indexing lets one trace at a time have its content read.
	indexing *semaphore.Weighted
	// turnsRead has the turns that a request could not wait for, to be saved.
	turnsRead chan []reading

	mutex  sync.Mutex
	spaces map[string]*space
	due    chan struct{} // there are changes to derive rows from

	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup
	close   func() error
}

var errClosed = fault.New(fault.Unavailable, "the store is closed")

// Open creates or opens the store in a folder, which no other process can use until Close. It returns at once:
// an older format is migrated, and rows are derived anew, in the background. Requests wait for what they need.
func Open(config Config) (*Store, error) {
	config.MaxSpans = cmp.Or(config.MaxSpans, trace.MaxSpans)
	config.MinFreeBytes = cmp.Or(config.MinFreeBytes, DefaultMinFreeBytes)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	config.Rules.Dialects = cmp.Or[trace.Dialects](config.Rules.Dialects, dialect.Builtin)
	held, err := holdFolder(config.Dir)
	if err != nil {
		return nil, err
	}
	s := &Store{
		config: config, dialects: dialect.In(config.Rules), folder: held, indexing: semaphore.NewWeighted(1),
		writes: make(chan *write), turnsRead: make(chan []reading, 1), spaces: map[string]*space{}, due: make(chan struct{}, 1),
	}
	s.Finder = rows.Finder{Find: s.find, Load: s.Traces}
	if err := s.prepareMigration(); err != nil {
		return nil, errors.Join(err, held.release())
	}
	if s.db, err = openDatabase(held.databasePath()); err != nil {
		return nil, errors.Join(fmt.Errorf("open the store in %s: %w", config.Dir, err), held.release())
	}
	s.life, s.end = context.WithCancel(context.Background())
	s.cache, s.origins, s.growing = cache.NewLocal(), newOriginCache(), newHoldingsCache()
	s.rows = rows.Open(rows.Config{
		Dir: held.rowsPath(), Version: config.Rules.Version(), Logger: config.Logger,
		Holds: func(key string) bool { return !s.mayBeContent(key) },
	})
	s.close = sync.OnceValue(func() error { return errors.Join(s.stop(), s.folder.release()) })
	if err := errors.Join(s.loadSpaces(), s.checkReadings(), s.indexContentAges()); err != nil {
		return nil, errors.Join(fmt.Errorf("open the store in %s: %w", config.Dir, err), s.Close())
	}
	s.running.Go(func() {
		if s.migrate(); s.life.Err() == nil {
			s.running.Go(s.takeWrites)
			s.running.Go(s.keepDeriving)
			s.running.Go(s.keepUp)
		}
	})
	return s, nil
}

func (s *Store) mayBeContent(key string) bool {
	class := s.dialects.ClassOf(key)
	return class == dialect.ClassContent || class == dialect.ClassMixed
}

// stop closes all files, and still holds the folder.
func (s *Store) stop() error {
	s.end()
	s.running.Wait()
	for _, sp := range s.allSpaces() { // wait for the requests that derive
		_ = sp.deriving.Acquire(context.Background(), 1)
	}
	s.rows.Close()
	s.origins.StopAllGoroutines()
	s.growing.StopAllGoroutines()
	return errors.Join(s.cache.Close(), s.db.close())
}

// Close finishes the write under way, stops running queries and lets go of the folder.
func (s *Store) Close() error { return s.close() }

// Ready implements store.Store.
func (s *Store) Ready(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second) // a migration can take far longer
	defer cancel()
	return s.read(ctx, func(t *transaction) { value[int](t, "SELECT count(*) FROM settings") })
}

// serve runs a request once the store is migrated, and ends it if the store closes.
func (s *Store) serve(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	err := s.life.Err()
	if err == nil {
		err = s.migration.wait(ctx)
	}
	if err == nil {
		err = work(ctx)
	}
	if err != nil && s.life.Err() != nil {
		return errClosed
	}
	return err
}

func (s *Store) read(ctx context.Context, work func(*transaction)) error {
	return s.serve(ctx, func(ctx context.Context) error { return s.db.read(ctx, work) })
}

// Watch implements store.Reader.
func (s *Store) Watch(ctx context.Context, space string) (<-chan []string, error) {
	return s.hub.Listen(ctx, space), nil
}
