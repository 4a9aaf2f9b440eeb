package elastic_test

import (
	"bytes"
	"io"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"spangraph/internal/cache"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/elastic"
	"spangraph/internal/store/storetest/indexer"
	"spangraph/internal/testenv"
	"spangraph/internal/trace"
)

func expectLedger(t *testing.T, reader store.Reader, within query.Range) *store.Tally {
	t.Helper()
	got, tally := inputByGroup(t, reader, tokensByModel(messySpace(t), within))
	if want := ledgerInput(within); !maps.Equal(got, want) || len(want) == 0 {
		t.Errorf("got %v, want %v", got, want)
	}
	return tally
}

func TestOnlyIrregularTracesAreLoaded(t *testing.T) {
	p := newProxy(t, httptest.NewServer)
	expectLedger(t, open(t, elastic.Config{URL: p.URL, PlainLaneFrom: 1}), hours(0, 96))
	if loaded := loadedWhole(p.take()); loaded == 0 || loaded > len(messy.ledger)/4 { // about one trace in seven is messy
		t.Errorf("%d of %d traces were loaded", loaded, len(messy.ledger))
	}
}

func TestQuestionsAboutTracesLoadOnlyPartsOfThePlainOnes(t *testing.T) {
	space, p := messySpace(t), newProxy(t, httptest.NewServer)
	s := open(t, elastic.Config{URL: p.URL, PlainLaneFrom: 1})
	expectFewWhole := func() {
		t.Helper()
		if loaded := loadedWhole(p.take()); loaded == 0 || loaded > len(messy.ledger)/4 {
			t.Errorf("%d of %d traces were loaded whole", loaded, len(messy.ledger))
		}
	}

	want, longest := map[string]int64{}, messy.ledger[0]
	for _, round := range messy.ledger {
		for _, call := range round.Calls {
			want[round.User] += call.Input
		}
		if round.Duration > longest.Duration {
			longest = round
		}
	}
	for _, byUser := range []query.Aggregate{{Subject: query.Traces}, {Subject: query.Spans, Filter: query.Is(query.Kind, trace.KindModel)}} {
		byUser.Spaces, byUser.Range, byUser.GroupBy.Fields, byUser.Measures.Usage = []string{space}, hours(0, 96), []query.Field{query.User}, true
		if got, _ := inputByGroup(t, s, byUser); !maps.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", byUser.Subject, got, want)
		}
		expectFewWhole()
	}

	hits, err := s.FindTraces(t.Context(), longestFirst(space, hours(0, 96), 1))
	if err != nil || len(hits) != 1 || hits[0].Item.TraceID != longest.TraceID || hits[0].Item.SpanCount != longest.Spans {
		t.Errorf("got %+v, %v; want %s with %d spans", hits, err, longest.TraceID, longest.Spans)
	}
	expectFewWhole()
}

// loadedWhole counts the traces of which all rows were asked for.
func loadedWhole(requests []recorded) (traces int) {
	for _, request := range requests {
		if body := string(request.body); strings.Contains(body, "METADATA _ignored") && strings.Contains(body, "`span_id`") {
			traces += len(regexp.MustCompile(`"[0-9a-f]{32}"`).FindAllString(body, -1))
		}
	}
	return traces
}

func TestASlidingWindowAndASecondReplicaReuseTheSlices(t *testing.T) {
	url := testenv.StartRedis(t).URL
	first := expectLedger(t, open(t, elastic.Config{PlainLaneFrom: 1, Cache: redisAt(t, url)}), hours(10.01, 60.01))
	second := expectLedger(t, open(t, elastic.Config{PlainLaneFrom: 1, Cache: redisAt(t, url)}), hours(10.02, 60.02))
	if first.CacheHits.Load() != 0 || second.CacheMisses.Load() != 0 || second.CacheHits.Load() != first.CacheMisses.Load() {
		t.Errorf("%d hits and %d misses, then %d and %d",
			first.CacheHits.Load(), first.CacheMisses.Load(), second.CacheHits.Load(), second.CacheMisses.Load())
	}
	if requests := second.Requests.Load(); requests > 6 { // the census, the mapping, and two for each edge
		t.Errorf("the warm aggregate took %d requests", requests)
	}
}

func TestALateSpanSpoilsOnlyItsNeighbourhood(t *testing.T) {
	space, writer := testenv.Space(t), indexer.Indexer{URL: testenv.Elasticsearch(t)}
	s := open(t, elastic.Config{Cache: cache.NewLocal()})
	const noon = 12 * 60
	index(t, writer, space, call(noon, tokens(int64(1))), call(3*noon, tokens(int64(10))), call(5*noon, tokens(int64(100))))
	inputByGroup(t, s, tokensByModel(space, hours(0, 72)))
	index(t, writer, space, call(3*noon+1, tokens(int64(1000))))
	got, tally := inputByGroup(t, s, tokensByModel(space, hours(0, 72)))
	if got["m"] != 1111 || tally.CacheHits.Load() != 2 || tally.CacheMisses.Load() != 1 {
		t.Errorf("got %v with %d hits and %d misses, want 1111 with 2 and 1", got, tally.CacheHits.Load(), tally.CacheMisses.Load())
	}
}

func TestASpanThatArrivesAfterTheAuditCountsOnce(t *testing.T) {
	root, child := call(1, trace.Attributes{}), call(1, tokens(int64(100)))
	root.Name, root.Attributes, child.SpanID, child.ParentID = "m", trace.Attributes{"gen_ai.operation.name": "invoke_agent"}, "000000000000000c", root.SpanID
	for subject, field := range map[query.Subject]query.Field{query.Spans: query.Model, query.Traces: query.Name} {
		space, writer, p := testenv.Space(t), indexer.Indexer{URL: testenv.Elasticsearch(t)}, newProxy(t, httptest.NewServer)
		index(t, writer, space, root, child)
		statements := 0
		p.inject(func(_ http.ResponseWriter, r *http.Request) bool {
			if r.URL.Path == "/_query" {
				if statements++; statements == 5 { // the audit has four
					index(t, writer, space, child)
				}
			}
			return false
		})
		a := query.Aggregate{
			Subject: subject, Spaces: []string{space}, Range: hours(0, 24),
			GroupBy: query.Grouping{Fields: []query.Field{field}}, Measures: query.Measures{Usage: true},
		}
		if got, _ := inputByGroup(t, open(t, elastic.Config{URL: p.URL, PlainLaneFrom: 1}), a); got["m"] != 100 || statements < 10 {
			t.Errorf("%s: got %v after %d statements, want 100 after a second audit", subject, got, statements)
		}
	}
}

func TestEqualWorkAtOneTimeRunsOnce(t *testing.T) {
	const viewers = 8
	space, p := messySpace(t), newProxy(t, httptest.NewServer)
	s := open(t, elastic.Config{URL: p.URL, Cache: cache.NewLocal()})
	var censuses sync.WaitGroup
	censuses.Add(viewers)
	p.inject(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/_msearch" && !isRecount(r) {
			censuses.Done()
		} else {
			censuses.Wait()
			time.Sleep(300 * time.Millisecond) // for the last viewer to join
		}
		return false
	})
	var running sync.WaitGroup
	for range viewers {
		running.Go(func() { expectLedger(t, s, hours(24, 48)) })
	}
	running.Wait()
	if requests := len(p.take()) - viewers; requests > 2*4 { // alone: a recount, the mapping, a stretch and its rows
		t.Errorf("%d viewers of %s made %d requests besides their censuses", viewers, space, requests)
	}
}

func isRecount(r *http.Request) bool {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return bytes.Contains(body, []byte(`"preference"`))
}

func TestNothingIsCachedWhileACopyOfAShardLags(t *testing.T) {
	space, behind, p := testenv.Space(t), testenv.Space(t), newProxy(t, httptest.NewServer)
	writer, early, late := indexer.Indexer{URL: testenv.Elasticsearch(t)}, call(1, tokens(int64(1))), call(2, tokens(int64(10)))
	index(t, writer, space, early, late)
	index(t, writer, behind, early)
	// ES|QL, and one preference, reach a copy that has not refreshed.
	const stream, preferred = "FROM traces-agent_builder.otel-", `","preference":"census5"`
	lagging := strings.NewReplacer(stream+space, stream+behind, space+preferred, behind+preferred)
	p.inject(func(_ http.ResponseWriter, r *http.Request) bool {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(strings.NewReader(lagging.Replace(string(body))))
		return false
	})
	s := open(t, elastic.Config{URL: p.URL, Cache: cache.NewLocal()})
	for _, want := range []int64{1, 11} {
		if got, _ := inputByGroup(t, s, tokensByModel(space, hours(0, 24))); got["m"] != want {
			t.Errorf("got %v, want %d", got, want)
		}
		p.inject(nil)
	}
}

func TestPrivateResultsStayOutOfTheCache(t *testing.T) {
	server := testenv.StartRedis(t)
	private := tokensByModel(messySpace(t), hours(0, 72))
	private.Private = true
	s, page := open(t, elastic.Config{PlainLaneFrom: math.MaxInt, Cache: redisAt(t, server.URL)}), longestFirst(messySpace(t), hours(0, 72), 5)
	inputByGroup(t, s, private)
	page.Private = true
	tracesOn(t, s, page)
	if keys := redisClient(t, server.URL).Keys(t.Context(), "*").Val(); len(keys) > 0 {
		t.Errorf("Redis holds %v", keys)
	}
}

func redisClient(t *testing.T, url string) *redis.Client {
	t.Helper()
	options, err := redis.ParseURL(url)
	if err != nil {
		t.Fatal(err)
	}
	client := redis.NewClient(options)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func TestTroubleWithRedisCostsSpeedOnly(t *testing.T) {
	server := testenv.StartRedis(t)
	replica := func() store.Reader {
		return open(t, elastic.Config{PlainLaneFrom: math.MaxInt, Cache: redisAt(t, server.URL)})
	}
	expectLedger(t, replica(), hours(0, 72))

	client := redisClient(t, server.URL)
	keys := client.Keys(t.Context(), "*").Val()
	if len(keys) != 3 {
		t.Fatalf("Redis holds %v, want three days", keys)
	}
	client.Set(t.Context(), keys[0], client.Get(t.Context(), keys[1]).Val(), 0) // a good value under the wrong key
	client.SetRange(t.Context(), keys[1], 60, "\x07\x07")
	client.Del(t.Context(), keys[2])
	client.LPush(t.Context(), keys[2], "garbage")
	if tally := expectLedger(t, replica(), hours(0, 72)); tally.CacheHits.Load() != 0 {
		t.Errorf("%d damaged entries were used", tally.CacheHits.Load())
	}

	server.Pause()
	expectLedger(t, open(t, elastic.Config{Cache: redisAt(t, "redis://"+server.Address)}), hours(0, 72)) // with the usual timeout
	server.Kill()
	expectLedger(t, replica(), hours(0, 72))
}
