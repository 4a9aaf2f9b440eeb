package elastic_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/elastic"
	"spangraph/internal/store/storetest/indexer"
	"spangraph/internal/testenv"
	"spangraph/internal/trace"
)

func TestTheWorkOfASearchTellsNothingOfAnApplicationsLogs(t *testing.T) {
	space, run := testenv.Space(t), call(1, trace.Attributes{"message": "on the span"})
	batch := store.Batch{Space: space, Records: []trace.Record{run}}
	for _, event := range []trace.Event{
		{Name: "gen_ai.user.message", Body: "said aloud"}, {Body: "in a log line"}, {Name: "login", Attributes: trace.Attributes{"message": "in a field"}},
	} {
		event.Time = run.Start
		batch.Logs = append(batch.Logs, trace.Log{TraceID: run.TraceID, SpanID: run.SpanID, Event: event})
	}
	if _, err := (indexer.Indexer{URL: testenv.Elasticsearch(t)}).Write(t.Context(), []store.Batch{batch}); err != nil {
		t.Fatal(err)
	}
	s := open(t, holding(t, elastic.Config{}))
	search := func(needle string) (traces int, requests int64) {
		found, tally := tracesOn(t, s, query.Page{
			Space: space, Range: hours(0, 24), Filter: query.HasSpan{Filter: query.Text{Needle: needle}}, Order: query.Order{By: query.Start}, Limit: 1,
		})
		return len(found), tally.Requests.Load()
	}
	search("which fetches the rows")
	_, ofNone := search("nowhere")
	if traces, requests := search("aloud"); traces != 1 || requests <= ofNone {
		t.Errorf("a message: %d traces after %d requests, against %d for none", traces, requests, ofNone)
	}
	for _, needle := range []string{"log line", "a field", "the span"} {
		if traces, requests := search(needle); traces != 0 || requests != ofNone {
			t.Errorf("%q: %d traces after %d requests, want none after %d", needle, traces, requests, ofNone)
		}
	}
}

const promptKey = "gen_ai.input.messages"

func prompt(text string) string {
	return fmt.Sprintf(`[{"role":"user","parts":[{"type":"text","content":%q}]}]`, text)
}

func saying(n int, text string) trace.Record {
	return call(n, with(tokens(int64(1)), promptKey, prompt(text)))
}

func tracesSaying(t *testing.T, s store.Reader, space, needle string) []string {
	t.Helper()
	return traceNumbers(t, s, space, query.HasSpan{Filter: query.Text{Needle: needle}})
}

// searchesSource reports whether any of the requests has the cluster go through text.
func searchesSource(requests []recorded) bool {
	return slices.ContainsFunc(requests, func(r recorded) bool { return bytes.Contains(r.body, []byte("runtime_mappings")) })
}

func TestTextIsReadAtRestAndKeptInMemoryAlone(t *testing.T) {
	space, p := testenv.Space(t), newProxy(t, httptest.NewServer)
	records := []trace.Record{saying(1, "a rare okapi")}
	for n := 2; n < 2200; n++ {
		records = append(records, saying(n, "a common zebra"))
	}
	index(t, indexer.Indexer{URL: testenv.Elasticsearch(t)}, space, records...)
	config := holding(t, elastic.Config{Config: p.config(), ContentCacheSize: plenty})
	s := open(t, config)
	inputByUser(t, s, space, query.AllTime)
	for deadline := time.Now().Add(time.Minute); s.Incomplete() > 0; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the text was never read")
		}
	}
	p.take()
	if got := tracesSaying(t, s, space, "RARE okapi"); !slices.Equal(got, []string{"1"}) || searchesSource(p.take()) {
		t.Errorf("got %v, or the cluster was searched", got)
	}
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	paths, _ := filesIn(t, config.CacheDir)
	for _, path := range paths {
		if data, err := os.ReadFile(path); err != nil || bytes.Contains(data, []byte("okapi")) {
			t.Errorf("%s holds the text, or: %v", path, err)
		}
	}
	if got := tracesSaying(t, open(t, config), space, "okapi"); !slices.Equal(got, []string{"1"}) || !searchesSource(p.take()) {
		t.Errorf("after a restart: got %v, or the cluster was not searched", got)
	}
}

// bulkyText starts with "zebra" and a number, and does not compress.
func bulkyText(n int) string {
	text, random := fmt.Sprint("zebra", n), rand.New(rand.NewPCG(uint64(n), 0))
	for range 1000 {
		text += fmt.Sprintf(" %x", random.Uint64())
	}
	return text
}

func TestTheNewestTextIsKeptAndTheRestIsStillFound(t *testing.T) {
	space, writer, p := testenv.Space(t), indexer.Indexer{URL: testenv.Elasticsearch(t)}, newProxy(t, httptest.NewServer)
	s := rested{open(t, holding(t, elastic.Config{Config: p.config(), ContentCacheSize: 5000, ContentCacheFrom: 1}))}
	for n := 1; n <= 3; n++ { // each takes all the room
		index(t, writer, space, saying(60*n, bulkyText(n)))
		tracesSaying(t, s, space, "zebra")
	}
	for n, inMemory := range map[int]bool{1: false, 2: false, 3: true} {
		p.take()
		found, _ := tracesOn(t, s, query.Page{
			Space: space, Range: hours(float64(n), float64(n+1)), Filter: query.HasSpan{Filter: query.Text{Needle: fmt.Sprint("zebra", n)}},
			Order: query.Order{By: query.Start}, Limit: 5,
		})
		if searched := searchesSource(p.take()); len(found) != 1 || searched == inMemory {
			t.Errorf("hour %d: got %v; the cluster was searched: %v", n, found, searched)
		}
	}
}

func TestKeptTextFollowsEveryKindOfChange(t *testing.T) {
	space, writer := testenv.Space(t), indexer.Indexer{URL: testenv.Elasticsearch(t)}
	s := rested{open(t, holding(t, elastic.Config{ContentCacheSize: plenty, ContentCacheFrom: 1}))}
	expect := func(after, want string) {
		t.Helper()
		if got := tracesSaying(t, s, space, "zebra"); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("after %s: got %v, want %s", after, got, want)
		}
	}
	first, second, third := saying(1, "a zebra"), saying(2, "a horse"), call(3, tokens(int64(1)))
	third.End = third.Start.Add(time.Hour)
	index(t, writer, space, first, second, third)
	expect("the start", "1")

	index(t, writer, space, below(second, saying(20*60, "a late zebra")))
	expect("a late span", "1 2")
	rewrite(t, space, first.SpanID, func(attributes map[string]any) { attributes[promptKey] = prompt("erased") })
	expect("an update in place", "2")
	rewrite(t, space, saying(20*60, "").SpanID, nil)
	expect("a delete", "")

	next := 3
	readAgain := func(after, want string) {
		next++
		index(t, writer, space, below(third, call(next, tokens(int64(1)))))
		expect(after+" and a span", want)
	}
	for name, event := range map[string]trace.Event{
		"a message":                    {Name: "gen_ai.user.message", Body: "a zebra", Time: third.Start},
		"a message in the next hour":   {Name: "gen_ai.user.message", Body: "a zebra", Time: third.End},
		"a message days later":         {Name: "gen_ai.user.message", Body: "a zebra", Time: third.Start.AddDate(0, 0, 3)},
		"a record without a name":      {Attributes: trace.Attributes{promptKey: prompt("a zebra")}, Time: third.Start},
		"a long record without a name": {Attributes: trace.Attributes{promptKey: prompt(strings.Repeat("a zebra ", 200))}, Time: third.Start},
	} {
		if _, err := writer.Write(t.Context(), []store.Batch{{Space: space, Logs: []trace.Log{{TraceID: third.TraceID, SpanID: third.SpanID, Event: event}}}}); err != nil {
			t.Fatal(err)
		}
		expect(name, "3")
		readAgain(name, "3")
		deleteLogs(t, space)
		expect("deleting "+name, "")
		readAgain("deleting "+name, "")
	}
}

func deleteLogs(t *testing.T, space string) {
	t.Helper()
	url := testenv.Elasticsearch(t)
	for _, item := range admin(t, "POST", url+"/logs-agent_builder.otel-"+space+"/_search", "{}")["hits"].(map[string]any)["hits"].([]any) {
		hit := item.(map[string]any)
		admin(t, "DELETE", fmt.Sprintf("%s/%s/_doc/%s?refresh=true", url, hit["_index"], hit["_id"]), "")
	}
}

func TestAnApplicationsAttributeStaysInMemoryOnlyIfItIsSmallAndAllowed(t *testing.T) {
	space, writer, p := testenv.Space(t), indexer.Indexer{URL: testenv.Elasticsearch(t)}, newProxy(t, httptest.NewServer)
	const title = "elastic.conversation.title"
	var records []trace.Record
	for n := 1; n <= 4; n++ {
		records = append(records, call(n, with(tokens(int64(n)),
			"app.variant", fmt.Sprint("v", n%2), "app.page", strings.Repeat(fmt.Sprint("p", n), 200_000), "user.email", fmt.Sprint("e", n%2),
			title, "t", promptKey, "p")))
	}
	index(t, writer, space, records...)
	ask := func(s store.Reader, key string) (sums map[string]int64, fetched bool) {
		return inputByAttribute(t, p, s, space, query.Spans, key)
	}
	keeping, forbidden := open(t, holding(t, elastic.Config{Config: p.config(), ContentCacheSize: plenty})), open(t, holding(t, elastic.Config{Config: p.config()}))
	for _, c := range []struct {
		reader store.Reader
		key    string
		groups int
		kept   bool
	}{
		{keeping, "app.variant", 2, true}, {keeping, title, 1, true}, {keeping, "app.page", 4, false}, {keeping, "user.email", 2, false},
		{keeping, promptKey, 1, false}, {forbidden, "app.variant", 2, false},
	} {
		ask(c.reader, c.key)
		if sums, fetched := ask(c.reader, c.key); len(sums) != c.groups || fetched == c.kept {
			t.Errorf("%s: %d groups, want %d; fetched again: %v", c.key, len(sums), c.groups, fetched)
		}
	}
	rewrite(t, space, records[0].SpanID, func(attributes map[string]any) { attributes["app.variant"] = "erased" })
	if sums, _ := ask(keeping, "app.variant"); !maps.Equal(sums, map[string]int64{`"erased"`: 1, `"v0"`: 6, `"v1"`: 3}) {
		t.Errorf("after an update: got %v", sums)
	}
}
