package storetest

import (
	"testing"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/trace"
)

func estimated(usd float64) *trace.Cost { return &trace.Cost{Estimated: usd, HasEstimated: true} }

func reported(usd float64) *trace.Cost { return &trace.Cost{Reported: usd, HasReported: true} }

func allocated(usd, shared float64) *trace.Cost {
	return &trace.Cost{Reported: usd, HasReported: true, Allocated: shared, HasAllocated: true}
}

// At the pricer's base rate, chat(100, 10) costs 0.0012.
func costCases() []countingCase {
	oneCall := func(cost *trace.Cost) figures { return figures{Spans: 1, Calls: 1, Usage: usage(100, 10), Cost: cost} }
	twoCalls := func(cost *trace.Cost) figures { return figures{Spans: 3, Calls: 2, Usage: usage(200, 20), Cost: cost} }
	return []countingCase{
		{name: "estimated", root: chat(100, 10), want: oneCall(estimated(0.0012))},
		{name: "reported wins", root: chat(100, 10).with(keyCost, 0.001234), want: oneCall(reported(0.001234))},
		{name: "reported as free", root: chat(100, 10).with(keyCost, 0.0), want: oneCall(reported(0))},
		{name: "unpriced is not zero", root: chat(100, 10).model("house"), want: oneCall(&trace.Cost{UnpricedCalls: 1})},
		{name: "by the model that answered", root: chat(100, 10).with(keyAnswerModel, "large"), want: oneCall(estimated(0.012))},
		{name: "by the model asked for when the other has no price", root: chat(100, 10).with(keyAnswerModel, "house"),
			want: oneCall(estimated(0.0012))},
		{name: "by provider", root: agent("a", chat(100, 10), chat(100, 10).with(keyProvider, "aws.bedrock")), want: twoCalls(estimated(0.0048))},
		{name: "a tier goes by each call's size",
			root: agent("a", chat(200_000, 0).model("tiered"), chat(150_000, 0).model("tiered"), chat(200_001, 100).model("tiered")),
			want: figures{Spans: 4, Calls: 3, Usage: usage(550_001, 100), Cost: estimated(2 + 1.5 + 4.00002 + 0.004)}},
		{name: "reported, estimated and unpriced side by side",
			root: agent("a", chat(100, 10).with(keyCost, 0.5), chat(100, 10), chat(100, 10).model("house")),
			want: figures{Spans: 4, Calls: 3, Usage: usage(300, 30),
				Cost: &trace.Cost{Reported: 0.5, Estimated: 0.0012, HasReported: true, HasEstimated: true, UnpricedCalls: 1}}},
		{name: "a double's report counts once", root: agent("a", chat(100, 10, chat(100, 10)).with(keyCost, 0.5)),
			want: figures{Spans: 3, Calls: 1, Usage: usage(100, 10), Cost: reported(0.5)}},
		{name: "a root's report covers its calls", root: step("request", chat(100, 10), chat(100, 10).model("house")).with(costAttribute, 0.5),
			want: twoCalls(allocated(0.5, 0.5))},
		{name: "a root's report includes those below", root: step("request", chat(100, 10).with(keyCost, 0.125), chat(100, 10)).with(costAttribute, 0.5),
			want: twoCalls(allocated(0.5, 0.375))},
		{name: "a report without calls stays on its span", root: step("request", tool("t")).with(costAttribute, 0.5),
			want: figures{Spans: 2, Tools: 1, Cost: reported(0.5)}},
	}
}

func (s *suite) testCost(t *testing.T) {
	s.runCountingCases(t, costCases())

	expectCosts := func(t *testing.T, aggregate query.Aggregate, want map[string]float64) {
		t.Helper()
		cells := s.agreeOnAggregates(t, aggregate)[0]
		for value, usd := range want {
			cell := cellOf(cells, aggregate.Measures, value)
			if got, _ := cell.Cost.USD(); !near(got, usd) {
				t.Errorf("%s cost %v, want %v", value, got, usd)
			}
		}
	}

	t.Run("a report is shared by estimates", func(t *testing.T) {
		in := s.freshDay()
		s.write(t, s.space, s.build(in.at(time.Hour), step("request", chat(100, 10), chat(100, 10).model("large")).with(costAttribute, 5.5)))
		expectCosts(t, in.aggregate(query.Spans, money, query.Model), map[string]float64{"small": 0.5, "large": 5, "": 0})
	})
	t.Run("and by tokens if a call is unpriced", func(t *testing.T) {
		in := s.freshDay()
		s.write(t, s.space, s.build(in.at(time.Hour), step("request", chat(100, 10).model("large"), chat(300, 30).model("house")).with(costAttribute, 2.0)))
		expectCosts(t, in.aggregate(query.Spans, money, query.Model), map[string]float64{"large": 0.5, "house": 1.5})
	})
	t.Run("a conversation costs the sum of its traces", func(t *testing.T) {
		in := s.freshDay()
		turn := func() *node { return round("a", chat(800, 100)).with(keyConversation, "c") }
		s.write(t, s.space, s.build(in.at(time.Hour), turn()), s.build(in.at(2*time.Hour), turn()))
		expectCosts(t, in.aggregate(query.Traces, money, query.Conversation), map[string]float64{"c": 0.02})
		expectCosts(t, in.aggregate(query.Spans, money, query.Conversation), map[string]float64{"c": 0.02})
	})
	t.Run("a price changes in the middle of a trace", func(t *testing.T) {
		in := scope{space: s.space, within: query.Range{From: priceCut.Add(-day), To: priceCut.Add(day)}}
		call := func() *node { return chat(100, 10).model("dated") }
		s.write(t, s.space,
			s.build(priceCut.Add(-5*time.Hour), agent("a", call())),
			s.build(priceCut.Add(-time.Second), agent("a", call().during(999*time.Millisecond, time.Second), call().during(time.Second, time.Second))),
			s.build(priceCut.Add(5*time.Hour), agent("a", call(), call())))
		s.expectFigures(t, in, figures{Spans: 8, Calls: 5, Usage: usage(500, 50), Cost: estimated(2*0.0012 + 3*0.0006)})
	})
}
