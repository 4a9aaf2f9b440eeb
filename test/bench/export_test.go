package bench

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/tidwall/gjson"

	"spangraph/internal/corpus"
	"spangraph/internal/store"
	"spangraph/internal/testenv"
	"spangraph/test/harness"
)

func BenchmarkExport(b *testing.B) { exportWeek(b, 1_000_000, 3) }

func TestExport(t *testing.T) { exportWeek(t, 3000, 1) }

// sums are the number of spans, their input and output tokens, and their cost.
type sums [4]float64

func (s *sums) add(input, output int64, usd float64) {
	*s = sums{s[0] + 1, s[1] + float64(input), s[2] + float64(output), s[3] + usd}
}

// exportWeek sets one Parquet file against pages of GraphQL with 14 of its columns. Both times include adding up the rows.
func exportWeek(tb testing.TB, spans, runs int) {
	address, label := testenv.FreeAddress(tb), fmt.Sprintf("export, %d spans: ", spans)
	serve := append([]string{"serve", "--data-dir", tb.TempDir(), "--otlp-http", address, "--rate", "10000"}, harness.PriceFlags(tb)...)
	server, token := harness.Start(tb, serve...), harness.Token(tb, []string{"*"}, "traces:write")
	var ledger []corpus.Round
	for records := range batchesOf(corpusOf(store.DefaultSpace, spans), &ledger) {
		export(tb, "http://"+address, token, protobufOf(tb, records, records[0].Resource))
	}
	var calls []corpus.Call
	count := 0
	for _, round := range ledger {
		calls, count = append(calls, round.Calls...), count+round.Spans
	}
	input, output := tokensOf(calls)
	want, all := sums{float64(count), float64(input), float64(output), *costOf(calls)}, window{corpusEnd.Add(-week), corpusEnd.Add(time.Hour)}
	expect := func(got sums) func() {
		return func() { harness.Expect(tb, gjson.Parse(strings.ReplaceAll(fmt.Sprint(got), " ", ",")), want) }
	}
	total := server.Reader(tb, store.DefaultSpace).With(all.variables()).Query(tb,
		`query($range: TimeRange) { space { spanMetrics(range: $range) { total { count usage { inputTokens outputTokens } cost { usd } } } } }`)
	harness.Expect(tb, total.Get("space.spanMetrics.total.[count,usage.inputTokens,usage.outputTokens,cost.usd]"), want)

	// A new process, so that its peak is that of exporting.
	server.Stop()
	server = harness.Start(tb, serve...)
	client := server.Reader(tb, store.DefaultSpace)
	for _, length := range []time.Duration{day, 3 * day} {
		asParquet(tb, client, window{all.from, all.from.Add(length)})
		report(tb, fmt.Sprintf("%speak memory after %d of its days", label, length/day), "%d MB", server.PeakMemory()/1e6)
	}
	_, size := asParquet(tb, client, all)
	report(tb, label+"peak memory after the week", "%d MB, for a file of %d MB", server.PeakMemory()/1e6, size/1e6)
	ours, theirs := medians(runs, func() time.Duration {
		return median(runs, func() func() {
			got, _ := asParquet(tb, client, all)
			return expect(got)
		})
	}, func() time.Duration {
		return once(func() func() { return expect(asPages(tb, client.With(all.variables()))) })
	})
	compare(tb, label+"Parquet against pages of GraphQL", ours, theirs)
}

func asParquet(tb testing.TB, client harness.Client, w window) (got sums, size int) {
	status, body := client.Export(tb, url.Values{"format": {"parquet"}, "from": {w.from.Format(time.RFC3339)}, "to": {w.to.Format(time.RFC3339)}}.Encode())
	rows, err := parquet.Read[struct {
		Input  int64   `parquet:"input_tokens,optional"`
		Output int64   `parquet:"output_tokens,optional"`
		USD    float64 `parquet:"cost_usd,optional"`
	}](strings.NewReader(body), int64(len(body)))
	if status != http.StatusOK || err != nil {
		tb.Fatalf("status %d: %v", status, err)
	}
	for _, row := range rows {
		got.add(row.Input, row.Output, row.USD)
	}
	return got, len(body)
}

func asPages(tb testing.TB, client harness.Client) (got sums) {
	for more := true; more; {
		page := client.Query(tb, `query($range: TimeRange, $after: String) { space { spans(range: $range, first: 10000, after: $after) { pageInfo { hasNextPage endCursor }
			nodes { traceId spanId parentSpanId startTime durationMs name kind modelCall { model } agent { key } user { key } conversation { conversationId }
				usage { inputTokens outputTokens } cost { usd } } } } }`).Get("space.spans")
		for _, span := range page.Get("nodes").Array() {
			got.add(span.Get("usage.inputTokens").Int(), span.Get("usage.outputTokens").Int(), span.Get("cost.usd").Float())
		}
		more, client = page.Get("pageInfo.hasNextPage").Bool(), client.With(harness.Variables{"after": page.Get("pageInfo.endCursor").Str})
	}
	return got
}
