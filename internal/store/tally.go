package store

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/trace"
)

// Tally counts the back-end work done for one caller.
type Tally struct {
	Requests    atomic.Int64 // to Elasticsearch, or statements in the embedded store
	CacheHits   atomic.Int64
	CacheMisses atomic.Int64

	// Began is when the caller asked. Its answers hold all that was stored by then.
	Began time.Time

	mutex    sync.Mutex
	warnings []trace.Warning
}

// Warn notes that the caller's answers may lack something.
func (t *Tally) Warn(warning trace.Warning) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.warnings = query.With(t.warnings, warning)
}

// Warnings lists each once.
func (t *Tally) Warnings() []trace.Warning {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return slices.Clone(t.warnings)
}

type tallyKey struct{}

// WithTally starts a count of the work done under the returned context.
func WithTally(ctx context.Context) (context.Context, *Tally) {
	tally := &Tally{Began: time.Now()}
	return context.WithValue(ctx, tallyKey{}, tally), tally
}

// TallyOf gives the context's tally, or one that nobody reads.
func TallyOf(ctx context.Context) *Tally {
	if tally, ok := ctx.Value(tallyKey{}).(*Tally); ok {
		return tally
	}
	return &Tally{Began: time.Now()}
}
