package elastic

import (
	"cmp"
	"slices"
	"time"

	"spangraph/internal/query"
)

// A range is cut into slices that other ranges share: whole UTC days where they fit, then hours, then
// five minutes. What is left at either end is an edge, which is small and never cached.
var sliceLengths = []time.Duration{day, time.Hour, 5 * time.Minute}

// maxRunSpans bounds the spans in one piece of work, so that its audit fits in one result, and a
// request that runs out of time leaves most of its work in the cache.
const maxRunSpans = 300_000

// slice is a stretch of time in milliseconds since 1970.
type slice struct {
	from, to int64
	edge     bool
}

func (s slice) window() query.Range {
	return query.Range{From: time.UnixMilli(s.from).UTC(), To: time.UnixMilli(s.to).UTC()}
}

func (s slice) length() time.Duration { return time.Duration(s.to-s.from) * time.Millisecond }

// cut gives, in order, the slices of the range that may hold spans.
func (c *census) cut(r query.Range) []slice {
	var cuts []slice
	for at, end := r.From.UnixMilli(), r.To.UnixMilli(); at < end; {
		rest := c.touching(slice{from: at, to: end}.window())
		if len(rest) == 0 {
			break
		}
		at = max(at, rest[0].start.Truncate(day).UnixMilli())
		next := c.sliceAt(at, end)
		if c.estimate(next.window()) > 0 {
			cuts = append(cuts, next)
		}
		at = next.to
	}
	return cuts
}

func (c *census) sliceAt(at, end int64) slice {
	for _, length := range sliceLengths {
		s := slice{from: at, to: at + length.Milliseconds()}
		if at%length.Milliseconds() == 0 && s.to <= end && (length < time.Hour || c.estimate(s.window()) <= 2*maxRunSpans) {
			return s
		}
	}
	least := sliceLengths[len(sliceLengths)-1].Milliseconds()
	return slice{from: at, to: min(at-at%least+least, end), edge: true}
}

// run is one piece of work: neighbouring slices that the same jobs lack.
type run struct {
	slices   []slice
	jobs     []*job
	spans    int64     // an estimate
	recounts []*census // taken before the work, where it needs them
}

func (r *run) window() query.Range {
	return slice{from: r.slices[0].from, to: r.slices[len(r.slices)-1].to}.window()
}

func (r *run) stretch() stretch { return stretch{r.window(), r.spans} }

// sliceOf gives the position of the slice that holds a time, if one does.
func (r *run) sliceOf(millis int64) (int, bool) {
	return slices.BinarySearchFunc(r.slices, millis, func(s slice, millis int64) int {
		if s.to <= millis {
			return -1
		} else if s.from > millis {
			return 1
		}
		return 0
	})
}

// runsOf joins the missing slices into runs. An edge stays alone, so that requests whose ranges differ
// only there have equal runs, which then run once.
func (c *census) runsOf(missing map[slice][]*job, plainLaneFrom int64) []*run {
	ordered := make([]slice, 0, len(missing))
	for s := range missing {
		ordered = append(ordered, s)
	}
	slices.SortFunc(ordered, func(a, b slice) int { return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to)) })

	var runs []*run
	for _, s := range ordered {
		spans := c.estimate(s.window())
		if len(runs) > 0 {
			r := runs[len(runs)-1]
			last := r.slices[len(r.slices)-1]
			neighbours := !s.edge && !last.edge && last.to <= s.from && c.estimate(slice{from: last.to, to: s.from}.window()) == 0
			// ES|QL splits a run by its shortest slice, which would make too many rows of a long one.
			fits := r.spans+spans < plainLaneFrom || r.slices[0].length() == s.length() && last.length() == s.length() && r.spans+spans <= maxRunSpans
			if neighbours && fits && slices.Equal(r.jobs, missing[s]) {
				r.slices, r.spans = append(r.slices, s), r.spans+spans
				continue
			}
		}
		runs = append(runs, &run{slices: []slice{s}, jobs: missing[s], spans: spans})
	}
	return runs
}
