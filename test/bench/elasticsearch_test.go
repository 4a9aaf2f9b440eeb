package bench

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"spangraph/internal/corpus"
	"spangraph/internal/store/storetest/indexer"
	"spangraph/internal/testenv"
	"spangraph/test/harness"
)

func BenchmarkElasticsearch(b *testing.B) {
	b.Run("100000", func(b *testing.B) { newCluster(b, 100_000, "clean", 9).measure(0) })
	b.Run("1000000", func(b *testing.B) { newCluster(b, 1_000_000, "clean", 9).measure(20) })
	for _, variant := range []string{"messy", "doubled"} {
		b.Run(variant, func(b *testing.B) { newCluster(b, 1_000_000, variant, 9).dashboards() })
	}
	b.Run("live", func(b *testing.B) { newCluster(b, 1_000_000, "live", 9).live() })
}

func TestElasticsearch(t *testing.T) {
	newCluster(t, 6000, "messy", 1).measure(2)
	newCluster(t, 6000, "live", 1).live()
}

// cluster is a space of Elasticsearch with a server and an empty Redis before it.
type cluster struct {
	tb      testing.TB
	label   string
	runs    int
	space   string
	ledger  []corpus.Round
	server  *harness.Server
	cache   *redis.Client
	windows slider
	board   *dashboard
}

func newCluster(tb testing.TB, spans int, variant string, runs int) *cluster {
	// An eighth day leaves the window room to slide, with data under both its edges.
	options := corpusOf(fmt.Sprintf("bench_%d_%s", spans, variant), spans*8/7)
	options.Days, options.Messy, options.Doubled = 8, variant == "messy", variant == "doubled"
	if variant == "live" {
		options.Space, options.End = testenv.Space(tb), time.Now()
	}
	c := &cluster{
		tb: tb, label: fmt.Sprintf("Elasticsearch, %d %s spans: ", spans, variant), runs: runs, space: options.Space,
		windows: slider{corpusEnd.Add(-11*time.Hour - 27*time.Minute)},
	}
	c.index(options)
	c.board = newDashboard(tb, c.space, c.ledger)

	cache := testenv.StartRedis(tb).URL
	address, err := redis.ParseURL(cache)
	if err != nil {
		tb.Fatal(err)
	}
	c.cache = redis.NewClient(address)
	tb.Cleanup(func() { _ = c.cache.Close() })
	serve := append([]string{"serve", "--elasticsearch", testenv.Elasticsearch(tb), "--redis", cache}, harness.PriceFlags(tb)...)
	started := timed(func() { c.server = harness.Start(tb, serve...) })
	report(tb, c.label+"start-up", "%10s", ms(started))
	return c
}

func (c *cluster) stream() string { return "traces-agent_builder.otel-" + c.space }

// index leaves a stream as it is if an earlier run filled it.
func (c *cluster) index(options corpus.Options) {
	var documents int64
	for batch, rounds := range corpus.Batches(options) {
		c.ledger, documents = append(c.ledger, rounds...), documents+int64(len(batch.Records))
	}
	switch held := harness.AskElasticsearch(c.tb, http.MethodGet, "/"+c.stream()+"/_count?ignore_unavailable=true", nil).Get("count").Int(); held {
	case documents:
	case 0:
		if _, err := corpus.Write(c.tb.Context(), indexer.Indexer{URL: testenv.Elasticsearch(c.tb)}, options); err != nil {
			c.tb.Fatal(err)
		}
		// Merges that run on would slow whichever side is measured first.
		for harness.AskElasticsearch(c.tb, http.MethodGet, "/"+c.stream()+"/_stats/merge", nil).Get("_all.total.merges.current").Int() > 0 {
			time.Sleep(time.Second)
		}
	default:
		c.tb.Fatalf("%s holds %d documents and not %d; use a new Elasticsearch", c.stream(), held, documents)
	}
}

func (c *cluster) measure(viewers int) {
	c.dashboards()
	if viewers > 0 {
		c.viewers(viewers)
	}
	r := newReads(c.tb, c.server, c.space, c.ledger, &c.windows)
	c.beside("a page of traces", func() func() { return r.ask("TracePage") }, c.pageDirectly)
	c.beside("one trace", func() func() { return r.ask("OneTrace") }, func() func() { return c.traceDirectly(r.nextRound()) })
	for _, name := range append([]string{"TokensByModel", "LatencySeries", "SessionPage"}, ownerReadNames...) {
		ask := func() func() { return r.ask(name) }
		cold := c.cold(ask)
		report(c.tb, c.label+name, "%10s warm, %s cold", ms(median(c.runs, ask)), ms(cold))
	}
	report(c.tb, c.label+"peak memory", "%d MB", c.server.PeakMemory()/1e6)
	held := harness.AskElasticsearch(c.tb, http.MethodGet, "/"+c.stream()+"/_stats/store,docs", nil).Get("_all.primaries")
	report(c.tb, c.label+"disk", "%d bytes a span", held.Get("store.size_in_bytes").Int()/held.Get("docs.count").Int())
}

// beside lets both sides warm Elasticsearch's compiler before either is timed.
func (c *cluster) beside(work string, ours, baseline func() func()) {
	median(10*c.runs, ours)
	median(10*c.runs, baseline)
	a, b := medians(c.runs, c.turn(ours), c.turn(baseline))
	compare(c.tb, c.label+work, a, b)
}

func (c *cluster) turn(run func() func()) func() time.Duration {
	return func() time.Duration { return median(c.runs, run) }
}

// cold times one run with nothing in Redis, nor in Elasticsearch's cache of requests.
func (c *cluster) cold(run func() func()) time.Duration {
	if err := c.cache.FlushAll(c.tb.Context()).Err(); err != nil {
		c.tb.Fatal(err)
	}
	harness.AskElasticsearch(c.tb, http.MethodPost, "/"+c.stream()+"/_cache/clear?request=true", nil)
	return once(run)
}

func (c *cluster) dashboards() {
	client := c.server.Reader(c.tb, c.space)
	ours := func() func() { return c.board.ask(client, c.windows.next()) }
	directly := func() func() { return c.board.askDirectly(c.windows.next()) }
	theirTurn := func() time.Duration { return median(c.runs/3+1, directly) }
	cold, baseline := medians(c.runs/2+1, func() time.Duration { return c.cold(ours) }, theirTurn)
	compare(c.tb, c.label+"dashboard, empty cache", cold, baseline)
	warm, baseline := medians(c.runs/3+1, c.turn(ours), theirTurn)
	compare(c.tb, c.label+"dashboard, warm", warm, baseline)
	report(c.tb, c.label+"peak memory so far", "%d MB", c.server.PeakMemory()/1e6)
	report(c.tb, c.label+"Redis", "%s", c.cache.InfoMap(c.tb.Context(), "memory").Item("Memory", "used_memory_human"))
}

// live times the dashboard of the week up to now, with new spans before each request.
func (c *cluster) live() {
	client, seed := c.server.Reader(c.tb, c.space), uint64(100)
	afterNewSpans := func(ask func(window) func()) func() time.Duration {
		return func() time.Duration {
			seed++
			rounds, err := corpus.Write(c.tb.Context(), indexer.Indexer{URL: testenv.Elasticsearch(c.tb)},
				corpus.Options{Space: c.space, Spans: 20, Seed: seed, End: time.Now().Add(-time.Minute)})
			if err != nil {
				c.tb.Fatal(err)
			}
			c.board.ledger = append(c.board.ledger, rounds...)
			now := time.Now().Truncate(time.Millisecond)
			return once(func() func() { return ask(window{now.Add(-week), now}) })
		}
	}
	ours, theirs := afterNewSpans(func(w window) func() { return c.board.ask(client, w) }), afterNewSpans(c.board.askDirectly)
	medians(c.runs, ours, theirs)
	warm, baseline := medians(3*c.runs, ours, theirs)
	compare(c.tb, c.label+"dashboard, warm", warm, baseline)
}

// viewers has each viewer load two dashboards, all at once.
func (c *cluster) viewers(count int) {
	const each = 2
	all := func(ask func(harness.Client, window) func()) time.Duration {
		checks := make([]func(), count*each)
		var running sync.WaitGroup
		took := timed(func() {
			for viewer := range count {
				client, windows := c.server.Reader(c.tb, c.space), [each]window{c.windows.next(), c.windows.next()}
				running.Go(func() {
					for i, w := range windows {
						checks[viewer*each+i] = ask(client, w)
					}
				})
			}
			running.Wait()
		})
		for _, check := range checks {
			check()
		}
		return took / time.Duration(len(checks))
	}
	ours, baseline := medians(c.runs/4+1, func() time.Duration { return all(c.board.ask) }, func() time.Duration {
		return all(func(_ harness.Client, w window) func() { return c.board.askDirectly(w) })
	})
	compare(c.tb, fmt.Sprintf("%sdashboard, %d viewers, each", c.label, count), ours, baseline)
}

// pageDirectly finds the newest roots and then adds up their spans, with no regard for copies or doubles.
func (c *cluster) pageDirectly() (check func()) {
	w := c.windows.next()
	roots := harness.AskElasticsearch(c.tb, http.MethodPost, "/_query", harness.Variables{
		"query": "FROM " + c.stream() + ` | WHERE @timestamp >= ?from AND @timestamp < ?to AND parent_span_id IS NULL
			| SORT @timestamp DESC | LIMIT 50 | KEEP trace_id, name, @timestamp, duration`,
		"params": []harness.Variables{{"from": w.from}, {"to": w.to}},
	})
	sums := harness.AskElasticsearch(c.tb, http.MethodPost, "/_query", harness.Variables{
		"query": "FROM " + c.stream() + ` | STATS spans = COUNT(*), errors = COUNT(*) WHERE status.code == "Error",
			input = SUM(attributes.gen_ai.usage.input_tokens), output = SUM(attributes.gen_ai.usage.output_tokens),
			cached = SUM(attributes.gen_ai.usage.cache_read.input_tokens) BY trace_id, attributes.gen_ai.request.model | LIMIT 10000`,
		"filter": harness.Variables{"terms": harness.Variables{"trace_id": roots.Get("values.#.0").Value()}},
	})
	return func() {
		if roots.Get("values.#").Int() != 50 || sums.Get("values.#").Int() < 50 {
			c.tb.Error("plain ES|QL found no page")
		}
	}
}

func (c *cluster) traceDirectly(round *corpus.Round) (check func()) {
	reply := harness.AskElasticsearch(c.tb, http.MethodPost, "/"+c.stream()+"/_search",
		harness.Variables{"size": 1000, "query": harness.Variables{"term": harness.Variables{"trace_id": round.TraceID}}})
	return func() {
		if got := reply.Get("hits.hits.#").Int(); got < int64(round.Spans) {
			c.tb.Errorf("the search found %d of %d spans", got, round.Spans)
		}
	}
}
