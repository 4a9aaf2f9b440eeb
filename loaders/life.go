package loaders

import (
	"cmp"
	"time"

	"spangraph/internal/trace"
)

// Life is what all the traces of a conversation add up to.
type Life struct {
	Turns      []*trace.Trace // oldest first, without spans
	Title      string
	UserKey    string
	Start, End time.Time
	ErrorCount int
	Usage      trace.Usage
	Cost       trace.Cost
}

func lifeOf(turns []*trace.Trace) *Life {
	life := &Life{Turns: turns, Start: turns[0].Start}
	for _, turn := range turns {
		life.Title = cmp.Or(turn.Title, life.Title)
		life.UserKey = cmp.Or(life.UserKey, turn.UserKey)
		if turn.End().After(life.End) {
			life.End = turn.End()
		}
		life.ErrorCount += turn.ErrorCount
		life.Usage.Add(turn.Usage)
		life.Cost.Add(turn.Cost)
	}
	return life
}
