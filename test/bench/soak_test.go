package bench

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"spangraph/internal/corpus"
	"spangraph/internal/store"
	"spangraph/internal/testenv"
	"spangraph/test/harness"
)

var backends = map[string]func(testing.TB, ...string) *harness.Backend{"embedded": harness.Embedded, "Elasticsearch": harness.Elasticsearch}

func BenchmarkSoak(b *testing.B) {
	for name := range backends {
		b.Run(name, func(b *testing.B) { newSoak(b, name, 20_000).run(*soakFor) })
	}
}

func TestSoak(t *testing.T) {
	for name := range backends {
		t.Run(name, func(t *testing.T) { newSoak(t, name, 3000).run(3 * time.Second) })
	}
}

func newSoak(tb testing.TB, name string, spans int) *soak {
	s := &soak{tb: tb, name: name, space: testenv.Space(tb), metrics: testenv.FreeAddress(tb)}
	s.backend = backends[name](tb, append(harness.PriceFlags(tb), "--metrics-listen", s.metrics)...)
	options := corpusOf(s.space, spans)
	options.Messy = true
	var err error
	if s.ledger, err = corpus.Write(tb.Context(), s.backend.Writer, options); err != nil {
		tb.Fatal(err)
	}
	return s
}

// soak puts a mixed load on one store. Any error or wrong answer fails it.
type soak struct {
	tb                   testing.TB
	name, space, metrics string
	backend              *harness.Backend
	ledger               []corpus.Round
	requests, spans      atomic.Int64
}

func (s *soak) run(length time.Duration) {
	ctx, stop := context.WithTimeout(s.tb.Context(), length)
	defer stop()
	r, client := newReads(s.tb, s.backend.Server, s.space, s.ledger, &slider{corpusEnd}), s.backend.Reader(s.tb, s.space)
	board, windows, seed := newDashboard(s.tb, s.space, s.ledger), slider{corpusEnd}, uint64(100)

	var running sync.WaitGroup
	repeat := func(pause time.Duration, work func()) {
		running.Go(func() {
			for range turns(ctx, pause) {
				if s.tb.Failed() {
					return
				}
				work()
				s.requests.Add(1)
			}
		})
	}
	repeat(20*time.Millisecond, func() { r.ask(readNames[r.asked%len(readNames)])() })
	repeat(500*time.Millisecond, func() {
		board.ask(client, windows.next())()
		client.Query(s.tb, `{ space { traces(filter: {text: "kettle"}, range: {from: "now-2m"}, first: 5) { nodes { input output findings { message } } } } }`)
	})
	// A listener comes, hears of new spans and leaves.
	repeat(200*time.Millisecond, func() {
		listener := &scoped{TB: s.tb}
		defer listener.end()
		next := client.Stream(listener, `subscription { traceUpdated { traceId spanCount } }`)
		seed++
		s.sendLive(corpus.Options{Space: s.space, Spans: 100, Content: 0.5, Seed: seed, Messy: true, End: time.Now()})
		next()
	})

	var memory, goroutines []float64
	for range turns(ctx, length/100) {
		gauges := harness.Gauges(s.tb, s.metrics)
		memory, goroutines = append(memory, gauges["process_resident_memory_bytes"]/1e6), append(goroutines, gauges["go_goroutines"])
	}
	running.Wait()
	label := fmt.Sprintf("%s, mixed load for %s: ", s.name, length)
	report(s.tb, label+"work", "%d rounds of reads, dashboards and subscriptions; %d spans written", s.requests.Load(), s.spans.Load())
	report(s.tb, label+"MB by fifth", "%.0f", fifths(memory))
	report(s.tb, label+"goroutines by fifth", "%.0f", fifths(goroutines))
}

// turns yields once, however late it is, and then after each pause until the context ends.
func turns(ctx context.Context, pause time.Duration) func(yield func() bool) {
	return func(yield func() bool) {
		for yield() && ctx.Err() == nil {
			time.Sleep(pause)
		}
	}
}

func (s *soak) sendLive(options corpus.Options) {
	for batch := range corpus.Batches(options) {
		for i := range batch.Records { // the simulation runs on from its start, and these are to be recent
			record := &batch.Records[i]
			shift := record.Start.Sub(options.End).Truncate(time.Minute) + time.Minute
			record.Start, record.End = record.Start.Add(-shift), record.End.Add(-shift)
		}
		s.backend.Write(s.tb, s.space, store.Batch{Records: batch.Records})
		s.spans.Add(int64(len(batch.Records)))
	}
}

// fifths gives the median of each fifth of the samples.
func fifths(samples []float64) (medians []float64) {
	for part := range slices.Chunk(samples, (len(samples)+4)/5) {
		medians = append(medians, slices.Sorted(slices.Values(part))[len(part)/2])
	}
	return medians
}

// scoped runs clean-ups when it ends, and not only when the whole test does.
type scoped struct {
	testing.TB
	cleanups []func()
}

func (s *scoped) Cleanup(cleanup func()) { s.cleanups = append(s.cleanups, cleanup) }

func (s *scoped) end() {
	for _, cleanup := range s.cleanups {
		cleanup()
	}
}
