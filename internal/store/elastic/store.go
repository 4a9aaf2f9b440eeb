// Package elastic reads traces where they lie, in the data streams that Elastic Agent Builder and
// OpenTelemetry collectors write. It never writes, and uses only the ES|QL that 8.19 has.
//
// Each span is fetched once, resolved, and kept as a row. This package keeps the rows true to the streams,
// and decides which way a request takes.
package elastic

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"spangraph/internal/cache"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/elastic/client"
	"spangraph/internal/store/elastic/fetch"
	"spangraph/internal/store/elastic/follow"
	"spangraph/internal/store/elastic/stream"
	"spangraph/internal/store/rows"
	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
	"spangraph/internal/trace/dialect"
)

const (
	// DefaultDataset is where Agent Builder writes. Others, such as "generic", can hold a company's every trace.
	DefaultDataset = "agent_builder"

	defaultPushdownFrom   = 60_000
	defaultTracesPerCheck = 150_000
	// windowSpans is about how many spans are loaded as one piece, and windowsAtOnce how many pieces in all.
	windowSpans   = 40_000
	windowsAtOnce = 2
)

// Config says where the cluster is and how to read it.
type Config struct {
	client.Config
	Datasets []string // default: DefaultDataset
	Rules    trace.Rules
	MaxSpans int // of one trace; default: trace.MaxSpans

	Attributes Attributes // default: only those that a dialect knows are structure

	Cache     cache.Cache // of aggregates; nil keeps none
	CacheDir  string      // of rows; empty keeps fewer in memory
	CacheSize int64       // of rows, in bytes; 0 keeps none
	// ContentCacheSize bounds the text that is kept in memory for search, in bytes. With 0, nothing stays there that may be content.
	ContentCacheSize int64
	ContentCacheFrom int // the least spans of a segment whose text is worth keeping; 0 for the usual number
	// PushdownFrom is the least number of spans that are worth an audit. Fewer are simply loaded.
	PushdownFrom int64
	// TracesPerCheck is how many traces the audit has the cluster compare at a time; 0 for the usual number.
	TracesPerCheck int

	Logger *slog.Logger
}

// Attributes says which attributes are neither content nor identity, and so may be kept.
type Attributes interface {
	IsStructure(key string) bool
	// IsOpened reports whether a key matches one of the patterns of Opened.
	IsOpened(key string) bool
	Opened() []string
}

type knownAttributes struct{ *dialect.Set }

func (k knownAttributes) IsStructure(key string) bool {
	return k.ClassOf(key) == dialect.ClassStructure
}
func (knownAttributes) IsOpened(string) bool { return false }
func (knownAttributes) Opened() []string     { return nil }

// Store is a store.Store, a store.Directory, a store.Deriver and a store.Completer.
type Store struct {
	rows.Finder
	config   Config
	cluster  *stream.Cluster
	settings *fetch.Settings
	name     string // tells its rows and sums from those of another cluster, other credentials or other rules

	folder        *rows.Folder
	releaseFolder func()
	loading       *semaphore.Weighted
	catchUp       catchUp
	hub           store.Hub

	mutex  sync.Mutex
	spaces map[string]*space

	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup
	close   func()
}

var datasetPattern = regexp.MustCompile(`^[a-z0-9_][a-z0-9_.]{0,99}$`)

// Open checks the settings. It does not wait for the cluster, which may be down.
func Open(config Config) (*Store, error) {
	if len(config.Datasets) == 0 {
		config.Datasets = []string{DefaultDataset}
	}
	config.Datasets = slices.Compact(slices.Sorted(slices.Values(config.Datasets)))
	for _, dataset := range config.Datasets {
		if !datasetPattern.MatchString(dataset) {
			return nil, fmt.Errorf("%q is not a dataset: use a-z, 0-9, _ and ., as in %q", dataset, DefaultDataset)
		}
	}
	config.MaxSpans = cmp.Or(config.MaxSpans, trace.MaxSpans)
	config.PushdownFrom = cmp.Or(config.PushdownFrom, defaultPushdownFrom)
	config.TracesPerCheck = cmp.Or(config.TracesPerCheck, defaultTracesPerCheck)
	config.Rules.Dialects = cmp.Or[trace.Dialects](config.Rules.Dialects, dialect.Builtin)
	dialects := dialect.In(config.Rules)
	config.Attributes = cmp.Or[Attributes](config.Attributes, knownAttributes{dialects})
	config.Logger = cmp.Or(config.Logger, slog.Default())
	connection, err := client.New(config.Config)
	if err != nil {
		return nil, err
	}

	s := &Store{
		config: config, settings: &fetch.Settings{Rules: config.Rules, MaxSpans: config.MaxSpans},
		cluster: &stream.Cluster{
			Client: connection, Datasets: config.Datasets, Dialects: dialects,
			Named: slices.Concat(dialects.FigureKeys(), dialect.ReleaseKeys, config.Attributes.Opened()),
		},
		loading: semaphore.NewWeighted(windowsAtOnce * windowSpans), spaces: map[string]*space{},
	}
	s.Finder = rows.Finder{Find: s.find, Load: s.Traces}
	s.life, s.end = context.WithCancel(context.Background())
	s.openFolder()
	s.close = sync.OnceFunc(func() {
		s.mutex.Lock()
		s.end()
		s.mutex.Unlock()
		s.running.Wait()
		s.folder.Close()
		s.releaseFolder()
		connection.Close()
	})
	s.startCatchingUp()
	return s, nil
}

func (s *Store) openFolder() {
	c := &s.config
	origin := sha256.Sum256(fmt.Appendf(nil, "%q", []any{c.URL, c.CloudID, c.APIKey, c.Username, c.Datasets}))
	version := fmt.Sprintf("%d %s %d %q", follow.Format, c.Rules.Version(), c.MaxSpans, slices.Concat(dialect.ReleaseKeys, c.Attributes.Opened()))
	s.name, s.releaseFolder = fmt.Sprintf("%x %s", origin, version), func() {}
	var dir string
	if c.CacheDir != "" && c.CacheSize > 0 {
		var err error
		if dir, s.releaseFolder, err = holdFolder(c.CacheDir, fmt.Sprintf("%x", origin[:8])); err != nil {
			c.Logger.Warn("the cache folder cannot be used; going on with less in memory", "dir", c.CacheDir, "error", err)
		}
	}
	s.folder = rows.Open(rows.Config{
		Dir: dir, Version: version, MaxBytes: c.CacheSize, Holds: s.holds, Partial: true, Keeps: s.keeps,
		AheadBytes: c.ContentCacheSize, AheadFrom: c.ContentCacheFrom, Logger: c.Logger,
	})
}

// holds chooses the attributes that come with the first pass and stay in the rows.
func (s *Store) holds(key string) bool {
	attributes := s.config.Attributes
	wanted := key == trace.ServiceKey || slices.Contains(dialect.ReleaseKeys, key) || s.cluster.Dialects.Affects(key) || attributes.IsOpened(key)
	return wanted && attributes.IsStructure(key)
}

// keeps chooses structure, and in part an application's own attributes, such as an experiment's variant, and content that is no message, such as a title.
func (s *Store) keeps(key string) rows.Keeping {
	dialects := s.cluster.Dialects
	switch class := dialects.ClassOf(key); {
	case s.config.Attributes.IsStructure(key):
		return rows.KeepAll
	case s.config.ContentCacheSize > 0 && (class == dialect.ClassUnknown || class == dialect.ClassContent && !content.IsSearchedKey(dialects.Content(), key)):
		return rows.KeepIfSmall
	}
	return rows.KeepNothing
}

func (s *Store) keepsRows() bool { return s.config.CacheSize > 0 }

// background runs work that Close waits for, unless that has been called.
func (s *Store) background(work func()) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.life.Err() == nil {
		s.running.Go(work)
	}
	return s.life.Err() == nil
}

// Ready fails while the cluster is down or refuses the credentials.
func (s *Store) Ready(ctx context.Context) error {
	_, err := s.Spaces(ctx)
	return err
}

// Close ends the work in the background and saves the rows. Config's cache is its owner's to close.
func (s *Store) Close() error {
	s.close()
	return nil
}

// Spaces implements store.Reader.
func (s *Store) Spaces(ctx context.Context) ([]string, error) { return s.cluster.Spaces(ctx) }

// UnreadStreams implements store.StreamFinder.
func (s *Store) UnreadStreams(ctx context.Context) ([]store.UnreadStream, error) {
	return s.cluster.UnreadStreams(ctx)
}

func (s *Store) newReader(space string) *fetch.Reader {
	return &fetch.Reader{Settings: s.settings, Space: s.cluster.Space(space)}
}

// Traces implements store.Reader.
func (s *Store) Traces(ctx context.Context, refs []trace.Ref, detail store.Detail) (map[trace.Ref]*trace.Trace, error) {
	found := make(map[trace.Ref]*trace.Trace, len(refs))
	for space, ids := range trace.IDsBySpace(refs) {
		if err := store.CheckSpace(space); err != nil {
			return nil, err
		}
		slices.Sort(ids)
		if err := s.newReader(space).Load(ctx, slices.Compact(ids), detail, func(l fetch.Loaded) { found[l.Ref] = l.Trace }); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// Turns implements store.Reader. Of a list, it loads only the traces that may have content.
func (s *Store) Turns(ctx context.Context, refs []trace.Ref) (map[trace.Ref]store.Turn, error) {
	if len(refs) == 1 {
		return s.Load.Turns(ctx, refs)
	}
	var holders []trace.Ref
	for space, ids := range trace.IDsBySpace(refs) {
		if err := store.CheckSpace(space); err != nil {
			return nil, err
		}
		ids, err := s.newReader(space).MaybeWithContent(ctx, ids)
		if err != nil {
			return nil, err
		}
		holders = append(holders, trace.RefsOf(space, ids)...)
	}
	return s.Load.Turns(ctx, holders)
}

// AttributeKeys implements store.Reader.
func (s *Store) AttributeKeys(ctx context.Context, space string, on query.Source) ([]string, error) {
	if err := store.CheckSpace(space); err != nil {
		return nil, err
	}
	return s.cluster.Space(space).Keys(ctx, stream.FieldOf(query.Attribute{On: on}))
}

// ConversationScores implements store.Reader.
func (s *Store) ConversationScores(ctx context.Context, space string, ids []string) ([]trace.Score, error) {
	if err := store.CheckSpace(space); err != nil {
		return nil, err
	}
	return s.newReader(space).ConversationScores(ctx, ids)
}

// ScoreNames implements store.Reader.
func (s *Store) ScoreNames(ctx context.Context, space string) ([]string, error) {
	if err := store.CheckSpace(space); err != nil {
		return nil, err
	}
	return s.newReader(space).ScoreNames(ctx)
}
