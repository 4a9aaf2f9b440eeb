package storetest

import (
	"context"
	"slices"
	"testing"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
)

// Each test here asks the same questions before and after a write, so a stale cache shows.
func (s *suite) testLate(t *testing.T) {
	one := userKey("user-1")

	t.Run("three spans in each order", func(t *testing.T) {
		orders := [][3]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}}
		days, chains := make([]scope, len(orders)), make([][3]*node, len(orders))
		for i := range orders {
			call := chat(100, 10)
			middle := agent("a", call).tokens(100, 10)
			days[i], chains[i] = s.freshDay(), [3]*node{round("a", middle).tokens(100, 10).with(keyUserID, "user-1"), middle, call}
			s.build(days[i].at(time.Hour), chains[i][0])
		}
		for turn := range 3 {
			var arriving []*node
			for i, order := range orders {
				arriving = append(arriving, chains[i][order[turn]])
			}
			s.write(t, s.space, only(arriving...))
			for _, in := range days {
				s.agreeOnAggregates(t, in.aggregate(query.Spans, money, query.Kind), in.aggregate(query.Spans, money, query.User), in.aggregate(query.Traces, money))
			}
		}
		for _, in := range days {
			s.expectFigures(t, in, figures{Spans: 3, Calls: 1, Usage: usage(100, 10), Cost: estimated(0.0012)})
			s.expectShares(t, in, query.Spans, query.User, shares{one: usage(100, 10)})
		}
	})

	t.Run("an agent's total gives way to its calls", func(t *testing.T) {
		in := s.freshDay()
		root := agent("a", chat(100, 10), chat(200, 20)).tokens(300, 30)
		s.build(in.at(time.Hour), root)
		s.write(t, s.space, only(root))
		s.expectFigures(t, in, figures{Spans: 1, Usage: usage(300, 30)})
		s.write(t, s.space, only(root.children...))
		s.expectFigures(t, in, figures{Spans: 3, Calls: 2, Usage: usage(300, 30)})
	})

	t.Run("a copy, a better copy and an inner call", func(t *testing.T) {
		in := s.freshDay()
		inner := chat(100, 30)
		call := chat(100, 10, inner)
		root := round("a", call)
		s.build(in.at(time.Hour), root)
		for range 2 {
			s.write(t, s.space, only(call, root))
			s.expectFigures(t, in, figures{Spans: 2, Calls: 1, Usage: usage(100, 10)})
		}
		better := copyOf(call).tokens(100, 20)
		better.record.End = better.record.End.Add(time.Millisecond)
		s.write(t, s.space, only(better))
		s.expectFigures(t, in, figures{Spans: 2, Calls: 1, Usage: usage(100, 20)})
		s.write(t, s.space, only(inner))
		s.expectFigures(t, in, figures{Spans: 3, Calls: 1, Usage: usage(100, 30)})
	})

	for name, length := range map[string]time.Duration{"a minute": time.Minute, "six hours": 6 * time.Hour, "thirty hours": 30 * time.Hour} {
		t.Run("the root of a trace of "+name+" comes last", func(t *testing.T) {
			before, after := s.dayPair()
			early, late := chat(100, 10).during(length*6/10, time.Second), chat(200, 20).during(length*9/10, time.Second)
			root := round("a", early, late).during(0, length).with(keyUserID, "user-1")
			s.build(after.at(-length/2), root)
			bystander := func(in scope) store.Batch {
				return s.build(in.at(20*time.Hour), round("b", chat(7, 1)).with(keyUserHash, "other"))
			}
			expect := func(callsAfter, tracesBefore, tracesAfter shares) {
				t.Helper()
				callsAfter["other"], tracesBefore["other"], tracesAfter["other"] = usage(7, 1), usage(7, 1), usage(7, 1)
				s.expectShares(t, after, query.Spans, query.User, callsAfter)
				s.expectShares(t, before, query.Traces, query.User, tracesBefore)
				s.expectShares(t, after, query.Traces, query.User, tracesAfter)
				s.agreeOnPage(t, query.Traces, before.page())
				s.agreeOnPage(t, query.Traces, after.page())
			}

			s.write(t, s.space, only(early), bystander(before), bystander(after))
			expect(shares{"": usage(100, 10)}, shares{}, shares{"": usage(100, 10)})
			s.write(t, s.space, only(root))
			expect(shares{one: usage(100, 10)}, shares{one: usage(100, 10)}, shares{})
			s.write(t, s.space, only(late))
			expect(shares{one: usage(300, 30)}, shares{one: usage(300, 30)}, shares{})
		})
	}

	t.Run("a running trace goes on after a pause of hours", func(t *testing.T) {
		before, after := s.dayPair()
		early, late := chat(100, 10), chat(200, 20).during(10*time.Hour, time.Second).with(keyUserID, "user-1")
		s.build(before.at(20*time.Hour), round("a", early, late))
		s.write(t, s.space, only(early))
		s.expectShares(t, before, query.Traces, query.Service, shares{"kibana": usage(100, 10)})
		s.expectShares(t, before, query.Spans, query.User, shares{"": usage(100, 10)})
		s.write(t, s.space, only(late))
		s.expectShares(t, before, query.Traces, query.Service, shares{"kibana": usage(300, 30)})
		s.expectShares(t, before, query.Spans, query.User, shares{one: usage(100, 10)})
		s.expectShares(t, after, query.Traces, query.Service, shares{})
	})

	t.Run("a wrapper that began hours before its call", func(t *testing.T) {
		before, after := s.dayPair()
		call := chat(0, 0).withoutTokens().during(10*time.Hour, time.Second)
		wrapper := chat(100, 10, call)
		s.build(before.at(20*time.Hour), wrapper)
		s.write(t, s.space, only(call))
		s.expectShares(t, after, query.Spans, query.Kind, shares{})
		s.write(t, s.space, only(wrapper))
		s.expectShares(t, before, query.Spans, query.Kind, shares{})
		s.expectShares(t, after, query.Spans, query.Kind, shares{"MODEL": usage(100, 10)})
	})

	t.Run("a call that started hours before the one that shared a report", func(t *testing.T) {
		in := s.freshDay()
		early, late := chat(100, 10).during(time.Hour, time.Second), chat(100, 10).during(250*time.Minute, time.Second)
		root := step("job", early, late).with(costAttribute, 0.5).during(0, 5*time.Hour)
		s.build(in.at(8*time.Hour), root)
		noon := in.between(12*time.Hour, 13*time.Hour).aggregate(query.Spans, money)
		s.write(t, s.space, only(root, late))
		s.agreeOnAggregates(t, noon)
		s.write(t, s.space, only(early))
		if got := total(must(s.reader.Aggregate(t.Context(), []query.Aggregate{noon}))(t)[0]).Cost.Reported; got != 0.25 {
			t.Errorf("the later call costs %v, want 0.25", got)
		}
	})

	t.Run("a call that starts most of an hour after its root has ended", func(t *testing.T) {
		in := s.freshDay()
		root := step("job", chat(100, 10).during(75*time.Minute, time.Second)).with(costAttribute, 0.5).during(0, 20*time.Minute)
		s.write(t, s.space, s.build(in.at(650*time.Minute), root))
		noon := in.between(12*time.Hour, 13*time.Hour).aggregate(query.Spans, money)
		if got := total(must(s.reader.Aggregate(t.Context(), []query.Aggregate{noon}))(t)[0]).Cost.Reported; got != 0.5 {
			t.Errorf("the call costs %v, want 0.5", got)
		}
	})

	t.Run("a tool's own tokens and a double, from a clock that is hours behind", func(t *testing.T) {
		before, after := s.dayPair()
		behind := func(n *node) *node { return n.during(-5*time.Hour, time.Second) }
		root := round("a", chat(100, 10), behind(tool("t").tokens(7, 1)), behind(chat(20, 2, behind(chat(20, 2))))).during(0, time.Minute)
		s.write(t, s.space, s.build(after.at(time.Hour), root))
		s.expectShares(t, before, query.Traces, query.Service, shares{})
		s.expectShares(t, after, query.Traces, query.Service, shares{"kibana": usage(127, 13)})
	})

	t.Run("one response id hours apart", func(t *testing.T) {
		before, after := s.dayPair()
		first, second := chat(100, 10).during(time.Minute, time.Second), chat(100, 10).during(9*time.Hour, time.Second)
		root := step("job", first.with(keyResponseID, "r"), second.with(keyResponseID, "r")).during(0, 10*time.Hour)
		s.write(t, s.space, s.build(before.at(20*time.Hour), root))
		s.expectShares(t, before, query.Spans, query.Kind, shares{"MODEL": usage(100, 10)})
		s.expectShares(t, after, query.Spans, query.Kind, shares{"MODEL": usage(100, 10)})
	})

	t.Run("one message twice in a prompt that is sent twice", func(t *testing.T) {
		batch := s.build(s.freshDay().at(time.Hour), chat(100, 10))
		call := batch.Records[0]
		for _, said := range []string{"yes", "no", "yes"} {
			event := trace.Event{Name: "gen_ai.user.message", Time: call.Start, Body: map[string]any{"content": said}}
			batch.Logs = append(batch.Logs, trace.Log{TraceID: call.TraceID, SpanID: call.SpanID, Event: event})
		}
		for range 2 {
			s.write(t, s.space, batch)
			got := s.load(t, store.Events, trace.Ref{Space: s.space, TraceID: call.TraceID})[0]
			if input, _ := content.Turn(got); input != "yes" || len(got.Root.Events) != 3 {
				t.Errorf("the input is %q of %d messages, want yes of 3", input, len(got.Root.Events))
			}
		}
	})

	t.Run("a log record before its span, and after", func(t *testing.T) {
		in := s.freshDay()
		first, second := loggedChat("log came first"), loggedChat("span came first")
		a, b := s.build(in.at(time.Hour), first), s.build(in.at(2*time.Hour), second)
		s.write(t, s.space, store.Batch{Logs: a.Logs, Records: b.Records})
		s.expectFigures(t, in, figures{Spans: 1, Calls: 1, Usage: usage(100, 10)})
		s.expectMatches(t, in.where(query.Text{Needle: "came first"}), query.Spans)
		s.write(t, s.space, store.Batch{Logs: b.Logs, Records: a.Records})
		s.expectFigures(t, in, figures{Spans: 2, Calls: 2, Usage: usage(200, 20)})
		s.expectMatches(t, in.where(query.Text{Needle: "came first"}), query.Spans, first.label, second.label)
		for _, call := range []*node{first, second} {
			if got, _ := content.Turn(s.load(t, store.Events, s.refOf(call))[0]); got != call.label {
				t.Errorf("got input %q, want %q", got, call.label)
			}
		}
	})
}

// dayPair gives two fresh days that meet at midnight.
func (s *suite) dayPair() (before, after scope) {
	before = s.freshDay()
	return before, before.between(day, 2*day)
}

func (s *suite) testWatch(t *testing.T) {
	// Elasticsearch is polled for spans that have just ended, so these are timed by the clock.
	space, neighbour := s.space+"_live", s.space
	recent := func() *node {
		root := round("a", chat(100, 10))
		s.build(time.Now().UTC().Add(-2*time.Second), root)
		return root
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	changes := must(s.reader.Watch(ctx, space))(t)
	stalled := must(s.reader.Watch(ctx, space))(t)

	first, second, third := recent(), recent(), recent()
	s.write(t, neighbour, only(recent()))
	s.write(t, space, only(first.children[0]))
	expectChanges(t, changes, first)
	s.write(t, space, only(second)) // two spans could be heard of twice
	expectChanges(t, changes, second)
	s.write(t, space, only(first))
	expectChanges(t, changes, first)
	expectChanges(t, stalled, first, second)

	latecomer := must(s.reader.Watch(ctx, space))(t)
	s.write(t, space, only(third))
	expectChanges(t, latecomer, third)
	s.load(t, store.Figures, trace.Ref{Space: space, TraceID: third.record.TraceID})

	stop()
	for deadline := time.After(patience); ; {
		select {
		case _, open := <-stalled:
			if !open {
				return
			}
		case <-deadline:
			t.Fatal("the channel stayed open after its context ended")
		}
	}
}

// patience only ends a test that would hang; it asserts no speed.
const patience = 30 * time.Second

// expectChanges reads until it has heard of all these traces, and of no other.
func expectChanges(t *testing.T, changes <-chan []string, roots ...*node) {
	t.Helper()
	var want []string
	for _, root := range roots {
		want = append(want, root.record.TraceID)
	}
	for missing, deadline := slices.Clone(want), time.After(patience); len(missing) > 0; {
		select {
		case ids, open := <-changes:
			if !open || slices.ContainsFunc(ids, func(id string) bool { return !slices.Contains(want, id) }) {
				t.Fatalf("got changes %v (channel open: %v), want %v", ids, open, want)
			}
			missing = slices.DeleteFunc(missing, func(id string) bool { return slices.Contains(ids, id) })
		case <-deadline:
			t.Fatalf("never heard of %v", missing)
		}
	}
}
