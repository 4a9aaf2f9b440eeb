package elastic

import (
	"cmp"
	"context"
	"slices"
	"time"

	"spangraph/internal/query"
)

// walk goes through a window from one end, a stretch at a time, and yields each trace once.
type walk struct {
	*scanner
	rest       query.Range
	descending bool
	fresh      unseen
}

func (s *scanner) walk(window query.Range, descending bool) *walk {
	return &walk{scanner: s, rest: window, descending: descending, fresh: unseen{}}
}

func (w *walk) done() bool { return w.hopeless || !w.rest.From.Before(w.rest.To) }

// nextStart is the nearest start that the walk has not passed.
func (w *walk) nextStart() int64 {
	if w.descending {
		return w.rest.To.UnixMilli() - 1
	}
	return w.rest.From.UnixMilli()
}

// next passes about this many spans. Traces that it has not yet yielded have no span outside w.rest.
func (w *walk) next(ctx context.Context, spans int) ([]candidate, error) {
	m, err := w.spans(ctx)
	if err != nil || m.empty() {
		w.rest = query.Range{}
		return nil, err
	}
	t, err := w.run(ctx, byTrace(m, from(m, allOf(during(w.rest), w.only)).pipe("SORT @timestamp %s", w.direction()).pipe("LIMIT %d", spans)))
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
		build := func() *statement { return byTrace(m, from(m, allOf(during(crowded), w.only))) }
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

	return w.sieve(ctx, w.fresh.among(found))
}

// tracesPerRoot bounds the traces that are worth loading for each root that a stretch holds. The others
// began before it, or have no root.
const tracesPerRoot = 4

// pastRoots passes about this many roots, which is far cheaper than sorting their spans. It gives no
// times, and stays where it is if too many other traces run beside them.
func (w *walk) pastRoots(ctx context.Context, roots int) ([]candidate, error) {
	replies, err := w.multiSearch(ctx, nth(w.traces, allOf(during(w.rest), w.only, isRoot()), w.direction(), min(roots, maxRows)))
	if err != nil {
		return nil, err
	}
	passed, rest := w.rest, query.Range{}
	if starts := startsOf(replies[0]); len(starts) > 0 && w.descending {
		passed.From = slices.MaxFunc(starts, time.Time.Compare)
		rest = query.Range{From: w.rest.From, To: passed.From}
	} else if len(starts) > 0 {
		passed.To = slices.MinFunc(starts, time.Time.Compare).Add(time.Millisecond)
		rest = query.Range{From: passed.To, To: w.rest.To}
	}
	found, complete, err := w.searchTraces(ctx, allOf(during(passed), w.only), min(tracesPerRoot*roots, maxIDs))
	if err != nil || !complete {
		return nil, err
	}
	w.rest = rest
	return w.sieve(ctx, w.fresh.among(found))
}

func (w *walk) direction() string {
	if w.descending {
		return "DESC"
	}
	return "ASC"
}

func byTrace(m *mapping, s *statement) *statement {
	return s.pipe("EVAL start = %s, root = CASE(%s IS NULL, start, null)", startMillis, m.text(parentField)).
		pipe("STATS spans = COUNT(*), earliest = MIN(start), latest = MAX(start), root = MAX(root) BY trace_id")
}

func candidateOf(t *table, row int) candidate {
	last := t.long("latest", row)
	return candidate{
		id: t.text(traceIDField, row), spans: int(t.long("spans", row)),
		first: t.long("earliest", row), last: last, root: cmp.Or(t.long("root", row), last),
	}
}
