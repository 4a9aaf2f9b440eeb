package elastic

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/trace"
)

// scanner finds and loads the traces in which a filter may match.
type scanner struct {
	*view
	depth     depth
	only      object // the traces that have the rare witnesses; nil for all
	witnesses []witness
	hopeless  bool // no trace can match
}

func (v *view) newScanner(ctx context.Context, filter query.Filter, d depth) (*scanner, error) {
	s := &scanner{view: v, depth: d}
	witnesses, err := v.witnessesOf(ctx, filter)
	if err != nil {
		return nil, err
	}
	for _, w := range witnesses {
		if w.rare && s.only == nil {
			found, complete, err := v.witnessed(ctx, w, nil, maxIDs)
			if err != nil {
				return nil, err
			} else if complete {
				s.only, s.hopeless = anyOf(terms(traceIDField, slices.Sorted(maps.Keys(found))...)), len(found) == 0
				continue
			}
		}
		s.witnesses = append(s.witnesses, w)
	}
	// Text is by far the dearest, so it sees only what the others leave.
	slices.SortStableFunc(s.witnesses, func(a, b witness) int { return cmp.Compare(len(a.spanRuntime), len(b.spanRuntime)) })
	return s, nil
}

// passesOver reports whether there can be traces that the scanner never loads.
func (s *scanner) passesOver() bool { return s.only != nil || len(s.witnesses) > 0 }

// candidate is what one stretch of time shows of a trace.
type candidate struct {
	id    string
	spans int

	// A walk also tells when its spans and its root start, in milliseconds since 1970.
	first, last int64
	root        int64 // last, if none was seen
}

// unseen drops the candidates that it was given before.
type unseen map[string]bool

func (seen unseen) among(candidates []candidate) []candidate {
	return slices.DeleteFunc(candidates, func(c candidate) bool {
		repeated := seen[c.id]
		seen[c.id] = true
		return repeated || c.id == ""
	})
}

// sieve keeps the candidates that have every witness.
func (s *scanner) sieve(ctx context.Context, candidates []candidate) ([]candidate, error) {
	for _, w := range s.witnesses {
		var kept []candidate
		for chunk := range slices.Chunk(candidates, maxIDs) {
			found, _, err := s.witnessed(ctx, w, idsOf(chunk), maxIDs)
			if err != nil {
				return nil, err
			}
			kept = append(kept, slices.DeleteFunc(chunk, func(c candidate) bool { return found[c.id] == 0 })...)
		}
		candidates = kept
	}
	return candidates, nil
}

func idsOf(candidates []candidate) []string {
	ids := make([]string, len(candidates))
	for i, c := range candidates {
		ids[i] = c.id
	}
	return ids
}

// chunkRows leaves room under maxRows for the spans that traces have outside the time in which they were seen.
const chunkRows = maxRows * 4 / 5

// inChunks passes on the ids of as many candidates at a time as have about this many spans, while it
// holds memory for the rows that they give.
func (v *view) inChunks(ctx context.Context, candidates []candidate, room int, rowsPerSpan float64, load func(ids []string) error) error {
	for len(candidates) > 0 {
		size, spans := 1, candidates[0].spans
		for ; size < min(len(candidates), chunkRows) && spans+candidates[size].spans <= room; size++ {
			spans += candidates[size].spans
		}
		held := int64(float64(min(spans, room)) * rowsPerSpan)
		if err := v.rows.Acquire(ctx, held); err != nil {
			return err
		}
		err := load(idsOf(candidates[:size]))
		v.rows.Release(held)
		if err != nil {
			return err
		}
		candidates = candidates[size:]
	}
	return nil
}

// loadAll resolves the candidates whole.
func (v *view) loadAll(ctx context.Context, candidates []candidate, d depth, visit func(*trace.Trace)) error {
	weight := 1
	if d.detail > store.Figures {
		weight = 4
	}
	return v.inChunks(ctx, candidates, chunkRows/weight, float64(weight), func(ids []string) error { return v.load(ctx, ids, d, visit) })
}

// scan visits every trace with a span in the window in which the filter may match.
func (s *scanner) scan(ctx context.Context, window stretch, visit func(*trace.Trace)) error {
	return s.list(ctx, window, func(candidates []candidate) error { return s.loadAll(ctx, candidates, s.depth, visit) })
}
