package storetest

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/trace"
)

// writeShop writes three small traces, A, B and C, and gives their day and ids.
//
//	A  09:00  10 s  round > agent > chat 100/10, tool that failed, chat 200/20 of a large model
//	B  10:00   4 s  round that failed > agent > chat 1000/100 without a price
//	C  11:00   1 s  an application's span > another, both without status
func (s *suite) writeShop(t *testing.T) (scope, map[string]string) {
	const second = time.Second
	in := s.freshDay()
	a := round("support", agent("support",
		chat(100, 10).as("a-small").during(second, 2*second).with(keyMessages, said("hello")),
		tool("orders.get").as("a-tool").during(3*second, second/2).failed("tool_error").with("app.retries", 3),
		chat(200, 20).as("a-large").during(4*second, 3*second).with(keyAnswerModel, "large", keyProvider, "anthropic", keyMessages, "[]"),
	).as("a-agent").during(second/2, 9*second)).as("A").during(0, 10*second).
		with(keyUserID, "user-1", keyConversation, "conv-1", "app.variant", "baseline", "app.retries", 1)
	b := round("billing", agent("billing",
		chat(1000, 100).model("house").as("b-house").during(second, 2*second),
	).as("b-agent").during(second/2, 3*second)).as("B").during(0, 4*second).failed("cancelled").
		with(keyUserID, "user-2", keyConversation, "conv-2", "app.variant", "candidate").resource("deployment.environment", "staging")
	c := step("GET /health", step("ping").as("c-ping").during(0, second/4).status(trace.StatusUnset)).
		as("C").during(0, second).status(trace.StatusUnset).resource("service.name", "gateway")
	s.write(t, s.space, s.build(in.at(9*time.Hour), a), s.build(in.at(10*time.Hour), b), s.build(in.at(11*time.Hour), c))
	return in, map[string]string{"A": a.record.TraceID, "B": b.record.TraceID, "C": c.record.TraceID}
}

func own(key string) query.Attribute { return query.Attribute{Key: key, On: query.Own} }

func onRoot(key string) query.Attribute { return query.Attribute{Key: key, On: query.Root} }

func onResource(key string) query.Attribute { return query.Attribute{Key: key, On: query.Resource} }

func not(filter query.Filter) query.Filter { return query.Not{Filter: filter} }

func compare(number query.Number, operator query.Operator, value float64) query.Filter {
	return query.Compare{Number: number, Operator: operator, Value: value}
}

func equals(attribute query.Attribute, texts ...string) query.Filter {
	return query.AttributeIn{Attribute: attribute, Texts: texts}
}

func (s *suite) testFilters(t *testing.T) {
	in, ids := s.writeShop(t)
	const a, b, c = "A a-agent a-small a-tool a-large ", "B b-agent b-house ", "C c-ping "
	tenOClock := float64(in.at(10 * time.Hour).UnixMilli())
	isModel := query.Is(query.Kind, trace.KindModel)

	for _, f := range []struct {
		name          string
		filter        query.Filter
		spans, traces string // "-" where the filter is not for this subject
	}{
		{"none", nil, a + b + c, "A B C"},
		{"empty all", query.All{}, a + b + c, "A B C"},
		{"empty any", query.Any{}, "", ""},
		{"empty list", query.In{Field: query.Name}, "", ""},
		{"empty text", query.Is(query.Conversation, ""), "", ""},
		{"trace id", query.Is(query.TraceID, ids["B"], ids["C"]), b + c, "B C"},
		{"trace id prefix", query.Prefix{Field: query.TraceID, Text: ids["A"][:8]}, a, "A"},
		{"service", query.Is(query.Service, "gateway"), c, "C"},
		{"name", query.Is(query.Name, "invoke_agent billing", "ping"), "B b-agent c-ping", "B"},
		{"name prefix", query.Prefix{Field: query.Name, Text: "chat "}, "a-small a-large b-house", ""},
		{"name in another case", query.Prefix{Field: query.Name, Text: "get"}, "", ""},
		{"failed", query.Is(query.Status, trace.StatusError), "a-tool B", "B"},
		{"unset status", query.Is(query.Status, trace.StatusUnset), c, "C"},
		{"not failed", not(query.Is(query.Status, trace.StatusError)), "A a-agent a-small a-large b-agent b-house " + c, "A C"},
		{"agent", query.Is(query.Agent, "support"), a, "A"},
		{"user", query.Is(query.User, userKey("user-2")), b, "B"},
		{"not user", not(query.Is(query.User, userKey("user-2"))), a + c, "A C"},
		{"sole user", query.Is(query.SoleUser, userKey("user-1")), a, "A"},
		{"conversation", query.Is(query.Conversation, "conv-1", "conv-9"), a, "A"},
		{"kind", query.Is(query.Kind, trace.KindRound, trace.KindTool, trace.KindOther), "A B a-tool " + c, "-"},
		{"error type", query.Is(query.ErrorType, "tool_error"), "a-tool", "-"},
		{"model", query.Is(query.Model, "small"), "a-small", "-"},
		{"request model", query.Is(query.RequestModel, "small"), "a-small a-large", "-"},
		{"provider", query.Is(query.Provider, "anthropic"), "a-large", "-"},
		{"tool", query.Is(query.Tool, "orders.get"), "a-tool", "-"},
		{"has content", query.HasContent{}, "a-small", "-"},
		{"calls without content", query.All{isModel, not(query.HasContent{})}, "a-large b-house", "-"},

		{"duration above", compare(query.Duration, query.Above, 4000), "A a-agent", "A"},
		{"duration at least", compare(query.Duration, query.AtLeast, 4000), "A a-agent B", "A B"},
		{"duration below", compare(query.Duration, query.Below, 1000), "a-tool c-ping", ""},
		{"duration at most", compare(query.Duration, query.AtMost, 1000), "a-tool " + c, "C"},
		{"ended after", compare(query.End, query.Above, tenOClock+3000), "B b-agent " + c, "B C"},
		{"started before", compare(query.Start, query.Below, tenOClock), a, "A"},
		{"tokens", compare(query.TotalTokens, query.AtMost, 330), "a-small a-large", "A C"},
		{"not tokens", not(compare(query.TotalTokens, query.AtLeast, 220)), "A a-agent a-small a-tool B b-agent " + c, "C"},
		{"cost", compare(query.Cost, query.AtLeast, 0.024), "a-large", "A"},
		{"cost to the last digit", compare(query.Cost, query.Above, 0.0252), "", ""},
		{"unknown cost is not low", compare(query.Cost, query.Below, 1), "a-small a-large", "A"},
		{"has error", compare(query.ErrorCount, query.Above, 0), "a-tool B", "A B"},

		{"own attribute", equals(own("app.variant"), "baseline"), "A", "A"},
		{"root attribute", equals(onRoot("app.variant"), "baseline"), a, "A"},
		{"not root attribute", not(equals(onRoot("app.variant"), "baseline")), b + c, "B C"},
		{"resource attribute", equals(onResource("deployment.environment"), "staging"), b, "B"},
		{"a resource attribute is not the span's", query.HasAttribute{Attribute: own("deployment.environment")}, "", ""},
		{"attribute exists", query.HasAttribute{Attribute: own("app.retries")}, "A a-tool", "A"},
		{"attribute that nothing has", not(query.HasAttribute{Attribute: own("app.never")}), a + b + c, "A B C"},
		{"attribute prefix", query.AttributePrefix{Attribute: own("app.variant"), Text: "cand"}, "B", "B"},
		{"attribute number", query.AttributeCompare{Attribute: own("app.retries"), Operator: query.Above, Value: 1}, "a-tool", ""},

		{"all", query.All{query.Is(query.Agent, "support"), compare(query.Duration, query.Above, 9000)}, "A", "A"},
		{"any", query.Any{query.Is(query.Service, "gateway"), query.Is(query.Conversation, "conv-2")}, b + c, "B C"},
		{"has span", query.HasSpan{Filter: isModel}, "-", "A B"},
		{"has no span", not(query.HasSpan{Filter: isModel}), "-", "C"},
		{"one span meets all of it", query.HasSpan{Filter: query.All{isModel, query.Is(query.Status, trace.StatusError)}}, "-", ""},
		{"two spans meet a part each", query.All{query.HasSpan{Filter: isModel}, query.HasSpan{Filter: query.Is(query.Tool, "orders.get")}}, "-", "A"},
	} {
		t.Run(f.name, func(t *testing.T) {
			for subject, want := range map[query.Subject]string{query.Spans: f.spans, query.Traces: f.traces} {
				if want != "-" {
					s.expectMatches(t, in.where(f.filter), subject, strings.Fields(want)...)
				}
			}
		})
	}

	t.Run("a range holds its start and not its end", func(t *testing.T) {
		s.expectMatches(t, in.between(10*time.Hour, 11*time.Hour), query.Traces, "B")
		s.expectMatches(t, in.between(9*time.Hour+time.Second, 9*time.Hour+4*time.Second), query.Spans, "a-small", "a-tool")
		s.expectMatches(t, in.between(9*time.Hour+time.Millisecond, 10*time.Hour+time.Millisecond), query.Traces, "B")
	})
	t.Run("all time", func(t *testing.T) {
		s.expectMatches(t, scope{in.space, query.AllTime, query.Is(query.TraceID, ids["A"])}, query.Spans, strings.Fields(a)...)
		s.expectMatches(t, scope{in.space, query.AllTime, query.Is(query.TraceID, ids["A"])}, query.Traces, "A")
	})
}

func (s *suite) testMeasures(t *testing.T) {
	in, _ := s.writeShop(t)
	measures := query.Measures{
		Extent: true, Distinct: []query.Field{query.TraceID, query.Conversation, query.User},
		Series: []query.Series{
			{Number: query.Duration, Percentiles: true, Bounds: []float64{1000, 5000}},
			{Number: query.TotalTokens}, {Number: query.Cost}, {Attribute: own("app.retries")},
		},
	}
	answers := s.agreeOnAggregates(t, in.aggregate(query.Traces, measures), in.aggregate(query.Spans, measures))
	traces, spans := cellOf(answers[0], measures), cellOf(answers[1], measures)
	for _, figure := range []struct {
		name      string
		got, want float64
	}{
		{"failed traces", float64(traces.Errors), 1},
		{"failed spans", float64(spans.Errors), 2},
		{"extent", traces.LastEnd - traces.FirstStart, 2*3_600_000 + 1000},
		{"mean duration", traces.Series[0].Mean(), 5000},
		{"variance of durations", traces.Series[0].Variance(), 21_000_000},
		{"median duration, to the nearest 100 ms", math.Round(traces.Series[0].Percentile(50) / 100), 40},
		{"traces with tokens", float64(traces.Series[1].Count), 3},
		{"spans with tokens", float64(spans.Series[1].Count), 3},
		{"most tokens", spans.Series[1].Max, 1100},
		{"traces with a cost", float64(traces.Series[2].Count), 1},
		{"cost", spans.Series[2].Sum, 0.0252},
		{"retries of roots", traces.Series[3].Sum, 1},
		{"retries of spans", spans.Series[3].Sum, 4},
	} {
		if !near(figure.got, figure.want) {
			t.Errorf("%s: got %v, want %v", figure.name, figure.got, figure.want)
		}
	}
	if got := traces.Series[0].Bins; !slices.Equal(got, []int64{0, 2, 1}) {
		t.Errorf("histogram of 1, 4 and 10 s with bounds at 1 and 5 s: got %v", got)
	}
	if got := sizes(spans.Distinct); !slices.Equal(got, []int{3, 2, 2}) {
		t.Errorf("distinct traces, conversations and users: got %v, want 3, 2 and 2", got)
	}

	t.Run("steps", func(t *testing.T) {
		hourly := in.aggregate(query.Traces, money)
		hourly.GroupBy.Step = time.Hour
		cells := s.agreeOnAggregates(t, hourly)[0]
		for offset, want := range map[time.Duration]int64{9 * time.Hour: 330, 10 * time.Hour: 1100, 11 * time.Hour: 0} {
			if cell := cells.ByKey(money)[query.Key{Step: in.at(offset).UnixMilli()}]; cell == nil || cell.Usage.Total() != want {
				t.Errorf("%v into the day: got %s, want one trace of %d tokens", offset, describePartial(cell), want)
			}
		}
	})
	t.Run("a caller may change its answer", func(t *testing.T) {
		for range 3 {
			for _, cell := range s.agreeOnAggregates(t, in.aggregate(query.Spans, measures, query.Kind))[0] {
				cell.Count += 100
				clear(cell.Distinct[0].Hashes())
				clear(cell.Series[0].Buckets)
			}
		}
	})
}
