package follow

import (
	"cmp"
	"slices"

	"spangraph/internal/query"
)

// Counts lists hours in ascending order.
type Counts []HourCount

// HourCount is how many spans start in an hour.
type HourCount struct {
	Hour  query.Hour
	Spans int64
}

// Touching gives the hours that overlap a range.
func (c Counts) Touching(r query.Range) Counts {
	if r.Empty() {
		return nil
	}
	find := func(hour query.Hour) int {
		i, _ := slices.BinarySearchFunc(c, hour, func(count HourCount, hour query.Hour) int { return cmp.Compare(count.Hour, hour) })
		return i
	}
	return c[find(query.HourOf(r.From)):find(r.LastHour()+1)]
}

// Estimate takes the spans of an hour to be spread evenly. It is at least 1 unless the time surely has none.
func (c Counts) Estimate(ranges ...query.Range) (spans int64) {
	for _, r := range ranges {
		for _, count := range c.Touching(r) {
			overlap := count.Hour.Range().Within(r)
			spans += min(count.Spans, int64(float64(count.Spans)*overlap.To.Sub(overlap.From).Hours())+1)
		}
	}
	return spans
}

// Windows cuts a range into windows of up to about some spans, in ascending order, and leaves out time that has
// none. It halves time from 1970 on, so two ranges that overlap have the same windows but at their ends.
func (c Counts) Windows(r query.Range, spans int64) (windows []query.Range) {
	var halve func(from, to int64)
	halve = func(from, to int64) {
		block := query.Between(from, to)
		part := block.Within(r)
		switch touching := c.Touching(part); {
		case len(touching) == 0:
		case c.Estimate(block) <= spans || to-from == 1:
			windows = append(windows, part.Within(touching[0].Hour.Range().Hull(touching[len(touching)-1].Hour.Range())))
		default:
			halve(from, (from+to)/2)
			halve((from+to)/2, to)
		}
	}
	halve(0, millisPerHour<<22) // past all time
	return windows
}

// Head gives a window of about some spans at the early end of some time, or at the late end. It is empty if that has none.
func (c Counts) Head(time query.Ranges, late bool, spans int64) (window query.Range) {
	for i := range time {
		r := time[i]
		if late {
			r = time[len(time)-1-i]
		}
		touching := c.Touching(r)
		for j := 0; j < len(touching) && spans > 0; j++ {
			count := touching[j]
			if late {
				count = touching[len(touching)-1-j]
			}
			from, to := count.Hour.Range().Within(r).Millis()
			length := min(to-from, spans*millisPerHour/count.Spans+1)
			if spans -= c.Estimate(query.Between(from, to)); late {
				window = window.Hull(query.Between(to-length, to))
			} else {
				window = window.Hull(query.Between(from, from+length))
			}
		}
		if !window.Empty() {
			break
		}
	}
	return window
}

const millisPerHour = 3_600_000
