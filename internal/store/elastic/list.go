package elastic

import (
	"context"
	"math"
	"time"

	"spangraph/internal/query"
)

const (
	// maxListedSpans keeps the traces of most stretches within one result.
	maxListedSpans = 75_000
	// maxSearchedSpans is the most that a search lists. On so few, ES|QL spends longer starting than working.
	maxSearchedSpans = 2000
)

// stretch is a window with about how many spans it holds.
type stretch struct {
	query.Range
	spans int64
}

// uncounted is for a window of which nothing is known, unless the scanner knows its few traces.
func (s *scanner) uncounted(window query.Range) stretch {
	if s.only != nil {
		return stretch{Range: window}
	}
	return stretch{window, math.MaxInt64}
}

// list yields, once each and in no order, the traces with a span in the window in which the filter may match.
func (s *scanner) list(ctx context.Context, window stretch, yield func([]candidate) error) error {
	m, err := s.spans(ctx)
	if err != nil || m.empty() {
		return err
	}
	fresh := unseen{}
	for pending := []stretch{window}; len(pending) > 0 && !s.hopeless; {
		next := pending[len(pending)-1]
		found, complete, err := s.listAtOnce(ctx, m, next)
		if pending = pending[:len(pending)-1]; err != nil {
			return err
		}
		if !complete {
			halves, err := s.halve(ctx, next.Range)
			if err != nil {
				return err
			}
			pending = append(pending, halves...)
			continue
		}
		if found, err = s.sieve(ctx, fresh.among(found)); err != nil {
			return err
		}
		if err := yield(found); err != nil {
			return err
		}
	}
	return nil
}

func (s *scanner) listAtOnce(ctx context.Context, m *mapping, window stretch) (found []candidate, complete bool, err error) {
	build := func() *statement {
		return from(m, allOf(during(window.Range), s.only)).pipe("STATS spans = COUNT(*) BY trace_id")
	}
	take := func(t *table, row int) {
		found = append(found, candidate{id: t.text(traceIDField, row), spans: int(t.long("spans", row))})
	}
	switch {
	case window.To.Sub(window.From) <= time.Millisecond: // it cannot be halved
		err := s.runPaged(ctx, traceIDField, build, take)
		return found, true, err
	case window.spans > maxListedSpans:
		return nil, false, nil
	case window.spans <= maxSearchedSpans:
		return s.searchTraces(ctx, allOf(during(window.Range), s.only), maxIDs)
	}
	t, err := s.run(ctx, build())
	if err != nil || t.cut() {
		return nil, false, err
	}
	for row := range t.rows {
		take(t, row)
	}
	return found, true, nil
}

// searchTraces gives the traces of the matching spans, and is incomplete if there are more than most.
func (v *view) searchTraces(ctx context.Context, spans object, most int) (found []candidate, complete bool, err error) {
	counts, complete, err := v.witnessed(ctx, witness{spans: spans}, nil, most)
	for id, count := range counts {
		found = append(found, candidate{id: id, spans: count})
	}
	return found, complete, err
}

// halve gives the halves of a window that hold spans.
func (s *scanner) halve(ctx context.Context, window query.Range) (halves []stretch, err error) {
	middle := time.UnixMilli((window.From.UnixMilli() + window.To.UnixMilli()) / 2)
	both := []query.Range{{From: window.From, To: middle}, {From: middle, To: window.To}}
	replies, err := s.multiSearch(ctx, counting(s.traces, allOf(during(both[0]), s.only)), counting(s.traces, allOf(during(both[1]), s.only)))
	for i, reply := range replies {
		if spans := total(reply); spans > 0 {
			halves = append(halves, stretch{both[i], spans})
		}
	}
	return halves, err
}
