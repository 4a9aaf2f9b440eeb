package bench

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"spangraph/internal/corpus"
	"spangraph/internal/store"
	"spangraph/internal/testenv"
	"spangraph/internal/trace"
	"spangraph/test/harness"
)

func BenchmarkIntake(b *testing.B) { intake(b, 300_000, 60) }

func TestIntake(t *testing.T) { intake(t, 2000, 1) }

// intake times OTLP and import, until the spans can be counted, beside another build if one is given.
func intake(tb testing.TB, spans, runs int) {
	var ledger []corpus.Round
	for label, batches := range map[string][][]trace.Record{
		"short spans: ": slices.Collect(batchesOf(corpusOf(store.DefaultSpace, spans), &ledger)),
		"long runs: ":   slices.Collect(slices.Chunk(slices.Collect(corpus.LongRuns(runs, corpusEnd).Records()), 17)),
	} {
		var bodies [][]byte
		var count int
		file := writeFile(tb, "spans.jsonl", func(out io.Writer) (err error) {
			for _, records := range batches {
				bodies, count = append(bodies, protobufOf(tb, records, records[0].Resource)), count+len(records)
				traces, decodeErr := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(bodies[len(bodies)-1])
				line, encodeErr := new(ptrace.JSONMarshaler).MarshalTraces(traces)
				_, writeErr := out.Write(append(line, '\n'))
				err = errors.Join(err, decodeErr, encodeErr, writeErr)
			}
			return err
		})
		for way, take := range map[string]func(harness.Program) time.Duration{
			"OTLP":   func(p harness.Program) time.Duration { return takeIn(tb, p, count, "", bodies) },
			"import": func(p harness.Program) time.Duration { return takeIn(tb, p, count, file, nil) },
		} {
			if *otherBuild == "" {
				report(tb, label+way, "%.0f spans/s", float64(count)/take(harness.Program{}).Seconds())
				continue
			}
			ours, theirs := medians(3, func() time.Duration { return take(harness.Program{}) }, func() time.Duration { return take(harness.Program{Path: *otherBuild}) })
			compare(tb, fmt.Sprint(label, way, " of ", count), ours, theirs)
		}
	}
}

func takeIn(tb testing.TB, program harness.Program, spans int, file string, bodies [][]byte) time.Duration {
	folder, address, token := tb.TempDir(), testenv.FreeAddress(tb), harness.Token(tb, []string{"*"}, "traces:write")
	var server *harness.Server
	defer func() { server.Stop() }()
	return timed(func() {
		if file != "" {
			program.Run(tb, "import", "--data-dir", folder, file)
		}
		server = program.Start(tb, "serve", "--data-dir", folder, "--otlp-http", address)
		for _, body := range bodies {
			export(tb, "http://"+address, token, body)
		}
		harness.Expect(tb, server.Reader(tb, store.DefaultSpace).With(window{corpusEnd.Add(-2 * week), corpusEnd.Add(week)}.variables()).
			Query(tb, `query($range: TimeRange) { space { spanMetrics(range: $range) { total { count } } } }`).Get("space.spanMetrics.total.count"), spans)
	})
}
