// Package follow finds out what has changed in a space's streams, with little work when that is little.
//
// It keeps a count and a sum for each hour of each backing index, and a mark in each shard. New documents
// lie above the mark and name their traces. The count below the mark proves that nothing else happened;
// when it does not, the sums are taken again and tell which hours were touched.
// An index without sequence numbers has no marks, and its sums are taken each time.
package follow

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"spangraph/internal/query"
	"spangraph/internal/store/elastic/stream"
)

// Format goes up when a saved State would be misread.
const Format = 2

// State is what has been seen of a space. It is never changed, and its zero value has seen nothing.
type State struct {
	Begun         bool
	Indices       map[string]*Index // by name
	LogsForbidden bool
}

// Index is a backing index.
type Index struct {
	OfLogs bool
	// Retired is when it was first seen not to take its stream's new documents, in seconds since 1970, or 0.
	Retired int64
	// Settled says that it was last looked at long enough after that for all its documents to show.
	Settled bool

	UUID   string // an index that is made again under its old name has another
	Shards []Mark // nil if it has no sequence numbers
	Hours  Hours
}

// Mark says how many documents a shard has up to a sequence number.
type Mark struct {
	Sequence, Count int64
	// ID is that of the document with the number. A shard that is restored from a snapshot gives its numbers out again.
	ID string

	// Documents can become visible out of order, and then appear below the mark. So the step before it is kept.
	Before *Mark
	Added  Hours
}

// Sum describes the documents of one hour. Any change to them changes it.
type Sum struct {
	_     struct{} `cbor:",toarray"`
	Count int64
	Total int64 // weighted, of their sequence numbers, or else of the other fields that can be added up
	IDs   int64 // a hash of their ids, if they have no sequence numbers
}

// Hours has no entry for an hour without documents.
type Hours map[query.Hour]Sum

// plus adds other's sums, or takes them away if the sign is negative.
func (h Hours) plus(other Hours, sign int64) Hours {
	sums := make(Hours, len(h))
	maps.Copy(sums, h)
	for hour, sum := range other {
		sum = Sum{Count: sums[hour].Count + sign*sum.Count, Total: sums[hour].Total + sign*sum.Total}
		if sums[hour] = sum; sum.Count == 0 {
			delete(sums, hour)
		}
	}
	return sums
}

func (h Hours) touch(r query.Range) bool {
	if r.Empty() {
		return false
	}
	first, last := query.HourOf(r.From), r.LastHour()
	for hour := range h {
		if first <= hour && hour <= last {
			return true
		}
	}
	return false
}

// Counts gives the number of spans in each hour that has any.
func (s State) Counts() Counts {
	byHour := map[query.Hour]int64{}
	for _, index := range s.Indices {
		for hour, sum := range index.Hours {
			if !index.OfLogs {
				byHour[hour] += sum.Count
			}
		}
	}
	counts := make(Counts, 0, len(byHour))
	for hour, spans := range byHour {
		counts = append(counts, HourCount{hour, spans})
	}
	slices.SortFunc(counts, func(a, b HourCount) int { return cmp.Compare(a.Hour, b.Hour) })
	return counts
}

// Sequenced reports whether all indices have sequence numbers.
func (s State) Sequenced() bool {
	for _, index := range s.Indices {
		if index.Shards == nil {
			return false
		}
	}
	return true
}

// Digest changes with any change to a space that is Sequenced.
func (s State) Digest() uint64 {
	digest := xxhash.New()
	for _, name := range slices.Sorted(maps.Keys(s.Indices)) {
		_, _ = fmt.Fprintln(digest, name, s.Indices[name].UUID, s.Indices[name].lastIDs(), s.Indices[name].Hours) // a hash never fails to write
	}
	return digest.Sum64()
}

func (index *Index) lastIDs() (ids []string) {
	for _, mark := range index.Shards {
		ids = append(ids, mark.ID)
	}
	return ids
}

// settleTime is longer than a cluster is likely to take to refresh.
const settleTime = time.Minute

// Change is what happened between two states.
type Change struct {
	// Traces have gained documents, or may have been scored by some. So may the calls that gave Responses.
	Traces, Responses []string
	// Grown are the hours of their new spans.
	Grown []query.Hour

	// Hours have changed in ways that name no trace.
	Hours []query.Hour
	// Rewritten are those of them that have not gained documents, so that no count can tell whether a copy of a shard is behind.
	Rewritten []query.Hour
}

func (c *Change) add(concerned stream.Concerned) {
	c.Traces, c.Responses = append(c.Traces, concerned.Traces.IDs()...), append(c.Responses, concerned.Responses.IDs()...)
}
