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
	// Visit loads traces with the attribute that a test reads, on all spans. It may pass over those in which
	// nothing passes it. It holds few at a time.
	Visit(ctx context.Context, ids []string, test query.AttributeTest, visit func(*trace.Trace)) error
	// Search visits the spans of some traces that a query.Text or a query.HasContent matches.
	Search(ctx context.Context, ids []string, test query.Filter, visit func(traceID, spanID string)) error
}

// ValueSource is a Source that can give one attribute for less than whole traces. Config.Keeps needs one.
type ValueSource interface {
	// Values visits the spans of some traces, which have no copies, that have the attribute.
	Values(ctx context.Context, ids []string, attribute query.Attribute, visit func(traceID, spanID string, value any)) error
}

// visitAtSource visits some of the rows in their loaded traces, at least those that pass the test.
func (s *scan) visitAtSource(subject query.Subject, test query.AttributeTest, rows []uint32, visit func(row uint32, of query.Row)) {
	if len(rows) == 0 {
		return
	}
	s.askedSource = true
	var ids []string
	rowsOf, names, spans := map[string][]uint32{}, s.column(traceIDs), s.column(spanIDs)
	for i, t := range s.tracesOf(subject, rows) {
		id := names.Text(t)
		if rowsOf[id] == nil {
			ids = append(ids, id)
		}
		rowsOf[id] = append(rowsOf[id], rows[i])
	}
	if s.err != nil {
		return
	}
	s.err = s.source.Visit(s.ctx, ids, test, func(t *trace.Trace) {
		for _, row := range rowsOf[t.TraceID] {
			if s.ctx.Err() != nil {
				return
			} else if subject == query.Traces {
				visit(row, query.Row{Trace: t})
			} else if span := t.Span(spans.Text(row)); span != nil {
				visit(row, query.Row{Trace: t, Span: span})
			}
		}
	})
	if s.err == nil {
		s.err = s.ctx.Err()
	}
}

func (s *scan) matchingAtSource(subject query.Subject, test query.AttributeTest, rows []uint32) (matching []uint32) {
	s.visitAtSource(subject, test, rows, func(row uint32, of query.Row) {
		if query.Matches(test, of) {
			matching = append(matching, row)
		}
	})
	slices.Sort(matching)
	return matching
}

// keptColumn has an attribute's query.GroupValue for every live span. It is fetched when it is not in memory.
func (s *scan) keptColumn(a query.Attribute) *column.Column {
	s.askedSource = true
	key := cachedColumn{s.id, attributeColumn(a.Key)}
	if a.On == query.Resource {
		key.id.Subject = query.Traces // which no other attribute's column has
	} else {
		a.On = query.Own
	}
	if c, kept := s.folder.columns.GetIfPresent(key); kept {
		return c
	}

	var values column.TextList
	var withCopies, plain []uint32
	copies := s.column(traceCopies)
	for t := range uint32(s.Traces) { // the dead too, which an older snapshot still sees
		if copies.Integer(t) == 1 {
			withCopies = append(withCopies, t)
		} else {
			plain = append(plain, t)
		}
	}
	s.visitAtSource(query.Spans, query.HasAttribute{Attribute: a}, s.allSpansOf(withCopies), func(row uint32, of query.Row) {
		values.Add(row, query.GroupValue(of.Attribute(a)))
	})
	s.fetchValues(a, plain, &values)
	if s.err != nil {
		return noColumn
	}
	c := values.Pack(s.Spans)
	s.folder.columns.Set(key, c)
	return c
}

func (s *scan) fetchValues(a query.Attribute, traces []uint32, into *column.TextList) {
	ids, rowOf := s.spanFinder(traces)
	if s.err == nil && len(ids) > 0 {
		s.err = s.source.(ValueSource).Values(s.ctx, ids, a, func(traceID, spanID string, value any) {
			if row, found := rowOf(traceID, spanID); found {
				into.Add(row, query.GroupValue(value))
			}
		})
	}
}

// searchAtSource gives those of some spans that a test of content matches.
func (s *scan) searchAtSource(test query.Filter, rows []uint32) []uint32 {
	s.askedSource = true
	silent := s.column(traceSilences)
	ids, rowOf := s.spanFinder(slices.DeleteFunc(slices.Compact(s.tracesOf(query.Spans, rows)), func(t uint32) bool { return silent.Integer(t) == 1 }))
	if s.err != nil || len(ids) == 0 {
		return nil
	}
	matched := make([]bool, s.Spans)
	err := s.source.Search(s.ctx, ids, test, func(traceID, spanID string) {
		if row, found := rowOf(traceID, spanID); found {
			matched[row] = true
		}
	})
	s.err = cmp.Or(s.err, err)
	return s.keep(rows, func(i int) bool { return matched[rows[i]] })
}

// spanFinder gives the ids of some traces, and a function that finds the row of each of their spans, once.
func (s *scan) spanFinder(traces []uint32) (ids []string, rowOf func(traceID, spanID string) (uint32, bool)) {
	names, traceOf, rowsOf := s.column(traceIDs), make(map[string]uint32, len(traces)), map[uint32]map[string]uint32{}
	for _, t := range traces {
		ids, traceOf[names.Text(t)] = append(ids, names.Text(t)), t
	}
	return ids, func(traceID, spanID string) (uint32, bool) {
		t, known := traceOf[traceID]
		if known && rowsOf[t] == nil {
			first, end := s.spansOf(t)
			spans := s.column(spanIDs)
			rowsOf[t] = make(map[string]uint32, end-first)
			for row := first; row < end; row++ {
				rowsOf[t][spans.Text(row)] = row
			}
		}
		row, found := rowsOf[t][spanID]
		if known {
			delete(rowsOf[t], spanID) // a copy may have come since
		}
		return row, known && found
	}
}
