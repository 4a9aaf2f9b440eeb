package pressure

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// A request may take some memory freely, more while it is one of ever fewer, and any amount while it is the only one. It
// keeps its places until it ends. The one at the top never waits, so none waits for ever.
var tiers = []struct {
	freeUpTo int64
	places   *semaphore.Weighted
}{
	{1 << 20, semaphore.NewWeighted(8)},
	{4 << 20, semaphore.NewWeighted(4)},
	{32 << 20, semaphore.NewWeighted(1)},
}

type budget struct {
	mutex sync.Mutex
	spent int64
	held  int // the first so many tiers
	ended bool
}

type budgetKey struct{}

// WithBudget starts to count a request's memory. Call end once that is no longer in use.
func WithBudget(ctx context.Context) (_ context.Context, end func()) {
	b := new(budget)
	ctx, stop := context.WithCancel(ctx)
	return context.WithValue(ctx, budgetKey{}, b), func() {
		stop() // which ends any wait in Spend
		b.mutex.Lock()
		defer b.mutex.Unlock()
		for _, tier := range tiers[:b.held] {
			tier.places.Release(1)
		}
		b.held, b.ended = 0, true
	}
}

// WithoutBudget is for work that others may wait for, and that has bounds of its own.
func WithoutBudget(ctx context.Context) context.Context {
	return context.WithValue(ctx, budgetKey{}, nil)
}

// Spend counts memory that the request is about to take, and waits until it is the request's turn.
func Spend(ctx context.Context, bytes int64) error {
	return raise(ctx, func(spent int64) int64 { return spent + bytes })
}

// TrySpend is Spend for a caller that would rather let go of its memory than wait with it. It counts nothing if it would have to wait.
func TrySpend(ctx context.Context, bytes int64) bool {
	b, counted := ctx.Value(budgetKey{}).(*budget)
	if !counted {
		return true
	} else if !b.mutex.TryLock() { // another part of the request may be waiting
		return false
	}
	defer b.mutex.Unlock()
	for ; b.lacksPlace(b.spent + bytes); b.held++ {
		if !tiers[b.held].places.TryAcquire(1) {
			return false
		}
	}
	b.spent += bytes
	return true
}

func (b *budget) lacksPlace(spent int64) bool {
	return !b.ended && b.held < len(tiers) && spent > tiers[b.held].freeUpTo
}

// Expect comes before a read whose size shows only once it is in memory. Few requests get past it at a time.
func Expect(ctx context.Context) error {
	return raise(ctx, func(spent int64) int64 { return max(spent, tiers[0].freeUpTo+1) })
}

func raise(ctx context.Context, to func(spent int64) int64) error {
	b, counted := ctx.Value(budgetKey{}).(*budget)
	if !counted {
		return nil
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for b.spent = to(b.spent); b.lacksPlace(b.spent); b.held++ {
		if err := tiers[b.held].places.Acquire(ctx, 1); err != nil {
			return err
		}
	}
	return nil
}
