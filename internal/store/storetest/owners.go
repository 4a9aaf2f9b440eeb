package storetest

import (
	"testing"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/store"
)

func (s *suite) testOwners(t *testing.T) {
	one, two := userKey("user-1"), userKey("user-2")
	cases := []struct {
		name    string
		roots   []*node
		field   query.Field
		spans   shares
		byTrace shares
	}{
		{"the root's user reaches its calls", []*node{round("a", agent("a", chat(100, 10))).with(keyUserID, "user-1")},
			query.User, shares{one: usage(100, 10)}, shares{one: usage(100, 10)}},
		{"the root's conversation reaches its calls", []*node{round("a", chat(100, 10)).with(keyConversation, "c")},
			query.Conversation, shares{"c": usage(100, 10)}, shares{"c": usage(100, 10)}},
		{"an id and its hash are one user",
			[]*node{round("a", chat(100, 10)).with(keyUserID, "user-1"), round("a", chat(200, 20)).with(keyUserHash, one), round("a", chat(7, 1))},
			query.User, shares{one: usage(300, 30), "": usage(7, 1)}, shares{one: usage(300, 30), "": usage(7, 1)}},
		{"the nearest user wins", []*node{round("a", chat(100, 10), step("as other", chat(200, 20)).with(keyUserID, "user-2")).with(keyUserID, "user-1")},
			query.User, shares{one: usage(100, 10), two: usage(200, 20)}, shares{one: usage(300, 30)}},
		{"a user below a root without one", []*node{step("request", chat(100, 10), agent("a", chat(200, 20)).with(keyUserID, "user-2"))},
			query.User, shares{two: usage(300, 30)}, shares{two: usage(300, 30)}},
		{"a trace with two users has no sole user",
			[]*node{
				round("a", chat(100, 10).with(keyUserID, "user-2")).with(keyUserID, "user-1"),
				round("a", chat(200, 20).with(keyUserID, "user-1")).with(keyUserHash, one),
			},
			query.SoleUser, shares{"": usage(100, 10), one: usage(200, 20)}, shares{"": usage(100, 10), one: usage(200, 20)}},
		{"a part that is cut off and names nobody may be another user's, unless the root names the user",
			[]*node{
				step("batch", round("a", chat(1, 1)).with(keyUserID, "user-1"), round("a", chat(10, 1)).with(keyUserID, "user-2").lost()),
				step("batch", round("a", chat(20, 1)).with(keyUserID, "user-1"), round("a", chat(30, 1)).with(keyUserID, "user-2").lost()).lost(),
				round("a", agent("a", chat(100, 10)).lost()).with(keyUserID, "user-1"),
				step("upstream", step("request", chat(200, 20), agent("a").with(keyUserID, "user-1"))).lost(),
				step("request", chat(400, 40), agent("a").with(keyUserID, "user-1")),
			},
			query.SoleUser, shares{"": usage(61, 4), one: usage(700, 70)}, shares{"": usage(61, 4), one: usage(700, 70)}},
		{"a sub-agent's conversation is its caller's",
			[]*node{round("a", chat(100, 10), tool("t", round("b", chat(200, 20).with(keyConversation, "inner")).with(keyConversation, "inner"))).with(keyConversation, "outer")},
			query.Conversation, shares{"outer": usage(300, 30)}, shares{"outer": usage(300, 30)}},
		{"the earliest conversation without one on the root",
			[]*node{step("request", chat(100, 10).with(keyConversation, "z"), chat(200, 20).with(keyConversation, "a"))},
			query.Conversation, shares{"z": usage(300, 30)}, shares{"z": usage(300, 30)}},
		{"a sub-agent is charged its own calls",
			[]*node{round("z", agent("z", chat(100, 10), tool("t", agent("b", chat(200, 20)), chat(40, 4))), step("generate_title", chat(3, 1)))},
			query.Agent, shares{"z": usage(143, 15), "b": usage(200, 20)}, shares{"z": usage(343, 35)}},
		{"a call beside the only agent is that agent's", []*node{step("request", chat(100, 10), agent("a", chat(200, 20)))},
			query.Agent, shares{"a": usage(300, 30)}, shares{"a": usage(300, 30)}},
		{"a call beside two agents is nobody's", []*node{step("request", chat(100, 10), agent("z", chat(200, 20)), agent("b", chat(40, 4)))},
			query.Agent, shares{"": usage(100, 10), "z": usage(200, 20), "b": usage(40, 4)}, shares{"z": usage(340, 34)}},
		{"Agent Builder's agents go by id, others by name",
			[]*node{
				round("custom-1", chat(100, 10)).with(keyAgentName, "custom"), round("custom-2", chat(200, 20)).with(keyAgentName, "custom"),
				agent("run-1", chat(40, 4).from("other")).from("other").with(keyAgentName, "helper"),
			},
			query.Agent, shares{"custom-1": usage(100, 10), "custom-2": usage(200, 20), "helper": usage(40, 4)},
			shares{"custom-1": usage(100, 10), "custom-2": usage(200, 20), "helper": usage(40, 4)}},
	}

	days := make([]scope, len(cases))
	var batches []store.Batch
	for i, c := range cases {
		days[i] = s.freshDay()
		for hour, root := range c.roots {
			batches = append(batches, s.build(days[i].at(time.Duration(hour+9)*time.Hour), root))
		}
	}
	s.write(t, s.space, batches...)
	for i, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			s.expectShares(t, days[i], query.Spans, c.field, c.spans)
			s.expectShares(t, days[i], query.Traces, c.field, c.byTrace)
			s.agreeOnPage(t, query.Traces, days[i].page())
		})
	}

	t.Run("a range that holds the call and not its root", func(t *testing.T) {
		in := s.freshDay()
		root := round("a", agent("a", chat(100, 10).during(2*time.Second, time.Second))).with(keyUserID, "user-1")
		s.write(t, s.space, s.build(in.at(-time.Second), root))
		s.expectShares(t, in, query.Spans, query.User, shares{one: usage(100, 10)})
		s.expectShares(t, in, query.Spans, query.Agent, shares{"a": usage(100, 10)})
		s.expectShares(t, in, query.Traces, query.User, shares{})
		s.expectShares(t, in.between(-day, 0), query.Traces, query.User, shares{one: usage(100, 10)})
		s.expectShares(t, in.between(-day, 0), query.Spans, query.User, shares{})
	})
}
