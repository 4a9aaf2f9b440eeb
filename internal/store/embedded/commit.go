package embedded

import (
	"cmp"
	"context"
	"database/sql/driver"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"

	"spangraph/internal/store"
	"spangraph/internal/trace"
)

const (
	// maxTraceBytes bounds a trace, which must fit in memory to be resolved.
	maxTraceBytes = 512 << 20
	// Resolving a trace again after every write would take quadratic time. Past this size it is
	// marked stale instead, and resolved when it is next queried or has gone quiet.
	promptBytes = 256 << 10
)

// gain is what one trace gains in a commit.
type gain struct {
	before *history

	// Whether the trace has each of the offered items and span ids.
	hasItem map[mark]bool
	hasSpan map[uint64]bool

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

// sift leaves out the items that the store has already and those past a limit, and fills in the receipts.
func (s *Store) sift(tx *transaction, group []*write) ([]*gain, error) {
	var refs []trace.Ref
	byRef := map[trace.Ref]*gain{}
	for _, w := range group {
		for i := range w.items {
			offered := &w.items[i]
			if byRef[offered.ref] == nil {
				refs = append(refs, offered.ref)
				byRef[offered.ref] = &gain{before: &history{ref: offered.ref}, hasItem: map[mark]bool{}, hasSpan: map[uint64]bool{}}
			}
			g := byRef[offered.ref]
			g.hasItem[offered.mark], g.hasSpan[offered.mark.span()] = false, false
		}
	}
	known, err := locate(tx, refs, func(ref trace.Ref, marks []byte) { byRef[ref].note(marks) })
	if err != nil {
		return nil, err
	}
	for _, h := range known {
		byRef[h.ref].before = h
	}

	var gains []*gain
	for _, w := range group {
		w.receipt = store.Receipt{}
		for i := range w.items {
			offered := &w.items[i]
			g := byRef[offered.ref]
			if g.hasItem[offered.mark] {
				continue
			}
			if reason := g.take(offered, s.config.MaxSpans); reason != "" {
				w.receipt.Reason = cmp.Or(w.receipt.Reason, reason)
				if offered.record != nil {
					w.receipt.RejectedSpans++
				}
			} else if len(g.items) == 1 {
				gains = append(gains, g)
			}
		}
	}
	return gains, nil
}

// note takes in the marks of a stored chunk.
func (g *gain) note(marks []byte) {
	for bytes := range slices.Chunk(marks, len(mark{})) {
		stored := mark(bytes)
		if _, offered := g.hasSpan[stored.span()]; offered {
			g.hasSpan[stored.span()], g.hasItem[stored] = true, true
		}
	}
}

// take adds an item, or gives the reason why not.
func (g *gain) take(offered *item, maxSpans int) string {
	isNewSpan := offered.record != nil && !g.hasSpan[offered.mark.span()]
	switch {
	case isNewSpan && g.before.spans+g.newSpans >= maxSpans:
		return fmt.Sprintf("trace %s is at the limit of %d spans in one trace", offered.ref.TraceID, maxSpans)
	case g.before.size+g.size+offered.size() > maxTraceBytes:
		return fmt.Sprintf("trace %s is at the limit of %d MiB in one trace", offered.ref.TraceID, maxTraceBytes>>20)
	case isNewSpan:
		g.newSpans++
	}
	g.hasItem[offered.mark], g.hasSpan[offered.mark.span()] = true, true
	g.items, g.size = append(g.items, offered), g.size+offered.size()
	return ""
}

// keep stores each gain as a chunk, with the origins that are new.
func (s *Store) keep(tx *transaction, group []*write, gains []*gain) error {
	used := map[int64]struct{}{}
	rows := make([][]driver.Value, len(gains))
	for i, g := range gains {
		g.chunk = s.nextChunk
		s.nextChunk++
		var err error
		if rows[i], err = g.row(used); err != nil {
			return err
		}
	}
	origins := map[int64]*origin{}
	for _, w := range group {
		for _, o := range w.origins {
			if _, ok := used[o.id]; ok {
				origins[o.id] = o
			}
		}
	}
	if err := keepOrigins(tx, origins); err != nil {
		return err
	}
	return tx.insert("chunks", slices.Values(rows))
}

func (g *gain) row(usedOrigins map[int64]struct{}) ([]driver.Value, error) {
	var records, logs []cbor.RawMessage
	var latest int64
	marks := make([]byte, 0, len(g.items)*len(mark{}))
	origins := map[int64]struct{}{}
	for _, i := range g.items {
		marks = append(marks, i.mark[:]...)
		if i.record == nil {
			logs = append(logs, i.data)
			continue
		}
		records = append(records, i.data)
		origins[i.origins[0]], origins[i.origins[1]] = struct{}{}, struct{}{}
		latest = max(latest, i.record.Start.UnixMilli(), i.record.End.UnixMilli())
	}
	maps.Copy(usedOrigins, origins)
	data, err := packChunk(records, logs)
	ref := g.before.ref
	return []driver.Value{
		g.chunk, hashOf(ref), ref.Space, ref.TraceID, int64(g.newSpans), g.size, orNull(latest, len(records) > 0),
		time.Now().UnixMilli(), slices.AppendSeq([]int64{}, maps.Keys(origins)), marks, data,
	}, err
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
	h.chunks = append(h.chunks, g.chunk)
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
