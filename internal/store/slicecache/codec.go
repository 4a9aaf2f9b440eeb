package slicecache

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"

	"spangraph/internal/query"
	"spangraph/internal/trace"
)

// A warm dashboard reads some ten thousand cells from the cache, which took a third of its time with
// CBOR. So entries are plain runs of numbers. One function describes each type for both directions.

// codec appends values to data or, when reading, takes them from it.
type codec struct {
	data    []byte
	reading bool
	broken  bool // the data ended early
}

func (c *codec) int(value *int64) {
	if !c.reading {
		c.data = binary.AppendVarint(c.data, *value)
		return
	}
	var width int
	*value, width = binary.Varint(c.data)
	c.data, c.broken = c.data[max(width, 0):], c.broken || width <= 0
}

func (c *codec) ints(values ...*int64) {
	for _, value := range values {
		c.int(value)
	}
}

func (c *codec) floats(values ...*float64) {
	for _, value := range values {
		reversed := int64(bits.ReverseBytes64(math.Float64bits(*value))) // which makes round numbers short
		if c.int(&reversed); c.reading {
			*value = math.Float64frombits(bits.ReverseBytes64(uint64(reversed)))
		}
	}
}

func (c *codec) flag(value *bool) {
	var number int64
	if *value {
		number = 1
	}
	if c.int(&number); c.reading {
		*value = number == 1
	}
}

// length gives the number of items that follow. Each takes a byte at least, which bounds what is read.
func (c *codec) length(written int) int {
	length := int64(written)
	if c.int(&length); c.reading && (length < 0 || length > int64(len(c.data))) {
		c.broken = true
		return 0
	}
	return int(length)
}

func (c *codec) text(value *string) {
	if length := c.length(len(*value)); c.reading {
		*value, c.data = string(c.data[:length]), c.data[length:]
	} else {
		c.data = append(c.data, *value...)
	}
}

func codeList[T any](c *codec, items *[]T, code func(*T)) {
	if length := c.length(len(*items)); c.reading && length > 0 {
		*items = make([]T, length)
	}
	for i := range *items {
		code(&(*items)[i])
	}
}

func codeMap[M ~map[K]V, K comparable, V any](c *codec, entries *M, code func(K, V) (K, V)) {
	length := c.length(len(*entries))
	if !c.reading {
		for key, value := range *entries {
			code(key, value)
		}
		return
	}
	if length > 0 {
		*entries = make(M, length)
	}
	for range length {
		key, value := code(*new(K), *new(V))
		(*entries)[key] = value
	}
}

func encode(cells query.Cells) []byte {
	const usualCellBytes = 64
	c := codec{data: make([]byte, 0, len(cells)*usualCellBytes)}
	c.cells(&cells)
	return c.data
}

func decode(data []byte) (cells query.Cells, ok bool) {
	c := codec{data: data, reading: true}
	c.cells(&cells)
	return cells, !c.broken
}

func (c *codec) cells(cells *query.Cells) {
	var room []query.Partial
	codeList(c, (*[]query.Cell)(cells), func(cell *query.Cell) {
		if c.reading {
			if room == nil {
				room = make([]query.Partial, len(*cells))
			}
			cell.Partial, room = &room[0], room[1:]
		}
		c.int(&cell.Step)
		c.text((*string)(&cell.Group))
		c.partial(cell.Partial)
	})
}

func (c *codec) partial(p *query.Partial) {
	c.ints(&p.Count, &p.Errors)
	c.usage(&p.Usage)
	c.cost(&p.Cost)
	c.floats(&p.FirstStart, &p.LastEnd)
	codeList(c, &p.Distinct, c.set)
	codeList(c, &p.Series, c.distribution)
	hasRare := p.Rare != nil
	if c.flag(&hasRare); hasRare {
		p.Rare = cmp.Or(p.Rare, new(query.Rare))
		c.rare(p.Rare)
	}
}

func (c *codec) cost(cost *trace.Cost) {
	c.int(&cost.UnpricedCalls)
	c.floats(&cost.Reported, &cost.Estimated, &cost.Allocated)
	c.flag(&cost.HasReported)
	c.flag(&cost.HasEstimated)
	c.flag(&cost.HasAllocated)
}

func (c *codec) usage(u *trace.Usage) {
	c.ints(&u.Input, &u.Output, &u.CacheRead, &u.CacheWrite, &u.Reasoning, &u.UnknownCalls)
}

func (c *codec) rare(r *query.Rare) {
	for _, spend := range []*query.Spend{&r.Subtree, &r.Outermost} {
		c.usage(&spend.Usage)
		c.cost(&spend.Cost)
	}
	for i := range r.ByKind {
		c.floats(&r.ByKind[i])
	}
	codeList(c, &r.Labels, func(counts *map[string]int64) {
		if c.reading {
			*counts = map[string]int64{}
		}
		codeMap(c, counts, func(label string, count int64) (string, int64) {
			c.text(&label)
			c.int(&count)
			return label, count
		})
	})
}

func (c *codec) set(set *query.Set) {
	hashes := set.Hashes()
	codeList(c, &hashes, func(hash *uint64) {
		number := int64(*hash)
		if c.int(&number); c.reading {
			*hash = uint64(number)
		}
	})
	if c.reading {
		*set = query.SetOf(hashes)
	}
	c.ints(&set.Counted, &set.Firsts)
}

func (c *codec) distribution(d *query.Distribution) {
	c.int(&d.Count)
	c.floats(&d.Sum, &d.Min, &d.Max, &d.Squares)
	codeList(c, &d.Bins, c.int)
	codeList(c, &d.Buckets, func(bucket *query.Bucket) {
		index := int64(bucket.Index)
		c.ints(&index, &bucket.Count)
		bucket.Index = int32(index)
	})
}
