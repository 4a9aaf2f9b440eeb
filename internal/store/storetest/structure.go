package storetest

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/trace"
)

func (s *suite) testStructure(t *testing.T) {
	c := s.freshDay()
	inner := tool("search", chat(1000, 0).with(keyCost, 0.25).as("deepest")).as("inner search")
	helper := agent("helper", chat(100, 0).with(keyCost, 0.5).as("helper's call"), inner).failed("timeout").with("app.team", "data").as("helper")
	lead := agent("lead", chat(10, 0).with(keyCost, 1.0).as("lead's call"), tool("search", helper).as("outer search"), tool("pay").as("pay")).with("app.team", "shop").as("lead")
	root := step("POST /chat", round("lead", lead.resource("team", "agents")).as("round")).as("request")
	// The inner search starts on the next day.
	s.write(t, c.space, s.build(c.at(day-150*time.Millisecond), root))
	c.within.To = c.at(day + time.Hour)

	spansOf := func(filter query.Filter) string {
		var labels []string
		for _, position := range s.agreeOnPage(t, query.Spans, c.where(filter).page()) {
			labels = append(labels, s.labels[position.TraceID+position.SpanID])
		}
		return strings.Join(labels, ", ")
	}
	agents, failures := query.Is(query.Kind, trace.KindAgent), query.Is(query.Status, trace.StatusError)
	team := func(key, value string) query.Filter {
		return equals(query.Attribute{Key: key, On: query.Inherited}, value)
	}
	for want, filter := range map[string]query.Filter{
		"helper":                                 query.All{agents, failures, query.Related{Relation: query.Under, Filter: query.All{agents, not(failures)}}},
		"request, round, lead, outer search":     query.Related{Relation: query.Over, Filter: failures},
		"pay":                                    query.Related{Relation: query.After, Filter: query.Is(query.Tool, "search")},
		"lead's call, outer search, helper, pay": query.Is(query.Caller, "lead"),
		"request, round, lead":                   query.Equals(query.Caller, ""),
		"helper, helper's call, inner search, deepest": team("app.team", "data"),
		"request, round": not(team("team", "agents")),
	} {
		if got := spansOf(filter); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if got := s.agreeOnPage(t, query.Traces, c.where(query.All{team("app.team", "shop"), team("team", "agents")}).page()); len(got) != 1 {
		t.Error("the trace does not have its outermost agent's team")
	}

	for want, by := range map[string][]query.Field{"map[pay:0 search:0.75] 0.75": {query.Tool}, "map[helper:0.25 lead:0.75] 0.75": {query.Agent}} {
		a := c.where(query.Is(query.Kind, trace.KindTool)).aggregate(query.Spans, query.Measures{Subtrees: true}, by...)
		a.GroupBy.Step = day
		byGroup, all := map[string]float64{}, 0.0
		for _, cell := range s.agreeOnAggregates(t, a)[0] {
			byGroup[cell.Group.Last()], all = byGroup[cell.Group.Last()]+cell.Subtree.Cost.Reported, all+cell.Outermost.Cost.Reported
		}
		if got := fmt.Sprint(byGroup, " ", all); got != want {
			t.Errorf("the cost with all that was called is %s, want %s", got, want)
		}
	}
	if keys := must(s.reader.AttributeKeys(t.Context(), c.space, query.Resource))(t); !slices.Contains(keys, "team") || slices.Contains(keys, "app.team") {
		t.Errorf("the resources' keys are %q", keys)
	}
}
