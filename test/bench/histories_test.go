package bench

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"spangraph/internal/corpus"
	"spangraph/internal/testenv"
	"spangraph/test/harness"
)

func BenchmarkLongRuns(b *testing.B) {
	withScreenshots := corpus.LongRuns(8, corpusEnd)
	withScreenshots.ImageBytes = 120_000
	for name := range backends {
		b.Run(name, func(b *testing.B) {
			longRuns(b, name, "long runs", corpus.LongRuns(120, corpusEnd), 9)
			longRuns(b, name, "screenshots", withScreenshots, 9)
		})
	}
}

func TestLongRuns(t *testing.T) {
	longRuns(t, "embedded", "long runs", corpus.LongRuns(2, corpusEnd), 1)
}

// longRuns times reads of runs that were sent a few spans at a time.
func longRuns(tb testing.TB, storeName, label string, h corpus.Histories, runs int) {
	space, folder, flags := testenv.Space(tb), tb.TempDir(), []string(nil)
	if label = storeName + ", " + label + ": "; storeName == "embedded" {
		flags = []string{"--data-dir", folder}
	}
	backend := backends[storeName](tb, flags...)
	backend.WriteAll(tb, space, h.Records(), 5)
	last, w := h.Runs-1, window{corpusEnd.Add(-day), corpusEnd}
	client := backend.Reader(tb, space).With(w.variables())
	const page, oneTrace = "traces(range: $range, first: 50) { nodes { traceId usage { totalTokens } %s } }", `trace(traceId: "%s") { %s } a: traces(range: $range, first: 0) { nodes { name } }`
	var figures time.Duration
	for _, read := range []struct {
		work, selection, path string
		want                  any
	}{
		{"a page of figures", fmt.Sprintf(page, ""), "traces.nodes.0.usage.totalTokens", h.Calls * (corpus.HistoryInputTokens + corpus.HistoryOutputTokens)},
		{"with input and output", fmt.Sprintf(page, "input output"), "traces.nodes.0.output", h.Answer(last, h.Calls-1)},
		{"with the root's name", fmt.Sprintf(page, "root { name }"), "traces.nodes.0.root.name", "invoke_agent researcher"},
		{"with findings", fmt.Sprintf(page, "findings { kind }"), "traces.nodes.0.traceId", h.TraceID(last)},
		{"a page of spans", "spans(range: $range, first: 100) { nodes { name durationMs } }", "spans.nodes.#", 100},
		{"a trace's tree", fmt.Sprintf(oneTrace, h.TraceID(0), "spans { nodes { name kind durationMs } }"), "trace.spans.nodes.#", h.Calls + 1},
		{"a call's messages", fmt.Sprintf(oneTrace, h.TraceID(0), `span(spanId: "0000000000000033") { content { inputMessages { text } outputMessages { text } } }`), "trace.span.content.outputMessages.0.text", h.Answer(0, h.Calls-1)},
		{"a search", fmt.Sprintf("traces(range: $range, filter: {text: %q}) { nodes { traceId } }", h.Answer(0, 7)), "traces.nodes.#.traceId", []string{h.TraceID(0)}},
	} {
		ask := func() func() {
			reply := client.Send(tb, "query($range: TimeRange) { space { "+read.selection+" } }")
			return func() {
				harness.Expect(tb, harness.Data(tb, gjson.ParseBytes(reply)).Get("[space."+read.path+"]"), []any{read.want})
			}
		}
		first, later := once(ask), median(runs, ask)
		figures = cmp.Or(figures, later)
		report(tb, label+read.work, "%10s first, then %9s: %.1f times a page of figures", ms(first), ms(later), later.Seconds()/figures.Seconds())
	}
	report(tb, label+"peak memory", "%d MB", backend.PeakMemory()/1e6)
	if backend.Stop(); storeName == "embedded" {
		distinct := h.Runs * (h.LastBytes + h.Calls/5*h.ImageBytes)
		report(tb, label+"disk", "%.2f times the distinct text", float64(sizeOf(tb, folder))/float64(distinct))
	}
}
