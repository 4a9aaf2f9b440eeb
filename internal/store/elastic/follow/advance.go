package follow

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/store/elastic/client"
	"spangraph/internal/store/elastic/stream"
)

// step is one call of Advance.
type step struct {
	*stream.Space
	begun  bool
	reach  query.Range
	next   State
	change Change
}

// Advance looks at the indices that take new documents, and at those that have any within reach. Nothing else is opened.
func (s State) Advance(ctx context.Context, space *stream.Space, reach query.Range) (State, Change, error) {
	st := &step{Space: space, begun: s.Begun, reach: reach, next: State{Begun: true, Indices: map[string]*Index{}}}
	var watched []string
	for name, index := range s.Indices {
		if index.isWatchedFor(reach) {
			watched = append(watched, name)
		}
	}
	slices.Sort(watched)

	// The list hardly ever changes, so the indices that are known are asked meanwhile.
	var listed map[string]Index
	var listing errgroup.Group
	listing.Go(fault.Contained(func() (err error) {
		listed, err = st.list(ctx)
		return err
	}))
	tails, err := st.readTails(ctx, s.Indices, watched)
	if err := cmp.Or(listing.Wait(), err); err != nil {
		return s, Change{}, err
	}

	var doubtful []string
	for name, index := range listed {
		old := s.Indices[name]
		if old != nil {
			index = retire(*old, index.Retired, slices.Contains(watched, name))
		}
		st.next.Indices[name] = &index
		if old == nil || slices.Contains(watched, name) && !st.takeTail(&index, tails[name]) {
			doubtful = append(doubtful, name)
		}
	}
	for _, name := range doubtful {
		if err := st.countAgain(ctx, name, s.Indices[name]); err != nil {
			return s, Change{}, err
		}
	}
	for name, old := range s.Indices {
		if st.next.Indices[name] == nil {
			st.compare(old.Hours, nil, false)
		}
	}
	for _, hours := range []*[]query.Hour{&st.change.Grown, &st.change.Hours, &st.change.Rewritten} {
		*hours = slices.Compact(slices.Sorted(slices.Values(*hours)))
	}
	st.change.Traces = slices.Compact(slices.Sorted(slices.Values(st.change.Traces)))
	return st.next, st.change, nil
}

func (index *Index) isWatchedFor(reach query.Range) bool {
	return !index.Settled || index.Hours.touch(reach)
}

// Covers reports whether advancing with one reach looks at all that another would.
func (s State) Covers(reach, other query.Range) bool {
	for _, index := range s.Indices {
		if index.isWatchedFor(other) && !index.isWatchedFor(reach) {
			return false
		} else if index.Shards != nil {
			continue
		}
		unhashed := query.Union(index.hashedFor(other)).Without(query.Union(index.hashedFor(reach)))
		if slices.ContainsFunc(unhashed, index.Hours.touch) {
			return false
		}
	}
	return true
}

func retire(index Index, retired int64, watched bool) Index {
	if retired == 0 || index.Retired == 0 {
		index.Retired, index.Settled = retired, false
	} else if watched && time.Since(time.Unix(index.Retired, 0)) > settleTime {
		index.Settled = true
	}
	return index
}

// list gives the indices as if they were new.
func (st *step) list(ctx context.Context) (map[string]Index, error) {
	var mutex sync.Mutex
	listed := map[string]Index{}
	group, ctx := errgroup.WithContext(ctx)
	for _, signal := range []stream.Signal{st.Traces, st.Logs} {
		for _, name := range signal.Names {
			group.Go(fault.Contained(func() error {
				indices, err := st.BackingIndices(ctx, name)
				mutex.Lock()
				defer mutex.Unlock()
				if signal.Optional && client.IsForbidden(err) {
					st.next.LogsForbidden = true
					return nil
				}
				for i, name := range indices {
					index := Index{OfLogs: signal.Optional}
					if i < len(indices)-1 {
						index.Retired, index.Settled = time.Now().Unix(), true
					}
					listed[name] = index
				}
				return err
			}))
		}
	}
	return listed, group.Wait()
}

// compare notes the hours that differ, or all if the index is another.
func (st *step) compare(before, after Hours, replaced bool) {
	for _, hour := range slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after)) {
		if before[hour] != after[hour] || replaced {
			st.change.Hours = append(st.change.Hours, hour)
			if after[hour].Count <= before[hour].Count {
				st.change.Rewritten = append(st.change.Rewritten, hour)
			}
		}
	}
}
