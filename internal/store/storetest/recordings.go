package storetest

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"testing"

	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/storetest/fixture"
	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
)

func (s *suite) testRecordings(t *testing.T) {
	recordings := fixture.Recordings(t)
	all := scope{space: s.space + "_recorded", within: query.AllTime}
	var batches []store.Batch
	for _, recording := range recordings {
		batches = append(batches, recording.Batch)
	}
	s.write(t, all.space, batches...)

	// Without a filter, since a store may fetch the few traces that one names and skip its own aggregation.
	byConversation := s.agreeOnAggregates(t,
		all.aggregate(query.Spans, money, query.Conversation),
		all.aggregate(query.Traces, money, query.Conversation, query.User, query.Agent),
		all.aggregate(query.Spans, money, query.Kind, query.Model, query.Provider, query.Tool, query.Agent, query.User),
	)[0]
	for _, recording := range recordings {
		t.Run(recording.Name, func(t *testing.T) {
			var ids []string
			for _, turn := range recording.Traces {
				s.checkTurn(t, all.where(query.Is(query.TraceID, turn.TraceID)), recording, turn)
				ids = append(ids, turn.TraceID)
			}
			whole := all.where(query.Is(query.TraceID, ids...))
			s.checkSearch(t, whole, query.HasContent{})
			last := recording.Traces[len(recording.Traces)-1]
			for name, text := range map[string]string{"input": last.Input, "output": last.Output} {
				if text != "" && !recording.Lacks(name) && s.checkSearch(t, whole, query.Text{Needle: text}) == 0 {
					t.Errorf("a search for the last %s finds nothing", name)
				}
			}
			if !recording.Lacks("agent") {
				s.expectLedger(t, whole, recording, query.Agent, func(call fixture.Call) string { return call.Agent })
			}
			if !recording.Lacks("responseModel") {
				s.expectLedger(t, whole, recording, query.Model, func(call fixture.Call) string { return cmp.Or(call.ResponseModel, call.RequestModel) })
			}
			s.expectLedger(t, whole, recording, query.ModelFamily, func(call fixture.Call) string {
				return cmp.Or(families[call.RequestModel], path.Base(call.RequestModel))
			})
			if recording.ConversationID != "" && !recording.Lacks("conversationId") {
				got := cellOf(byConversation, money, recording.ConversationID)
				if want := recording.Totals; int(got.Count) != want.SpanCount || recording.Recorded(got.Usage) != recording.Usage(want.Tokens) {
					t.Errorf("the conversation\n   got %s\n  want %+v", describePartial(got), want)
				}
			}
		})
	}
}

// families are those of the requested models whose names differ from them by more than a route.
var families = map[string]string{"anthropic-claude-4.5-haiku": "claude-haiku-4-5", "anthropic-claude-4.5-sonnet": "claude-sonnet-4-5"}

func (s *suite) expectLedger(t *testing.T, in scope, recording *fixture.Recording, field query.Field, key func(fixture.Call) string) {
	t.Helper()
	got := s.sharesOf(t, in, query.Spans, field)
	for value, usage := range got {
		got[value] = recording.Recorded(usage)
	}
	if want := recording.UsageBy(key); !maps.Equal(got, shares(want)) {
		t.Errorf("usage by %s\n   got %+v\n  want %+v", field, got, want)
	}
}

// checkSearch compares ids alone, since Elasticsearch keeps only 7 digits of a stated cost.
func (s *suite) checkSearch(t *testing.T, in scope, test query.Filter) (spans int) {
	t.Helper()
	page := in.where(test).page()
	got, want := must(s.reader.FindSpans(t.Context(), page))(t), page.Evaluate(query.Spans, s.inMemory(page.Space))
	if !slices.EqualFunc(got, want, func(a, b query.Hit[query.Row]) bool { return samePosition(a.Position, b.Position) }) {
		t.Errorf("%+v finds %d spans, which are not the %d that match", page.Filter, len(got), len(want))
	}
	return len(got)
}

func (s *suite) checkTurn(t *testing.T, in scope, recording *fixture.Recording, want fixture.Turn) {
	t.Helper()
	ref := trace.Ref{Space: in.space, TraceID: want.TraceID}
	// Where the ledger cannot tell, every view must at least agree with the trace in memory.
	inMemory := s.resolve(ref)
	s.expectFigures(t, in, figures{Spans: want.SpanCount, Calls: want.ModelCalls, Tools: inMemory.ToolCallCount, Errors: inMemory.ErrorCount, Usage: inMemory.Usage})

	cells := s.agreeOnAggregates(t, in.aggregate(query.Spans, query.Measures{}, query.Kind))[0]
	ofKind := func(kind trace.Kind) *query.Partial {
		return cellOf(cells, query.Measures{}, string(kind))
	}
	loaded := s.load(t, store.Events, ref)[0]
	input, output := content.Turn(loaded)
	wantKey := ""
	if recording.UserID != "" {
		wantKey = userKey(recording.UserID)
	}
	for _, field := range []struct {
		name      string
		got, want any
	}{
		{"usage", recording.Recorded(loaded.Usage), recording.Usage(want.Tokens)},
		{"toolCalls", loaded.ToolCallCount, want.ToolCalls},
		{"embeddingCalls", int(ofKind(trace.KindEmbedding).Count), want.EmbeddingCalls},
		{"failedToolCalls", int(ofKind(trace.KindTool).Errors), want.FailedToolCalls},
		{"conversationId", loaded.Conversation, recording.ConversationID},
		{"userId", loaded.UserKey, wantKey},
		{"userId", must(s.reader.Users(t.Context(), in.space, []string{wantKey}, nil))(t)[wantKey].ID, recording.UserID},
		{"input", input, want.Input},
		{"output", output, want.Output},
	} {
		if field.got != field.want && !recording.Lacks(field.name) {
			t.Errorf("%s of trace %s: got %#v, want %#v", field.name, want.TraceID, field.got, field.want)
		}
	}
}
