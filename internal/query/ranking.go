package query

import (
	"iter"
	"math"

	"spangraph/internal/trace"
)

// Ranking asks for a page of the conversations of the traces that start in the range and match the filter. They are in order of
// those traces' Start, Duration from first to last, TotalTokens, Cost or MeanScore. A position's TraceID is the conversation's id.
type Ranking struct {
	Page
	// HasTrace, unless nil, leaves the conversations in which one of those traces matches it.
	HasTrace Filter
	// Own are scores about whole conversations. They count in the mean, but list no conversation.
	Own []trace.Score
	// Private is as for an Aggregate.
	Private bool
}

// Ranked is the answer to a Ranking.
type Ranked struct {
	Hits  []Hit[string]
	Count int64 // of all the conversations, whatever the cursor
}

// Standing is the part of a Partial that a conversation's place in one order depends on. The zero value stands for no trace.
type Standing struct {
	sumOrStart, countOrEnd float64
}

// StandingOfValue is that of a trace's tokens or cost, or of one score. NaN adds nothing.
func StandingOfValue(value float64) Standing {
	if math.IsNaN(value) {
		return Standing{}
	}
	return Standing{value, 1}
}

// StandingOfExtent is that of a trace in an order by Start or Duration.
func StandingOfExtent(start, end float64) Standing { return Standing{start, end} }

// Add takes in that of other traces.
func (s *Standing) Add(other Standing, by Number) {
	switch {
	case by != Start && by != Duration:
		*s = Standing{s.sumOrStart + other.sumOrStart, s.countOrEnd + other.countOrEnd}
	case *s == Standing{}:
		*s = other
	default:
		*s = Standing{min(s.sumOrStart, other.sumOrStart), max(s.countOrEnd, other.countOrEnd)}
	}
}

// Value gives the conversation's number, and whether it has one.
func (s Standing) Value(by Number) (float64, bool) {
	switch by {
	case Start, TotalTokens:
		return s.sumOrStart, true
	case Duration:
		return Elapsed(s.sumOrStart, s.countOrEnd), true
	case Cost:
		return Round(s.sumOrStart), s.countOrEnd > 0
	}
	return Round(s.sumOrStart / max(s.countOrEnd, 1)), s.countOrEnd > 0
}

// Elapsed is the time between two in milliseconds since 1970, which hold nothing finer than a microsecond in a float.
func Elapsed(start, end float64) float64 { return math.Round((end-start)*1000) / 1000 }

// OwnStandings gives, with its conversation, each of the own scores that the order is by.
func (r *Ranking) OwnStandings() iter.Seq2[string, Standing] {
	return func(yield func(string, Standing) bool) {
		for _, score := range r.Own {
			if MeanScore(score.Name) == r.Order.By && score.Value != nil && !yield(score.Conversation, StandingOfValue(*score.Value)) {
				return
			}
		}
	}
}
