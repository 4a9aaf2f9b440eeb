package query

import (
	"math"
	"sort"
)

// A value v other than 0 falls in bucket sign(v) * (ceil(ln|v| / BucketWidth) + BucketOffset), and 0
// in bucket 0. Stores compute the same number, so their percentiles are equal and not merely close.
const (
	BucketWidth  = 0.015  // a bucket's middle is within 0.76% of all its values
	BucketOffset = 50_000 // keeps the least float64 above bucket 0
)

// Distribution summarises numbers.
type Distribution struct {
	Count   int64
	Sum     float64
	Min     float64
	Max     float64
	Squares float64 // of the distances from the mean, which stay exact where plain squares cancel

	Buckets []Bucket // with Series.Percentiles; ascending
	Bins    []int64  // with Series.Bounds: below the first, between each pair, from the last on
}

// Bucket counts the values that are near each other.
type Bucket struct {
	Index int32
	Count int64
}

// Add counts one value.
func (d *Distribution) Add(value float64, series Series) {
	d.Merge(&Distribution{Count: 1, Sum: value, Min: value, Max: value})
	if series.Percentiles {
		d.addBuckets([]Bucket{{BucketOf(value), 1}})
	}
	if len(series.Bounds) > 0 {
		if d.Bins == nil {
			d.Bins = make([]int64, len(series.Bounds)+1)
		}
		d.Bins[series.BinOf(value)]++
	}
}

// Merge adds other, a distribution of the same series. It keeps no hold on other.
func (d *Distribution) Merge(other *Distribution) {
	switch {
	case other.Count == 0:
		return
	case d.Count == 0:
		d.Min, d.Max = other.Min, other.Max
	default:
		gap := other.Mean() - d.Mean()
		d.Squares += gap * gap * float64(d.Count) * float64(other.Count) / float64(d.Count+other.Count)
		d.Min, d.Max = min(d.Min, other.Min), max(d.Max, other.Max)
	}
	d.Count += other.Count
	d.Sum += other.Sum
	d.Squares += other.Squares
	d.addBuckets(other.Buckets)
	if d.Bins == nil && other.Bins != nil {
		d.Bins = make([]int64, len(other.Bins))
	}
	for i, count := range other.Bins {
		d.Bins[i] += count
	}
}

func (d *Distribution) addBuckets(others []Bucket) {
	var added []Bucket
	rest := d.Buckets
	for _, other := range others {
		if len(rest) > 0 { // where no bucket is left out, the index tells the place
			if guess := uint(other.Index - rest[0].Index); guess < uint(len(rest)) && rest[guess].Index == other.Index {
				rest = rest[guess:]
			}
		}
		for len(rest) > 0 && rest[0].Index < other.Index {
			rest = rest[1:]
		}
		if len(rest) > 0 && rest[0].Index == other.Index {
			rest[0].Count += other.Count
		} else {
			added = append(added, other)
		}
	}
	// Merging from the end needs no second list.
	old := len(d.Buckets) - 1
	d.Buckets = append(d.Buckets, added...)
	for at, next := len(d.Buckets)-1, len(added)-1; next >= 0; at-- {
		if old >= 0 && d.Buckets[old].Index > added[next].Index {
			d.Buckets[at], old = d.Buckets[old], old-1
		} else {
			d.Buckets[at], next = added[next], next-1
		}
	}
}

// BinOf gives a value's place in Distribution.Bins.
func (s *Series) BinOf(value float64) int {
	return sort.Search(len(s.Bounds), func(i int) bool { return value < s.Bounds[i] })
}

// Mean is the average of at least one value.
func (d *Distribution) Mean() float64 { return d.Sum / float64(d.Count) }

// Variance is the sample variance of at least two values.
func (d *Distribution) Variance() float64 {
	if d.Min == d.Max {
		return 0
	}
	return d.Squares / float64(d.Count-1)
}

// Percentile gives the nearest-rank percentile, p from 0 to 100, of at least one value. The first
// and last ranks are exact, the others within 1%.
func (d *Distribution) Percentile(p float64) float64 {
	return d.AtRank(int64(math.Ceil(Round(p * float64(d.Count) / 100))))
}

// AtRank gives the value that has this place in ascending order, counted from 1, as exactly as Percentile does.
func (d *Distribution) AtRank(rank int64) float64 {
	if rank <= 1 {
		return d.Min
	}
	if rank < d.Count {
		for _, bucket := range d.Buckets {
			if rank -= bucket.Count; rank <= 0 {
				return min(max(middleOf(bucket.Index), d.Min), d.Max)
			}
		}
	}
	return d.Max
}

// BucketOf gives the index of a value's bucket.
func BucketOf(value float64) int32 {
	if slot := math.Float64bits(value)>>slotShift - firstSlot; slot < uint64(len(usualBuckets)) && usualBuckets[slot] != 0 {
		return int32(usualBuckets[slot])
	}
	return computedBucket(value)
}

// A slot is the floats that share their exponent and the first ten bits of their fraction. The first begins at 1/1024.
const slotShift, firstSlot = 52 - 10, (1023 - 10) << 10

// usualBuckets spares most logarithms. It has the bucket of each slot that lies within one, and else 0.
var usualBuckets = func() (buckets [36 << 10]uint16) {
	from := computedBucket(math.Float64frombits(firstSlot << slotShift))
	for slot := range uint64(len(buckets)) {
		to := computedBucket(math.Float64frombits((firstSlot + slot + 1) << slotShift))
		if from == to {
			buckets[slot] = uint16(from)
		}
		from = to
	}
	return buckets
}()

func computedBucket(value float64) int32 {
	if value == 0 {
		return 0
	}
	return int32(math.Copysign(math.Ceil(math.Log(math.Abs(value))/BucketWidth)+BucketOffset, value))
}

func middleOf(bucket int32) float64 {
	if bucket == 0 {
		return 0
	}
	return math.Copysign(math.Exp((math.Abs(float64(bucket))-BucketOffset-0.5)*BucketWidth), float64(bucket))
}
