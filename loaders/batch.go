// Package loaders batches the reads of one response, without timers.
//
// The objects that one field produces, for all of its parents together, form a Batch. The first of
// them to need something loads it for all, so the number of reads follows the shape of the query and
// not the size of its result. Different fields that aggregate side by side meet in a SharedCall.
package loaders

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"sync"

	"spangraph/internal/query"
	"spangraph/internal/trace"
)

// Key identifies a trace, conversation, agent, tool or user among those of its kind.
type Key struct{ Space, ID string }

// Batch is a set of objects that are loaded together. A kind of object is named by the field that
// holds its id.
type Batch struct {
	members func(kind query.Field) iter.Seq[Key]
	results sync.Map
}

// NewBatch makes a batch of the members that the function yields. It may repeat them, and yield
// keys without an id.
func NewBatch(members func(kind query.Field) iter.Seq[Key]) *Batch {
	return &Batch{members: members}
}

// BatchOfKeys makes a batch of objects of one kind.
func BatchOfKeys(keys ...Key) *Batch {
	return NewBatch(func(query.Field) iter.Seq[Key] { return slices.Values(keys) })
}

// BatchOfTraces makes a batch of the traces and of all that they and their spans name.
func BatchOfTraces(traces ...*trace.Trace) *Batch {
	return NewBatch(func(kind query.Field) iter.Seq[Key] {
		return func(yield func(Key) bool) {
			for _, t := range traces {
				for _, subject := range []query.Subject{query.Traces, query.Spans} {
					for _, row := range subject.Rows(t) {
						if !yield(Key{t.Space, row.Field(kind)}) {
							return
						}
					}
				}
			}
		}
	})
}

// Keys gives the members of one kind, sorted.
func (c *Batch) Keys(kind query.Field) []Key {
	set := map[Key]struct{}{}
	for key := range c.members(kind) {
		if key.ID != "" {
			set[key] = struct{}{}
		}
	}
	return slices.SortedFunc(maps.Keys(set), func(a, b Key) int {
		return cmp.Or(cmp.Compare(a.Space, b.Space), cmp.Compare(a.ID, b.ID))
	})
}

// Once gives what load gave the first caller with this name, waiting for it if need be.
func Once[V any](c *Batch, name any, load func() (V, error)) (V, error) {
	result, ok := c.results.Load(name)
	if !ok {
		result, _ = c.results.LoadOrStore(name, sync.OnceValues(load))
	}
	return result.(func() (V, error))()
}

// BySpace yields the ids of each space among sorted keys.
func BySpace(keys []Key) iter.Seq2[string, []string] {
	return func(yield func(string, []string) bool) {
		var ids []string
		for i, key := range keys {
			if ids = append(ids, key.ID); i+1 < len(keys) && keys[i+1].Space == key.Space {
				continue
			}
			if !yield(key.Space, ids) {
				return
			}
			ids = nil
		}
	}
}
