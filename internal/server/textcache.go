package server

import (
	"context"
	"strconv"

	"github.com/maypok86/otter/v2"

	"spangraph/auth"
)

// textCache is a graphql.Cache that is bounded in bytes; gqlgen's own counts entries.
type textCache[T any] struct{ entries *otter.Cache[string, T] }

func newTextCache[T any](maxBytes uint64, size func(key string, value T) int) textCache[T] {
	const overhead = 128
	return textCache[T]{otter.Must(&otter.Options[string, T]{
		MaximumWeight: maxBytes,
		Weigher:       func(key string, value T) uint32 { return uint32(size(key, value) + overhead) },
	})}
}

func (c textCache[T]) Get(_ context.Context, key string) (T, bool) {
	return c.entries.GetIfPresent(key)
}
func (c textCache[T]) Add(_ context.Context, key string, value T) { c.entries.Set(key, value) }

// ownQueries keeps each subject's persisted queries apart, so that nobody can test a guess at another's.
type ownQueries struct{ all textCache[string] }

func (q ownQueries) Get(ctx context.Context, hash string) (string, bool) {
	return q.all.Get(ctx, ownKey(ctx, hash))
}

func (q ownQueries) Add(ctx context.Context, hash, query string) {
	q.all.Add(ctx, ownKey(ctx, hash), query)
}

func ownKey(ctx context.Context, hash string) string {
	return strconv.Quote(auth.GrantOf(ctx).Subject) + hash
}
