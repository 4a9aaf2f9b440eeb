package elastic

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/trace"
)

// scanner finds and loads the traces in which a filter may match.
type scanner struct {
	*view
	mapping   *mapping
	depth     depth
	only      object // the traces that have the rare witnesses; nil for all
	witnesses []witness
	hopeless  bool // no trace can match
}

func (v *view) newScanner(ctx context.Context, filter query.Filter, d depth) (*scanner, error) {
	m, err := v.spans(ctx)
	if err != nil {
		return nil, err
	}
	s := &scanner{view: v, mapping: m, depth: d, hopeless: m.empty()}
	if s.hopeless {
		return s, nil
	}
	witnesses, err := v.witnessesOf(ctx, filter)
	if err != nil {
		return nil, err
	}
	for _, w := range witnesses {
		if w.rare && s.only == nil {
			found, complete, err := v.witnessed(ctx, w, nil)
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

// candidate is what one stretch of time shows of a trace. Times are milliseconds since 1970.
type candidate struct {
	id          string
	spans       int
	first, last int64 // the starts of its spans
	root        int64 // the start of its root; last, if none was seen
}

// walk goes through a window from one end, a stretch at a time, and yields each trace once.
type walk struct {
	*scanner
	rest       query.Range
	descending bool
	seen       map[string]bool
}

func (s *scanner) walk(window query.Range, descending bool) *walk {
	return &walk{scanner: s, rest: window, descending: descending, seen: map[string]bool{}}
}

func (w *walk) done() bool { return w.hopeless || !w.rest.From.Before(w.rest.To) }

// next passes about this many spans. Traces that it has not yet yielded have no span outside w.rest.
func (w *walk) next(ctx context.Context, spans int) ([]candidate, error) {
	direction := map[bool]string{false: "ASC", true: "DESC"}[w.descending]
	t, err := w.run(ctx, w.byTrace(from(w.mapping, allOf(during(w.rest), w.only)).pipe("SORT @timestamp %s", direction).pipe("LIMIT %d", spans)))
	if err != nil {
		return nil, err
	}
	var found []candidate
	passed, first, last := 0, w.rest.To.UnixMilli(), int64(0)
	for row := range t.rows {
		c := candidateOf(t, row)
		found, passed, first, last = append(found, c), passed+c.spans, min(first, c.first), max(last, c.last)
	}

	// The millisecond at which the stretch was cut may hold more spans, so it stays in the rest.
	var step int64
	if passed == spans && first == last { // it holds too many to get past that way
		step = 1
		crowded := query.Range{From: time.UnixMilli(first), To: time.UnixMilli(first + 1)}
		build := func() *statement { return w.byTrace(from(w.mapping, allOf(during(crowded), w.only))) }
		found = nil
		if err := w.runPaged(ctx, traceIDField, build, func(t *table, row int) { found = append(found, candidateOf(t, row)) }); err != nil {
			return nil, err
		}
	}
	switch {
	case passed < spans:
		w.rest.To = w.rest.From
	case w.descending:
		w.rest.To = time.UnixMilli(first + 1 - step)
	default:
		w.rest.From = time.UnixMilli(last + step)
	}

	found = slices.DeleteFunc(found, func(c candidate) bool { return c.id == "" || w.seen[c.id] })
	for _, c := range found {
		w.seen[c.id] = true
	}
	return w.sieve(ctx, found)
}

func (w *walk) byTrace(s *statement) *statement {
	return s.pipe("EVAL start = %s, root = CASE(%s IS NULL, start, null)", startMillis, w.mapping.text(parentField)).
		pipe("STATS spans = COUNT(*), earliest = MIN(start), latest = MAX(start), root = MAX(root) BY trace_id")
}

func candidateOf(t *table, row int) candidate {
	last := t.long("latest", row)
	return candidate{
		id: t.text(traceIDField, row), spans: int(t.long("spans", row)),
		first: t.long("earliest", row), last: last, root: cmp.Or(t.long("root", row), last),
	}
}

// sieve keeps the candidates that have every witness.
func (s *scanner) sieve(ctx context.Context, candidates []candidate) ([]candidate, error) {
	for _, w := range s.witnesses {
		var kept []candidate
		for chunk := range slices.Chunk(candidates, maxIDs) {
			found, _, err := s.witnessed(ctx, w, idsOf(chunk))
			if err != nil {
				return nil, err
			}
			kept = append(kept, slices.DeleteFunc(chunk, func(c candidate) bool { return !found[c.id] })...)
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

// stretch leaves room under maxRows for the spans that its traces have outside it.
const stretch = maxRows * 4 / 5

// visit loads the candidates in chunks that one request can hold.
func (s *scanner) visit(ctx context.Context, candidates []candidate, visit func(*trace.Trace)) error {
	room, weight := stretch, 1
	if s.depth.detail > store.Figures {
		room, weight = stretch/4, 4
	}
	for len(candidates) > 0 {
		size, spans := 1, candidates[0].spans
		for ; size < len(candidates) && spans+candidates[size].spans <= room; size++ {
			spans += candidates[size].spans
		}
		held := int64(min(spans, room) * weight)
		if err := s.rows.Acquire(ctx, held); err != nil {
			return err
		}
		err := s.load(ctx, idsOf(candidates[:size]), s.depth, visit)
		s.rows.Release(held)
		if err != nil {
			return err
		}
		candidates = candidates[size:]
	}
	return nil
}

// scan visits every trace with a span in the window in which the filter may match.
func (s *scanner) scan(ctx context.Context, window query.Range, visit func(*trace.Trace)) error {
	w := s.walk(window, true) // the order in which the streams are sorted
	for !w.done() {
		candidates, err := w.next(ctx, stretch)
		if err == nil {
			err = s.visit(ctx, candidates, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
