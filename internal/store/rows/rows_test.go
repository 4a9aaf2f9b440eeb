package rows_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"spangraph/internal/corpus"
	"spangraph/internal/query"
	"spangraph/internal/store/rows"
	"spangraph/internal/store/storetest"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// The store suite has too little data for full segments, which alone are skipped by zone or kept in a ranking's core.
func TestPagesAndRankingsOverFullSegments(t *testing.T) {
	random, end := rand.New(rand.NewPCG(1, 2)), time.Date(2026, time.March, 5, 0, 0, 0, 0, time.UTC)
	folder := rows.Open(rows.Config{Holds: func(string) bool { return false }, Partial: true, Keeps: func(string) rows.Keeping { return rows.KeepNothing }})
	defer folder.Close()
	table, traces := folder.Table("s"), scoredCorpus(random, corpus.Options{Space: "s", Spans: 70_000, Days: 4, End: end, Seed: 3})
	update := func(edit func(*rows.Change)) {
		if err := table.Update(edit); err != nil {
			t.Fatal(err)
		}
	}
	for some := range slices.Chunk(traces, len(traces)/4+1) {
		builder := folder.NewBuilder()
		for _, resolved := range some {
			builder.Add(rows.Entry{Trace: resolved})
		}
		update(func(c *rows.Change) { c.Add(builder.Segment()) })
	}

	for _, by := range []query.Number{query.Start, query.Duration, query.TotalTokens, query.Cost, query.MeanScore("good")} {
		for _, descending := range []bool{true, false} {
			page := query.Page{Space: "s", Order: query.Order{By: by, Descending: descending}, Limit: 15}
			for round := range 4 {
				slide := time.Duration(random.IntN(12*3600)) * time.Second
				page.Range = query.Range{From: end.Add(-4*24*time.Hour + slide), To: end.Add(-slide)}
				if round == 3 {
					page.Filter = query.Is(query.Agent, traces[0].AgentKey)
				}
				winners := agreeOnRanking(t, table.Snapshot(), page, traces, random)
				agreeOnPage(t, table.Snapshot(), query.Traces, page, traces)
				ofKind := page
				ofKind.Filter = query.Is(query.Kind, []trace.Kind{trace.KindTool, trace.KindModel}[round%2])
				agreeOnPage(t, table.Snapshot(), query.Spans, ofKind, traces)
				if round == 0 { // the page needs several segments, and the Source for each
					ofFew := page
					ofFew.Filter = query.HasAttribute{Attribute: query.Attribute{Key: rareKey, On: query.Root}}
					agreeOnPage(t, table.Snapshot(), query.Traces, ofFew, traces)
				}

				if round == 1 { // what was kept of the segments must not bring them back
					var ids []string
					traces = slices.DeleteFunc(traces, func(resolved *trace.Trace) bool {
						gone := slices.Contains(winners, resolved.Conversation) && random.IntN(2) == 0
						if gone {
							ids = append(ids, resolved.TraceID)
						}
						return gone
					})
					update(func(c *rows.Change) { c.Remove(ids) })
				}
			}
		}
	}
}

const rareKey = "app.rare"

// inMemory is a Source of attributes.
type inMemory struct {
	rows.Source
	traces []*trace.Trace
}

func (m inMemory) Values(_ context.Context, _ rows.Wanted, test query.AttributeTest, visit func(traceID, spanID string, value any)) error {
	for _, t := range m.traces {
		if value := t.Root.Record.Attributes[test.Of().Key]; value != nil {
			visit(t.TraceID, t.Root.Record.SpanID, value)
		}
	}
	return nil
}

func scoredCorpus(random *rand.Rand, options corpus.Options) (traces []*trace.Trace) {
	records := map[string][]trace.Record{}
	for batch := range corpus.Batches(options) {
		for _, record := range batch.Records {
			records[record.TraceID] = append(records[record.TraceID], record)
		}
	}
	for _, own := range records {
		traces = append(traces, trace.Rules{Dialects: dialect.Builtin}.Resolve(options.Space, own, nil))
	}
	slices.SortFunc(traces, func(a, b *trace.Trace) int { return query.Order{By: query.Start}.Compare(positionOf(a), positionOf(b)) })
	for i, resolved := range traces {
		if i%250 == 0 {
			resolved.Root.Record.Attributes[rareKey] = "x"
		}
		for range random.IntN(3) {
			resolved.Scores = append(resolved.Scores, trace.Score{Name: "good", Value: new(float64(random.IntN(11)) / 10), Time: resolved.Start})
		}
		resolved.Cost = trace.Cost{Estimated: float64(resolved.Usage.Input) * 3e-6, HasEstimated: true}
		if random.IntN(5) == 0 {
			resolved.Cost = trace.Cost{}
		}
	}
	return traces
}

func positionOf(t *trace.Trace) query.Position {
	return query.Order{By: query.Start}.Position(query.RowOf(t))
}

func agreeOnRanking(t *testing.T, held *rows.Snapshot, page query.Page, traces []*trace.Trace, random *rand.Rand) (ids []string) {
	t.Helper()
	ranking := query.Ranking{Page: page}
	for _, id := range []string{traces[random.IntN(len(traces))].Conversation, "without traces"} {
		ranking.Own = append(ranking.Own, trace.Score{Target: trace.Target{Conversation: id}, Name: "good", Value: new(random.NormFloat64() * 10)})
	}
	if random.IntN(3) == 0 {
		ranking.HasTrace = query.Compare{Number: query.ToolCalls, Operator: query.AtLeast, Value: 3}
	}
	for range 2 {
		ranker, err := held.Rank(t.Context(), nil, ranking, query.Ranges{page.Range})
		if err != nil {
			t.Fatal(err)
		}
		got, want := ranker.Ranked(), storetest.Rank(ranking, traces)
		if got.Count != want.Count || !slices.Equal(got.Hits, want.Hits) {
			t.Fatalf("%+v\ngot  %v\nwant %v", ranking, got, want)
		}
		for _, hit := range want.Hits {
			ids, ranking.After = append(ids, hit.Item), &hit.Position
		}
	}
	return ids
}

func agreeOnPage(t *testing.T, held *rows.Snapshot, subject query.Subject, page query.Page, traces []*trace.Trace) {
	t.Helper()
	for range 2 {
		found := query.NewCollector[rows.Row](page)
		if err := held.Find(t.Context(), inMemory{traces: traces}, subject, page, query.Ranges{page.Range}, found); err != nil {
			t.Fatal(err)
		}
		got, want := found.Hits(), page.Evaluate(subject, traces)
		if !slices.EqualFunc(got, want, func(a query.Hit[rows.Row], b query.Hit[query.Row]) bool { return a.Position == b.Position }) {
			t.Fatalf("%s %+v\ngot  %v\nwant %v", subject, page, got, want)
		}
		page.After = &want[len(want)-1].Position
	}
}
