package store

import (
	"context"
	"sync/atomic"
)

// Tally counts the back-end work done for one caller.
type Tally struct {
	Requests    atomic.Int64 // to Elasticsearch, or statements in the embedded store
	CacheHits   atomic.Int64
	CacheMisses atomic.Int64
}

type tallyKey struct{}

// WithTally starts a count of the work done under the returned context.
func WithTally(ctx context.Context) (context.Context, *Tally) {
	tally := new(Tally)
	return context.WithValue(ctx, tallyKey{}, tally), tally
}

// TallyOf gives the context's tally, or one that nobody reads.
func TallyOf(ctx context.Context) *Tally {
	if tally, ok := ctx.Value(tallyKey{}).(*Tally); ok {
		return tally
	}
	return new(Tally)
}
