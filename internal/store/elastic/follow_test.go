package elastic_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"spangraph/internal/cache"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/elastic"
	"spangraph/internal/store/storetest/indexer"
	"spangraph/internal/testenv"
	"spangraph/internal/trace"
)

// onEveryKindOfIndex gives a new space, and a store that holds rows and caches aggregates.
func onEveryKindOfIndex(t *testing.T, check func(t *testing.T, s *elastic.Store, writer indexer.Indexer, space string)) {
	for _, kind := range []string{"one shard", "three shards", "no sequence numbers"} {
		t.Run(kind, func(t *testing.T) {
			space, writer, p := testenv.Space(t), indexer.Indexer{URL: testenv.Elasticsearch(t)}, newProxy(t, httptest.NewServer)
			switch kind {
			case "no sequence numbers":
				p.inject(testenv.RefuseSequenceNumbers)
			case "three shards":
				if err := writer.Set(t.Context(), space, "index.number_of_shards", 3, "traces", "logs"); err != nil {
					t.Fatal(err)
				}
			}
			check(t, open(t, holding(t, elastic.Config{Config: p.config(), Cache: cache.NewLocal()})), writer, space)
		})
	}
}

func TestAnswersFollowEveryKindOfChange(t *testing.T) {
	onEveryKindOfIndex(t, func(t *testing.T, s *elastic.Store, writer indexer.Indexer, space string) {
		expect := func(after string, byID map[string]int64) {
			t.Helper()
			want := map[string]int64{}
			for id, input := range byID {
				want[trace.Hash(id)] = input
			}
			for range 2 { // the second time from the cache
				if got := inputByUser(t, s, space, hours(0, 2)); !maps.Equal(got, want) {
					t.Errorf("after %s: got %v, want %v", after, got, want)
				}
			}
		}
		first, second := run(1, "user-1"), run(2, "user-2")
		asked := below(second, call(4, tokens(int64(20))))
		index(t, writer, space, first, below(first, call(3, tokens(int64(100)))), second, asked)
		expect("the start", map[string]int64{"user-1": 100, "user-2": 20})

		resumed := below(first, call(20*60, tokens(int64(9000))))
		index(t, writer, space, resumed)
		expect("a run that is resumed 20 hours later", map[string]int64{"user-1": 9100, "user-2": 20})

		rollOver(t, space)
		index(t, writer, space, below(first, call(90*24*60, tokens(int64(1)))))
		expect("a span three months later, in another index", map[string]int64{"user-1": 9101, "user-2": 20})

		rewrite(t, space, second.SpanID, func(attributes map[string]any) { attributes["user.id"] = "erased" })
		expect("an update in place", map[string]int64{"user-1": 9101, "erased": 20})

		rewrite(t, space, asked.SpanID, nil)
		index(t, writer, space, below(second, call(4, tokens(int64(21)))))
		expect("a delete and an add", map[string]int64{"user-1": 9101, "erased": 21})

		for _, user := range []string{"user-5", "gone"} { // the second time no sum of versions changes either
			rewrite(t, space, second.SpanID, nil)
			index(t, writer, space, run(2, user))
			expect("a delete and an add that change only the user", map[string]int64{"user-1": 9101, user: 21})
		}

		rewrite(t, space, resumed.SpanID, nil)
		expect("a delete outside the range", map[string]int64{"user-1": 101, "gone": 21})

		streams := admin(t, "GET", writer.URL+"/_resolve/index/traces-agent_builder.otel-"+space, "")["data_streams"].([]any)
		admin(t, "DELETE", fmt.Sprint(writer.URL, "/", streams[0].(map[string]any)["backing_indices"].([]any)[0]), "")
		index(t, writer, space, run(1, "user-3"), below(first, call(3, tokens(int64(5)))), run(2, "user-4"))
		expect("a backing index that is loaded again", map[string]int64{"user-3": 6, "user-4": 21})

		if root := loadOne(t, s, space, first.TraceID, store.Events).Root; root.User.ID != "user-3" {
			t.Errorf("got the user %+v", root.User)
		}
	})
}

func TestAReplacementShowsThoughItKeepsEveryNumber(t *testing.T) {
	onEveryKindOfIndex(t, func(t *testing.T, s *elastic.Store, writer indexer.Indexer, space string) {
		byErrorAndPrompt := tokensByModel(space, hours(0, 2))
		byErrorAndPrompt.GroupBy = query.Grouping{Fields: []query.Field{query.ErrorType}, Attributes: []query.Attribute{{Key: "gen_ai.prompt.name", On: query.Own}}}
		expect := func(errorType, prompt string) {
			t.Helper()
			got, err := s.Aggregate(t.Context(), []query.Aggregate{byErrorAndPrompt})
			if err != nil || len(got[0]) != 1 || got[0][0].Group != query.GroupOf(errorType, query.GroupValue(prompt)) {
				t.Fatalf("got %+v, %v; want %s and %s", got, err, errorType, prompt)
			}
		}
		failed := func(errorType, prompt string) trace.Record {
			record := call(1, with(tokens(int64(5)), "gen_ai.prompt.name", prompt))
			record.Status = trace.StatusError
			if errorType != "" { // a day later, so outside the range
				record.Events = []trace.Event{{Name: "exception", Time: record.End.Add(24 * time.Hour), Attributes: trace.Attributes{"exception.type": errorType}}}
			}
			return record
		}
		index(t, writer, space, failed("Timeout", "first"), call(600, tokens(int64(1))))
		expect("Timeout", "first")

		rewrite(t, space, call(1, tokens(0)).SpanID, nil)
		index(t, writer, space, failed("", "second"))
		expect("Timeout", "second")

		logs := writer.URL + "/logs-agent_builder.otel-" + space
		replaceInEvent := func(old, text string) {
			event := admin(t, "GET", logs+"/_search", "")["hits"].(map[string]any)["hits"].([]any)[0].(map[string]any)
			admin(t, "DELETE", fmt.Sprint(writer.URL, "/", event["_index"], "/_doc/", event["_id"], "?refresh=true"), "")
			source, _ := json.Marshal(event["_source"])
			admin(t, "POST", logs+"/_doc?refresh=true", strings.Replace(string(source), old, text, 1))
		}
		replaceInEvent("Timeout", "Refusal")
		expect("Refusal", "second")

		own, other := call(1, tokens(0)).TraceID, call(2, tokens(0)).TraceID
		replaceInEvent(own, other)
		expect("", "second")
		replaceInEvent(other, own) // at a time in which the trace had nothing
		expect("Refusal", "second")
	})
}

func TestASpanThatIsMovedToATraceOfAnotherDay(t *testing.T) {
	onEveryKindOfIndex(t, func(t *testing.T, s *elastic.Store, writer indexer.Indexer, space string) {
		root, late := run(1, "user-1"), call(48*60, tokens(int64(7)))
		index(t, writer, space, root, late)
		inputByUser(t, s, space, hours(0, 2))
		rewrite(t, space, late.SpanID, nil)
		index(t, writer, space, below(root, late))
		if got := inputByUser(t, s, space, hours(0, 2)); !maps.Equal(got, map[string]int64{trace.Hash("user-1"): 7}) {
			t.Errorf("got %v", got)
		}
	})
}

func TestRandomChangesLeaveTheAnswersOfAFreshServer(t *testing.T) {
	onEveryKindOfIndex(t, func(t *testing.T, s *elastic.Store, writer indexer.Indexer, space string) {
		random := rand.New(rand.NewPCG(testenv.Seed(t), 0))
		var spans []trace.Record
		add := func() {
			record := call(random.IntN(72*60), with(tokens(random.Int64N(1000)), "user.id", fmt.Sprint("user-", random.IntN(4)), "gen_ai.prompt.name", fmt.Sprint(random.IntN(3))))
			record.TraceID, record.SpanID = fmt.Sprintf("%032x", random.IntN(25)), fmt.Sprintf("%016x", len(spans)+1)
			if other := random.IntN(3*len(spans) + 1); other < len(spans) {
				record = below(spans[other], record)
			}
			if random.IntN(5) == 0 { // its type of error lies in the logs stream
				record.Status = trace.StatusError
				record.Events = []trace.Event{{Name: "exception", Time: record.End, Attributes: trace.Attributes{"exception.type": "Timeout"}}}
			}
			spans = append(spans, record)
			index(t, writer, space, record)
		}
		for step := range 25 {
			for range 1 + random.IntN(3) {
				switch choice := random.IntN(20); {
				case choice < 10 || len(spans) == 0:
					add()
				case choice < 12:
					rewrite(t, space, spans[random.IntN(len(spans))].SpanID, nil)
				case choice < 16:
					span := spans[random.IntN(len(spans))]
					rewrite(t, space, span.SpanID, nil)
					span.Events, span.Attributes["gen_ai.prompt.name"] = nil, fmt.Sprint("again at ", step)
					index(t, writer, space, span)
				case choice < 19:
					rewrite(t, space, spans[random.IntN(len(spans))].SpanID, func(attributes map[string]any) { attributes["gen_ai.prompt.name"] = fmt.Sprint("at ", step) })
				default:
					rollOver(t, space)
				}
			}
			from := float64(random.IntN(48))
			a := query.Aggregate{
				Subject: []query.Subject{query.Spans, query.Traces}[random.IntN(2)], Spaces: []string{space}, Range: hours(from, from+float64(1+random.IntN(48))),
				GroupBy:  query.Grouping{Fields: []query.Field{query.User, query.ErrorType}, Attributes: []query.Attribute{{Key: "gen_ai.prompt.name", On: query.Own}}[:random.IntN(2)]},
				Measures: query.Measures{Usage: true, Extent: true},
			}
			got, err := s.Aggregate(t.Context(), []query.Aggregate{a})
			want, freshErr := open(t, elastic.Config{}).Aggregate(t.Context(), []query.Aggregate{a})
			if err != nil || freshErr != nil || !reflect.DeepEqual(got[0].ByKey(a.Measures), want[0].ByKey(a.Measures)) {
				t.Fatalf("step %d, %+v\n   got %v, %v\n  want %v, %v", step, a, got, err, want, freshErr)
			}
		}
	})
}

func TestListenersHearOfOldSpans(t *testing.T) {
	onEveryKindOfIndex(t, func(t *testing.T, s *elastic.Store, writer indexer.Indexer, space string) {
		index(t, writer, space, call(600, tokens(int64(1))))
		changes, err := s.Watch(t.Context(), space)
		if err != nil {
			t.Fatal(err)
		}
		imported := call(1, tokens(int64(1)))
		index(t, writer, space, imported)
		select {
		case ids := <-changes:
			if len(ids) != 1 || ids[0] != imported.TraceID {
				t.Errorf("got %v", ids)
			}
		case <-time.After(time.Minute):
			t.Error("nothing was heard")
		}
	})
}

func TestOnceCaughtUpAnOldIndexIsLeftAlone(t *testing.T) {
	space, writer, p := testenv.Space(t), indexer.Indexer{URL: testenv.Elasticsearch(t)}, newProxy(t, httptest.NewServer)
	index(t, writer, space, call(1, tokens(int64(1))))
	rollOver(t, space)
	index(t, writer, space, call(30*24*60, tokens(int64(10))))
	s, recent := open(t, holding(t, elastic.Config{Config: p.config()})), hours(29*24, 31*24)
	inputByUser(t, s, space, hours(0, 24))
	inputByUser(t, s, space, recent)
	p.take()
	if _, err := s.Watch(t.Context(), space); err != nil {
		t.Fatal(err)
	}
	if got := inputByUser(t, s, space, recent); got[""] != 10 {
		t.Errorf("got %v", got)
	}
	for _, request := range p.take() {
		if body := string(request.body); strings.Contains(body, "-000001") || strings.Contains(body, `"traces-agent_builder.otel-`+space) || request.path == "/_query" {
			t.Errorf("%s opens it: %s", request.path, body)
		}
	}
}

func TestWithoutSequenceNumbersAnOldIndexIsHashedOnlyWhereAQuestionReaches(t *testing.T) {
	space, writer, p := testenv.Space(t), indexer.Indexer{URL: testenv.Elasticsearch(t)}, newProxy(t, httptest.NewServer)
	p.inject(func(w http.ResponseWriter, r *http.Request) bool {
		if body := bodyOf(r); strings.Contains(body, "SHA256") { // as on a cluster that cuts its results
			body = strings.Replace(body, "LIMIT 10000", "LIMIT 2", 1)
			r.Body, r.ContentLength = io.NopCloser(strings.NewReader(body)), int64(len(body))
		}
		return testenv.RefuseSequenceNumbers(w, r)
	})
	for hour := range 5 {
		index(t, writer, space, run(60*hour, "user"))
	}
	rollOver(t, space)
	s := open(t, elastic.Config{Config: p.config()})
	for reach, want := range map[query.Range]int{hours(0, 5): 3, hours(1.5, 2.5): 1, hours(30, 31): 0} {
		inputByUser(t, s, space, hours(0, 5))
		p.take()
		inputByUser(t, s, space, reach)
		if got := len(slices.DeleteFunc(p.take(), func(r recorded) bool { return !bytes.Contains(r.body, []byte("SHA256")) })); got != want {
			t.Errorf("%v takes %d statements, want %d", reach, got, want)
		}
	}

	// A poll since the request began does not reach far enough for its questions.
	space, s = testenv.Space(t), open(t, holding(t, elastic.Config{Config: p.config()}))
	index(t, writer, space, run(0, "user"), run(240, "user"))
	inputByUser(t, s, space, hours(4, 5))
	rewrite(t, space, run(240, "").SpanID, nil)
	index(t, writer, space, run(240, "erased"))
	ctx, _ := store.WithTally(t.Context())
	if _, err := s.Watch(ctx, space); err != nil {
		t.Fatal(err)
	}
	for i, user := range []string{"user", "erased"} {
		a := query.Aggregate{Subject: query.Traces, Spaces: []string{space}, Range: hours(float64(4*i), float64(4*i+1)), GroupBy: query.Grouping{Fields: []query.Field{query.User}}}
		if got, err := s.Aggregate(ctx, []query.Aggregate{a}); err != nil || len(got[0]) != 1 || got[0][0].Group != query.GroupOf(trace.Hash(user)) {
			t.Errorf("got %v, %v; want %s", got, err, user)
		}
	}
}

func TestNothingIsKeptFromACopyOfAShardThatLags(t *testing.T) {
	space, behind, p := testenv.Space(t), testenv.Space(t), newProxy(t, httptest.NewServer)
	writer, root := indexer.Indexer{URL: testenv.Elasticsearch(t)}, run(1, "user-1")
	s := open(t, holding(t, elastic.Config{Config: p.config(), Cache: cache.NewLocal()}))
	index(t, writer, space, root)
	index(t, writer, behind, root, call(0, tokens(int64(0)))) // so that both have the same fields
	var sum int64
	for n := 2; n < 4; n++ { // first while catching up, then while following
		late := below(root, call(n, tokens(int64(10))))
		index(t, writer, space, late)
		p.inject(func(_ http.ResponseWriter, r *http.Request) bool { // ES|QL reaches a copy that has not refreshed
			const from = "FROM traces-agent_builder.otel-"
			lagging := strings.NewReplacer(from+space+" METADATA _ignored", from+behind+` METADATA _ignored | WHERE trace_id != \"`+call(0, trace.Attributes{}).TraceID+`\"`)
			body := lagging.Replace(bodyOf(r))
			r.Body, r.ContentLength = io.NopCloser(strings.NewReader(body)), int64(len(body))
			return false
		})
		for _, want := range []int64{sum, sum + 10} {
			if got := inputByUser(t, s, space, hours(0, 24)); got[trace.Hash("user-1")] != want {
				t.Errorf("got %v, want %d", got, want)
			}
			p.inject(nil)
		}
		index(t, writer, behind, late)
		sum += 10
	}
}

func TestAgentTracesOnlyFetchesNoOthers(t *testing.T) {
	space, p := testenv.Space(t), newProxy(t, httptest.NewServer)
	request := func(n int) trace.Record {
		record := call(n, trace.Attributes{})
		record.Name, record.Attributes = "GET /", trace.Attributes{"http.request.method": "GET"}
		return record
	}
	writer := indexer.Indexer{URL: testenv.Elasticsearch(t)}
	index(t, writer, space, request(1), request(2), below(request(2), call(3, tokens(int64(5)))))
	s := open(t, holding(t, elastic.Config{Config: p.config(), Rules: trace.Rules{AgentTracesOnly: true}}))
	if got := fmt.Sprint(traceNumbers(t, s, space, nil)); got != "[2]" || loadedWhole(p.take()) != 1 {
		t.Errorf("got %s, or more than it was fetched", got)
	}
	index(t, writer, space, request(4), below(request(1), call(5, tokens(int64(5)))))
	if got := fmt.Sprint(traceNumbers(t, s, space, nil)); got != "[1 2]" || loadedWhole(p.take()) != 1 {
		t.Errorf("got %s, or more than one was fetched", got)
	}
}
