package elastic

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/trace/dialect"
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
	// trustWhileLive is how long a result stands while spans can still arrive around it. That spares a
	// recount for the slices that are computed most often.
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
	window := query.Range{From: needed.From.Truncate(day).Add(-2 * openReach), To: needed.To.Truncate(day).Add(day + 2*openReach)}
	taken := time.Now()
	replies, err := v.multiSearch(ctx, v.censusSearches(window, "")...)
	if err != nil {
		return nil, err
	}
	v.spanMapping.forget() // it must have the fields of every span that was counted
	return censusOf(taken, window, replies), nil
}

// recounts is how often a census is taken again, each time with another preference. Elasticsearch picks
// a shard's copy by the hash of that text, and these reach every one of up to four copies.
const recounts = 8

// recount takes the census from each copy of the shards. They refresh at different moments, so the one
// that is read can lack a span that was counted on another.
func (v *view) recount(ctx context.Context, c *census) (again []*census, err error) {
	var searches []search
	for i := range recounts {
		searches = append(searches, v.censusSearches(c.window, fmt.Sprint("census", i))...)
	}
	replies, err := v.multiSearch(ctx, searches...)
	if err != nil {
		return nil, err
	}
	for ofOne := range slices.Chunk(replies, len(searches)/recounts) {
		again = append(again, censusOf(c.taken, c.window, ofOne))
	}
	return again, nil
}

func (v *view) censusSearches(window query.Range, preference string) []search {
	traces, logs := v.traces, v.logs.ifPermitted()
	traces.preference, logs.preference = preference, preference
	hourly := func(in streams, only object) search {
		return search{in, object{
			"size": 0, "track_total_hits": false, "query": allOf(during(window), only),
			"aggs": object{"groups": object{"date_histogram": object{"field": timestampField, "fixed_interval": "1h", "min_doc_count": 1}}},
		}}
	}
	return []search{hourly(traces, nil), hourly(traces, isLong()), hourly(logs, eventFacts()), counting(traces, allOf(until(window.From), isLong()))}
}

func censusOf(taken time.Time, window query.Range, replies [][]searchReply) *census {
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
	hours := slices.SortedFunc(maps.Values(byHour), func(a, b hourCount) int { return a.start.Compare(b.start) })
	return &census{taken: taken, window: window, longBefore: total(replies[3]), hours: hours}
}

func isLong() object { return compare(durationField, "gte", reach.Nanoseconds()) }

func eventFacts() object {
	var clauses []object
	for _, field := range fieldsOf(dialect.EventKeys...) {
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

// longUntil counts the long spans of all hours that start before t.
func (c *census) longUntil(t time.Time) int64 {
	long := c.longBefore
	for _, hour := range c.hours[:c.index(t)] {
		long += hour.long
	}
	return long
}
