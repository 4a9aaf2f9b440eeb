package embedded

import (
	"context"
	"slices"

	"spangraph/internal/pressure"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/embedded/chunk"
	"spangraph/internal/trace"
	"spangraph/internal/trace/timing"
)

// repeats is a row of the table repeats: the span ids of each set that timing.Repeats gives. A trace that has no set has no row.
type repeats [][]string

// readRepeats takes the large values from the trace, so it comes after all else that reads them.
func (s *Store) readRepeats(l *loaded) (sets repeats) {
	detail := store.DetailOf(query.ToolArguments)
	(&filling{s, detail, detail.Limit()}).fill(l)
	for _, calls := range timing.Repeats(l.Trace) {
		ids := make([]string, len(calls))
		for i, call := range calls {
			ids[i] = call.Record.SpanID
		}
		sets = append(sets, ids)
	}
	return sets
}

func (r repeats) save(t *transaction, number int64) {
	if len(r) == 0 {
		t.exec("DELETE FROM repeats WHERE trace = ?", number)
		return
	}
	data, err := chunk.Marshal(r)
	t.fail(err)
	t.exec("INSERT OR REPLACE INTO repeats VALUES (?, ?)", number, data)
}

func (r repeats) spansIn(t *trace.Trace) [][]*trace.Span {
	sets := make([][]*trace.Span, len(r))
	for i, ids := range r {
		for _, id := range ids {
			sets[i] = append(sets[i], t.Span(id))
		}
	}
	return sets
}

// Details implements rows.Source. The rows lack only the arguments of tools, and content is read for those once.
func (s source) Details(ctx context.Context, ids []string, _ query.Detail, visit func(*trace.Trace)) error {
	return s.db.read(pressure.WithoutBudget(ctx), func(t *transaction) {
		found, saved := findNamed(t, s.space.number, ids), map[int64]repeats{}
		var number int64
		var data []byte
		t.each("SELECT trace, calls FROM repeats WHERE trace "+among, []any{list(numbersOf(found))}, []any{&number, &data}, func() {
			var sets repeats
			t.fail(chunk.Unmarshal(data, &sets))
			saved[number] = sets
		})
		found = slices.DeleteFunc(found, func(row traceRow) bool { return row.unread <= allRead && saved[row.number] == nil })
		s.eachTrace(t, s.space.id, found, func(l *loaded) {
			sets := saved[l.row.number]
			if l.row.unread > allRead {
				sets = s.readRepeats(l)
			}
			if l.KnownRepeats = sets.spansIn(l.Trace); t.ok() {
				visit(l.Trace)
			}
		})
	})
}
