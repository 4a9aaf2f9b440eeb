package elastic_test

import (
	"testing"

	"spangraph/internal/cache"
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

// With the defaults, most of the suite's few spans are loaded and resolved in Go.
func TestSuite(t *testing.T) {
	storetest.Run(t, func(t *testing.T, rules trace.Rules) (store.Reader, store.Writer) {
		return open(t, elastic.Config{Rules: rules}), indexer.Indexer{URL: testenv.Elasticsearch(t)}
	})
}

func TestSuiteInTwoLanesWithRedis(t *testing.T) {
	storetest.Run(t, func(t *testing.T, rules trace.Rules) (store.Reader, store.Writer) {
		config := elastic.Config{Rules: rules, PlainLaneFrom: 1, Cache: redisAt(t, testenv.Redis(t))}
		return open(t, config), indexer.Indexer{URL: testenv.Elasticsearch(t)}
	})
}
