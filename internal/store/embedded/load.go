package embedded

import (
	"cmp"
	"maps"
	"slices"

	"spangraph/internal/pressure"
	"spangraph/internal/trace"
)

// loadBytes is how much of the chunks is decoded at once when many traces are gone through.
const loadBytes = 16 << 20

// history is what the store holds of one trace.
type history struct {
	ref    trace.Ref
	chunks []int64 // ascending
	size   int64
	spans  int

	// Filled in by loadHistories.
	records []trace.Record
	logs    []trace.Log
}

// locate finds the chunks of the traces that have any, in the order in which the traces first came.
// It passes each chunk's marks to visit, unless that is nil.
func locate(tx *transaction, refs []trace.Ref, visit func(ref trace.Ref, marks []byte)) ([]*history, error) {
	if len(refs) == 0 {
		return nil, nil
	}
	hashes := make([]int64, len(refs))
	for i, ref := range refs {
		hashes[i] = hashOf(ref)
	}
	ids, err := column[int64](tx, tx.directory.newChunks(hashes))
	if ids = append(ids, tx.directory.find(hashes)...); len(ids) == 0 || err != nil {
		return nil, err
	}

	wanted := make(map[trace.Ref]*history, len(refs))
	for _, ref := range refs {
		wanted[ref] = nil
	}
	var found []*history
	var chunk history
	var id int64
	var marks []byte
	columns, targets := "id, space, trace_id, new_spans, size", []any{&id, &chunk.ref.Space, &chunk.ref.TraceID, &chunk.spans, &chunk.size}
	if visit != nil {
		columns, targets = columns+", marks", append(targets, &marks)
	}
	err = tx.each("SELECT "+columns+" FROM chunks WHERE "+exactly("id", ids), nil, targets, func() error {
		h, isWanted := wanted[chunk.ref]
		if !isWanted { // another trace with the same hash
			return nil
		}
		if h == nil {
			h = &history{ref: chunk.ref}
			wanted[h.ref], found = h, append(found, h)
		}
		h.chunks, h.size, h.spans = append(h.chunks, id), h.size+chunk.size, h.spans+chunk.spans
		if visit != nil {
			visit(h.ref, marks)
		}
		return nil
	})
	for _, h := range found {
		slices.Sort(h.chunks)
	}
	slices.SortFunc(found, func(a, b *history) int { return cmp.Compare(a.chunks[0], b.chunks[0]) })
	return found, err
}

func hashOf(ref trace.Ref) int64 { return idOf(ref.Space, []byte(ref.TraceID)) }

func chunksOf(histories []*history) (ids []int64) {
	for _, h := range histories {
		ids = append(ids, h.chunks...)
	}
	return ids
}

// loadHistories reads the records and logs of located traces, in the order of their arrival.
func loadHistories(tx *transaction, histories []*history) error {
	ids := chunksOf(histories)
	if len(ids) == 0 {
		return nil
	}
	packed, err := loadPieces(tx, ids)
	if err != nil {
		return err
	}
	chunks := make(map[int64]storedChunk, len(ids))
	used := map[int64]struct{}{}
	for _, id := range ids {
		if chunks[id], err = unpackChunk(packed[id]); err != nil {
			return err
		}
		delete(packed, id)
		for i := range chunks[id].Records {
			record := &chunks[id].Records[i]
			used[record.Resource], used[record.Scope] = struct{}{}, struct{}{}
		}
	}
	origins, err := loadOrigins(tx, slices.Collect(maps.Keys(used)))
	for _, h := range histories {
		h.records = make([]trace.Record, 0, h.spans)
		for _, id := range h.chunks {
			for i := range chunks[id].Records {
				h.records = append(h.records, chunks[id].Records[i].record(h.ref.TraceID, origins))
			}
			for _, log := range chunks[id].Logs {
				h.logs = append(h.logs, trace.Log{TraceID: h.ref.TraceID, SpanID: log.SpanID, Event: log.event()})
			}
			delete(chunks, id)
		}
	}
	return err
}

func sizeOf(histories []*history) (size int64) {
	for _, h := range histories {
		size += h.size
	}
	return size
}

// withLoaded loads located traces and passes them to visit.
func withLoaded(tx *transaction, histories []*history, visit func([]*history) error) error {
	size := sizeOf(histories)
	pressure.Add(size)
	defer pressure.Add(-size)
	if err := loadHistories(tx, histories); err != nil {
		return err
	}
	return visit(histories)
}

// inPortions loads any number of traces, a few megabytes at a time.
func inPortions(tx *transaction, refs []trace.Ref, visit func([]*history) error) error {
	histories, err := locate(tx, refs, nil)
	if err != nil {
		return err
	}
	for len(histories) > 0 {
		count, size := 1, histories[0].size
		for ; count < len(histories) && size+histories[count].size <= loadBytes; count++ {
			size += histories[count].size
		}
		if err := withLoaded(tx, histories[:count], visit); err != nil {
			return err
		}
		clear(histories[:count])
		histories = histories[count:]
	}
	return nil
}

// resolve gives nil for a trace that has only logs so far.
func (s *Store) resolve(h *history) *trace.Trace {
	return s.config.Rules.Resolve(h.ref.Space, h.records, h.logs)
}
