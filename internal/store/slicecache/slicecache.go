// Package slicecache cuts the range of an aggregate into slices that other ranges share, and caches the cells of each.
// A slice's key holds a digest of its data, so an entry cannot go stale and replicas agree on it.
package slicecache

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"runtime"
	"slices"
	"sort"
	"time"

	"golang.org/x/sync/errgroup"

	"spangraph/internal/cache"
	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/rows"
)

// entryFormat goes up with any change to what is cached, since replicas of two versions can share a cache.
const entryFormat = 9

// Source is the data of one space.
type Source struct {
	// Name differs between two sources that can give different cells under the same digests.
	Name  string
	Hours func(*query.Aggregate) rows.HourSums
	// Compute fills in the tasks.
	Compute func(context.Context, []*Task) error
}

// Task is the slices of one aggregate that are not cached.
type Task struct {
	Aggregate *query.Aggregate
	Slices    []query.Range // ascending

	rows.Sums // of each slice
}

// Clear gives each slice an empty list of cells.
func (t *Task) Clear() { t.Cells = make([]query.Cells, len(t.Slices)) }

// SliceAt gives the place of the first slice that ends after a time, or else of the last.
func SliceAt(slices []query.Range, at time.Time) int {
	return sort.Search(len(slices)-1, func(i int) bool { return slices[i].To.After(at) })
}

// TimeOf gives the time of all the tasks' slices.
func TimeOf(tasks []*Task) query.Ranges {
	var all []query.Range
	for _, t := range tasks {
		all = append(all, t.Slices...)
	}
	return query.Union(all...)
}

// OfRows gives the source that computes from a snapshot.
func OfRows(name string, snapshot *rows.Snapshot, from rows.Source) Source {
	return Source{name, snapshot.HoursFor, func(ctx context.Context, tasks []*Task) (err error) {
		for _, t := range tasks {
			if t.Sums, err = snapshot.Aggregate(ctx, from, t.Aggregate, t.Slices); err != nil {
				return err
			}
		}
		return nil
	}}
}

type slice struct {
	query.Range
	digested bool // else it may not be cached
	digest   uint64
	spans    int64
	key      string // empty for one that is not cached
}

// Aggregate gives the cells of each aggregate's rows that start within some time. The cache may be nil.
func Aggregate(ctx context.Context, c cache.Cache, source Source, aggregates []query.Aggregate, within query.Ranges) ([]query.Cells, error) {
	cuts, results := make([][]slice, len(aggregates)), make([]query.Cells, len(aggregates))
	var keys []string
	for i := range aggregates {
		cuts[i] = source.slicesOf(&aggregates[i], within, c != nil)
		for _, s := range cuts[i] {
			if s.key != "" {
				keys = append(keys, s.key)
			}
		}
	}
	var entries [][]byte
	if len(keys) > 0 {
		entries = c.Get(ctx, keys)
	}

	tally, tasks := store.TallyOf(ctx), make([]*Task, len(aggregates))
	for i := range aggregates {
		tasks[i] = &Task{Aggregate: &aggregates[i]}
		cuts[i] = slices.DeleteFunc(cuts[i], func(s slice) bool {
			if s.key != "" {
				cells, found := decode(entries[0])
				if entries = entries[1:]; found {
					tally.CacheHits.Add(1)
					results[i] = results[i].Take(cells...)
					return true
				}
				tally.CacheMisses.Add(1)
			}
			tasks[i].Slices = append(tasks[i].Slices, s.Range)
			return false
		})
	}
	if err := source.Compute(ctx, slices.DeleteFunc(slices.Clone(tasks), func(t *Task) bool { return len(t.Slices) == 0 })); err != nil {
		return nil, err
	}

	fresh := map[string][]byte{}
	for i, t := range tasks {
		entries, err := t.entries(cuts[i])
		if err != nil {
			return nil, err
		}
		for j, s := range cuts[i] {
			if results[i] = results[i].Take(t.Cells[j]...); entries[j] != nil {
				fresh[s.key] = entries[j]
			}
		}
	}
	if len(fresh) > 0 {
		c.Put(ctx, fresh)
	}
	return results, nil
}

// entries encodes, on all processors, the cells of the slices that may be cached and are worth it.
func (t *Task) entries(cuts []slice) ([][]byte, error) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	entries := make([][]byte, len(cuts))
	for i, s := range cuts {
		if s.key == "" || !t.Lasting {
			continue
		}
		group.Go(fault.Contained(func() error {
			compactSets(t.Cells[i])
			if s.worthKeeping(t.Cells[i], t.Merged[i]) {
				entries[i] = encode(t.Cells[i])
			}
			return nil
		}))
	}
	return entries, group.Wait()
}

// compactSets drops repeats once, for all that count or encode the sets afterwards.
func compactSets(cells query.Cells) {
	for _, cell := range cells {
		for i := range cell.Distinct {
			cell.Distinct[i].Compact()
		}
	}
}

// worthKeeping is false for so many cells that reading them would take longer than adding up the rows, and merging the parts that segments give.
func (s slice) worthKeeping(cells query.Cells, parts int) bool {
	const few, spansPerCell, hashesPerCell = 1000, 100, 8
	size := len(cells)
	for _, cell := range cells {
		for _, set := range cell.Distinct {
			size += len(set.Hashes()) / hashesPerCell
		}
	}
	return size <= few || int64(size-parts/2)*spansPerCell <= s.spans
}

func (source Source) slicesOf(a *query.Aggregate, within query.Ranges, cached bool) (cuts []slice) {
	if query.NamesTraces(a.Filter) { // a few traces are found faster than the slices of all time are listed
		for _, r := range within.Within(a.Range) {
			cuts = append(cuts, slice{Range: r})
		}
		return cuts
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %q %#v", entryFormat, source.Name, []any{a.Subject, a.Filter, a.Spans, a.GroupBy, a.Measures}))
	hours := source.Hours(a)
	question := base64.RawURLEncoding.EncodeToString(sum[:18])
	for _, r := range within.Within(a.Range) {
		whole := WholeHours(r)
		if whole.Empty() {
			cuts = append(cuts, slice{Range: r})
			continue
		}
		first, last := query.Range{From: r.From, To: whole.From}, query.Range{From: whole.To, To: r.To}
		for _, s := range slices.Concat(edge(hours, first), days(hours, whole), edge(hours, last)) {
			if from, to := s.Millis(); s.digested && cached && !a.Private && !a.Measures.Subtrees {
				s.key = fmt.Sprintf("%s:%x:%x:%x", question, from, to, s.digest)
			}
			cuts = append(cuts, s)
		}
	}
	return slices.DeleteFunc(cuts, func(s slice) bool { return s.Empty() })
}

// WholeHours leaves out the edges of a range.
func WholeHours(r query.Range) query.Range { return wholeSteps(r, time.Hour) }

func wholeSteps(r query.Range, step time.Duration) query.Range {
	return query.Range{From: r.From.Add(step - time.Millisecond).Truncate(step), To: r.To.Truncate(step)}
}

// edge cuts a part of one hour. If that hour is busy, most of the part can be cached while a range slides by some minutes.
func edge(hours rows.HourSums, r query.Range) []slice {
	const busySpans, step = 20_000, 5 * time.Minute
	sums, whole := hours.Within(r), wholeSteps(r, step)
	if len(sums) == 0 || sums[0].Spans < busySpans || whole.Empty() {
		return []slice{{Range: r}}
	}
	spans := sums[0].Spans * int64(whole.To.Sub(whole.From)/step) / int64(time.Hour/step)
	return []slice{
		{Range: query.Range{From: r.From, To: whole.From}},
		{Range: whole, digested: true, digest: sums[0].Digest, spans: spans},
		{Range: query.Range{From: whole.To, To: r.To}},
	}
}

// days cuts whole hours at each midnight in UTC, and leaves out the days without data.
func days(hours rows.HourSums, whole query.Range) (cuts []slice) {
	const day = 24 * time.Hour
	for _, sum := range hours.Within(whole) {
		if start := sum.Hour.Range().From; len(cuts) == 0 || !cuts[len(cuts)-1].Contains(start) {
			cuts = append(cuts, slice{Range: whole.Within(query.Range{From: start.Truncate(day), To: start.Truncate(day).Add(day)}), digested: true})
		}
		last := &cuts[len(cuts)-1]
		last.digest, last.spans = last.digest*31+sum.Digest, last.spans+sum.Spans
	}
	return cuts
}
