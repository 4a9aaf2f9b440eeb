package embedded

import (
	"cmp"
	"fmt"
	"slices"

	"spangraph/internal/store"
	"spangraph/internal/trace"
)

// sieve knows whether each offered item and span id is in its trace already.
type sieve struct {
	maxSpans int
	gains    map[trace.Ref]*gain
	hasItem  map[within[mark]]bool
	hasSpan  map[within[uint64]]bool
}

type within[T comparable] struct {
	trace *gain
	value T
}

// sift leaves out the items that the store has already and those past a limit, and fills in the receipts.
func (s *Store) sift(tx *transaction, group []*write) ([]*gain, error) {
	v := sieve{s.config.MaxSpans, map[trace.Ref]*gain{}, map[within[mark]]bool{}, map[within[uint64]]bool{}}
	var refs []trace.Ref
	for _, w := range group {
		for i := range w.items {
			offered := &w.items[i]
			if v.gains[offered.ref] == nil {
				refs, v.gains[offered.ref] = append(refs, offered.ref), &gain{before: &history{ref: offered.ref}}
			}
			v.hasSpan[within[uint64]{v.gains[offered.ref], offered.mark.span()}] = false
		}
	}
	known, err := locate(tx, refs, v.note)
	if err != nil {
		return nil, err
	}
	for _, h := range known {
		v.gains[h.ref].before = h
	}

	for _, w := range group {
		w.receipt = store.Receipt{}
		for i := range w.items {
			reason := v.take(&w.items[i])
			if w.receipt.Reason = cmp.Or(w.receipt.Reason, reason); reason != "" && w.items[i].record != nil {
				w.receipt.RejectedSpans++
			} else if reason != "" {
				w.receipt.RejectedLogs++
			}
		}
	}
	var gains []*gain
	for _, ref := range refs {
		if g := v.gains[ref]; len(g.items) > 0 {
			gains = append(gains, g)
		}
	}
	return gains, nil
}

// note takes in the marks of a stored chunk.
func (v *sieve) note(ref trace.Ref, marks []byte) {
	g := v.gains[ref]
	for bytes := range slices.Chunk(marks, len(mark{})) {
		span := within[uint64]{g, mark(bytes).span()}
		if _, offered := v.hasSpan[span]; offered {
			v.hasSpan[span], v.hasItem[within[mark]{g, mark(bytes)}] = true, true
		}
	}
}

// take adds an item to its trace's gain unless the trace has it, or gives the reason why it cannot.
func (v *sieve) take(offered *item) string {
	g := v.gains[offered.ref]
	same, span := within[mark]{g, offered.mark}, within[uint64]{g, offered.mark.span()}
	isNewSpan := offered.record != nil && !v.hasSpan[span]
	switch {
	case v.hasItem[same]:
		return ""
	case isNewSpan && g.before.spans+g.newSpans >= v.maxSpans:
		return fmt.Sprintf("trace %s is at the limit of %d spans in one trace", offered.ref.TraceID, v.maxSpans)
	case g.before.size+g.size+offered.size() > trace.MaxBytes:
		return fmt.Sprintf("trace %s is at the limit of %d MiB in one trace", offered.ref.TraceID, trace.MaxBytes>>20)
	case isNewSpan:
		g.newSpans++
	}
	v.hasItem[same], v.hasSpan[span] = true, true
	g.items, g.size = append(g.items, offered), g.size+offered.size()
	return ""
}
