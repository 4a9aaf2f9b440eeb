package rows

import (
	"iter"
	"math"
	"slices"

	"spangraph/internal/query"
)

// addBuckets gives each group the buckets of its values.
func (s *scan) addBuckets(values []float64, groupOf []uint32, into []query.Distribution) {
	slots, least, leastPositive, greatest := s.integerLists.take(len(values)), int64(math.MaxInt32), int64(math.MaxInt32), int64(math.MinInt32)
	for i, value := range values {
		bucket := int64(query.BucketOf(value))
		if slots[i], least, greatest = bucket, min(least, bucket), max(greatest, bucket); bucket > 0 {
			leastPositive = min(leastPositive, bucket)
		}
	}
	floor := least
	if least == 0 { // whose bucket is far from all others
		floor = min(leastPositive-1, greatest)
	}
	width := greatest - floor + 1
	for i, bucket := range slots {
		slots[i] = int64(groupOf[i])*width + max(bucket, floor) - floor
	}

	distinct, counted := s.countSlots(slots, width*int64(len(into)))
	room, group, first := make([]query.Bucket, 0, distinct), int64(0), 0
	for slot, count := range counted {
		for ; slot >= (group+1)*width; group++ {
			first = len(room)
		}
		index := floor + slot - group*width
		if index == floor {
			index = least
		}
		room = append(room, query.Bucket{Index: int32(index), Count: count})
		into[group].Buckets = slices.Clip(room[first:])
	}
}

// countSlots uses up some numbers below a limit. It yields the distinct ones in ascending order, each with its count.
func (s *scan) countSlots(slots []int64, limit int64) (distinct int, counted iter.Seq2[int64, int64]) {
	if limit > 32*int64(len(slots)) {
		slices.Sort(slots)
		return len(slots), func(yield func(int64, int64) bool) {
			for first, end := 0, 1; first < len(slots); end++ {
				if end < len(slots) && slots[end] == slots[first] {
					continue
				} else if !yield(slots[first], int64(end-first)) {
					return
				}
				first = end
			}
		}
	}
	counts := s.rowLists.takeZeros(int(limit))
	for _, slot := range slots {
		if counts[slot]++; counts[slot] == 1 {
			distinct++
		}
	}
	return distinct, func(yield func(int64, int64) bool) {
		for slot, count := range counts {
			if count > 0 && !yield(int64(slot), int64(count)) {
				return
			}
		}
	}
}
