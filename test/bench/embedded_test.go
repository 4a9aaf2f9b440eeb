package bench

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"spangraph/internal/corpus"
	"spangraph/internal/store"
	"spangraph/internal/testenv"
	"spangraph/test/harness"
)

func BenchmarkEmbedded(b *testing.B) {
	var rival *phoenix
	if url := os.Getenv("SPANGRAPH_BENCH_PHOENIX"); url != "" {
		rival = newPhoenix(b, url, 100_000)
	}
	for spans := 100_000; spans <= *largest; spans *= 10 {
		b.Run(fmt.Sprint(spans), func(b *testing.B) { embedded(b, spans, 15, rival) })
	}
}

func TestEmbedded(t *testing.T) { embedded(t, 3000, 1, nil) }

func embedded(tb testing.TB, spans, runs int, rival *phoenix) {
	folder, address, size := tb.TempDir(), testenv.FreeAddress(tb), fmt.Sprintf("embedded, %d spans: ", spans)
	metrics := testenv.FreeAddress(tb)
	serve := slices.Concat([]string{"serve", "--data-dir", folder, "--otlp-http", address, "--metrics-listen", metrics}, harness.PriceFlags(tb))
	server := harness.Start(tb, serve...)
	token := harness.Token(tb, []string{"*"}, "traces:write")
	var ledger []corpus.Round
	var took []time.Duration
	for records := range batchesOf(corpusOf(store.DefaultSpace, spans), &ledger) {
		body := protobufOf(tb, records, records[0].Resource)
		took = append(took, timed(func() { export(tb, "http://"+address, token, body) }))
	}
	tenth := max(len(took)/10, 1)
	first, last := rate(took[:tenth]), rate(took[len(took)-tenth:])
	report(tb, size+"OTLP ingest", "%.0f spans/s; the last tenth at %.0f%% of the first", rate(took), 100*last/first)
	if rival != nil {
		report(tb, "", "against %.0f spans/s: %.0f times as fast", rival.ingestRate, rate(took)/rival.ingestRate)
	}

	waitUntilComplete(tb, server.Reader(tb, store.DefaultSpace), metrics)
	r := newReads(tb, server, store.DefaultSpace, ledger, &slider{corpusEnd})
	for _, name := range slices.Concat(readNames, ownerReadNames) {
		ours := median(runs, func() func() { return r.ask(name) })
		if rival != nil && slices.Contains(readNames, name) {
			compare(tb, size+name, ours, median(runs, func() func() { return rival.ask(tb, name) }))
		} else {
			report(tb, size+name, "%10s", ms(ours))
		}
	}
	// The second time their blocks are in memory, which leaves what finding them costs.
	sameTraces := func() time.Duration {
		r.asked = 0
		return median(runs, func() func() { return r.ask("OneTrace") })
	}
	sameTraces()
	report(tb, size+"OneTrace, a second time", "%10s", ms(sameTraces()))
	report(tb, size+"peak memory", "%d MB", server.PeakMemory()/1e6)

	server.Stop()
	report(tb, size+"disk", "%d bytes a span", sizeOf(tb, folder)/int64(spans))
	report(tb, size+"start-up", "%10s", ms(timed(func() { server = harness.Start(tb, serve...) })))
	newReads(tb, server, store.DefaultSpace, ledger, r.windows).ask("TracePage")()

	var baseline func(twin, window) time.Duration
	if *clickHousePython != "" && spans == 1_000_000 {
		baseline = newClickHouse(tb, *clickHousePython, corpusOf(store.DefaultSpace, spans)).ask
	}
	askTwins(tb, size, runs/2+1, r.windows, func() harness.Client {
		server.Stop()
		server = harness.Start(tb, serve...)
		return server.Reader(tb, store.DefaultSpace)
	}, baseline)
	board, client := newDashboard(tb, store.DefaultSpace, ledger), server.Reader(tb, store.DefaultSpace)
	report(tb, size+"dashboard", "%10s", ms(median(runs, func() func() { return board.ask(client, r.windows.next()) })))
	server.Stop()
}

func rate(batches []time.Duration) float64 {
	var sum time.Duration
	for _, took := range batches {
		sum += took
	}
	return float64(len(batches)*batchSize) / sum.Seconds()
}

func sizeOf(tb testing.TB, folder string) (size int64) {
	err := filepath.Walk(folder, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			size += info.Size()
		}
		return err
	})
	if err != nil {
		tb.Fatal(err)
	}
	return size
}
