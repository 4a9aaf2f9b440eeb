package storetest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
)

// pastRowLimit is more than the 10,000 rows at which Elasticsearch cuts a result without a word.
const pastRowLimit = 10_050

func (s *suite) testScale(t *testing.T) {
	freshDay := func() scope {
		in := s.freshDay()
		in.space += "_scale"
		return in
	}
	// All fall in one minute, so that cutting the range into slices does not get round the limit.
	writeMany := func(t *testing.T, in scope, root func(i int) *node) {
		batches := make([]store.Batch, pastRowLimit)
		for i := range batches {
			batches[i] = s.build(in.at(10*time.Hour+time.Duration(i)*time.Millisecond), root(i))
		}
		s.write(t, in.space, batches...)
	}

	t.Run("a trace of 5,000 spans with content", func(t *testing.T) {
		in := freshDay()
		message := func(i int) string { return fmt.Sprintf("message %d. %s", i, strings.Repeat("word ", 400)) }
		root := round("a")
		for i := range 4999 {
			root.children = append(root.children, chat(100, 10).with(keyMessages, said(message(i))))
		}
		s.write(t, in.space, s.build(in.at(time.Hour), root))
		s.expectFigures(t, in, figures{Spans: 5000, Calls: 4999, Usage: usage(499_900, 49_990), Cost: estimated(4999 * 0.0012)})

		page := in.page()
		page.Limit = 2000
		if rows := len(s.walk(t, query.Spans, page, 4)); rows != 5000 {
			t.Errorf("the pages hold %d spans", rows)
		}
		loaded := s.load(t, store.Events, trace.Ref{Space: in.space, TraceID: root.record.TraceID})[0]
		for i, span := range loaded.Spans[1:] {
			if !strings.Contains(content.SearchText(span), strings.TrimSpace(message(i))) {
				t.Fatalf("call %d lacks its message", i)
			}
		}
	})

	t.Run("a trace of over 10,000 spans", func(t *testing.T) {
		in := freshDay()
		root := round("a")
		for range pastRowLimit {
			root.children = append(root.children, chat(10, 1).during(time.Second, time.Second))
		}
		s.write(t, in.space, s.build(in.at(time.Hour), root))
		s.expectFigures(t, in, figures{Spans: pastRowLimit + 1, Calls: pastRowLimit, Usage: usage(10*pastRowLimit, pastRowLimit)})
		s.load(t, store.Attributes, trace.Ref{Space: in.space, TraceID: root.record.TraceID})
	})

	t.Run("over 10,000 groups", func(t *testing.T) {
		in := freshDay()
		want := shares{}
		writeMany(t, in, func(i int) *node {
			id := fmt.Sprint("conversation-", i)
			want[id] = usage(int64(i+1), 1)
			return round("a", chat(i+1, 1).with("app.request", id)).with(keyConversation, id, keyUserHash, id)
		})
		s.expectShares(t, in, query.Traces, query.Conversation, want)
		s.expectShares(t, in, query.Spans, query.User, want)
		byAttribute := in.aggregate(query.Spans, query.Measures{Series: []query.Series{{Number: query.TotalTokens, Percentiles: true}}})
		byAttribute.GroupBy.Attributes = []query.Attribute{own("app.request")}
		s.agreeOnAggregates(t, byAttribute, in.aggregate(query.Spans, query.Measures{Distinct: []query.Field{query.TraceID, query.User}}))
		if rows := len(s.agreeOnPage(t, query.Traces, in.page())); rows != pastRowLimit {
			t.Errorf("the list holds %d traces", rows)
		}
	})

	t.Run("over 10,000 irregular traces", func(t *testing.T) {
		in := freshDay()
		writeMany(t, in, func(int) *node { return chat(113, 11, chat(113, 11)) })
		s.write(t, in.space, s.build(in.at(10*time.Hour), round("a", chat(7, 1))))
		want := shares{"kibana": usage(113*pastRowLimit+7, 11*pastRowLimit+1)}
		s.expectShares(t, in, query.Spans, query.Service, want)
		s.expectShares(t, in, query.Traces, query.Service, want)
		page := in.page()
		page.Order, page.Limit = query.Order{By: query.TotalTokens}, 3
		s.agreeOnPage(t, query.Traces, page)
	})
}
