package query

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"
)

// Set holds 64-bit hashes of distinct values. It drops repeats only now and then, since sets are merged
// far more often than counted. The zero value is empty.
type Set struct {
	hashes   []uint64
	distinct int // how many of the first are known to differ

	// Counted is the members without a hash, which no other cell of the group can have. Only traces are counted so, since each
	// has a hash of its own and most lie within one cell's time. Firsts is those of them that count when all groups are added up.
	Counted, Firsts int64
}

// SetOf takes over a list without repeats.
func SetOf(hashes []uint64) Set { return Set{hashes: hashes, distinct: len(hashes)} }

// DistinctHash gives a value's place in a Set. It tells spaces apart, since an id means nothing outside its space. Only a user is the
// same person everywhere.
func DistinctHash(space string, field Field, value string) uint64 {
	if field == User {
		space = ""
	}
	return xxhash.Sum64String(value) + 31*xxhash.Sum64String(space)
}

// Merge adds another set, and keeps no hold on it.
func (s *Set) Merge(other Set) {
	s.Counted, s.Firsts = s.Counted+other.Counted, s.Firsts+other.Firsts
	if len(s.hashes) == 0 {
		s.distinct = other.distinct
	} else if len(s.hashes)+len(other.hashes) > cap(s.hashes) {
		s.hashes = slices.Grow(s.hashes, len(s.hashes)+len(other.hashes))
	}
	if s.hashes = append(s.hashes, other.hashes...); len(s.hashes) > 4*s.distinct+1024 {
		s.Compact()
	}
}

// Len is the number of members.
func (s Set) Len() int64 { return s.Counted + int64(len(s.Hashes())) }

// Hashes lists each once. The caller must not change the list.
func (s Set) Hashes() []uint64 {
	if s.distinct < len(s.hashes) {
		s.hashes = slices.Clone(s.hashes)
		s.Compact()
	}
	return s.hashes
}

var spareTables = sync.Pool{New: func() any { return new([]uint32) }}

// Compact drops the repeats now. A map would be made anew each time.
func (s *Set) Compact() {
	if s.distinct == len(s.hashes) {
		return
	}
	size, table := bits.Len(uint(2*len(s.hashes))), spareTables.Get().(*[]uint32)
	defer spareTables.Put(table)
	*table = slices.Grow(*table, 1<<size)
	placesPlusOne, distinct := (*table)[:1<<size], s.hashes[:0]
	clear(placesPlusOne)
	for _, hash := range s.hashes {
		slot := hash * scatter >> (64 - size)
		for placesPlusOne[slot] != 0 && distinct[placesPlusOne[slot]-1] != hash {
			slot = (slot + 1) & (1<<size - 1)
		}
		if placesPlusOne[slot] == 0 {
			distinct, placesPlusOne[slot] = append(distinct, hash), uint32(len(distinct)+1)
		}
	}
	s.hashes, s.distinct = distinct, len(distinct)
}

// scatter is random, since senders choose the values.
var scatter = rand.Uint64() | 1
