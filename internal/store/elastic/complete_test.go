package elastic_test

import (
	"bytes"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/elastic"
	"spangraph/internal/store/storetest/indexer"
	"spangraph/internal/testenv"
	"spangraph/internal/trace"
)

// runWithTools makes trace n, which calls one tool twice. The calls have these attributes.
func runWithTools(n int, attributes trace.Attributes) []trace.Record {
	records := []trace.Record{run(n, "u")}
	for i := range 2 {
		tool := below(records[0], run(10_000+2*n+i, "u"))
		tool.Start, tool.End = records[0].Start, records[0].End
		tool.Name, tool.Attributes = "execute_tool look", trace.Attributes{"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "look"}
		for key, value := range attributes {
			tool.Attributes[key] = value
		}
		records = append(records, tool)
	}
	return records
}

func TestDetailsAreReadAtRestAndOutliveARestart(t *testing.T) {
	space, writer, p := testenv.Space(t), indexer.Indexer{URL: testenv.Elasticsearch(t)}, newProxy(t, httptest.NewServer)
	records := slices.Concat(runWithTools(1, trace.Attributes{"gen_ai.tool.call.arguments": `{"q":1}`}), runWithTools(2, nil), runWithTools(3, nil))
	records = append(records, call(4, with(tokens(int64(1)), "gen_ai.output.messages", `[{"role":"assistant","parts":[],"finish_reason":"length"}]`)))
	for n := 5; n < 2200; n++ {
		records = append(records, call(n, tokens(int64(1))))
	}
	index(t, writer, space, records...)

	config := holding(t, elastic.Config{Config: p.config()})
	s := open(t, config)
	if inputByUser(t, s, space, query.AllTime); s.Incomplete() != int64(len(records)) {
		t.Fatalf("%d spans are incomplete, of %d", s.Incomplete(), len(records))
	}
	for deadline := time.Now().Add(time.Minute); s.Incomplete() > 0; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the details were never read")
		}
	}
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}

	p.take()
	s = open(t, config)
	expect := func(test query.Filter, want ...string) {
		t.Helper()
		if got := traceNumbers(t, s, space, query.HasSpan{Filter: test}); !slices.Equal(got, want) {
			t.Errorf("%v: got %v, want %v", test, got, want)
		}
	}
	expect(query.Is(query.FinishReason, "length"), "4")
	expect(query.Has(query.RepeatTime), "1")
	if slices.ContainsFunc(p.take(), func(r recorded) bool { return bytes.Contains(r.body, []byte(records[0].TraceID)) }) {
		t.Error("they were read again")
	}

	// Arguments can come long after their spans, in records that change no figure.
	for i, event := range []trace.Event{
		{Name: "gen_ai.tool.message", Attributes: trace.Attributes{"content": `{"q":2}`}},
		{Attributes: trace.Attributes{"gen_ai.tool.call.arguments": `{"q":3}`}},
	} {
		batch := store.Batch{Space: space}
		for _, tool := range records[3*i+4:][:2] {
			event.Time = tool.Start
			batch.Logs = append(batch.Logs, trace.Log{TraceID: tool.TraceID, SpanID: tool.SpanID, Event: event})
		}
		if _, err := writer.Write(t.Context(), []store.Batch{batch}); err != nil {
			t.Fatal(err)
		}
		expect(query.Has(query.RepeatTime), []string{"1", "2", "3"}[:i+2]...)
	}
}
