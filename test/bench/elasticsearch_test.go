package bench

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"testing"
	"time"

	"spangraph/internal/corpus"
	"spangraph/internal/store"
	"spangraph/internal/store/storetest/indexer"
	"spangraph/internal/testenv"
	"spangraph/test/harness"
)

func BenchmarkElasticsearch(b *testing.B) {
	for spans, runs := 1_000_000, 9; spans <= *largest; spans, runs = spans*10, 3 {
		b.Run(fmt.Sprint(spans), func(b *testing.B) { newCluster(b, spans, "clean", runs).measure(20) })
		if spans > 1_000_000 {
			b.Run(fmt.Sprint("growth-", spans), func(b *testing.B) {
				compareGrowth(newCluster(b, spans/10, "clean", 7), newCluster(b, spans, "clean", 7))
			})
		}
	}
	for _, variant := range []string{"messy", "doubled", "openinference"} {
		b.Run(variant, func(b *testing.B) { newCluster(b, 1_000_000, variant, 9).catchUp() })
	}
	if *otherBuild != "" {
		for _, variant := range []string{"clean", "messy", "doubled"} {
			b.Run("cold-"+variant, func(b *testing.B) { newCluster(b, 1_000_000, variant, 9).besideOtherBuild() })
		}
	}
	b.Run("unsequenced", func(b *testing.B) { newCluster(b, 1_000_000, "clean", 9).unsequenced() })
	b.Run("live", func(b *testing.B) { newCluster(b, 1_000_000, "live", 9).live() })
}

func TestElasticsearch(t *testing.T) {
	newCluster(t, 6000, "messy", 1).measure(2)
	newCluster(t, 6000, "openinference", 1).catchUp()
	newCluster(t, 6000, "live", 1).live()
	newCluster(t, 6000, "clean", 1).unsequenced()
	compareGrowth(newCluster(t, 6000, "clean", 1), newCluster(t, 6000, "messy", 1))
}

// cluster is a space of Elasticsearch with a server and a Redis before it.
type cluster struct {
	tb      testing.TB
	label   string
	runs    int
	space   string
	ledger  []corpus.Round
	windows slider
	board   *dashboard

	program         harness.Program
	server          *harness.Server
	folder, metrics string
	redis           *testenv.RedisServer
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
		windows: slider{corpusEnd.Add(-11*time.Hour - 27*time.Minute)}, metrics: testenv.FreeAddress(tb), redis: testenv.StartRedis(tb),
	}
	var writer store.Writer = withCallAttribute{indexer.Indexer{URL: testenv.Elasticsearch(tb)}}
	if variant == "openinference" {
		writer = asOpenInference{writer}
	}
	c.index(writer, options)
	c.board = newDashboard(tb, c.space, c.ledger)
	return c
}

// restart keeps the cache folder, and empties Redis and Elasticsearch's cache of requests. It reads nothing ahead, which would slow the baseline.
func (c *cluster) restart() { c.start(c.program, "--cache-dir", c.folder, "--content-cache-size", "0") }

func (c *cluster) start(program harness.Program, flags ...string) {
	if c.server != nil {
		c.server.Stop()
	}
	c.redis.Restart()
	harness.AskElasticsearch(c.tb, http.MethodPost, "/"+c.stream()+"/_cache/clear?request=true", nil)
	c.server = program.Start(c.tb, slices.Concat([]string{
		"serve", "--elasticsearch", testenv.Elasticsearch(c.tb), "--redis", c.redis.URL, "--metrics-listen", c.metrics,
	}, harness.PriceFlags(c.tb), flags)...)
}

func (c *cluster) startEmpty(flags ...string) {
	c.folder = c.tb.TempDir()
	c.start(c.program, append(flags, "--cache-dir", c.folder)...)
}

func (c *cluster) client() harness.Client { return c.server.Reader(c.tb, c.space) }

func (c *cluster) stream() string { return "traces-agent_builder.otel-" + c.space }

// index leaves a stream as it is if an earlier run filled it.
func (c *cluster) index(writer store.Writer, options corpus.Options) {
	var documents int64
	for batch, rounds := range corpus.Batches(options) {
		c.ledger, documents = append(c.ledger, rounds...), documents+int64(len(batch.Records))
	}
	switch held := harness.AskElasticsearch(c.tb, http.MethodGet, "/"+c.stream()+"/_count?ignore_unavailable=true", nil).Get("count").Int(); held {
	case documents:
	case 0:
		if _, err := corpus.Write(c.tb.Context(), writer, options); err != nil {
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
	bareFetch := c.catchUp()
	c.dashboards()
	c.viewers(viewers)
	r := newReads(c.tb, c.server, c.space, c.ledger, &c.windows)
	c.beside("a page of traces", func() func() { return r.ask("TracePage") }, c.pageDirectly)
	c.beside("one trace", func() func() { return r.ask("OneTrace") }, func() func() { return c.traceDirectly(r.nextRound()) })
	quickRuns := min(3*c.runs, 9) // as many at each size
	for _, name := range append([]string{"TokensByModel", "LatencySeries", "SessionPage"}, ownerReadNames...) {
		report(c.tb, c.label+name, "%10s", ms(median(quickRuns, func() func() { return r.ask(name) })))
	}
	compare(c.tb, c.label+"an attribute that is not held, read ahead", once(c.byRootAttribute), bareFetch)
	report(c.tb, c.label+"the same again", "%10s", ms(median(c.runs, c.byRootAttribute)))
	report(c.tb, c.label+"peak memory", "%d MB", c.server.PeakMemory()/1e6)
	held := harness.AskElasticsearch(c.tb, http.MethodGet, "/"+c.stream()+"/_stats/store,docs", nil).Get("_all.primaries")
	report(c.tb, c.label+"disk", "%d bytes a span", held.Get("store.size_in_bytes").Int()/held.Get("docs.count").Int())
	report(c.tb, c.label+"cache folder", "%d bytes a span", sizeOf(c.tb, c.folder)/held.Get("docs.count").Int())

	c.restart()
	c.waitUntilHeld()
	compare(c.tb, c.label+"an attribute that is not held, fetched", median(3, c.byRootAttribute), bareFetch)
	compare(c.tb, c.label+"the same, on model calls", median(3, c.byCallAttribute), bareFetch)
	askTwins(c.tb, c.label, quickRuns, &c.windows, func() harness.Client { c.restart(); return c.client() }, c.askTwin)
	c.coldDashboards()
	c.withDefaultCollector()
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

func (c *cluster) askTwin(q twin, w window) time.Duration {
	return once(func() func() {
		reply := harness.AskElasticsearch(c.tb, http.MethodPost, "/_query", c.statement(w, q.ESQL))
		return func() { expectRows(c.tb, q, reply.Get("values.#").Int()) }
	})
}

func (c *cluster) statement(w window, stages string) harness.Variables {
	return harness.Variables{
		"query":  "FROM " + c.stream() + " | WHERE @timestamp >= ?from AND @timestamp < ?to | " + stages,
		"params": []harness.Variables{{"from": w.from}, {"to": w.to}},
	}
}

func (c *cluster) askDashboard() (check func()) { return c.board.ask(c.client(), c.windows.next()) }

func (c *cluster) plainDashboards() time.Duration {
	return median(c.runs/3+1, func() func() { return c.board.askDirectly(c.windows.next()) })
}

func (c *cluster) coldDashboards() {
	for _, start := range []struct {
		work string
		run  func()
	}{
		{"the first dashboard after a restart", c.restart},
		{"the first dashboard from nothing", func() { c.startEmpty() }},
		{"the first dashboard with --cache-size 0", func() { c.startEmpty("--cache-size", "0") }},
	} {
		ours, baseline := medians(c.runs/4+1, func() time.Duration { start.run(); return once(c.askDashboard) }, c.plainDashboards)
		compare(c.tb, c.label+start.work, ours, baseline)
	}
	compare(c.tb, c.label+"later ones with --cache-size 0", median(c.runs, c.askDashboard), c.plainDashboards())
}

// besideOtherBuild times the first dashboard of servers that hold nothing.
func (c *cluster) besideOtherBuild() {
	other := c.program
	other.Path = *otherBuild
	for work, flags := range map[string][]string{"from nothing": nil, "with --cache-size 0": {"--cache-size", "0"}} {
		ours, theirs := medians(c.runs,
			func() time.Duration { c.startEmpty(flags...); return once(c.askDashboard) },
			func() time.Duration { c.start(other); return once(c.askDashboard) })
		compare(c.tb, c.label+"the first dashboard "+work+", against the other build", ours, theirs)
	}
}

func (c *cluster) dashboards() {
	warm, baseline := medians(c.runs/3+1, c.turn(c.askDashboard), c.plainDashboards)
	compare(c.tb, c.label+"dashboard, warm", warm, baseline)
	report(c.tb, c.label+"peak memory so far", "%d MB", c.server.PeakMemory()/1e6)
}

// live times the dashboard of the week up to now, with new spans before each request.
func (c *cluster) live() {
	c.startEmpty()
	c.waitUntilComplete()
	client, seed := c.client(), uint64(100)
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

// unsequenced times the dashboard through a proxy that refuses sequence numbers.
func (c *cluster) unsequenced() {
	target, err := url.Parse(testenv.Elasticsearch(c.tb))
	if err != nil {
		c.tb.Fatal(err)
	}
	forward := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !testenv.RefuseSequenceNumbers(w, r) {
			forward.ServeHTTP(w, r)
		}
	}))
	c.tb.Cleanup(proxy.Close)
	c.label += "without sequence numbers, "
	c.startEmpty("--elasticsearch", proxy.URL, "--content-cache-size", "0")
	c.waitUntilComplete()
	c.dashboards()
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
	roots := harness.AskElasticsearch(c.tb, http.MethodPost, "/_query",
		c.statement(w, "WHERE parent_span_id IS NULL | SORT @timestamp DESC | LIMIT 50 | KEEP trace_id, name, @timestamp, duration"))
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
