package elastic_test

import (
	"testing"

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
