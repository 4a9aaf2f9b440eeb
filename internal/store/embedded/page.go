package embedded

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/trace"
)

// projection says how a page's items come from columns, and from a row in memory.
type projection[T any] struct {
	subject query.Subject
	columns []string
	targets []any
	scanned func(*transaction) (T, error)
	ofRow   func(query.Row) T
}

// FindSpans implements store.Reader.
func (s *Store) FindSpans(ctx context.Context, page query.Page) ([]query.Position, error) {
	hits, err := find(ctx, s, page, projection[struct{}]{
		subject: query.Spans,
		scanned: func(*transaction) (struct{}, error) { return struct{}{}, nil },
		ofRow:   func(query.Row) struct{} { return struct{}{} },
	})
	var positions []query.Position
	for _, hit := range hits {
		positions = append(positions, hit.Position)
	}
	return positions, err
}

// FindTraces implements store.Reader.
func (s *Store) FindTraces(ctx context.Context, page query.Page) ([]query.Hit[trace.Summary], error) {
	t := trace.Summary{Ref: trace.Ref{Space: page.Space}}
	var start int64
	var errorCount float64
	var cost costTargets
	var columns []string
	var targets []any
	read := func(names []string, into ...any) {
		columns, targets = append(columns, names...), append(targets, into...)
	}
	read([]string{"traceId"}, &t.TraceID)
	if page.Reads != query.AllButOwners {
		read([]string{"conversation"}, &t.Conversation)
	}
	if page.Reads == query.WholeSummary {
		read([]string{"service", "title", "agent", "user", "soleUser"}, &t.Service, &t.Title, &t.AgentKey, &t.UserKey, &t.SoleUserKey)
	}
	if page.Reads != query.ConversationAlone {
		read([]string{"name", "start", "duration_ns", "status", "has_root"}, &t.Name, &start, &t.Duration, &t.Status, &t.HasRoot)
		read([]string{"span_count", "model_calls", "tool_calls", "errorCount"}, &t.SpanCount, &t.ModelCallCount, &t.ToolCallCount, &errorCount)
		read(usageColumns, usageTargets(&t.Usage)...)
		read(costColumns, cost.targets()...)
	}
	return find(ctx, s, page, projection[trace.Summary]{
		subject: query.Traces, columns: columns, targets: targets,
		scanned: func(tx *transaction) (trace.Summary, error) {
			t.Start, t.ErrorCount, t.Cost = time.UnixMilli(start).UTC(), int(errorCount), cost.cost()
			err := tx.expand(&t.Name, &t.Service, &t.Conversation, &t.AgentKey, &t.UserKey, &t.SoleUserKey)
			return t, err
		},
		ofRow: func(row query.Row) trace.Summary { return row.Trace.Summary },
	})
}

func find[T any](ctx context.Context, s *Store, page query.Page, items projection[T]) ([]query.Hit[T], error) {
	of := selection{items.subject, []string{page.Space}, page.Range, page.Filter}
	var hits []query.Hit[T]
	err := s.query(ctx, of.spaces, func(tx *transaction) error {
		undecided, err := findCandidates(tx, of, func(rows *scope) string { return rows.undecided(page.Filter) })
		if err != nil {
			return err
		}
		collector := query.NewCollector(page, items.ofRow)
		if err := s.visitCandidates(tx, undecided, collector.Offer); err != nil {
			return err
		}
		hits = collector.Hits()

		var value sql.NullFloat64
		var traceID, spanID string
		statement, args := pageSQL(tx.newScope(of), page, items.columns, len(undecided) > 0)
		return tx.each(statement, args, append([]any{&value, &traceID, &spanID}, items.targets...), func() error {
			item, err := items.scanned(tx)
			position := query.Position{Value: value.Float64, Null: !value.Valid, TraceID: traceID, SpanID: spanID}
			hits = append(hits, query.Hit[T]{Position: position, Item: item})
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(hits, func(a, b query.Hit[T]) int { return page.Order.Compare(a.Position, b.Position) })
	if page.Limit > 0 {
		hits = hits[:min(len(hits), page.Limit)]
	}
	return hits, nil
}

// pageSQL selects each row's position and then the columns.
func pageSQL(rows *scope, page query.Page, columns []string, someUndecided bool) (string, []any) {
	value := rows.numberOf(page.Order.By)
	selected := []string{value, rows.field(query.TraceID), rows.spanID()}
	for _, name := range columns {
		selected = append(selected, rows.column(name))
	}
	conditions := []string{rows.condition(page.Filter), rows.after(page.Order, page.After)}
	if someUndecided {
		conditions = append(conditions, "NOT "+rows.undecided(page.Filter))
	}
	statement := "SELECT " + strings.Join(selected, ", ") + " " + rows.from(conditions...)
	if page.Limit > 0 {
		direction := "ASC"
		if page.Order.Descending {
			direction = "DESC"
		}
		statement += fmt.Sprintf(" ORDER BY 1 %s NULLS LAST, 2, 3 LIMIT %d", direction, page.Limit)
	}
	return statement, rows.args
}

// after is true of the rows that the order puts after the position.
func (s *scope) after(order query.Order, position *query.Position) string {
	if position == nil {
		return "true"
	}
	value := s.numberOf(order.By)
	laterID := fmt.Sprintf("(%s > %s OR %[1]s = %[2]s AND %s > %s)", s.field(query.TraceID), s.text(position.TraceID), s.spanID(), s.text(position.SpanID))
	if position.Null {
		return value + " IS NULL AND " + laterID
	}
	onwards := ">="
	if order.Descending {
		onwards = "<="
	}
	if whole := int64(position.Value); order.By == query.Start && float64(whole) == position.Value {
		// In this form, DuckDB skips the row groups before the position.
		return fmt.Sprintf("%s %s %s AND (%[1]s <> %[3]s OR %s)", value, onwards, s.bind(whole, "BIGINT"), laterID)
	}
	return fmt.Sprintf("(%s IS NULL OR %[1]s %s %s AND (%[1]s <> %[3]s OR %s))", value, onwards, s.number(position.Value), laterID)
}
