// Package elastic reads traces where they lie, in the data streams that Elastic Agent Builder and
// OpenTelemetry collectors write. It never writes, and uses only the ES|QL that 8.19 has.
//
// No counting rule is repeated here. Elasticsearch finds candidates and adds up the spans that need
// no rule; everything else is loaded, whole or as a sketch, and goes through trace.Rules and package query.
package elastic

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"slices"

	"golang.org/x/sync/semaphore"
	"resenje.org/singleflight"

	"spangraph/internal/cache"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

const (
	// DefaultDataset is where Agent Builder writes. Others, such as "generic", can hold a company's every trace.
	DefaultDataset = "agent_builder"

	defaultPlainLaneFrom = 5000
	// maxRowsInMemory bounds the spans that all scans hold at one time.
	maxRowsInMemory = 4 * maxRows
	// parallelism bounds the requests that one caller has in flight.
	parallelism = 4
)

// Config says where the cluster is and how to read it. Give either URL or CloudID.
type Config struct {
	URL      string
	CloudID  string
	APIKey   string
	Username string
	Password string
	CAFile   string

	Datasets []string // default: DefaultDataset
	Rules    trace.Rules
	Cache    cache.Cache // nil keeps nothing
	MaxSpans int         // of one trace; default: trace.MaxSpans
	// PlainLaneFrom is the least number of spans that are worth an audit. Fewer are simply loaded.
	PlainLaneFrom int
	Logger        *slog.Logger
}

// Store is a store.Store and a store.Directory.
type Store struct {
	config   Config
	client   *client
	dialects *dialect.Set
	rows     *semaphore.Weighted
	flights  singleflight.Group[string, runResult]
	watches  watches
	userIDs  cache.Cache // by space and key; never the shared cache, which holds no identity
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
	config.PlainLaneFrom = cmp.Or(config.PlainLaneFrom, defaultPlainLaneFrom)
	config.Rules.Dialects = cmp.Or[trace.Dialects](config.Rules.Dialects, dialect.Builtin)
	config.Logger = cmp.Or(config.Logger, slog.Default())

	client, err := newClient(config)
	if err != nil {
		return nil, err
	}
	return &Store{
		config: config, client: client, dialects: dialect.In(config.Rules), rows: semaphore.NewWeighted(maxRowsInMemory), userIDs: cache.NewLocal(),
	}, nil
}

// Ready fails while the cluster is down or refuses the credentials.
func (s *Store) Ready(ctx context.Context) error {
	_, err := s.Spaces(ctx)
	return err
}

// Close ends the polling for listeners and drops idle connections. Config's cache is its owner's to close.
func (s *Store) Close() error {
	s.watches.stopAll()
	s.client.connections.CloseIdleConnections()
	return s.userIDs.Close()
}
