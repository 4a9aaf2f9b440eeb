package elastic_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/elastic"
	"spangraph/internal/store/storetest/indexer"
	"spangraph/internal/testenv"
	"spangraph/internal/trace"
)

func inBothLanes(t *testing.T, config elastic.Config, check func(*testing.T, *elastic.Store)) {
	t.Helper()
	for name, from := range map[string]int{"loaded": 0, "two lanes": 1} {
		config.PlainLaneFrom = from
		t.Run(name, func(t *testing.T) { check(t, open(t, config)) })
	}
}

func with(attributes trace.Attributes, pairs ...any) trace.Attributes {
	for i := 0; i < len(pairs); i += 2 {
		attributes[pairs[i].(string)] = pairs[i+1]
	}
	return attributes
}

func traceNumbers(t *testing.T, s store.Reader, space string, filter query.Filter) (numbers []string) {
	t.Helper()
	hits, err := s.FindTraces(t.Context(), query.Page{Space: space, Range: query.AllTime, Filter: filter, Order: query.Order{By: query.Start}})
	if err != nil {
		t.Fatal(err)
	}
	for _, hit := range hits {
		numbers = append(numbers, strings.TrimLeft(hit.Item.TraceID, "0"))
	}
	return numbers
}

func TestFieldsWhoseTypeDiffersBetweenBackingIndices(t *testing.T) {
	url, space := testenv.Elasticsearch(t), testenv.Space(t)
	const conversation, cost = "gen_ai.conversation.id", "gen_ai.usage.cost"
	for i, records := range [][]trace.Record{
		{call(1, with(tokens(int64(1)), conversation, int64(7), "user.id", int64(42), cost, 0.00404))},
		{call(2, with(tokens("20"), conversation, "7", "user.id", "42", cost, "0.5")), call(3, with(tokens("many"), conversation, "c"))},
		{call(4, with(tokens(300.0), "gen_ai.usage.cache_read.input_tokens", int64(5))), call(5, tokens(2.5))},
	} {
		if i > 0 {
			admin(t, "POST", url+"/traces-agent_builder.otel-"+space+"/_rollover", "{}")
		}
		index(t, indexer.Indexer{URL: url}, space, records...)
	}
	// One dataset is absent.
	inBothLanes(t, elastic.Config{Datasets: []string{"agent_builder", "generic"}}, func(t *testing.T, s *elastic.Store) {
		all := tokensByModel(space, hours(0, 24))
		all.Measures.Cost = true
		results, err := s.Aggregate(t.Context(), []query.Aggregate{all})
		if err != nil {
			t.Fatal(err)
		}
		got := results[0][query.Key{Group: query.GroupOf("m")}]
		if want := (trace.Usage{Input: 321, Output: 5, CacheRead: 5, UnknownCalls: 2}); got.Usage != want || query.Round(got.Cost.Reported) != 0.50404 {
			t.Errorf("got %+v, want %+v and $0.50404", got, want)
		}
		// A range in which only one index has spans, and that one lacks a field.
		early := query.Range{From: hours(0, 1).From, To: hours(0, 5.0/60).To}
		if got, _ := inputByGroup(t, s, tokensByModel(space, early)); got["m"] != 321 {
			t.Errorf("got %v, want 321", got)
		}
		for want, filter := range map[string]query.Filter{
			"[1 2]": query.And(query.Is(query.Conversation, "7"), query.Is(query.User, trace.Hash("42"))),
			"[3]":   query.Is(query.Conversation, "c"),
		} {
			if got := fmt.Sprint(traceNumbers(t, s, space, filter)); got != want {
				t.Errorf("%v: got %s, want %s", filter, got, want)
			}
		}
	})
}

// Elasticsearch's templates once mapped token counts as integer.
func TestCountsThatAreIntegersInOneIndexAndLongsInTheNext(t *testing.T) {
	url, space := testenv.Elasticsearch(t), testenv.Space(t)
	stream, writer := url+"/traces-agent_builder.otel-"+space, indexer.Indexer{URL: url}
	index(t, writer, space, call(1, trace.Attributes{}))
	admin(t, "PUT", stream+"/_mapping",
		`{"properties":{"attributes":{"type":"passthrough","priority":10,"properties":{"gen_ai.usage.input_tokens":{"type":"integer"}}}}}`)
	index(t, writer, space, call(2, tokens(int64(20))), call(3, tokens(int64(-1))))
	expect := func(want int64) {
		inBothLanes(t, elastic.Config{}, func(t *testing.T, s *elastic.Store) {
			if got, _ := inputByGroup(t, s, tokensByModel(space, hours(0, 24))); got["m"] != want {
				t.Errorf("got %v, want %d", got, want)
			}
		})
	}
	expect(20)
	admin(t, "POST", stream+"/_rollover", "{}")
	index(t, writer, space, call(4, tokens(int64(3_000_000_000))), call(5, tokens(int64(trace.MaxCount+1))))
	expect(3_000_000_020)
}

func TestKeysThatBeginWithAnotherKey(t *testing.T) {
	space, writer := testenv.Space(t), indexer.Indexer{URL: testenv.Elasticsearch(t)}
	// Once "user" is an object, only a stored _source keeps user.id.
	if err := writer.SetSourceMode(t.Context(), space, "stored"); err != nil {
		t.Fatal(err)
	}
	index(t, writer, space, call(1, with(tokens(int64(1)), "error", "none", "user", map[string]any{"plan": "free"}, "app.name", "secret")))
	index(t, writer, space, call(2, with(tokens(int64(20)), "error.type", "Timeout", "user.id", "u")))
	inBothLanes(t, elastic.Config{}, func(t *testing.T, s *elastic.Store) {
		for field, value := range map[query.Field]string{query.ErrorType: "Timeout", query.User: trace.Hash("u")} {
			a := tokensByModel(space, hours(0, 24))
			a.GroupBy.Fields = []query.Field{field}
			if got, _ := inputByGroup(t, s, a); !maps.Equal(got, map[string]int64{"": 1, value: 20}) {
				t.Errorf("by %s: got %v", field, got)
			}
			if got := traceNumbers(t, s, space, query.HasSpan{Filter: query.Is(field, value)}); !slices.Equal(got, []string{"2"}) {
				t.Errorf("with %s: got %v", field, got)
			}
		}
		// Elasticsearch's own copy of a name is no attribute.
		if got := traceNumbers(t, s, space, query.HasAttribute{Attribute: query.Attribute{Key: "app.name.text", On: query.Own}}); len(got) > 0 {
			t.Errorf("app.name.text is on %v", got)
		}
	})
}

func TestAbsentStreamsAndFields(t *testing.T) {
	url, bare := testenv.Elasticsearch(t), testenv.Space(t)
	// As a bulk writer stores a span: an ISO time, and no attributes, status or duration.
	admin(t, "POST", url+"/traces-agent_builder.otel-"+bare+"/_doc?refresh=true&op_type=create",
		`{"@timestamp":"2026-03-02T01:00:00.250Z","trace_id":"1","span_id":"1","name":"work"}`)
	for space, want := range map[string]int{testenv.Space(t): 0, bare: 1} {
		inBothLanes(t, elastic.Config{}, func(t *testing.T, s *elastic.Store) {
			a := tokensByModel(space, hours(0, 24))
			a.Filter, a.Measures.Cost = nil, true
			if got, _ := inputByGroup(t, s, a); len(got) != want || len(traceNumbers(t, s, space, nil)) != want {
				t.Errorf("got %v, want %d groups and traces", got, want)
			}
			filter := query.Any{query.Is(query.User, "k"), query.Is(query.Agent, "a"), query.HasSpan{Filter: query.Text{Needle: "x"}}}
			if got := traceNumbers(t, s, space, filter); len(got) > 0 {
				t.Errorf("got %v", got)
			}
		})
	}
}

func TestTheLimitOnATracesSpans(t *testing.T) {
	space := testenv.Space(t)
	records := []trace.Record{call(1, tokens(int64(1))), call(2, tokens(int64(1))), call(3, tokens(int64(1)))}
	for i := range records {
		records[i].TraceID = records[0].TraceID
	}
	index(t, indexer.Indexer{URL: testenv.Elasticsearch(t)}, space, append(records, records[0])...)
	refs := []trace.Ref{{Space: space, TraceID: records[0].TraceID}}
	if found, err := open(t, elastic.Config{MaxSpans: 3}).Traces(t.Context(), refs, store.Figures); err != nil || found[refs[0]].SpanCount != 3 {
		t.Errorf("at the limit: %v, %v", found, err)
	}
	_, err := open(t, elastic.Config{MaxSpans: 2}).Traces(t.Context(), refs, store.Figures)
	expectCode(t, "past the limit", err, fault.LimitExceeded)
}

func TestEqualEventsOfOneSpanSurviveItsCopies(t *testing.T) {
	space, record := testenv.Space(t), call(1, tokens(int64(1)))
	for _, said := range []string{"yes", "no", "yes"} {
		record.Events = append(record.Events, trace.Event{Name: said, Time: record.Start})
	}
	index(t, indexer.Indexer{URL: testenv.Elasticsearch(t)}, space, record, record)
	ref := trace.Ref{Space: space, TraceID: record.TraceID}
	found, err := open(t, elastic.Config{}).Traces(t.Context(), []trace.Ref{ref}, store.Events)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, event := range found[ref].Root.Events {
		got = append(got, event.Name)
	}
	if want := []string{"yes", "no", "yes"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestARunThatIsNamedAfterItsModelHasNoAgent(t *testing.T) {
	space, run := testenv.Space(t), call(1, trace.Attributes{})
	run.Name, run.Scope.Name, run.Attributes = "invoke_agent gpt-5-mini", "gen_ai", trace.Attributes{"gen_ai.operation.name": "invoke_agent"}
	index(t, indexer.Indexer{URL: testenv.Elasticsearch(t)}, space, run)
	inBothLanes(t, elastic.Config{}, func(t *testing.T, s *elastic.Store) {
		a := tokensByModel(space, hours(0, 24))
		a.Filter, a.GroupBy.Fields = query.Is(query.Kind, trace.KindAgent), []query.Field{query.Agent, query.Name}
		if got, _ := inputByGroup(t, s, a); !maps.Equal(got, map[string]int64{"": 0}) {
			t.Errorf("got %v", got)
		}
	})
}

func TestAListOfOperationsNamesNone(t *testing.T) {
	space, listed := testenv.Space(t), call(2, trace.Attributes{})
	listed.Name, listed.Attributes["gen_ai.operation.name"] = "ping", []any{"chat", "other"}
	index(t, indexer.Indexer{URL: testenv.Elasticsearch(t)}, space, call(1, tokens(int64(100))), listed)
	results, err := open(t, elastic.Config{PlainLaneFrom: 1}).Aggregate(t.Context(), []query.Aggregate{tokensByModel(space, hours(0, 24))})
	if err != nil {
		t.Fatal(err)
	}
	if cell := results[0][query.Key{Group: query.GroupOf("m")}]; len(results[0]) != 1 || cell.Count != 1 {
		t.Errorf("got %+v, want one call", cell)
	}
}

func TestKeysBeyondTheLimitOnFields(t *testing.T) {
	space, writer := testenv.Space(t), indexer.Indexer{URL: testenv.Elasticsearch(t)}
	wide := tokens(int64(1))
	index(t, writer, space, call(1, maps.Clone(wide)))
	for i := range 1000 {
		wide[fmt.Sprint("key", i)] = true
	}
	index(t, writer, space, call(2, wide))
	index(t, writer, space, call(3, with(tokens(int64(100)), "gen_ai.conversation.id", "talk")))
	field := "attributes.gen_ai.conversation.id"
	if fields := admin(t, "GET", writer.URL+"/traces-agent_builder.otel-"+space+"/_field_caps?fields="+field, "")["fields"]; fields.(map[string]any)[field] != nil {
		t.Fatalf("%s was mapped", field)
	}

	inBothLanes(t, elastic.Config{}, func(t *testing.T, s *elastic.Store) {
		byConversation := tokensByModel(space, hours(0, 24))
		byConversation.Subject, byConversation.Filter, byConversation.GroupBy.Fields = query.Traces, nil, []query.Field{query.Conversation}
		if got, _ := inputByGroup(t, s, byConversation); !maps.Equal(got, map[string]int64{"": 2, "talk": 100}) {
			t.Errorf("got %v", got)
		}
		if got := traceNumbers(t, s, space, query.Is(query.Conversation, "talk")); !slices.Equal(got, []string{"3"}) {
			t.Errorf("got the traces %v", got)
		}
	})
}
