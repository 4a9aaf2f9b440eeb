package loaders

import (
	"cmp"
	"time"

	"spangraph/internal/trace"
)

// History is what all the traces of a conversation add up to.
type History struct {
	Turns      []*trace.Trace // oldest first, without spans
	UserKey    string
	Start, End time.Time
	ErrorCount int
	Usage      trace.Usage
	Cost       trace.Cost
}

func historyOf(turns []*trace.Trace) *History {
	history := &History{Turns: turns, Start: turns[0].Start}
	for _, turn := range turns {
		history.UserKey = cmp.Or(history.UserKey, turn.UserKey)
		if turn.End().After(history.End) {
			history.End = turn.End()
		}
		history.ErrorCount += turn.ErrorCount
		history.Usage.Add(turn.Usage)
		history.Cost.Add(turn.Cost)
	}
	return history
}
