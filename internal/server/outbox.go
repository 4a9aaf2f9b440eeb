package server

import (
	"context"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	outboxBytes = 192 << 20
	// smallBytes need no room, and are what is written in one go.
	smallBytes = 256 << 10
	// maxStall is how long a caller may take none of its answer while other answers wait for room.
	maxStall = 2 * time.Second
)

// outbox bounds the large answers that are ready and not yet sent.
type outbox struct {
	room    *semaphore.Weighted
	waiting atomic.Int64
}

func newOutbox() *outbox { return &outbox{room: semaphore.NewWeighted(outboxBytes)} }

// reserve waits for room, which is freed once the result is sent or its caller has left.
func (o *outbox) reserve(ctx, caller context.Context, result *Result) error {
	size := int64(min(len(result.Data), outboxBytes))
	if size <= smallBytes {
		return nil
	}
	o.waiting.Add(1)
	defer o.waiting.Add(-1)
	if err := o.room.Acquire(ctx, size); err != nil {
		return err
	}
	release := sync.OnceFunc(func() { o.room.Release(size) })
	forget := context.AfterFunc(caller, release)
	result.release = func() {
		forget()
		release()
	}
	return nil
}

// sent frees the result's room.
func (r *Result) sent() {
	if r.release != nil {
		r.release()
	}
}

// send writes a result between two texts, and calls drop if the caller stalls for too long.
func (o *outbox) send(w io.Writer, drop func(), before string, result *Result, after string) error {
	defer result.sent()
	var progress atomic.Int64
	if result.release != nil {
		watching, stop := context.WithCancel(context.Background())
		var watcher sync.WaitGroup
		watcher.Go(func() { o.watch(watching, &progress, drop) })
		defer watcher.Wait()
		defer stop()
	}
	head, tail := result.around()
	parts := [][]byte{[]byte(before + head), result.Data, []byte(tail + after)}
	if len(result.Data) <= smallBytes {
		parts = [][]byte{slices.Concat(parts...)}
	}
	for _, part := range parts {
		for piece := range slices.Chunk(part, smallBytes) {
			if _, err := w.Write(piece); err != nil {
				return err
			}
			progress.Add(1)
		}
	}
	return nil
}

func (o *outbox) watch(ctx context.Context, progress *atomic.Int64, drop func()) {
	const checks = 4
	ticker := time.NewTicker(maxStall / checks)
	defer ticker.Stop()
	for seen, stalled := int64(0), 0; stalled < checks || o.waiting.Load() == 0; stalled++ {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if now := progress.Load(); now != seen {
			seen, stalled = now, -1
		}
	}
	drop()
}
