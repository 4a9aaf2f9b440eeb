package rows

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"spangraph/internal/store/rows/column"
)

type cachedColumn struct {
	segment uint64
	id      columnID
}

// recentColumns keeps those that were used last, up to some bytes. A cache that admits by frequency would have a question asked
// several times before it is quick.
type recentColumns struct {
	mutex           sync.Mutex
	columns         *simplelru.LRU[cachedColumn, *column.Column]
	bytes, maxBytes int
}

func newRecentColumns(maxBytes int) *recentColumns {
	r := &recentColumns{maxBytes: maxBytes}
	r.columns, _ = simplelru.NewLRU(math.MaxInt, func(_ cachedColumn, c *column.Column) { r.bytes -= weightOf(c) }) // the size is above 0
	return r
}

func weightOf(c *column.Column) int {
	const overhead = 300
	return c.Bytes() + overhead
}

func (r *recentColumns) get(key cachedColumn) (*column.Column, bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.columns.Get(key)
}

func (r *recentColumns) put(key cachedColumn, c *column.Column) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.columns.Remove(key)
	r.columns.Add(key, c)
	for r.bytes += weightOf(c); r.bytes > r.maxBytes; {
		r.columns.RemoveOldest()
	}
}

func (r *recentColumns) halfEmpty() bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.bytes < r.maxBytes/2
}
