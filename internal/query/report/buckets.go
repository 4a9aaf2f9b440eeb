// Package report turns the cells that stores compute into what callers read: buckets of local time,
// ordered and paged groups, and comparisons. It does no I/O.
package report

import (
	"slices"
	"time"
	_ "time/tzdata" // zones must work on hosts that have no zone files

	"spangraph/internal/fault"
	"spangraph/internal/query"
)

// Interval is the length of a bucket on a zone's clock. The values are the API's.
type Interval string

// The intervals.
const (
	Auto           Interval = "AUTO"
	Minute         Interval = "MINUTE"
	FiveMinutes    Interval = "FIVE_MINUTES"
	FifteenMinutes Interval = "FIFTEEN_MINUTES"
	Hour           Interval = "HOUR"
	Day            Interval = "DAY"
	Week           Interval = "WEEK"
	Month          Interval = "MONTH"
)

const (
	day         = 24 * time.Hour
	autoBuckets = 200
)

var lengths = map[Interval]time.Duration{
	Minute: time.Minute, FiveMinutes: 5 * time.Minute, FifteenMinutes: 15 * time.Minute,
	Hour: time.Hour, Day: day, Week: 7 * day, Month: 31 * day,
}

// Buckets cuts a range at the edges of an interval.
type Buckets struct {
	Interval Interval // never Auto
	Zone     *time.Location
	Starts   []time.Time // ascending, in UTC; the first may lie before the range
}

// Zone looks up an IANA time zone.
func Zone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	// Go reads "" as UTC and "Local" as the server's own zone.
	if err != nil || name == "" || name == "Local" {
		return nil, fault.New(fault.BadUserInput, "%.60q is not a time zone: use an IANA name such as Europe/Berlin or UTC", name)
	}
	return zone, nil
}

// DayStart gives when a date begins in a zone. Where the clocks change at midnight, that is not at 00:00.
func DayStart(date time.Time, zone *time.Location) time.Time {
	return clock{Day, zone}.next(time.Date(date.Year(), date.Month(), date.Day()-1, 12, 0, 0, 0, zone).UTC())
}

// NewBuckets gives the buckets that overlap the range, and refuses more than limit of them.
func NewBuckets(r query.Range, interval Interval, zone *time.Location, limit int) (*Buckets, error) {
	if interval == Auto {
		interval = finest(r, zone)
	}
	starts, ok := clock{interval, zone}.starts(r, limit)
	if !ok {
		return nil, fault.New(fault.LimitExceeded,
			"interval %s cuts this range into more than the limit of %d metric rows; use a longer interval or a shorter range", interval, limit)
	}
	return &Buckets{Interval: interval, Zone: zone, Starts: starts}, nil
}

func finest(r query.Range, zone *time.Location) Interval {
	for _, interval := range []Interval{Minute, FiveMinutes, FifteenMinutes, Hour, Day, Week} {
		if _, ok := (clock{interval, zone}).starts(r, autoBuckets); ok {
			return interval
		}
	}
	return Month
}

// Step gives the longest step, counted from 1970, that never crosses an edge between two buckets.
func (b *Buckets) Step() time.Duration {
	inner := b.Starts[min(1, len(b.Starts)):]
	for _, step := range []time.Duration{day, time.Hour, 15 * time.Minute, 5 * time.Minute, time.Minute} {
		if !slices.ContainsFunc(inner, func(edge time.Time) bool { return edge.UnixMilli()%step.Milliseconds() != 0 }) {
			return step
		}
	}
	return time.Second // Liberia was 44 minutes and 30 seconds behind until 1972
}

// indexOf gives the bucket that holds a step. A step that starts before the first bucket ends within it.
func (b *Buckets) indexOf(step int64) int {
	i, exact := slices.BinarySearchFunc(b.Starts, time.UnixMilli(step), time.Time.Compare)
	if exact {
		return i
	}
	return max(i-1, 0)
}

// clock finds the edges of an interval in a zone. A wall time is the zone's clock reading written as
// UTC, where every day has 24 hours.
type clock struct {
	interval Interval
	zone     *time.Location
}

func (c clock) starts(r query.Range, limit int) ([]time.Time, bool) {
	if !r.From.Before(r.To) {
		return nil, true
	}
	// No change of the clocks doubles a bucket, so there is an edge between here and the range.
	edge := r.From.Add(-2 * lengths[c.interval])
	for next := c.next(edge); !next.After(r.From); next = c.next(edge) {
		edge = next
	}
	var starts []time.Time
	for ; edge.Before(r.To); edge = c.next(edge) {
		if len(starts) == limit {
			return nil, false
		}
		starts = append(starts, edge)
	}
	return starts, true
}

// next gives the first edge after t.
func (c clock) next(t time.Time) time.Time {
	bucket := c.floor(t.Add(c.offset(t)))
	for {
		edge := c.advance(bucket).Add(-c.offset(t))
		_, change := t.In(c.zone).ZoneBounds()
		if !change.After(t) || edge.Before(change) {
			return edge
		}
		t = change.UTC()
		wall := t.Add(c.offset(t))
		// An hour that the clocks repeat is two buckets, but a day is one however long it lasts.
		repeats := lengths[c.interval] < day && (c.floor(wall).Equal(wall) || wall.Before(bucket))
		if repeats || c.floor(wall).After(bucket) {
			return t
		}
	}
}

func (c clock) offset(t time.Time) time.Duration {
	_, seconds := t.In(c.zone).Zone()
	return time.Duration(seconds) * time.Second
}

func (c clock) floor(wall time.Time) time.Time {
	if c.interval == Month {
		return time.Date(wall.Year(), wall.Month(), 1, 0, 0, 0, 0, time.UTC)
	}
	return wall.Truncate(lengths[c.interval]) // counts from year 1, which began on a Monday
}

func (c clock) advance(wall time.Time) time.Time {
	if c.interval == Month {
		return wall.AddDate(0, 1, 0)
	}
	return wall.Add(lengths[c.interval])
}
