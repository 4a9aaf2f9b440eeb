// Package cache keeps bytes by key, in the process or in Redis. A cache may forget anything at any
// time and never fails: trouble costs speed only.
package cache

import (
	"context"
	"time"

	"github.com/maypok86/otter/v2"
)

const (
	// lifetime is how long an entry stays after its last use. It only frees room.
	lifetime      = 48 * time.Hour
	maxLocalBytes = 64 << 20
	maxEntryBytes = 8 << 20
)

// Cache is safe for concurrent use. Callers must not change the bytes that they put or get.
type Cache interface {
	// Get gives a value for each key, nil where it has none.
	Get(ctx context.Context, keys []string) [][]byte
	Put(ctx context.Context, entries map[string][]byte)
	Close() error
}

type local struct{ entries *otter.Cache[string, []byte] }

// NewLocal makes a cache in this process's memory.
func NewLocal() Cache {
	return local{otter.Must(&otter.Options[string, []byte]{
		MaximumWeight: maxLocalBytes,
		Weigher: func(key string, value []byte) uint32 {
			const overhead = 100
			return uint32(len(key) + cap(value) + overhead)
		},
	})}
}

func (l local) Get(_ context.Context, keys []string) [][]byte {
	values := make([][]byte, len(keys))
	for i, key := range keys {
		values[i], _ = l.entries.GetIfPresent(key)
	}
	return values
}

func (l local) Put(_ context.Context, entries map[string][]byte) {
	for key, value := range entries {
		if len(value) <= maxEntryBytes {
			l.entries.Set(key, value)
		}
	}
}

func (l local) Close() error {
	l.entries.StopAllGoroutines()
	return nil
}
