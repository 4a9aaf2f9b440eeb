package store

import (
	"iter"
	"time"

	"spangraph/internal/query"
)

// Backwards cuts all of time into a few ever longer stretches, from that of the newest span back. A look-up of
// somebody's latest name mostly ends in the first, and so does not grow with the store.
func Backwards(newest time.Time) iter.Seq[query.Range] {
	return func(yield func(query.Range) bool) {
		to := query.AllTime.To
		for _, back := range []time.Duration{time.Hour, 24 * time.Hour, 30 * 24 * time.Hour} {
			from := newest.Add(-back)
			if !yield(query.Range{From: from, To: to}) {
				return
			}
			to = from
		}
		yield(query.Range{From: query.AllTime.From, To: to})
	}
}
