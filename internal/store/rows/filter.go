package rows

import (
	"fmt"
	"slices"
	"strings"

	"spangraph/internal/query"
	"spangraph/internal/store/rows/column"
)

// matching gives those of the rows that the filter chooses. It leaves the list as it is.
func (s *scan) matching(subject query.Subject, filter query.Filter, rows []uint32) []uint32 {
	if len(rows) == 0 || s.err != nil {
		return nil
	} else if len(rows) < s.size(subject)/4 || !isWorthRemembering(filter) {
		return s.matchingAnew(subject, filter, rows)
	}
	return s.marked(s.verdicts(subject, filter), rows)
}

func (s *scan) marked(verdicts *column.Column, rows []uint32) []uint32 {
	return verdicts.Chosen(rows, []bool{1: true}, s.list(len(rows)))
}

func verdictsID(subject query.Subject, filter query.Filter) columnID {
	return columnID{subject, matchFamily, fmt.Sprintf("%#v", filter)}
}

// verdicts is 1 for each row that matches.
func (s *scan) verdicts(subject query.Subject, filter query.Filter) *column.Column {
	return s.remembered(verdictsID(subject, filter), func() *column.Column {
		return column.OfMarks(s.size(subject), s.matchingAnew(subject, filter, s.allRows(subject)))
	})
}

// isWorthRemembering picks out the filters that take several passes, and that say what sort of row is meant, not whose. The
// questions of one view share those, such as "an agent's trace" or "a span with tokens or a cost".
func isWorthRemembering(filter query.Filter) bool {
	var isOfSort func(query.Filter) bool
	isOfSort = func(filter query.Filter) bool {
		const few = 16
		switch f := filter.(type) {
		case query.In:
			return (f.Field == query.Kind || f.Field == query.Status) && len(f.Values) <= few
		case query.Compare:
			return f.Number.OfFigures() != nil && (f.Value == 0 || f == query.Has(f.Number))
		case query.All, query.Any, query.Not, query.HasSpan, query.InTrace:
			parts := query.Parts(f)
			return len(parts) <= few && !slices.ContainsFunc(parts, func(part query.Filter) bool { return !isOfSort(part) })
		}
		return false
	}
	switch filter.(type) {
	case query.Any, query.HasSpan, query.Compare:
		return isOfSort(filter)
	}
	return false
}

func (s *scan) matchingAnew(subject query.Subject, filter query.Filter, rows []uint32) []uint32 {
	switch f := filter.(type) {
	case nil:
		return rows
	case query.All:
		quick, slow := s.quickFirst(f)
		for _, part := range slices.Concat(quick, slow) {
			rows = s.matching(subject, part, rows)
		}
		return rows
	case query.Any:
		quick, slow := s.quickFirst(f)
		rest := rows
		for _, part := range slices.Concat(quick, slow) {
			rest = s.except(rest, s.matchingAnew(subject, part, rest)) // a part that is remembered would be tested on all rows
		}
		return s.except(rows, rest)
	case query.Not:
		return s.except(rows, s.matching(subject, f.Filter, rows))
	case query.HasSpan:
		return s.havingSpan(subject, f.Filter, rows)
	case query.InTrace:
		traces, found := s.tracesOf(subject, rows), make([]bool, s.Traces)
		for _, t := range s.matching(query.Traces, f.Filter, slices.Compact(slices.Clone(traces))) {
			found[t] = true
		}
		return s.keep(rows, func(i int) bool { return found[traces[i]] })
	case query.Related:
		return s.related(subject, f, rows)
	case query.HasScore:
		return s.havingScore(subject, f, rows)
	case query.In:
		return s.withText(subject, f.Field, rows, func(d *column.Dictionary) []bool { return codesOf(d, f.Values) })
	case query.Prefix:
		return s.withText(subject, f.Field, rows, func(d *column.Dictionary) []bool { return codesWithPrefix(d, f.Text) })
	case query.Compare:
		if has, inMemory := s.inMemory(verdictsID(subject, query.Has(f.Number))); inMemory { // see preload; most spans have no figures
			if rows = s.marked(has, rows); f == query.Has(f.Number) {
				return rows
			}
		}
		values := s.numbers(subject, f.Number, rows)
		kept, count := s.list(len(rows)), 0
		for i, value := range values {
			if kept[count] = rows[i]; f.Operator.Holds(value, f.Value) { // never for NaN
				count++
			}
		}
		return kept[:count]
	case query.AttributeTest:
		return s.withAttribute(subject, f, rows)
	case query.Text, query.HasContent, query.ErrorText:
		if subject == query.Traces {
			return nil
		}
		return s.searchAtSource(filter, rows)
	}
	s.err = fmt.Errorf("rows cannot decide a filter of type %T", filter)
	return nil
}

// quickFirst sets apart the filters that may have traces loaded, so that they see only what the others leave.
func (s *scan) quickFirst(filters []query.Filter) (quick, slow []query.Filter) {
	for _, filter := range filters {
		needs := query.NeedsOf(filter)
		if needs.Content || len(needs.Details()) > 0 || slices.ContainsFunc(needs.Attributes, s.mayLack) {
			slow = append(slow, filter)
		} else {
			quick = append(quick, filter)
		}
	}
	return quick, slow
}

func (s *scan) withText(subject query.Subject, field query.Field, rows []uint32, choose func(*column.Dictionary) []bool) []uint32 {
	c, viaTrace := s.fieldColumn(subject, field)
	chosen := choose(&c.Dictionary)
	if chosen == nil {
		return nil
	} else if !viaTrace {
		return c.Chosen(rows, chosen, s.list(len(rows)))
	}
	codes := s.codes(c, s.tracesOf(subject, rows))
	return s.keep(rows, func(i int) bool { return chosen[codes[i]] })
}

func codesWithPrefix(d *column.Dictionary, prefix string) (marked []bool) {
	first, _ := d.Seek(prefix)
	for code := max(first, 1); int(code) < d.Len() && strings.HasPrefix(d.At(code), prefix); code++ {
		marked = mark(marked, int(code), d.Len())
	}
	return marked
}

func (s *scan) havingSpan(subject query.Subject, filter query.Filter, rows []uint32) []uint32 {
	traces, found := s.tracesOf(subject, rows), make([]bool, s.Traces)
	for _, t := range s.tracesOf(query.Spans, s.matching(query.Spans, filter, s.allSpansOf(traces))) {
		found[t] = true
	}
	return s.keep(rows, func(i int) bool { return found[traces[i]] })
}

// allSpansOf lists the spans of some ascending traces, which may repeat.
func (s *scan) allSpansOf(traces []uint32) []uint32 {
	spans := s.list(s.Spans)[:0]
	for i, next := 0, 1; i < len(traces); i, next = next, next+1 {
		for next < len(traces) && traces[next] <= traces[next-1]+1 {
			next++
		}
		first, _ := s.spansOf(traces[i])
		_, end := s.spansOf(traces[next-1])
		spans = run{first, end}.appendTo(spans)
	}
	return spans
}

// excludes tells from dictionaries alone that the filter chooses no row, which makes a look-up by id quick.
func (s *scan) excludes(subject query.Subject, filter query.Filter) bool {
	switch f := filter.(type) {
	case query.All:
		return slices.ContainsFunc(f, func(part query.Filter) bool { return s.excludes(subject, part) })
	case query.HasScore:
		return s.Scores == 0
	case query.HasSpan:
		return s.excludes(query.Spans, f.Filter)
	case query.In:
		if f.Field.Detail() != "" {
			return false
		}
		c, _ := s.fieldColumn(subject, f.Field)
		return len(c.Find(f.Values)) == 0
	}
	return false
}
