//nolint:revive // the schema describes each method that is a field
package model

import (
	"cmp"
	"slices"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/trace"
)

// Score is a score, with its trace if that is loaded.
type Score struct {
	data  *trace.Score
	trace *Trace
}

// ScoresOf wraps scores. The trace may be nil.
func ScoresOf(scores []trace.Score, in *Trace) []*Score {
	return Each(scores, func(score trace.Score) *Score { return &Score{&score, in} })
}

func (s *Span) Scores() []*Score {
	return Each(s.data.Scores, func(score *trace.Score) *Score { return &Score{score, s.trace} })
}

func (s *Score) Name() string         { return s.data.Name }
func (s *Score) Value() *float64      { return s.data.Value }
func (s *Score) Label() *string       { return Text(s.data.Label) }
func (s *Score) Explanation() *string { return Text(s.data.Explanation) }
func (s *Score) Source() *ScoreSource { return Text(ScoreSource(s.data.Source)) }
func (s *Score) Author() *string      { return Text(s.data.Author) }
func (s *Score) Time() time.Time      { return s.data.Time }

func (s *Score) Span() *Span {
	if s.trace == nil {
		return nil
	}
	return s.trace.SpanOf(s.trace.Data.Span(s.data.SpanID))
}

// ScoreStats is the scores of one name in a Stats.
type ScoreStats struct {
	stats *Stats
	name  string
}

func (s *ScoreStats) Value() *Distribution { return s.stats.series(query.Series{Score: s.name}) }

func (s *ScoreStats) Count() (all int64) {
	for _, count := range s.stats.data.LabelCounts(s.name) {
		all += count
	}
	return all
}

func (s *ScoreStats) Labels() []*LabelCount {
	labels := []*LabelCount{}
	for label, count := range s.stats.data.LabelCounts(s.name) {
		if label != "" {
			labels = append(labels, &LabelCount{Label: label, Count: count})
		}
	}
	slices.SortFunc(labels, func(a, b *LabelCount) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Label, b.Label))
	})
	return labels
}
