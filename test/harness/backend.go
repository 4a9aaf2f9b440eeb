package harness

import (
	"testing"

	"spangraph/internal/otlp"
	"spangraph/internal/store"
	"spangraph/internal/store/storetest/indexer"
	"spangraph/internal/testenv"
)

// Backend is a server with the way by which spans reach its store.
type Backend struct {
	*Server
	Writer store.Writer
}

// Embedded serves a new data folder, fed over OTLP.
func Embedded(t testing.TB, flags ...string) *Backend {
	t.Helper()
	address := testenv.FreeAddress(t)
	server := Start(t, append([]string{"serve", "--data-dir", t.TempDir(), "--otlp-http", address}, flags...)...)
	writer, err := otlp.NewClient("http://"+address, Token(t, []string{"*"}, "traces:write"))
	if err != nil {
		t.Fatal(err)
	}
	return &Backend{server, writer}
}

// Elasticsearch serves the shared Elasticsearch and Redis, fed as by the Collector.
func Elasticsearch(t testing.TB, flags ...string) *Backend {
	t.Helper()
	url := testenv.Elasticsearch(t)
	server := Start(t, append([]string{"serve", "--elasticsearch", url, "--redis", testenv.Redis(t)}, flags...)...)
	return &Backend{server, indexer.Indexer{URL: url}}
}

// EachStore runs a subtest on each store.
func EachStore(t *testing.T, flags []string, test func(*testing.T, *Backend)) {
	t.Run("embedded", func(t *testing.T) { test(t, Embedded(t, flags...)) })
	t.Run("elasticsearch", func(t *testing.T) { test(t, Elasticsearch(t, flags...)) })
}

// Write sends batches to a space, whichever they name themselves.
func (b *Backend) Write(t testing.TB, space string, batches ...store.Batch) {
	t.Helper()
	addressed := make([]store.Batch, len(batches))
	for i, batch := range batches {
		batch.Space = space
		addressed[i] = batch
	}
	if receipt, err := b.Writer.Write(t.Context(), addressed); err != nil || receipt.RejectedSpans > 0 {
		t.Fatalf("write: %v, %+v", err, receipt)
	}
}
