package rows

import (
	"cmp"
	"slices"

	"spangraph/internal/query"
	"spangraph/internal/store/rows/column"
	"spangraph/internal/trace"
)

// detailColumns lists, for each detail, the columns of the fields and numbers that are read from it.
var detailColumns = func() map[query.Detail][]columnID {
	all := map[query.Detail][]columnID{}
	for _, subject := range []query.Subject{query.Spans, query.Traces} {
		for _, field := range subject.Fields() {
			all[field.Detail()] = append(all[field.Detail()], fieldColumn(subject, field))
		}
		for _, number := range subject.Numbers() {
			all[number.Detail()] = append(all[number.Detail()], numberColumn(subject, number))
		}
	}
	delete(all, "")
	return all
}()

func completed(id columnID) columnID { return columnID{id.Subject, detailFamily, id.Name} }

// lacks reports whether rows are made without all of a detail.
func (f *Folder) lacks(detail query.Detail) bool {
	return detail == query.ToolArguments || detail != "" && f.config.Partial
}

// detailed gives the column of a field or a number, with what the Source has to add if it is read from a detail.
func (s *scan) detailed(id columnID, detail query.Detail) *column.Column {
	if !s.folder.lacks(detail) || !slices.Contains(detailColumns[detail], id) { // a trace has no value for what only spans have
		return s.column(id)
	}
	if detail == query.ToolArguments { // which are content
		s.origin = fromSource
	}
	return s.kept(completed(id), func() *column.Column {
		all := s.complete(detail)
		for other, c := range all {
			s.remembered(completed(other), func() *column.Column { return c })
		}
		return all[id]
	})
}

// complete makes all columns of a detail in one pass over the Source.
func (s *scan) complete(detail query.Detail) map[columnID]*column.Column {
	completions := map[columnID]completion{}
	for _, id := range detailColumns[detail] {
		if id.Family == fieldFamily {
			completions[id] = s.completeTexts(id)
		} else {
			completions[id] = s.completeNumbers(id)
		}
	}
	s.detailsAtSource(detail, func(subject query.Subject, row uint32, of query.Row) {
		for id, c := range completions {
			if id.Subject == subject {
				c.add(row, of)
			}
		}
	})
	all := map[columnID]*column.Column{}
	for id, c := range completions {
		all[id] = c.pack()
	}
	return all
}

// completion takes some rows' values anew, and keeps the others of a column.
type completion struct {
	add  func(row uint32, of query.Row)
	pack func() *column.Column
}

func (s *scan) completeTexts(id columnID) completion {
	held, found, read := s.column(id), map[uint32]string{}, query.Field(id.Name).Reader()
	return completion{func(row uint32, of query.Row) { found[row] = read(of) }, func() *column.Column {
		if len(found) == 0 {
			return held
		}
		var texts column.TextList
		for row := range uint32(s.size(id.Subject)) {
			texts.Add(row, cmp.Or(found[row], held.Text(row)))
		}
		return texts.Pack(s.size(id.Subject))
	}}
}

func (s *scan) completeNumbers(id columnID) completion {
	held, found, read := s.column(id), map[uint32]float64{}, query.Number(id.Name).Reader()
	return completion{func(row uint32, of query.Row) { found[row] = orNaN(read(of)) }, func() *column.Column {
		if len(found) == 0 {
			return held
		}
		values := held.Values(s.allRows(id.Subject), make([]float64, s.size(id.Subject)))
		for row, value := range found {
			values[row] = value
		}
		return column.OfNumbers(values)
	}}
}

func (s *scan) detailsAtSource(detail query.Detail, visit func(subject query.Subject, row uint32, of query.Row)) {
	traces := s.wanting(detail)
	ids, rowOf := s.spanFinder(traces)
	if s.err != nil || len(ids) == 0 {
		return
	}
	traceRows := make(map[string]uint32, len(ids))
	for i, id := range ids {
		traceRows[id] = traces[i]
	}
	err := s.source.Details(s.ctx, ids, detail, func(t *trace.Trace) {
		whole := query.RowOf(t)
		visit(query.Traces, traceRows[t.TraceID], whole)
		for _, of := range whole.Rows(query.Spans) {
			if row, found := rowOf(t.TraceID, of.Span.Record.SpanID); found {
				visit(query.Spans, row, of)
			}
		}
	})
	s.err = cmp.Or(s.err, err)
}

// wanting lists the traces, dead or alive, to which a detail can add anything.
func (s *scan) wanting(detail query.Detail) []uint32 {
	spans := s.allRows(query.Spans)
	traces := s.tracesOf(query.Spans, spans)
	if detail == query.ToolArguments {
		tools, silent := s.column(fieldColumn(query.Spans, query.Tool)), s.column(traceSilences)
		lastIn := make([]uint32, tools.Len()) // one more than the last trace that used each
		return slices.Compact(s.keep(traces, func(i int) (again bool) {
			tool := tools.Code(spans[i])
			again, lastIn[tool] = tool != 0 && lastIn[tool] == traces[i]+1, traces[i]+1
			return again && silent.Integer(traces[i]) == 0
		}))
	}
	counted, held := s.column(usages(query.Spans)), s.column(fieldColumn(query.Spans, query.FinishReason))
	if detail == query.FirstTokens {
		held = s.column(numberColumn(query.Spans, query.FirstToken))
	}
	return slices.Compact(s.keep(traces, func(i int) bool { return counted.Integer(spans[i]) == 1 && held.Lacks(spans[i]) }))
}
