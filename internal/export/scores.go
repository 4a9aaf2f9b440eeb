package export

import (
	"context"
	"errors"
	"math"
	"slices"

	"spangraph/internal/access"
	"spangraph/internal/pressure"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/trace"
)

var scoreColumns = []struct {
	column
	text   func(*trace.Score) string
	number func(*trace.Score) float64
}{
	{column: column{"trace_id", text}, text: func(s *trace.Score) string { return s.TraceID }},
	{column: column{"span_id", text}, text: func(s *trace.Score) string { return s.SpanID }},
	{column: column{"conversation_id", text}, text: func(s *trace.Score) string { return s.Conversation }},
	{column: column{"time", timestamp}, number: func(s *trace.Score) float64 { return float64(s.Time.UnixMilli()) }},
	{column: column{"name", text}, text: func(s *trace.Score) string { return s.Name }},
	{column: column{"value", decimal}, number: func(s *trace.Score) float64 {
		if s.Value == nil {
			return math.NaN()
		}
		return *s.Value
	}},
	{column: column{"label", text}, text: func(s *trace.Score) string { return s.Label }},
	{column: column{"source", text}, text: func(s *trace.Score) string { return string(s.Source) }},
	{column: column{"author", text}, text: func(s *trace.Score) string { return s.Author }},
	{column: column{"explanation", text}, text: func(s *trace.Score) string { return s.Explanation }},
}

func scoreTable(r Request) (columns []column, fill filler) {
	for _, c := range scoreColumns {
		columns = append(columns, c.column)
	}
	return columns, func(ctx context.Context, reader *access.Reader, write func(int, []values) error) error {
		writeScores := func(scores []trace.Score) error { return write(len(scores), scoreValues(scores)) }
		if err := eachOfTraces(ctx, reader, r, writeScores); err != nil {
			return err
		}
		return eachOfConversations(ctx, reader, r, writeScores)
	}
}

func scoreValues(scores []trace.Score) []values {
	columns := make([]values, len(scoreColumns))
	for i, c := range scoreColumns {
		for j := range scores {
			if c.text != nil {
				columns[i].texts = append(columns[i].texts, c.text(&scores[j]))
			} else {
				columns[i].numbers = append(columns[i].numbers, c.number(&scores[j]))
			}
		}
	}
	return columns
}

// eachOfTraces loads the scored traces, since rows hold neither authors nor explanations.
func eachOfTraces(ctx context.Context, reader *access.Reader, r Request, write func([]trace.Score) error) error {
	names, err := reader.ScoreNames(ctx, r.Space)
	if err != nil {
		return err
	}
	scored := query.Any{}
	for _, name := range names {
		scored = append(scored, query.HasScore{Name: name})
	}
	listing := query.Listing{Subject: query.Traces, Space: r.Space, Range: r.Range, Filter: query.And(r.Filter, scored), Fields: []query.Field{query.TraceID}}
	return reader.List(ctx, listing, func(b *query.Block) error {
		const tracesAtOnce = 500
		for ids := range slices.Chunk(b.Fields[0], tracesAtOnce) {
			if err := writeOfTraces(ctx, reader, trace.RefsOf(r.Space, ids), write); err != nil {
				return err
			}
		}
		return nil
	})
}

func writeOfTraces(ctx context.Context, reader *access.Reader, refs []trace.Ref, write func([]trace.Score) error) error {
	loading, end := pressure.WithBudget(ctx)
	traces, err := reader.Traces(loading, refs, store.Figures)
	if end(); errors.Is(err, store.ErrTooMuchToLoad) && len(refs) > 1 {
		if err := writeOfTraces(ctx, reader, refs[:len(refs)/2], write); err != nil {
			return err
		}
		return writeOfTraces(ctx, reader, refs[len(refs)/2:], write)
	} else if err != nil {
		return err
	}
	var scores []trace.Score
	for _, ref := range refs {
		if t := traces[ref]; t != nil {
			for _, score := range t.Scores {
				score.TraceID, score.Conversation = t.TraceID, t.Conversation
				scores = append(scores, score)
			}
		}
	}
	return write(scores)
}

// eachOfConversations gives the scores of the conversations that have a chosen trace.
func eachOfConversations(ctx context.Context, reader *access.Reader, r Request, write func([]trace.Score) error) error {
	scores, err := reader.ConversationScores(ctx, r.Space, nil)
	if err != nil || len(scores) == 0 {
		return err
	}
	unwritten := map[string][]trace.Score{}
	for _, score := range scores {
		unwritten[score.Conversation] = append(unwritten[score.Conversation], score)
	}
	listing := query.Listing{Subject: query.Traces, Space: r.Space, Range: r.Range, Filter: r.Filter, Fields: []query.Field{query.Conversation}}
	return reader.List(ctx, listing, func(b *query.Block) error {
		var due []trace.Score
		for _, id := range b.Fields[0] {
			due = append(due, unwritten[id]...)
			delete(unwritten, id)
		}
		return write(due)
	})
}
