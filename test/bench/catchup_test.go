package bench

import (
	"context"
	"net/http"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"spangraph/internal/store"
	"spangraph/internal/trace"
	"spangraph/test/harness"
)

// catchUp times a start from nothing until all rows are held, and gives the time of the bare fetch.
func (c *cluster) catchUp() (bareFetch time.Duration) {
	var details []time.Duration
	ours, bareFetch := medians(c.runs/4+1, func() time.Duration {
		c.startEmpty()
		took := timed(c.waitUntilHeld)
		details = append(details, timed(c.waitUntilComplete))
		return took
	}, func() time.Duration { return timed(c.fetchAll) })
	compare(c.tb, c.label+"catching up, against a bare fetch", ours, bareFetch)
	report(c.tb, c.label+"reading details after that", "%10s", ms(middle(details)))
	report(c.tb, c.label+"peak memory of that", "%d MB", c.server.PeakMemory()/1e6)
	newReads(c.tb, c.server, c.space, c.ledger, &c.windows).ask("TracePage")()
	return bareFetch
}

func (c *cluster) waitUntilHeld()     { waitUntilHeld(c.tb, c.client(), c.metrics) }
func (c *cluster) waitUntilComplete() { waitUntilComplete(c.tb, c.client(), c.metrics) }

func waitUntilHeld(tb testing.TB, client harness.Client, metrics string) {
	client.Query(tb, `{ space { traces(first: 1, range: {from: "now-1m"}) { nodes { name } } } }`) // puts the space in use
	waitForGauges(tb, metrics, func(gauges map[string]float64) bool {
		return gauges["spangraph_catch_up_held_spans"] == gauges["spangraph_catch_up_spans"]
	})
}

// waitUntilComplete also waits for the details, whose reading would slow whatever is timed meanwhile.
func waitUntilComplete(tb testing.TB, client harness.Client, metrics string) {
	waitUntilHeld(tb, client, metrics)
	waitForGauges(tb, metrics, func(gauges map[string]float64) bool { return gauges["spangraph_catch_up_incomplete_spans"] == 0 })
}

func waitForGauges(tb testing.TB, metrics string, done func(gauges map[string]float64) bool) {
	for deadline := time.Now().Add(time.Hour); !done(harness.Gauges(tb, metrics)); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatal("the server never caught up")
		}
	}
}

// fetchAll has two requests at a time bring each span's narrow row, and reads nothing of them.
func (c *cluster) fetchAll() {
	const rowsPerRequest, columns = 8000, "@timestamp, trace_id, span_id, parent_span_id, name, duration, status.code, attributes.*token*, attributes.*model*, attributes.user.*"
	var group errgroup.Group
	group.SetLimit(2)
	starts := make([]time.Time, 0, len(c.ledger))
	for _, round := range c.ledger {
		starts = append(starts, slices.Repeat([]time.Time{round.Start}, round.Spans)...)
	}
	slices.SortFunc(starts, time.Time.Compare)
	for first := 0; first < len(starts); first += rowsPerRequest {
		w := window{starts[first], corpusEnd.Add(week)}
		if next := first + rowsPerRequest; next < len(starts) {
			w.to = starts[next]
		}
		group.Go(func() error {
			body := c.statement(w, "KEEP "+columns+" | LIMIT 10000")
			body["columnar"] = true
			harness.AskElasticsearch(c.tb, http.MethodPost, "/_query", body)
			return nil
		})
	}
	_ = group.Wait()
}

// asOpenInference writes the corpus as an emitter of that dialect would have sent it.
type asOpenInference struct{ store.Writer }

var openInferenceKeys = map[string]string{
	"elastic.inference.span.kind": "openinference.span.kind", "gen_ai.request.model": "llm.model_name", "gen_ai.provider.name": "llm.provider",
	"gen_ai.usage.input_tokens": "llm.token_count.prompt", "gen_ai.usage.output_tokens": "llm.token_count.completion",
	"gen_ai.usage.cache_read.input_tokens": "llm.token_count.prompt_details.cache_read", "gen_ai.tool.name": "tool.name",
	"gen_ai.agent.id": "agent.name", "gen_ai.conversation.id": "session.id", "user.hash": "user.id",
	"gen_ai.input.messages": "input.value", "gen_ai.output.messages": "output.value",
}

func (w asOpenInference) Write(ctx context.Context, batches []store.Batch) (store.Receipt, error) {
	for _, batch := range batches {
		for i, record := range batch.Records {
			renamed := trace.Attributes{}
			for key, value := range record.Attributes {
				if name := openInferenceKeys[key]; name != "" {
					renamed[name] = value
				}
			}
			batch.Records[i].Attributes = renamed
		}
	}
	return w.Writer.Write(ctx, batches)
}

// withDefaultCollector shows what pacing the garbage collector is worth.
func (c *cluster) withDefaultCollector() {
	c.program.Variables = []string{"GOGC=100"}
	c.startEmpty()
	took := timed(c.waitUntilHeld)
	report(c.tb, c.label+"catching up with GOGC=100", "%10s, and a peak of %d MB", ms(took), c.server.PeakMemory()/1e6)
}
