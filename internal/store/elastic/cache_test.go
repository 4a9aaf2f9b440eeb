package elastic_test

import (
	"bytes"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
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
	expectLedger(t, open(t, elastic.Config{Config: p.config(), PushdownFrom: 1}), hours(0, 96))
	if loaded := loadedWhole(p.take()); loaded == 0 || loaded > len(messy.ledger)/4 { // about one trace in seven is messy
		t.Errorf("%d of %d traces were loaded", loaded, len(messy.ledger))
	}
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

// caughtUp opens a store that holds all rows of a space.
func caughtUp(t *testing.T, space string, config elastic.Config) *elastic.Store {
	s := open(t, holding(t, config))
	traceNumbers(t, s, space, nil)
	return s
}

func TestASlidingWindowAndASecondReplicaReuseTheSlices(t *testing.T) {
	for name, replica := range map[string]func(elastic.Config) *elastic.Store{
		"of rows": func(config elastic.Config) *elastic.Store { return caughtUp(t, messySpace(t), config) },
		"of sums": func(config elastic.Config) *elastic.Store { return open(t, config) },
	} {
		url := testenv.StartRedis(t).URL
		first := expectLedger(t, replica(elastic.Config{PushdownFrom: 1, Cache: redisAt(t, url)}), hours(10.01, 60.01))
		second := expectLedger(t, replica(elastic.Config{PushdownFrom: 1, Cache: redisAt(t, url)}), hours(10.02, 60.02))
		if first.CacheHits.Load() != 0 || first.CacheMisses.Load() != 3 || second.CacheMisses.Load() != 0 || second.CacheHits.Load() != 3 {
			t.Errorf("%s: %d hits and %d misses, then %d and %d", name,
				first.CacheHits.Load(), first.CacheMisses.Load(), second.CacheHits.Load(), second.CacheMisses.Load())
		}
	}
}

func TestALateSpanSpoilsOnlyItsDay(t *testing.T) {
	space, writer := testenv.Space(t), indexer.Indexer{URL: testenv.Elasticsearch(t)}
	const noon = 12 * 60
	index(t, writer, space, call(noon, tokens(int64(1))), call(3*noon, tokens(int64(10))), call(5*noon, tokens(int64(100))))
	s := caughtUp(t, space, elastic.Config{Cache: cache.NewLocal()})
	inputByGroup(t, s, tokensByModel(space, hours(0, 72)))
	index(t, writer, space, call(3*noon+1, tokens(int64(1000))))
	got, tally := inputByGroup(t, s, tokensByModel(space, hours(0, 72)))
	if got["m"] != 1111 || tally.CacheHits.Load() != 2 || tally.CacheMisses.Load() != 1 {
		t.Errorf("got %v with %d hits and %d misses, want 1111 with 2 and 1", got, tally.CacheHits.Load(), tally.CacheMisses.Load())
	}
}

func TestACachedSumFollowsWhatRowsDoNotHold(t *testing.T) {
	replyEnding := func(reason string) string {
		return `[{"role":"assistant","parts":[],"finish_reason":"` + reason + `"}]`
	}
	for key, c := range map[string]struct {
		by     query.Grouping
		values [2]string
		groups [2]string
	}{
		"gen_ai.output.messages": {query.Grouping{Fields: []query.Field{query.FinishReason}}, [2]string{replyEnding("stop"), replyEnding("length")}, [2]string{"stop", "length"}},
		"gen_ai.prompt.name":     {query.Grouping{Attributes: []query.Attribute{{Key: "gen_ai.prompt.name", On: query.Own}}}, [2]string{"a", "b"}, [2]string{`"a"`, `"b"`}},
	} {
		space, asked := testenv.Space(t), call(1, with(tokens(int64(7)), key, c.values[0]))
		index(t, indexer.Indexer{URL: testenv.Elasticsearch(t)}, space, asked)
		shared, a := cache.NewLocal(), tokensByModel(space, hours(0, 24))
		a.GroupBy = c.by
		s := caughtUp(t, space, elastic.Config{Cache: shared})
		expect := func(s *elastic.Store, group string, hits int64) {
			t.Helper()
			if got, tally := inputByGroup(t, s, a); !maps.Equal(got, map[string]int64{group: 7}) || tally.CacheHits.Load() != hits {
				t.Errorf("%s: got %v with %d hits, want %s with %d", key, got, tally.CacheHits.Load(), group, hits)
			}
		}
		expect(s, c.groups[0], 0)
		expect(s, c.groups[0], 1)
		rewrite(t, space, asked.SpanID, func(attributes map[string]any) { attributes[key] = c.values[1] })
		traceNumbers(t, s, space, nil)
		expect(s, c.groups[1], 0)
		expect(caughtUp(t, space, elastic.Config{Cache: shared}), c.groups[1], 0)
	}
}

func TestASpanThatArrivesAfterTheAuditCountsOnce(t *testing.T) {
	space, writer, p := testenv.Space(t), indexer.Indexer{URL: testenv.Elasticsearch(t)}, newProxy(t, httptest.NewServer)
	root := run(1, "user-1")
	child := below(root, call(2, tokens(int64(100))))
	index(t, writer, space, root, child)
	var once sync.Once
	p.inject(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.Contains(bodyOf(r), "slot =") {
			once.Do(func() { index(t, writer, space, child) })
		}
		return false
	})
	got, _ := inputByGroup(t, open(t, elastic.Config{Config: p.config(), PushdownFrom: 1}), tokensByModel(space, hours(0, 24)))
	if once.Do(func() { t.Error("nothing was added up") }); got["m"] != 100 {
		t.Errorf("got %v, want 100", got)
	}
}

func TestACopyFarAwayInTimeCountsOnce(t *testing.T) {
	space, first := testenv.Space(t), call(1, tokens(int64(100)))
	again := first
	again.Start, again.End = first.Start.Add(30*time.Hour), first.End.Add(30*time.Hour)
	index(t, indexer.Indexer{URL: testenv.Elasticsearch(t)}, space, first, again, call(2, tokens(int64(1))), call(3, tokens(int64(1))), call(31*60, tokens(int64(10))))
	inEveryWay(t, elastic.Config{}, func(t *testing.T, s *elastic.Store) {
		for within, want := range map[query.Range]int64{hours(0, 24): 2, hours(24, 48): 110, hours(0, 48): 112} {
			if got, _ := inputByGroup(t, s, tokensByModel(space, within)); got["m"] != want {
				t.Errorf("%v: got %v, want %d", within, got, want)
			}
		}
	})
}

func TestEachSpanIsFetchedOnceForAllViewersAndQuestions(t *testing.T) {
	space, p := messySpace(t), newProxy(t, httptest.NewServer)
	s := open(t, holding(t, elastic.Config{Config: p.config()}))
	fetches := func() (count int) {
		for _, request := range p.take() {
			count += bytes.Count(request.body, []byte("METADATA _ignored"))
		}
		return count
	}
	var running sync.WaitGroup
	for range 8 {
		running.Go(func() { expectLedger(t, s, hours(0, 96)) })
	}
	if running.Wait(); fetches() > 4 {
		t.Error("the viewers did not share their work")
	}
	inputByUser(t, s, space, hours(3, 50))
	traceNumbers(t, s, space, query.HasSpan{Filter: query.Is(query.Tool, "none")})
	if count := fetches(); count > 0 {
		t.Errorf("other questions fetched %d more pages", count)
	}

	byRoot := tokensByModel(space, hours(0, 96))
	byRoot.GroupBy.Attributes = []query.Attribute{{Key: "kibana.inference.root", On: query.Root}}
	for _, fetched := range []bool{true, false} {
		if got, _ := inputByGroup(t, s, byRoot); !maps.Equal(got, ledgerInput(hours(0, 96))) || fetches() > 0 != fetched {
			t.Errorf("by an attribute that should be fetched (%t): got %v", fetched, got)
		}
	}
}

func TestALookUpOfWhatDoesNotExistLoadsNothing(t *testing.T) {
	space, p := messySpace(t), newProxy(t, httptest.NewServer)
	s := open(t, elastic.Config{Config: p.config()})
	for _, field := range []query.Field{query.Tool, query.Agent, query.User, query.Conversation} {
		page := query.Page{Space: space, Range: query.AllTime, Filter: query.Is(field, "none"), Order: query.Order{By: query.Start, Descending: true}, Limit: 1}
		found, err := s.FindSpans(t.Context(), page)
		if err != nil || len(found) > 0 || slices.ContainsFunc(p.take(), func(r recorded) bool { return bytes.Contains(r.body, []byte("METADATA _ignored")) }) {
			t.Errorf("%s: got %v, %v, or rows were fetched", field, found, err)
		}
	}
}

func TestPrivateResultsStayOutOfTheCache(t *testing.T) {
	server := testenv.StartRedis(t)
	private := tokensByModel(messySpace(t), hours(0, 72))
	private.Private = true
	inputByGroup(t, caughtUp(t, messySpace(t), elastic.Config{Cache: redisAt(t, server.URL)}), private)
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
	peer := redis.NewClient(options)
	t.Cleanup(func() { _ = peer.Close() })
	return peer
}

func TestTroubleWithRedisCostsSpeedOnly(t *testing.T) {
	server := testenv.StartRedis(t)
	replica := func() store.Reader {
		return caughtUp(t, messySpace(t), elastic.Config{Cache: redisAt(t, server.URL)})
	}
	expectLedger(t, replica(), hours(0, 72))

	peer := redisClient(t, server.URL)
	keys := peer.Keys(t.Context(), "*").Val()
	if len(keys) != 3 {
		t.Fatalf("Redis holds %v, want three days", keys)
	}
	peer.Set(t.Context(), keys[0], peer.Get(t.Context(), keys[1]).Val(), 0) // a good value under the wrong key
	peer.SetRange(t.Context(), keys[1], 60, "\x07\x07")
	peer.Del(t.Context(), keys[2])
	peer.LPush(t.Context(), keys[2], "garbage")
	if tally := expectLedger(t, replica(), hours(0, 72)); tally.CacheHits.Load() != 0 {
		t.Errorf("%d damaged entries were used", tally.CacheHits.Load())
	}

	server.Pause()
	expectLedger(t, caughtUp(t, messySpace(t), elastic.Config{Cache: redisAt(t, "redis://"+server.Address)}), hours(0, 72)) // with the usual timeout
	server.Kill()
	expectLedger(t, replica(), hours(0, 72))
}
