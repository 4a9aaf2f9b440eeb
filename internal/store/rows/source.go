package rows

import (
	"cmp"
	"context"
	"slices"

	"spangraph/internal/query"
	"spangraph/internal/store/rows/column"
	"spangraph/internal/trace"
)

// Source is where the rows of one space come from. It gives what they do not hold.
type Source interface {
	// Values visits the wanted spans that have the attribute that a test reads, of their own or on their resource.
	// It may pass over those that fail the test, and visit other spans of their traces.
	Values(ctx context.Context, wanted Wanted, test query.AttributeTest, visit func(traceID, spanID string, value any)) error
	// Search visits the spans of some traces that a test of content matches.
	Search(ctx context.Context, ids []string, test query.Filter, visit func(traceID, spanID string)) error
	// Details visits, loaded with a detail, those of some traces that may have it beyond what their rows were made from.
	Details(ctx context.Context, ids []string, detail query.Detail, visit func(*trace.Trace)) error
}

// Wanted chooses spans by the ids of their traces.
type Wanted struct {
	Whole  []string    // all their spans
	Roots  []string    // their spans that name no parent
	Copied []string    // all their spans, some of which were sent twice
	Within query.Range // in which the spans of Whole and Roots start
}

// origin says what a result was worked out from, and so for how long it holds.
type origin uint8

const (
	fromRows   origin = iota // it holds while their digests do
	fromKept                 // also from columns that the Source filled once; it holds while their segments do
	fromSource               // it may not be kept
)

// kept gives a column that the Source fills once for a segment.
func (s *scan) kept(id columnID, fill func() *column.Column) *column.Column {
	before := s.origin
	c := s.remembered(id, fill)
	s.origin = max(before, fromKept)
	return c
}

// areFirst reports whether each of some spans is the first of its trace, which is all that a question on traces reads.
func (s *scan) areFirst(spans []uint32) bool {
	return slices.Equal(spans, s.codes(s.column(firstSpans), s.tracesOf(query.Spans, spans)))
}

// valuesAtSource visits spans of some ascending traces: at least those that pass the test, of all or of their first ones.
func (s *scan) valuesAtSource(traces []uint32, onlyFirst bool, test query.AttributeTest, visit func(span uint32, value any)) {
	s.origin = fromSource
	if traces = s.valuesByTiming(traces, onlyFirst, test, visit); len(traces) == 0 {
		return
	}
	wanted := Wanted{Within: s.span()}
	ids, rowOf := s.spanFinder(traces)
	copies, first, strays := s.column(traceCopies), s.column(firstSpans), s.column(strayParents)
	for i, t := range traces {
		switch {
		case copies.Integer(t) == 1:
			wanted.Copied = append(wanted.Copied, ids[i])
		case onlyFirst && strays.Text(first.Code(t)) == "":
			wanted.Roots = append(wanted.Roots, ids[i])
		default:
			wanted.Whole = append(wanted.Whole, ids[i])
		}
	}
	if s.err != nil {
		return
	}
	err := s.source.Values(s.ctx, wanted, test, func(traceID, spanID string, value any) {
		if row, found := rowOf(traceID, spanID); found {
			visit(row, value)
		}
	})
	s.err = cmp.Or(s.err, err)
}

// searchAtSource gives those of some spans that a test of content matches.
func (s *scan) searchAtSource(test query.Filter, rows []uint32) []uint32 {
	s.origin = fromSource
	matched := make([]bool, s.Spans)
	var unknown []uint32
	if _, ofErrors := test.(query.ErrorText); ofErrors {
		mayHave := s.codes(s.column(errorTexts), rows)
		unknown = s.keep(rows, func(i int) bool { return mayHave[i] == 1 })
	} else {
		silent := s.codes(s.column(traceSilences), s.tracesOf(query.Spans, rows))
		unknown = s.searchInMemory(test, s.keep(rows, func(i int) bool { return silent[i] == 0 }), matched)
	}
	if len(unknown) > 0 {
		ids, rowOf := s.spanFinder(slices.Compact(s.tracesOf(query.Spans, unknown)))
		if s.err != nil {
			return nil
		}
		err := s.source.Search(s.ctx, ids, test, func(traceID, spanID string) {
			if row, found := rowOf(traceID, spanID); found {
				matched[row] = true
			}
		})
		s.err = cmp.Or(s.err, err)
	}
	return s.keep(rows, func(i int) bool { return matched[rows[i]] })
}

func (r *reading) idsOf(traces []uint32) []string {
	names, ids := r.column(traceIDs), make([]string, len(traces))
	for i, t := range traces {
		ids[i] = names.Text(t)
	}
	return ids
}

// spanFinder gives the ids of some traces, and a function that finds the row of each of their spans, once.
func (s *scan) spanFinder(traces []uint32) (ids []string, rowOf func(traceID, spanID string) (uint32, bool)) {
	ids, traceOf := s.idsOf(traces), make(map[string]uint32, len(traces))
	for i, id := range ids {
		traceOf[id] = traces[i]
	}
	var spans *column.Column
	var taken []bool // a copy may have come since
	finders := make([]func(string) (uint32, bool), s.Traces)
	return ids, func(traceID, spanID string) (uint32, bool) {
		t, known := traceOf[traceID]
		if !known {
			return 0, false
		} else if spans == nil {
			spans, taken = s.column(spanIDs), make([]bool, s.Spans)
		}
		if finders[t] == nil {
			finders[t] = spans.Finder(s.spansOf(t))
		}
		row, found := finders[t](spanID)
		if found = found && !taken[row]; found {
			taken[row] = true
		}
		return row, found
	}
}
