package harness

import (
	"iter"
	"testing"

	"spangraph/internal/otlp"
	"spangraph/internal/store"
	"spangraph/internal/store/storetest/indexer"
	"spangraph/internal/testenv"
	"spangraph/internal/trace"
)

// Backend is a server with the way by which spans reach its store.
type Backend struct {
	*Server
	Writer store.Writer
}

// Embedded serves a new data folder, fed over OTLP.
func Embedded(t testing.TB, flags ...string) *Backend {
	t.Helper()
	return Program{}.embedded(t, flags)
}

func (p Program) embedded(t testing.TB, flags []string) *Backend {
	t.Helper()
	address := testenv.FreeAddress(t)
	server := p.Start(t, append([]string{"serve", "--data-dir", t.TempDir(), "--otlp-http", address}, flags...)...)
	writer, err := otlp.NewClient("http://"+address, Token(t, []string{"*"}, "traces:write"))
	if err != nil {
		t.Fatal(err)
	}
	return &Backend{server, writer}
}

// Elasticsearch serves the shared Elasticsearch and Redis, fed as by the Collector.
func Elasticsearch(t testing.TB, flags ...string) *Backend {
	t.Helper()
	return Program{}.elasticsearch(t, flags)
}

func (p Program) elasticsearch(t testing.TB, flags []string) *Backend {
	t.Helper()
	url := testenv.Elasticsearch(t)
	server := p.Start(t, append([]string{"serve", "--elasticsearch", url, "--redis", testenv.Redis(t)}, flags...)...)
	return &Backend{server, indexer.Indexer{URL: url}}
}

// EachStore runs a subtest on each store.
func EachStore(t *testing.T, flags []string, test func(*testing.T, *Backend)) {
	Program{}.EachStore(t, flags, test)
}

// EachStore is the function EachStore for this program.
func (p Program) EachStore(t *testing.T, flags []string, test func(*testing.T, *Backend)) {
	t.Run("embedded", func(t *testing.T) { test(t, p.embedded(t, flags)) })
	t.Run("elasticsearch", func(t *testing.T) { test(t, p.elasticsearch(t, flags)) })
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

// WriteAll sends any number of spans, some at a time.
func (b *Backend) WriteAll(t testing.TB, space string, records iter.Seq[trace.Record], atOnce int) {
	t.Helper()
	var batch store.Batch
	for record := range records {
		if batch.Records = append(batch.Records, record); len(batch.Records) == atOnce {
			b.Write(t, space, batch)
			batch = store.Batch{}
		}
	}
	if len(batch.Records) > 0 {
		b.Write(t, space, batch)
	}
}
