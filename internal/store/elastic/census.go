package elastic

import (
	"context"
	"encoding/binary"
	"hash/fnv"
	"maps"
	"slices"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/trace"
)

const (
	day = 24 * time.Hour
	// reach is how far from its trace a span is looked for without a sign that it is there. A span
	// that lasts longer is such a sign.
	reach = time.Hour
	// reachBack is further, since a root that is just short of long has its reach from its end.
	reachBack = 2 * reach
	// openReach takes its place where a trace's extent is unknown, as it is until the root arrives.
	openReach = day
	// trustWhileLive is how long a result stands while spans can still arrive around it. A span reaches a
	// shard's copies at different moments, so the counts can include one that the result missed.
	trustWhileLive = 30 * time.Second
)

// census counts a space's documents by the hour. It is taken before anything is computed or read from
// the cache, so an entry made under the same counts is still true, and no late span goes unseen.
type census struct {
	taken      time.Time
	window     query.Range
	longBefore int64 // the long spans that start before the window
	hours      []hourCount
}

type hourCount struct {
	start  time.Time
	spans  int64
	long   int64 // the spans that last beyond reach
	events int64 // those that figures can depend on
}

// takeCensus covers whole days, so that Elasticsearch answers most requests from its own cache.
func (v *view) takeCensus(ctx context.Context, needed query.Range) (*census, error) {
	c := &census{taken: time.Now(), window: query.Range{From: needed.From.Truncate(day).Add(-2 * openReach), To: needed.To.Truncate(day).Add(day + 2*openReach)}}
	hourly := func(in streams, only object) search {
		return search{in, object{
			"size": 0, "track_total_hits": false, "query": allOf(during(c.window), only),
			"aggs": object{"groups": object{"date_histogram": object{"field": timestampField, "fixed_interval": "1h", "min_doc_count": 1}}},
		}}
	}
	replies, err := v.multiSearch(ctx,
		hourly(v.traces, nil), hourly(v.traces, isLong()), hourly(v.logs.ifPermitted(), eventFacts()),
		counting(v.traces, allOf(until(c.window.From), isLong())))
	if err != nil {
		return nil, err
	}
	v.spanMapping.forget() // it must have the fields of every span that was counted

	byHour := map[int64]hourCount{}
	for column, histograms := range replies[:3] {
		for _, reply := range histograms {
			for _, bucket := range reply.Aggregations.Groups.Buckets {
				millis, _ := native(bucket.Key).(int64)
				hour := byHour[millis]
				hour.start = time.UnixMilli(millis)
				*[]*int64{&hour.spans, &hour.long, &hour.events}[column] += bucket.Count
				byHour[millis] = hour
			}
		}
	}
	c.hours = slices.SortedFunc(maps.Values(byHour), func(a, b hourCount) int { return a.start.Compare(b.start) })
	c.longBefore = total(replies[3])
	return c, nil
}

func isLong() object { return compare(durationField, "gte", reach.Nanoseconds()) }

func eventFacts() object {
	var clauses []object
	for _, field := range fieldsOf(trace.EventKeys...) {
		clauses = append(clauses, exists(field))
	}
	return anyOf(clauses...)
}

// index finds the first hour that starts at or after t.
func (c *census) index(t time.Time) int {
	i, _ := slices.BinarySearchFunc(c.hours, t, func(hour hourCount, t time.Time) int { return hour.start.Compare(t) })
	return i
}

// touching gives the hours with documents that overlap the window.
func (c *census) touching(window query.Range) []hourCount {
	if !window.From.Before(window.To) {
		return nil
	}
	return c.hours[c.index(window.From.Truncate(time.Hour)):c.index(window.To)]
}

// estimate is at least 1 unless the window surely has no spans.
func (c *census) estimate(window query.Range) (spans int64) {
	share := min(window.To.Sub(window.From), time.Hour).Hours()
	for _, hour := range c.touching(window) {
		spans += min(hour.spans, int64(float64(hour.spans)*share)+1)
	}
	return spans
}

// basis is the time that a result depends on, with a hash of its counts when the result was made.
type basis struct {
	From, To int64 // milliseconds since 1970
	Stamp    int64
	Until    int64 // when it stops holding; 0 for never
}

// basisOf gives the basis for a result that looked at these times, if the census covers it.
func (c *census) basisOf(seen query.Range) (basis, bool) {
	b := basis{From: seen.From.Add(-reachBack).UnixMilli(), To: seen.To.Add(reach).UnixMilli()}
	if b.To > c.taken.UnixMilli() {
		b.Until = c.taken.Add(trustWhileLive).UnixMilli()
	}
	var covered bool
	b.Stamp, covered = c.stamp(b)
	return b, covered
}

// longUntil counts the long spans of all hours that start before t.
func (c *census) longUntil(t time.Time) int64 {
	long := c.longBefore
	for _, hour := range c.hours[:c.index(t)] {
		long += hour.long
	}
	return long
}

func (c *census) confirms(b basis) bool {
	stamp, covered := c.stamp(b)
	return covered && stamp == b.Stamp && (b.Until == 0 || c.taken.UnixMilli() < b.Until)
}

func (c *census) stamp(b basis) (stamp int64, covered bool) {
	window := query.Range{From: time.UnixMilli(b.From), To: time.UnixMilli(b.To)}
	// A root or a wrapper that arrives late can have started at any earlier time.
	counts := binary.AppendVarint(nil, c.longUntil(window.From.Truncate(time.Hour)))
	for _, hour := range c.touching(window) {
		counts = binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(counts, hour.start.Unix()), hour.spans), hour.events)
	}
	hash := fnv.New64a()
	_, _ = hash.Write(counts) // a hash never fails to write
	return int64(hash.Sum64()), !window.From.Before(c.window.From) && !window.To.After(c.window.To)
}
