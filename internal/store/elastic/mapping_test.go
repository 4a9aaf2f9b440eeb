package elastic_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"spangraph/internal/pricing"
	"spangraph/internal/query"
	"spangraph/internal/query/report"
	"spangraph/internal/store"
	"spangraph/internal/store/elastic"
	"spangraph/internal/store/storetest/indexer"
	"spangraph/internal/testenv"
	"spangraph/internal/trace"
)

func inEveryWay(t *testing.T, config elastic.Config, check func(*testing.T, *elastic.Store)) {
	t.Helper()
	t.Run("rows held", func(t *testing.T) { check(t, open(t, holding(t, config))) })
	config.PushdownFrom = 1
	t.Run("no rows", func(t *testing.T) { check(t, open(t, config)) })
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
	inEveryWay(t, elastic.Config{Datasets: []string{"agent_builder", "generic"}}, func(t *testing.T, s *elastic.Store) {
		all := tokensByModel(space, hours(0, 24))
		all.Measures.Cost = true
		results, err := s.Aggregate(t.Context(), []query.Aggregate{all})
		if err != nil {
			t.Fatal(err)
		}
		got := results[0].Compact()[0]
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
		inEveryWay(t, elastic.Config{}, func(t *testing.T, s *elastic.Store) {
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
	inEveryWay(t, elastic.Config{}, func(t *testing.T, s *elastic.Store) {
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
		inEveryWay(t, elastic.Config{}, func(t *testing.T, s *elastic.Store) {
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

func TestATracePastTheLimitIsCutAndSaysSo(t *testing.T) {
	space, root := testenv.Space(t), run(1, "user-1")
	first, second := below(root, call(2, tokens(int64(1)))), below(root, call(3, tokens(int64(10))))
	index(t, indexer.Indexer{URL: testenv.Elasticsearch(t)}, space, second, first, first, root, call(4, tokens(int64(100))))
	for limit, want := range map[int]trace.Usage{3: {Input: 111, Output: 3}, 2: {Input: 101, Output: 2, UnknownCalls: 1}} {
		inEveryWay(t, elastic.Config{MaxSpans: limit}, func(t *testing.T, s *elastic.Store) {
			for _, subject := range []query.Subject{query.Spans, query.Traces} {
				cells, err := s.Aggregate(t.Context(), []query.Aggregate{{Subject: subject, Spaces: []string{space}, Range: hours(0, 24), Measures: query.Measures{Usage: true}}})
				if err != nil || report.Total(cells[0], &query.Measures{}).Usage != want {
					t.Errorf("%s at a limit of %d: got %+v, %v; want %+v", subject, limit, report.Total(cells[0], &query.Measures{}), err, want)
				}
			}
			for _, detail := range []store.Detail{store.Figures, store.Events} {
				if got := loadOne(t, s, space, root.TraceID, detail); got.SpanCount != limit || warns(got, trace.WarnTooLarge) != (limit == 2) {
					t.Errorf("at a limit of %d: %d spans with %v", limit, got.SpanCount, got.Warnings)
				}
			}
		})
	}
}

func TestACostThatWasFirstMappedAsAnInteger(t *testing.T) {
	prices, err := pricing.Load("")
	if err != nil {
		t.Fatal(err)
	}
	for mode, want := range map[string]trace.Cost{
		"stored":    {Reported: 0.75, HasReported: true},
		"synthetic": {Estimated: 2 * (2.5 + 10e-6), HasEstimated: true}, // gpt-4o: $2.50 a million in, $10 out
	} {
		space, writer := testenv.Space(t), indexer.Indexer{URL: testenv.Elasticsearch(t)}
		if err := writer.SetSourceMode(t.Context(), space, mode); err != nil {
			t.Fatal(err)
		}
		var last trace.Record
		for i, cost := range []any{int64(0), 0.75} {
			last = call(i+1, with(tokens(int64(1_000_000)), "gen_ai.usage.cost", cost))
			last.Attributes["gen_ai.request.model"] = "gpt-4o"
			index(t, writer, space, last)
		}
		inEveryWay(t, elastic.Config{Rules: trace.Rules{Pricer: prices}}, func(t *testing.T, s *elastic.Store) {
			cells, err := s.Aggregate(t.Context(), []query.Aggregate{{Subject: query.Spans, Spaces: []string{space}, Range: hours(0, 24), Measures: query.Measures{Cost: true}}})
			if err != nil {
				t.Fatal(err)
			}
			got := report.Total(cells[0], &query.Measures{}).Cost
			if got.Estimated, want.Estimated = query.Round(got.Estimated), query.Round(want.Estimated); got != want {
				t.Errorf("%s: got %+v, want %+v", mode, got, want)
			}
			for _, detail := range []store.Detail{store.Figures, store.Attributes} {
				if one := loadOne(t, s, space, last.TraceID, detail); one.Cost.HasReported != want.HasReported || warns(one, trace.WarnTruncatedCost) == want.HasReported {
					t.Errorf("%s: got %+v with %v", mode, one.Cost, one.Warnings)
				}
			}
		})
	}
}

func TestAUserIsFoundByEveryKeyThatNamesThem(t *testing.T) {
	const muchLater = 0x20000 // minutes, which is three months
	space := testenv.Space(t)
	index(t, indexer.Indexer{URL: testenv.Elasticsearch(t)}, space, call(1, trace.Attributes{"user.hash": trace.Hash("user-17")}),
		call(2, trace.Attributes{"user.id": "user-17"}), call(3, trace.Attributes{"enduser.id": "user-17"}), call(muchLater, trace.Attributes{"user.id": "user-18"}))
	inEveryWay(t, elastic.Config{}, func(t *testing.T, s *elastic.Store) {
		if got := traceNumbers(t, s, space, query.Is(query.User, trace.Hash("user-17"))); !slices.Equal(got, []string{"1", "2", "3"}) {
			t.Errorf("got %v", got)
		}
	})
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
	inEveryWay(t, elastic.Config{}, func(t *testing.T, s *elastic.Store) {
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
	results, err := open(t, elastic.Config{PushdownFrom: 1}).Aggregate(t.Context(), []query.Aggregate{tokensByModel(space, hours(0, 24))})
	if err != nil {
		t.Fatal(err)
	}
	if cell := results[0][0]; len(results[0]) != 1 || cell.Group.Last() != "m" || cell.Count != 1 {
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

	inEveryWay(t, elastic.Config{}, func(t *testing.T, s *elastic.Store) {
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
