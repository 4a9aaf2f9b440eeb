package acceptance

import (
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"spangraph/internal/testenv"
	"spangraph/test/harness"
)

// work is what a reply says that it took.
type work struct{ requests, hits, misses int64 }

func backendWork(t *testing.T, reply gjson.Result) work {
	t.Helper()
	report := reply.Get("extensions")
	if report.Get("durationMs").Float() <= 0 {
		t.Fatalf("the extensions do not tell the work done: %s", report.Raw)
	}
	return work{report.Get("backendRequests").Int(), report.Get("cacheHits").Int(), report.Get("cacheMisses").Int()}
}

// checkReplicas keeps no rows, so that all traffic is that of the questions.
func (w messyWeek) checkReplicas(t *testing.T, flags []string) {
	meter, redis := harness.NewMeter(t, testenv.Elasticsearch(t)), testenv.StartRedis(t)
	replica := func() harness.Client {
		return w.client(t, harness.Start(t, append([]string{"serve", "--elasticsearch", meter.URL, "--redis", redis.URL, "--cache-size", "0"}, flags...)...))
	}
	ask := func(client harness.Client) (told work, seen harness.Traffic) {
		seen = meter.During(func() { told = backendWork(t, w.expectTokensByModel(t, client)) })
		return told, seen
	}

	first := replica()
	cold, coldTraffic := ask(first)
	if cold.misses == 0 || cold.hits > 0 || cold.requests != coldTraffic.Requests {
		t.Errorf("the first time: the reply says %+v, and Elasticsearch saw %+v", cold, coldTraffic)
	}
	for name, client := range map[string]harness.Client{"the second time": first, "on a second replica": replica()} {
		warm, traffic := ask(client)
		t.Logf("%s: %+v %+v, after %+v %+v", name, warm, traffic, cold, coldTraffic)
		if warm.hits == 0 || warm.misses > 0 || traffic.Bytes > coldTraffic.Bytes/5 {
			t.Errorf("%s: %+v and %+v, against %+v at first", name, warm, traffic, coldTraffic)
		}
	}

	slide := func(by time.Duration) harness.Traffic {
		return meter.During(func() {
			first.With(object{"range": between(corpusEnd.Add(-6*day-by), corpusEnd.Add(-by))}).Query(t, operation(t, "dashboard.graphql"))
		})
	}
	if before, after := slide(20*time.Minute), slide(19*time.Minute); after.Bytes > before.Bytes/5 {
		t.Errorf("a window that slid by a minute read %+v, against %+v before", after, before)
	}

	redis.Restart()
	if emptied, _ := ask(replica()); emptied.hits > 0 {
		t.Errorf("with Redis emptied, a new replica still has hits: %+v", emptied)
	}
}

func (w messyWeek) checkPageWork(t *testing.T) {
	meter := harness.NewMeter(t, testenv.Elasticsearch(t))
	// Each measurement has a new server, so that no cache hides the work.
	measure := func(work func(harness.Client)) harness.Traffic {
		client := w.client(t, harness.Start(t, "serve", "--elasticsearch", meter.URL, "--cache-size", "0"))
		return meter.During(func() { work(client) })
	}
	expectFixedRequests(t, func(size int) int64 {
		return measure(func(client harness.Client) { richPage(t, client, size) }).Requests
	})

	newest := func(length time.Duration) harness.Traffic {
		return measure(func(client harness.Client) {
			page := client.With(object{"range": between(corpusEnd.Add(-length), corpusEnd)}).
				Query(t, `query($range: TimeRange) { space { traces(range: $range, first: 100) { nodes { traceId usage { totalTokens } } } } }`)
			harness.Expect(t, page.Get("space.traces.nodes.#"), 100)
		})
	}
	if hours, week := newest(3*time.Hour), newest(7*day); week.Bytes > 2*hours.Bytes || week.Requests > hours.Requests+2 {
		t.Errorf("the newest 100 traces took %+v of a week, and %+v of three hours", week, hours)
	}
}
