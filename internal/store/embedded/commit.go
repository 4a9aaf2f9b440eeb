package embedded

import (
	"context"
	"database/sql/driver"
	"maps"
	"slices"
	"time"
)

// Resolving a trace again after every write would take quadratic time. Past promptBytes it is marked
// stale instead, and resolved when it is next queried or has gone quiet.
const promptBytes = 256 << 10

// gain is what one trace gains in a commit.
type gain struct {
	before   *history
	items    []*item
	size     int64
	newSpans int
	chunk    int64
}

func (s *Store) commit(group []*write) error {
	var size int64
	for _, w := range group {
		size += w.size
	}
	if err := s.folder.checkRoom(size, s.config.MinFreeBytes); err != nil {
		return err
	}
	var gains []*gain
	err := s.db.transact(context.Background(), func(tx *transaction) (err error) {
		if gains, err = s.sift(tx, group); err != nil || len(gains) == 0 {
			return err
		}
		if err := s.keep(tx, group, gains); err != nil {
			return err
		}
		return s.deriveGains(tx, gains)
	})
	if err != nil {
		return err
	}
	s.noteNewChunks()
	changed := map[string][]string{}
	for _, g := range gains {
		if ref := g.before.ref; g.before.spans+g.newSpans > 0 {
			changed[ref.Space] = append(changed[ref.Space], ref.TraceID)
		}
	}
	for space, traceIDs := range changed {
		s.hub.Publish(space, traceIDs)
	}
	return nil
}

// keep stores each gain as a chunk, with the origins that are new.
func (s *Store) keep(tx *transaction, group []*write, gains []*gain) error {
	used := map[int64]struct{}{}
	err := tx.insert("chunks", func(yield func([]driver.Value) bool) {
		for _, g := range gains {
			g.chunk = s.nextChunk
			if s.nextChunk++; !yield(g.row(used)) {
				return
			}
		}
	})
	if err != nil {
		return err
	}
	if err := keepPieces(tx, gains); err != nil {
		return err
	}
	origins := map[int64]*origin{}
	for _, w := range group {
		for _, o := range w.origins {
			if _, ok := used[o.id]; ok {
				origins[o.id] = o
			}
		}
	}
	return keepOrigins(tx, origins)
}

func (g *gain) row(usedOrigins map[int64]struct{}) []driver.Value {
	var latest int64
	marks := make([]byte, 0, len(g.items)*len(mark{}))
	origins := map[int64]struct{}{}
	for _, i := range g.items {
		if marks = append(marks, i.mark[:]...); i.record != nil {
			origins[i.origins[0]], origins[i.origins[1]] = struct{}{}, struct{}{}
			latest = max(latest, i.record.Start.UnixMilli(), i.record.End.UnixMilli())
		}
	}
	maps.Copy(usedOrigins, origins)
	ref, hasSpans := g.before.ref, len(origins) > 0
	return []driver.Value{
		g.chunk, hashOf(ref), ref.Space, ref.TraceID, int64(g.newSpans), g.size, orNull(latest, hasSpans),
		time.Now().UnixMilli(), slices.AppendSeq([]int64{}, maps.Keys(origins)), marks,
	}
}

func (g *gain) pack() []byte {
	var records, logs [][]byte
	for _, i := range g.items {
		if i.record != nil {
			records = append(records, i.data)
		} else {
			logs = append(logs, i.data)
		}
	}
	return packChunk(records, logs)
}

// deriveGains resolves the traces for which that costs little more than the write did, and marks the others stale.
func (s *Store) deriveGains(tx *transaction, gains []*gain) error {
	var prompt []*gain
	var histories []*history
	var stale [][]driver.Value
	var reloaded int64
	for _, g := range gains {
		if size := g.before.size; size > 0 && (size > max(promptBytes, g.size) || reloaded+size > loadBytes) {
			stale = append(stale, []driver.Value{g.chunk, g.before.ref.Space, g.before.ref.TraceID, time.Now().UnixMilli()})
			s.hasStale.Store(true)
			continue
		}
		prompt, histories, reloaded = append(prompt, g), append(histories, g.before), reloaded+g.before.size
	}
	if err := tx.insert("stale", slices.Values(stale)); err != nil {
		return err
	}
	if err := loadHistories(tx, histories); err != nil {
		return err
	}
	if err := dropDerived(tx, chunksOf(histories)); err != nil {
		return err
	}
	// In portions, so that a large request is not in memory twice.
	for portion := range slices.Chunk(prompt, 4096) {
		grown := make([]*history, len(portion))
		for i, g := range portion {
			grown[i] = g.after()
		}
		if err := s.derive(tx, grown); err != nil {
			return err
		}
	}
	return nil
}

func (g *gain) after() *history {
	h := *g.before
	h.chunks, h.size = append(h.chunks, g.chunk), h.size+g.size
	h.records = slices.Grow(h.records, g.newSpans)
	for _, i := range g.items {
		if i.record != nil {
			h.records = append(h.records, *i.record)
		} else {
			h.logs = append(h.logs, *i.log)
		}
	}
	return &h
}
