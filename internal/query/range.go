package query

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Range holds the times from From up to, but not including, To. Both are whole milliseconds in UTC.
type Range struct{ From, To time.Time }

// AllTime holds every time that a span can have.
var AllTime = Between(0, math.MaxInt64/int64(time.Millisecond)+1)

// Between gives the range between two times in milliseconds since 1970.
func Between(from, to int64) Range {
	return Range{time.UnixMilli(from).UTC(), time.UnixMilli(to).UTC()}
}

// Millis is the reverse of Between.
func (r Range) Millis() (from, to int64) { return r.From.UnixMilli(), r.To.UnixMilli() }

// Contains reports whether t is in the range.
func (r Range) Contains(t time.Time) bool { return !t.Before(r.From) && t.Before(r.To) }

// Empty reports whether the range holds no time.
func (r Range) Empty() bool { return !r.From.Before(r.To) }

// Hull gives the least range that holds both.
func (r Range) Hull(other Range) Range {
	if r.Empty() {
		return other
	} else if other.Empty() {
		return r
	}
	return Between(min(r.From.UnixMilli(), other.From.UnixMilli()), max(r.To.UnixMilli(), other.To.UnixMilli()))
}

// Within gives the time that both hold.
func (r Range) Within(other Range) Range {
	return Between(max(r.From.UnixMilli(), other.From.UnixMilli()), min(r.To.UnixMilli(), other.To.UnixMilli()))
}

// Ranges is a set of times: ranges in ascending order, none of them empty and no two touching.
type Ranges []Range

// Union gives the times in any of the ranges.
func Union(ranges ...Range) (union Ranges) {
	for _, r := range slices.SortedFunc(slices.Values(ranges), func(a, b Range) int { return a.From.Compare(b.From) }) {
		if last := len(union) - 1; last >= 0 && !union[last].To.Before(r.From) {
			union[last] = union[last].Hull(r)
		} else if !r.Empty() {
			union = append(union, r)
		}
	}
	return union
}

// Within gives the times that are also in one range.
func (rs Ranges) Within(other Range) (both Ranges) {
	first, _ := slices.BinarySearchFunc(rs, other.From, func(r Range, from time.Time) int { return cmp.Or(r.To.Compare(from), -1) })
	for _, r := range rs[first:] {
		if r = r.Within(other); r.Empty() {
			break
		}
		both = append(both, r)
	}
	return both
}

// Without gives the times that are not in others.
func (rs Ranges) Without(others Ranges) (rest Ranges) {
	for _, r := range rs {
		for _, gap := range others.Within(r) {
			if r.From.Before(gap.From) {
				rest = append(rest, Range{r.From, gap.From})
			}
			r.From = gap.To
		}
		if !r.Empty() {
			rest = append(rest, r)
		}
	}
	return rest
}

// Hull gives the least range that holds all.
func (rs Ranges) Hull() Range {
	if len(rs) == 0 {
		return Range{}
	}
	return Range{rs[0].From, rs[len(rs)-1].To}
}

// AtMost gives the hull in place of more than so many ranges.
func (rs Ranges) AtMost(count int) Ranges {
	if len(rs) > count {
		return Ranges{rs.Hull()}
	}
	return rs
}

// Hour counts whole hours since 1970.
type Hour int64

const millisPerHour = int64(time.Hour / time.Millisecond)

// HourOf gives the hour that holds a time.
func HourOf(t time.Time) Hour { return Hour(max(t.UnixMilli(), 0) / millisPerHour) }

// LastHour gives the last hour that overlaps the range.
func (r Range) LastHour() Hour { return HourOf(r.To.Add(-time.Millisecond)) }

// Range gives the hour's time.
func (h Hour) Range() Range { return Between(int64(h)*millisPerHour, int64(h+1)*millisPerHour) }

// RangesOf gives the time of some hours.
func RangesOf(hours []Hour) Ranges {
	ranges := make([]Range, len(hours))
	for i, hour := range hours {
		ranges[i] = hour.Range()
	}
	return Union(ranges...)
}
