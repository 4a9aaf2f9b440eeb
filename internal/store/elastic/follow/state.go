// Package follow finds out what has changed in a space's streams, with little work when that is little.
//
// It keeps a count and a sum for each hour of each backing index, and a mark in each shard. New documents
// lie above the mark and name their traces. The count below the mark proves that nothing else happened;
// when it does not, the sums are taken again and tell which hours were touched.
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

	First  Document
	Shards []Mark // nil if it has no sequence numbers
	Hours  Hours
}

// Document is the one with the lowest sequence number. An index that is loaded again under its old name has another.
type Document struct {
	Sequence int64
	ID       string
}

// Mark says how many documents a shard has up to a sequence number.
type Mark struct {
	Sequence, Count int64

	// Documents can become visible out of order, and then appear below the mark. So the step before it is kept.
	Before *Mark
	Added  Hours
}

// Sum describes the documents of one hour. Any change to them changes it.
type Sum struct {
	_     struct{} `cbor:",toarray"`
	Count int64
	Total float64 // of their sequence numbers, or else of the other fields that can be added up
}

// Hours has no entry for an hour without documents.
type Hours map[query.Hour]Sum

// plus adds other's sums, or takes them away if the sign is negative.
func (h Hours) plus(other Hours, sign int64) Hours {
	sums := make(Hours, len(h))
	maps.Copy(sums, h)
	for hour, sum := range other {
		sum = Sum{Count: sums[hour].Count + sign*sum.Count, Total: sums[hour].Total + float64(sign)*sum.Total}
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
	first, last := query.HourOf(r.From), query.HourOf(r.To)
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

// Digest changes with any change to the space.
func (s State) Digest() uint64 {
	digest := xxhash.New()
	for _, name := range slices.Sorted(maps.Keys(s.Indices)) {
		_, _ = fmt.Fprintln(digest, name, s.Indices[name].First, s.Indices[name].Hours) // a hash never fails to write
	}
	return digest.Sum64()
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
