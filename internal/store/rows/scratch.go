package rows

import (
	"sync"

	"spangraph/internal/query"
)

// scratch is memory for lists that live as long as a scan. Allocating them took longer than filling them.
type scratch struct {
	rowLists      arena[uint32]
	numberLists   arena[float64]
	integerLists  arena[int64]
	standingLists arena[query.Standing]
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

type arena[T any] struct {
	block []T
	used  int
}

// take gives a list whose items are left over from earlier use.
func (a *arena[T]) take(length int) []T {
	const maxBlock = 1 << 20
	if a.used+length > len(a.block) {
		a.block, a.used = make([]T, max(min(2*(a.used+length), maxBlock), length)), 0
	}
	a.used += length
	return a.block[a.used-length : a.used : a.used]
}

func (a *arena[T]) takeZeros(length int) []T {
	list := a.take(length)
	clear(list)
	return list
}

// release is for items that point to other memory.
func (a *arena[T]) release() {
	clear(a.block[:a.used])
	a.used = 0
}

// measureScratch is far larger than scratch. It has a pool of its own, so that only scans whose turn it is hold one.
type measureScratch struct {
	partialLists arena[query.Partial]
	setLists     arena[query.Set]
	seriesLists  arena[query.Distribution]
}

var measureScratches = sync.Pool{New: func() any { return new(measureScratch) }}

func (m *measureScratch) release() {
	m.partialLists.release()
	m.setLists.release()
	m.seriesLists.release()
	measureScratches.Put(m)
}
