package rows

import (
	"fmt"
	"math"

	"github.com/cespare/xxhash/v2"

	"spangraph/internal/query"
	"spangraph/internal/store/rows/column"
)

const usualSpanBytes = 80

// pack turns the lists into a segment in memory.
func (l *lists) pack(folder *Folder) *Segment {
	firsts, owners := l.links(spanCounts)
	_, scored := l.links(scoreCounts)
	digests := l.digests(owners, scored)

	w := segmentWriter{index: index{Spans: l.size[query.Spans], Traces: l.size[query.Traces], Scores: l.size[scoreRows]}}
	w.data = make([]byte, 0, usualSpanBytes*w.Spans)
	w.add(spanIDs, column.OfIDs(l.spanIDs))
	w.add(firstSpans, column.OfIntegers(firsts))
	w.add(tracesOfSpans, column.OfIntegers(owners))
	w.add(tracesOfScores, column.OfIntegers(scored))
	w.add(traceDigests, column.OfIntegers(digests))
	kinds := map[query.Subject]*column.Column{query.Spans: noColumn, query.Traces: noColumn}
	for id, list := range l.texts {
		if len(list.Rows) > 0 {
			packed := list.Pack(l.size[id.Subject])
			if w.add(id, packed); id == fieldColumn(query.Spans, query.Kind) {
				kinds[query.Spans] = packed
			}
		}
	}
	for id, list := range l.numbers {
		if w.add(id, column.OfNumbers(*list)); id.isTime() { // which most pages are sorted by
			w.add(extremesColumn(id.Subject, query.Number(id.Name)), extremesOf(*list, kinds[id.Subject]))
		}
	}
	for id, list := range l.integers {
		if id.countsTokens() {
			w.add(id, column.OfCounts(*list))
		} else {
			w.add(id, column.OfIntegers(*list))
		}
	}

	w.From = math.MaxInt64
	for _, start := range *listIn(l.numbers, numberColumn(query.Spans, query.Start)) {
		w.From, w.To = min(w.From, int64(start)), max(w.To, int64(start)+1)
	}
	hours, sizes := listIn(l.texts, traceHours), *listIn(l.integers, spanCounts)
	for t, place := range hours.Places {
		w.Hours = w.Hours.add(hoursIn(hours.Distinct[place]), uint64(digests[t]), sizes[t])
	}
	return w.finish(folder)
}

// links gives each trace's first row, and each row's trace, from a column that counts the rows of each trace.
func (l *lists) links(sizes columnID) (firsts, owners []int64) {
	for t, rows := range *listIn(l.integers, sizes) {
		firsts = append(firsts, int64(len(owners)))
		for range rows {
			owners = append(owners, int64(t))
		}
	}
	return firsts, owners
}

// digests gives each trace a hash of all that its rows hold, whatever else is in the segment.
func (l *lists) digests(owners, scored []int64) []int64 {
	hashes := map[query.Subject][]uint64{}
	for subject, size := range l.size {
		hashes[subject] = make([]uint64, size)
	}
	seedOf := func(id columnID) uint64 { return xxhash.Sum64String(fmt.Sprint(id)) }
	for id, list := range l.texts {
		into, seed, ofTexts := hashes[id.Subject], seedOf(id), make([]uint64, len(list.Distinct))
		for place, text := range list.Distinct {
			ofTexts[place] = mix(seed ^ xxhash.Sum64String(text))
		}
		for i, row := range list.Rows {
			into[row] += ofTexts[list.Places[i]]
		}
	}
	for id, list := range l.numbers {
		into, seed := hashes[id.Subject], seedOf(id)
		for row, value := range *list {
			into[row] += mix(seed ^ math.Float64bits(value))
		}
	}
	for id, list := range l.integers {
		into, seed := hashes[id.Subject], seedOf(id)
		for row, value := range *list {
			into[row] += mix(seed ^ uint64(value))
		}
	}
	ofTraces := hashes[query.Traces]
	for row, hash := range hashes[query.Spans] {
		ofTraces[owners[row]] += mix(hash + xxhash.Sum64String(l.spanIDs[row]))
	}
	for row, hash := range hashes[scoreRows] {
		ofTraces[scored[row]] += mix(hash)
	}
	digests := make([]int64, len(ofTraces))
	for t, hash := range ofTraces {
		digests[t] = int64(mix(hash) >> 1)
	}
	return digests
}

// mix spreads each bit over all, as SplitMix64 does.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// merge makes one segment of the live rows of some parts.
func merge(folder *Folder, parts []*part) (*Segment, error) {
	l := newLists()
	for _, p := range parts {
		s := p.read()
		live := map[query.Subject][]uint32{query.Spans: s.liveRows(query.Spans), query.Traces: s.liveRows(query.Traces), scoreRows: s.liveScores()}
		for id := range p.places {
			if id.Family < detailFamily {
				l.copy(id, s.columnOnce(id), live[id.Subject])
			}
		}
		for subject, rows := range live {
			l.size[subject] += len(rows)
		}
		if s.err != nil {
			return nil, s.err
		}
	}
	return l.pack(folder), nil
}

func (l *lists) copy(id columnID, from *column.Column, rows []uint32) {
	switch {
	case id == spanIDs:
		for _, row := range rows {
			l.spanIDs = append(l.spanIDs, from.Text(row))
		}
	case from.Kind == column.Integers:
		list := listIn(l.integers, id)
		for _, row := range rows {
			*list = append(*list, from.Integer(row))
		}
	case from.Kind == column.Numbers:
		list := listIn(l.numbers, id)
		*list = append(*list, from.Values(rows, make([]float64, len(rows)))...)
	default:
		list, first, placesPlusOne := listIn(l.texts, id), l.size[id.Subject], make([]uint32, from.Len())
		for i, row := range rows {
			if code := from.Code(row); code != 0 {
				if placesPlusOne[code] == 0 {
					placesPlusOne[code] = list.PlaceOf(from.At(code)) + 1
				}
				list.AddPlace(uint32(first+i), placesPlusOne[code]-1)
			}
		}
	}
}
