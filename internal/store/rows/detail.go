package rows

import (
	"cmp"
	"slices"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/store/rows/column"
	"spangraph/internal/trace"
)

// detailed gives the column of a field or a number, with what the Source has to add if it is read from a detail.
func (s *scan) detailed(id columnID, detail query.Detail) *column.Column {
	held := s.column(id)
	if detail == "" || detail != query.ToolArguments && !s.folder.config.Partial {
		return held
	}
	if detail == query.ToolArguments { // which are content
		s.origin = fromSource
	}
	complete := func() *column.Column {
		if id.Family == fieldFamily {
			return s.completeTexts(id, held, detail)
		}
		return s.completeNumbers(id, held, detail)
	}
	// Arguments can lie in log records, which come a little later and change no row.
	const lateness = 10 * time.Minute
	if detail == query.ToolArguments && s.folder.config.Partial && time.Since(s.span().To).Abs() < lateness {
		return complete()
	}
	return s.kept(columnID{id.Subject, detailFamily, id.Name}, complete)
}

func (s *scan) completeTexts(id columnID, held *column.Column, detail query.Detail) *column.Column {
	found, read := map[uint32]string{}, query.Field(id.Name).Reader()
	s.detailsAtSource(id.Subject, detail, func(row uint32, of query.Row) { found[row] = read(of) })
	if len(found) == 0 {
		return held
	}
	var texts column.TextList
	for row := range uint32(s.size(id.Subject)) {
		texts.Add(row, cmp.Or(found[row], held.Text(row)))
	}
	return texts.Pack(s.size(id.Subject))
}

func (s *scan) completeNumbers(id columnID, held *column.Column, detail query.Detail) *column.Column {
	var values []float64
	read := query.Number(id.Name).Reader()
	s.detailsAtSource(id.Subject, detail, func(row uint32, of query.Row) {
		if values == nil {
			values = held.Values(s.allRows(id.Subject), make([]float64, s.size(id.Subject)))
		}
		values[row] = orNaN(read(of))
	})
	if values == nil {
		return held
	}
	return column.OfNumbers(values)
}

func (s *scan) detailsAtSource(subject query.Subject, detail query.Detail, visit func(row uint32, of query.Row)) {
	traces := s.wanting(detail)
	ids, rowOf := s.spanFinder(traces)
	if s.err != nil || len(ids) == 0 {
		return
	}
	err := s.source.Details(s.ctx, ids, detail, func(t *trace.Trace) {
		if subject == query.Traces {
			visit(traces[slices.Index(ids, t.TraceID)], query.RowOf(t))
			return
		}
		for _, of := range subject.Rows(t) {
			if row, found := rowOf(t.TraceID, of.Span.Record.SpanID); found {
				visit(row, of)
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
