package storetest

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/trace"
)

func (s *suite) refOf(n *node) trace.Ref { return trace.Ref{Space: s.space, TraceID: n.record.TraceID} }

func (s *suite) testDetail(t *testing.T) {
	in := s.freshDay()
	start := in.at(time.Hour + 128*time.Nanosecond)
	call := chat(100, 10).during(time.Second, 1_234_567_891).failed("timeout").with(
		"app.flag", true, "app.ratio", 0.5, "app.list", []any{"b", "a", "b"}, "gen_ai.request.temperature", 0.25,
		"gen_ai.response.finish_reasons", []any{"stop"}, keyMessages, said("hello"))
	call.record.OtelKind, call.record.StatusMessage, call.record.TraceState = "CLIENT", "took too long", "vendor=1"
	call.record.DroppedAttributes = 2
	call.record.Scope = trace.Scope{Name: "inference", Version: "1.2", Attributes: trace.Attributes{"scope.flavour": "plain"}}
	call.record.Links = []trace.Link{{TraceID: digest(32, "b"), SpanID: digest(16, "a")}, {TraceID: digest(32, "a"), SpanID: digest(16, "b")}}
	call.record.Events = []trace.Event{{Name: "exception", Time: in.at(time.Hour + 2*time.Second), Attributes: trace.Attributes{"exception.type": "Timeout"}}}
	call.logs = []trace.Event{{Name: "note", Body: "logged apart"}}
	root := round("a", call)
	batches := []store.Batch{s.build(start, root)}
	refs := []trace.Ref{s.refOf(root)}
	for i := range 49 {
		other := round("a", chat(1, 1))
		batches = append(batches, s.build(in.at(time.Duration(i)*25*time.Minute), other))
		refs = append(refs, s.refOf(other))
	}
	s.write(t, s.space, batches...)

	t.Run("a record comes back as it was sent", func(t *testing.T) {
		got, want := *s.load(t, store.Attributes, refs[0])[0].Span(call.record.SpanID).Record, call.record
		// Elasticsearch keeps a start to the millisecond, and the duration exactly.
		if got.Start.UnixMilli() != want.Start.UnixMilli() || got.End.Sub(got.Start) != want.End.Sub(want.Start) {
			t.Errorf("got %v to %v, want %v to %v", got.Start, got.End, want.Start, want.End)
		}
		if !slices.EqualFunc(got.Links, want.Links, func(a, b trace.Link) bool { return a.TraceID == b.TraceID && a.SpanID == b.SpanID }) {
			t.Errorf("got links %v, want %v", got.Links, want.Links)
		}
		got.Start, got.End, got.Events, got.Links = want.Start, want.End, want.Events, want.Links
		if !reflect.DeepEqual(got, want) {
			t.Errorf("\n   got %#v\n  want %#v", got, want)
		}
	})
	t.Run("events and log records join their span", func(t *testing.T) {
		loaded := s.load(t, store.Events, refs[0])[0]
		span := loaded.Span(call.record.SpanID)
		if len(span.Events) != 2 || len(loaded.Root.Events) != 0 {
			t.Fatalf("got events %+v on the call and %+v on the root", span.Events, loaded.Root.Events)
		}
		event, log := span.Events[0], span.Events[1]
		if event.Name != "exception" || !event.Time.Equal(call.record.Events[0].Time) || !reflect.DeepEqual(event.Attributes, call.record.Events[0].Attributes) {
			t.Errorf("got event %+v, want %+v", event, call.record.Events[0])
		}
		if log.Name != "note" || log.Body != "logged apart" {
			t.Errorf("got log record %+v", log)
		}
		if span.Call.Temperature == nil || *span.Call.Temperature != 0.25 || !slices.Equal(span.Call.FinishReasons, []string{"stop"}) {
			t.Errorf("got call %+v", span.Call)
		}
	})
	t.Run("events of one millisecond keep their order", func(t *testing.T) {
		streaming := chat(1, 1)
		for i := range 30 {
			event := trace.Event{Name: digest(8, i), Time: in.at(time.Hour + time.Duration(i)*time.Microsecond)}
			streaming.record.Events = append(streaming.record.Events, event)
		}
		s.write(t, s.space, s.build(in.at(time.Hour), streaming))
		got := s.load(t, store.Events, s.refOf(streaming))[0].Root.Events
		if !slices.EqualFunc(got, streaming.record.Events, func(a, b trace.Event) bool { return a.Name == b.Name }) {
			t.Errorf("got %v\nwant %v", got, streaming.record.Events)
		}
	})
	t.Run("a second delivery adds no events", func(t *testing.T) {
		s.write(t, s.space, batches[0])
		if events := s.load(t, store.Events, refs[0])[0].Span(call.record.SpanID).Events; len(events) != 2 {
			t.Errorf("got events %+v, want two", events)
		}
	})
	t.Run("unknown traces are left out", func(t *testing.T) {
		asked := []trace.Ref{{Space: s.space, TraceID: digest(32, "unknown")}, refs[1], refs[1], {Space: s.space + "-absent", TraceID: refs[2].TraceID}}
		if got := must(s.reader.Traces(t.Context(), asked, store.Events))(t); len(got) != 1 || got[refs[1]] == nil {
			t.Errorf("got %v, want only %v", got, refs[1])
		}
		if got := must(s.reader.Traces(t.Context(), nil, store.Figures))(t); len(got) != 0 {
			t.Errorf("asked for no traces and got %d", len(got))
		}
	})
	t.Run("50 traces take no more requests than 2", func(t *testing.T) {
		for _, detail := range []store.Detail{store.Figures, store.Attributes, store.Events} {
			requests := func(refs []trace.Ref) int64 {
				ctx, tally := store.WithTally(t.Context())
				if got := must(s.reader.Traces(ctx, refs, detail))(t); len(got) != len(refs) {
					t.Fatalf("got %d of %d traces", len(got), len(refs))
				}
				return tally.Requests.Load()
			}
			// One request is allowed for a cached list of fields that expires in between.
			if few, many := requests(refs[:2]), requests(refs); few == 0 || many > few+1 {
				t.Errorf("detail %d: %d requests for 2 traces and %d for 50", detail.Level, few, many)
			}
		}
	})
}

func (s *suite) testNames(t *testing.T) {
	in := s.freshDay()
	turn := func(hour int, agentName string, attributes ...any) store.Batch {
		return s.build(in.at(time.Duration(hour)*time.Hour), round("renamed", chat(1, 1)).with(keyAgentName, agentName).with(attributes...))
	}
	s.write(t, s.space,
		turn(2, "Second", keyUserID, "user-71", "user.name", "name-b"),
		turn(4, "Latest", keyUserHash, userKey("user-71")),
		turn(1, "Very first", keyUserID, "user-71", "user.name", "name-z"),
		turn(3, "Third", keyUserID, "user-71"),
		turn(0, "Zeroth", keyUserHash, userKey("user-72")),
		s.build(in.at(5*time.Hour), step("request").with("enduser.id", "user-73")))

	users := must(s.reader.Users(t.Context(), s.space, []string{userKey("user-71"), userKey("user-72"), userKey("user-73"), userKey("nobody")}, nil))(t)
	for id, want := range map[string][2]string{"user-71": {"user-71", "name-b"}, "user-72": {}, "user-73": {"user-73"}, "nobody": {}} {
		if got := users[userKey(id)]; got.ID != want[0] || got.Name != want[1] {
			t.Errorf("%s: got %+v, want id and name %q", id, got, want)
		}
	}
	agents := must(s.reader.Agents(t.Context(), s.space, []string{"renamed", "nobody"}, nil))(t)
	if want := (trace.Agent{Key: "renamed", Name: "Latest"}); len(agents) != 1 || agents["renamed"] != want {
		t.Errorf("got agents %+v, want only %+v", agents, want)
	}

	t.Run("names of long ago", func(t *testing.T) {
		space := s.space + "_names"
		ages := map[string]time.Duration{"now": 0, "today": 5 * time.Hour, "this-month": 9 * day, "\x00last-year": 400 * day}
		var batches []store.Batch
		var agentKeys, userKeys []string
		for id, age := range ages {
			named := func(name string) *node { return round(id).with(keyAgentName, name, keyUserID, id, "user.name", name) }
			batches = append(batches, s.build(in.at(-age), named("new "+id)), s.build(in.at(-age-2*day), named("old "+id)),
				s.build(in.at(0), step("request").with(keyUserID, id)))
			agentKeys, userKeys = append(agentKeys, id), append(userKeys, userKey(id))
		}
		s.write(t, space, batches...)
		users, agents := must(s.reader.Users(t.Context(), space, userKeys, nil))(t), must(s.reader.Agents(t.Context(), space, agentKeys, nil))(t)
		for id := range ages {
			if user := users[userKey(id)]; user.ID != id || user.Name != "new "+id || agents[id].Name != "new "+id {
				t.Errorf("%q: got %+v and %+v", id, user, agents[id])
			}
		}
	})
}

// testSpaces uses names that a wildcard for one would also match.
func (s *suite) testSpaces(t *testing.T) {
	sales := s.space + "_sales"
	spaces := []string{sales, sales + "-eu", "a-" + sales}
	in := s.freshDay()
	sharedID := digest(32, "in every space")
	for i, space := range spaces {
		root := round("a", chat(100<<i, 10)).with(keyUserID, "user-1", "user.name", space, keyAgentName, space, keyConversation, "c", "only."+space, true)
		s.write(t, space, s.buildAs(sharedID, in.at(time.Duration(i+1)*time.Minute), root))
	}

	listed := must(s.reader.Spaces(t.Context()))(t)
	for i, space := range spaces {
		in.space = space
		s.expectFigures(t, in, figures{Spans: 2, Calls: 1, Usage: usage(100<<i, 10)})
		if !slices.Contains(listed, space) {
			t.Errorf("Spaces lacks %s", space)
		}
		if user := must(s.reader.Users(t.Context(), space, []string{userKey("user-1")}, nil))(t)[userKey("user-1")]; user.Name != space {
			t.Errorf("%s has user %+v", space, user)
		}
		if agent := must(s.reader.Agents(t.Context(), space, []string{"a"}, nil))(t)["a"]; agent.Name != space {
			t.Errorf("%s has agent %+v", space, agent)
		}
		want := []string{
			keyBuilderKind, keyAgentID, keyAgentName, keyConversation, keyOperation, keyProvider, keyModel, keyInput, keyOutput,
			"only." + space, keyUserID, "user.name",
		}
		if got := must(s.reader.AttributeKeys(t.Context(), space, query.Own))(t); !slices.Equal(got, want) {
			t.Errorf("attribute keys of %s\n   got %q\n  want %q", space, got, want)
		}
	}

	absent := sales + "-"
	if !slices.IsSorted(listed) || slices.Contains(listed, absent) {
		t.Errorf("Spaces gave %q", listed)
	}
	t.Run("across spaces", func(t *testing.T) {
		measures := query.Measures{Usage: true, Distinct: []query.Field{query.TraceID, query.Conversation, query.User}}
		for _, subject := range []query.Subject{query.Spans, query.Traces} {
			whole, split := in.aggregate(subject, measures), in.aggregate(subject, measures, query.Space)
			whole.Spaces = []string{spaces[0], absent, spaces[2]}
			split.Spaces = whole.Spaces
			got := cellOf(s.agreeOnAggregates(t, whole, split)[0], measures)
			if got.Usage != usage(500, 20) || !slices.Equal(sizes(got.Distinct), []int{2, 2, 1}) {
				t.Errorf("%s: got %s, want 500/20 tokens, 2 traces, 2 conversations and 1 user", subject, describePartial(got))
			}
		}
		s.load(t, store.Events, trace.Ref{Space: spaces[0], TraceID: sharedID}, trace.Ref{Space: spaces[1], TraceID: sharedID})
	})
	t.Run("a space without data is empty", func(t *testing.T) {
		in.space = absent
		s.expectFigures(t, in, figures{Cost: &trace.Cost{}})
		s.expectMatches(t, in.where(query.Text{Needle: "x"}), query.Spans)
		users := must(s.reader.Users(t.Context(), absent, []string{userKey("user-1")}, nil))(t)
		agents := must(s.reader.Agents(t.Context(), absent, []string{"a"}, nil))(t)
		if keys := must(s.reader.AttributeKeys(t.Context(), absent, query.Own))(t); len(users)+len(agents)+len(keys) > 0 {
			t.Errorf("got users %v, agents %v and keys %v", users, agents, keys)
		}
	})
}
