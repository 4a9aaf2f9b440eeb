package embedded

import (
	"maps"
	"slices"

	"spangraph/internal/query"
	"spangraph/internal/trace"
)

// A row is undecided when its answer depends on a wide attribute value or on unread content, which
// no column holds. SQL leaves those rows out, and package query decides them from their traces.

// undecided is true of the rows for which the columns cannot settle the filter or one of the attributes.
// It is "false" if there can be none.
func (s *scope) undecided(filter query.Filter, attributes ...query.Attribute) string {
	filters := query.Any{filter}
	for _, attribute := range attributes {
		filters = append(filters, query.AttributeIn{Attribute: attribute})
	}
	return s.lacks(filters)
}

func (s *scope) lacks(filter query.Filter) string {
	switch f := filter.(type) {
	case query.All:
		return combine(f, s.lacks, " OR ", "false")
	case query.Any:
		return combine(f, s.lacks, " OR ", "false")
	case query.Not:
		return s.lacks(f.Filter)
	case query.HasSpan:
		return s.hasSpan(func(span *scope) string { return span.lacks(f.Filter) })
	case query.HasContent, query.Text:
		if s.subject == query.Spans {
			return s.column("has_content") + " IS NULL"
		}
	case query.AttributeIn, query.AttributePrefix, query.AttributeCompare:
		return orFalse(s.attribute(query.NeedsOf(f).Attributes[0], groupingPart) + " = '" + wideMark + "'")
	}
	return "false"
}

// decidable is a filter that SQL can always decide, and that every match of the given one meets.
func decidable(filter query.Filter) query.Filter {
	switch f := filter.(type) {
	case query.All:
		parts := make(query.All, len(f))
		for i, part := range f {
			parts[i] = decidable(part)
		}
		return parts
	case query.HasSpan:
		return query.HasSpan{Filter: decidable(f.Filter)}
	}
	if new(statement).scope(query.Spans, "").lacks(filter) != "false" {
		return nil
	}
	return filter
}

// candidates holds, by trace, the ids of some of its spans, or the empty id for the trace itself.
type candidates map[trace.Ref][]string

// findCandidates lists the rows that may match and for which the condition holds.
func findCandidates(tx *transaction, of selection, condition func(*scope) string) (candidates, error) {
	rows := tx.newScope(of)
	chosen := condition(rows)
	if chosen == "false" {
		return nil, nil
	}
	var ref trace.Ref
	var spanID string
	found := candidates{}
	sql := "SELECT " + rows.field(query.Space) + ", " + rows.field(query.TraceID) + ", " + rows.spanID() + " " +
		rows.from(chosen, rows.condition(decidable(of.filter)))
	return found, tx.each(sql, rows.args, []any{&ref.Space, &ref.TraceID, &spanID}, func() error {
		found[ref] = append(found[ref], spanID)
		return nil
	})
}

func (s *scope) spanID() string {
	if s.subject == query.Traces {
		return "''"
	}
	return s.column("span_id")
}

// visitCandidates loads the rows, a portion of their traces at a time.
func (s *Store) visitCandidates(tx *transaction, rows candidates, visit func(query.Row)) error {
	return inPortions(tx, slices.Collect(maps.Keys(rows)), func(histories []*history) error {
		for _, h := range histories {
			t := s.resolve(h)
			for _, spanID := range rows[h.ref] {
				if err := tx.ctx.Err(); err != nil {
					return err
				}
				visit(query.Row{Trace: t, Span: t.Span(spanID)})
			}
		}
		return nil
	})
}
