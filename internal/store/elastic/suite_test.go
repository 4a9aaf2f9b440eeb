package elastic_test

import (
	"cmp"
	"context"
	"testing"

	"spangraph/internal/cache"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/elastic"
	"spangraph/internal/store/storetest"
	"spangraph/internal/store/storetest/indexer"
	"spangraph/internal/testenv"
	"spangraph/internal/trace"
)

func open(t *testing.T, config elastic.Config) *elastic.Store {
	t.Helper()
	if config.URL == "" && config.CloudID == "" {
		config.URL = testenv.Elasticsearch(t)
	}
	s, err := elastic.Open(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func redisAt(t *testing.T, url string) cache.Cache {
	t.Helper()
	shared, err := cache.NewRedis(url, "", nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = shared.Close() })
	return shared
}

const plenty = 1 << 30

// holding keeps rows, in a folder of its own.
func holding(t *testing.T, config elastic.Config) elastic.Config {
	config.CacheDir, config.CacheSize = t.TempDir(), cmp.Or(config.CacheSize, plenty)
	return config
}

// rested reads the text that it has room for before it searches.
type rested struct{ *elastic.Store }

func (r rested) rest(ctx context.Context, page query.Page) error {
	if !query.NeedsOf(page.Filter).Content {
		return nil
	}
	if _, err := r.Store.FindTraces(ctx, query.Page{Space: page.Space, Range: page.Range, Order: query.Order{By: query.Duration}, Limit: 1}); err != nil {
		return err
	}
	return r.ReadAllAhead()
}

func (r rested) FindTraces(ctx context.Context, page query.Page) ([]query.Hit[trace.Summary], error) {
	if err := r.rest(ctx, page); err != nil {
		return nil, err
	}
	return r.Store.FindTraces(ctx, page)
}

func (r rested) FindSpans(ctx context.Context, page query.Page) ([]query.Hit[query.Row], error) {
	if err := r.rest(ctx, page); err != nil {
		return nil, err
	}
	return r.Store.FindSpans(ctx, page)
}

func runSuite(t *testing.T, config elastic.Config, writer store.Writer) {
	storetest.Run(t, func(t *testing.T, rules trace.Rules) (store.Reader, store.Writer) {
		config.Rules = rules
		return rested{open(t, config)}, cmp.Or[store.Writer](writer, indexer.Indexer{URL: testenv.Elasticsearch(t)})
	})
}

func TestSuiteWithRowsHeld(t *testing.T) {
	runSuite(t, holding(t, elastic.Config{Cache: redisAt(t, testenv.Redis(t)), ContentCacheSize: plenty, ContentCacheFrom: 1}), nil)
}

func TestSuiteWithRowsPartlyHeldOnSeveralShardsAndIndices(t *testing.T) {
	runSuite(t, holding(t, elastic.Config{CacheSize: 60_000, PushdownFrom: 50, TracesPerCheck: 100, Cache: cache.NewLocal()}), &spreader{t: t, writes: map[string]int{}})
}

func TestSuiteWithoutRows(t *testing.T) {
	runSuite(t, elastic.Config{PushdownFrom: 1, Cache: redisAt(t, testenv.Redis(t))}, nil)
}

// spreader gives each space two shards, and rolls its traces over now and then.
type spreader struct {
	t      *testing.T
	writes map[string]int
}

func (s *spreader) Write(ctx context.Context, batches []store.Batch) (store.Receipt, error) {
	writer, space := indexer.Indexer{URL: testenv.Elasticsearch(s.t)}, batches[0].Space
	if s.writes[space]++; s.writes[space] == 1 {
		if err := writer.Set(ctx, space, "index.number_of_shards", 2, "traces"); err != nil {
			return store.Receipt{}, err
		}
	} else if s.writes[space]%50 == 3 {
		rollOver(s.t, space)
	}
	return writer.Write(ctx, batches)
}
