package elastic_test

import (
	"bytes"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/elastic"
	"spangraph/internal/store/storetest/indexer"
	"spangraph/internal/testenv"
	"spangraph/internal/trace"
)

func inputOfGroups(space string, subject query.Subject, key string) query.Aggregate {
	return query.Aggregate{
		Subject: subject, Spaces: []string{space}, Range: hours(0, 1), Measures: query.Measures{Usage: true},
		GroupBy: query.Grouping{Attributes: []query.Attribute{{Key: key, On: query.Own}}},
	}
}

// inputByAttribute adds up the input tokens of traces or spans, and says whether the cluster was asked for the attribute.
func inputByAttribute(t *testing.T, p *proxy, s store.Reader, space string, subject query.Subject, key string) (sums map[string]int64, fetched bool) {
	t.Helper()
	p.take()
	sums, _ = inputByGroup(t, s, inputOfGroups(space, subject, key))
	return sums, slices.ContainsFunc(p.take(), func(r recorded) bool { return bytes.Contains(r.body, []byte("attributes."+key)) })
}

// variants has a trace of each shape: with a root, with a parent that is elsewhere, with two roots, and with a root that says nothing.
func variants() []trace.Record {
	step := func(n int, variant string) trace.Record {
		record := run(n, "u")
		record.Attributes["app.variant"] = variant
		return record
	}
	using := func(parent trace.Record, n int, input int64, variant string) trace.Record {
		return below(parent, call(n, with(tokens(input), "app.variant", variant)))
	}
	rooted, remote, twice, later, silent := step(1, "a"), step(2, "b"), step(3, "c"), step(4, "later"), run(5, "u")
	remote.ParentID, later.TraceID = "00000000000000ff", twice.TraceID
	return []trace.Record{
		rooted, using(rooted, 11, 1, "child"), remote, using(remote, 12, 10, "child"),
		twice, later, using(later, 13, 100, "child"), silent, using(silent, 14, 1000, "other"),
	}
}

var (
	inputByVariantOfTrace = map[string]int64{`"a"`: 1, `"b"`: 10, `"c"`: 100, "": 1000}
	inputByVariantOfSpan  = map[string]int64{`"a"`: 0, `"b"`: 0, `"c"`: 0, `"later"`: 0, "": 0, `"child"`: 111, `"other"`: 1000}
)

func TestWhatIsKeptOfRootsDoesNotAnswerForOtherSpans(t *testing.T) {
	space, p := testenv.Space(t), newProxy(t, httptest.NewServer)
	index(t, indexer.Indexer{URL: testenv.Elasticsearch(t)}, space, variants()...)
	s := open(t, holding(t, elastic.Config{Config: p.config(), ContentCacheSize: plenty}))
	for range 2 {
		if sums, _ := inputByAttribute(t, p, s, space, query.Traces, "app.variant"); !maps.Equal(sums, inputByVariantOfTrace) {
			t.Errorf("traces: got %v", sums)
		}
		if sums, _ := inputByAttribute(t, p, s, space, query.Spans, "app.variant"); !maps.Equal(sums, inputByVariantOfSpan) {
			t.Errorf("spans: got %v", sums)
		}
	}
}

func TestTheSmallAttributesOfRootsAreReadAhead(t *testing.T) {
	space, p, records := testenv.Space(t), newProxy(t, httptest.NewServer), variants()
	with(records[0].Attributes, "app.page", strings.Repeat("p", 5000), "user.email", "e")
	index(t, indexer.Indexer{URL: testenv.Elasticsearch(t)}, space, records...)
	s := open(t, holding(t, elastic.Config{Config: p.config(), ContentCacheSize: plenty, ContentCacheFrom: 1}))
	inputByUser(t, s, space, query.AllTime)
	if err := s.ReadAllAhead(); err != nil {
		t.Fatal(err)
	}
	if sums, fetched := inputByAttribute(t, p, s, space, query.Traces, "app.variant"); fetched || !maps.Equal(sums, inputByVariantOfTrace) {
		t.Errorf("traces: got %v; fetched: %v", sums, fetched)
	}
	if sums, _ := inputByAttribute(t, p, s, space, query.Spans, "app.variant"); !maps.Equal(sums, inputByVariantOfSpan) {
		t.Errorf("spans: got %v", sums)
	}
	for _, key := range []string{"app.page", "user.email"} {
		if sums, fetched := inputByAttribute(t, p, s, space, query.Traces, key); !fetched || len(sums) != 2 || sums[""] != 1110 {
			t.Errorf("%s: %d groups, %d tokens without it; fetched: %v", key, len(sums), sums[""], fetched)
		}
	}
	rewrite(t, space, records[0].SpanID, func(attributes map[string]any) { attributes["app.variant"] = "b" })
	if sums, _ := inputByAttribute(t, p, s, space, query.Traces, "app.variant"); !maps.Equal(sums, map[string]int64{`"b"`: 11, `"c"`: 100, "": 1000}) {
		t.Errorf("after an update: got %v", sums)
	}
}

func TestTheAttributesOfRootsReachFurtherBackThanTheText(t *testing.T) {
	space, writer, p := testenv.Space(t), indexer.Indexer{URL: testenv.Elasticsearch(t)}, newProxy(t, httptest.NewServer)
	s := open(t, holding(t, elastic.Config{Config: p.config(), ContentCacheSize: 5000, ContentCacheFrom: 1}))
	for n := 1; n <= 3; n++ {
		record := saying(10*n, bulkyText(n))
		record.Attributes["app.variant"] = "a"
		index(t, writer, space, record)
		inputByUser(t, s, space, query.AllTime)
	}
	if err := s.ReadAllAhead(); err != nil {
		t.Fatal(err)
	}
	if sums, fetched := inputByAttribute(t, p, s, space, query.Traces, "app.variant"); fetched || !maps.Equal(sums, map[string]int64{`"a"`: 3}) {
		t.Errorf("got %v; fetched: %v", sums, fetched)
	}
	if found := tracesSaying(t, s, space, "zebra1"); len(found) != 1 || !searchesSource(p.take()) {
		t.Errorf("got %v, or the oldest text was in memory", found)
	}
}

func TestAnAttributeThatFailsToBeReadAheadHoldsUpNothingAndIsTriedAgain(t *testing.T) {
	space, p, records := testenv.Space(t), newProxy(t, httptest.NewServer), append(variants(), saying(50, "a zebra"))
	records[0].Attributes["app.wing"] = "east"
	index(t, indexer.Indexer{URL: testenv.Elasticsearch(t)}, space, records...)
	s := open(t, holding(t, elastic.Config{Config: p.config(), ContentCacheSize: plenty, ContentCacheFrom: 1}))
	p.inject(func(w http.ResponseWriter, r *http.Request) bool {
		return r.URL.Path == "/_query" && strings.Contains(bodyOf(r), "app.variant") && reply(w, http.StatusInternalServerError, `{"error":{"type":"exception"}}`)
	})
	inputByUser(t, s, space, query.AllTime)
	if err := s.ReadAllAhead(); err != nil {
		t.Fatal(err)
	}
	if sums, fetched := inputByAttribute(t, p, s, space, query.Traces, "app.wing"); fetched || sums[`"east"`] != 1 {
		t.Errorf("the next attribute: got %v; fetched: %v", sums, fetched)
	}
	if found := tracesSaying(t, s, space, "zebra"); len(found) != 1 || searchesSource(p.take()) {
		t.Errorf("got %v, or the text was not in memory", found)
	}
	p.inject(nil)
	s.RetryAhead()
	if err := s.ReadAllAhead(); err != nil {
		t.Fatal(err)
	}
	if sums, fetched := inputByAttribute(t, p, s, space, query.Traces, "app.variant"); fetched || sums[`"c"`] != 100 {
		t.Errorf("after another try: got %v; fetched: %v", sums, fetched)
	}
}
