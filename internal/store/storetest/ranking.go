package storetest

import (
	"slices"
	"testing"

	"spangraph/internal/query"
	"spangraph/internal/query/report"
	"spangraph/internal/trace"
)

// Rank answers a ranking the long way, from the full stats of every conversation.
func Rank(ranking query.Ranking, traces []*trace.Trace) (ranked query.Ranked) {
	order := report.ConversationOrder(ranking.Order)
	a := query.Aggregate{
		Subject: query.Traces, Spaces: []string{ranking.Space}, Range: ranking.Range, Filter: query.And(ranking.Filter, query.Prefix{Field: query.Conversation}),
		GroupBy: query.Grouping{Fields: []query.Field{query.Conversation}}, Measures: order.By.Needs,
	}
	matching := a
	matching.Filter = query.And(a.Filter, ranking.HasTrace)
	listed := matching.Evaluate(traces).ByKey(a.Measures)
	for _, group := range report.Groups(a.Evaluate(traces), &a) {
		if listed[query.Key{Group: group.Values}] == nil {
			continue
		}
		id := group.Values.Last()
		own := slices.DeleteFunc(slices.Clone(ranking.Own), func(score trace.Score) bool { return score.Conversation != id })
		hit := query.Hit[string]{Position: query.Position{Null: true, TraceID: id}, Item: id}
		if value, known := order.By.Of(group.Stats.WithScores(own)); known {
			hit.Position = query.Position{Value: value, TraceID: id}
		}
		ranked.Hits, ranked.Count = append(ranked.Hits, hit), ranked.Count+1
	}
	if ranked.Hits = report.Following(ranked.Hits, order.Descending, ranking.After); ranking.Limit > 0 {
		ranked.Hits = ranked.Hits[:min(ranking.Limit, len(ranked.Hits))]
	}
	return ranked
}

// agreeOnRanking checks the first two pages.
func (s *suite) agreeOnRanking(t *testing.T, ranking query.Ranking) {
	t.Helper()
	for range 2 {
		want := Rank(ranking, s.inMemory(ranking.Space))
		got, err := s.reader.RankConversations(t.Context(), ranking)
		if err != nil || got.Count != want.Count || !slices.Equal(got.Hits, want.Hits) {
			t.Fatalf("%#v: %v\ngot  %v\nwant %v", ranking, err, got, want)
		} else if len(want.Hits) > 0 {
			ranking.After = &want.Hits[len(want.Hits)-1].Position
		}
	}
}
