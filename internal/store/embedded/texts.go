package embedded

import (
	"database/sql/driver"

	"spangraph/internal/query"
	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
)

// Any number of calls can borrow the content of one span around them, so reading it all can cost far
// more than a trace's size. Past these bounds a span's content is left unread, and Go decides a
// search for it.
const (
	readingPerByte  = 8
	maxReadingBytes = 48 << 20
)

// readableSpans tells how many of a trace's first spans have their content read.
func readableSpans(t *trace.Trace, size int64) int {
	budget := min(readingPerByte*size, maxReadingBytes)
	for position, size := range t.ReadingSizes() {
		if budget -= size; budget < 0 {
			return position
		}
	}
	return len(t.Spans)
}

// hasContent is NULL for a span whose content was left unread.
func (t derived) hasContent(position int) any {
	if position >= t.readable {
		return nil
	}
	return query.Matches(query.HasContent{}, query.Row{Trace: t.Trace, Span: t.Spans[position]})
}

func (m *rowMaker) textRows(yield func([]driver.Value) bool) {
	for _, t := range m.traces {
		for position, span := range t.Spans[:t.readable] {
			text := content.SearchText(span)
			if text != "" && !yield([]driver.Value{t.id, int64(position), t.Space, span.Start.UnixMilli(), t.Start.UnixMilli(), text}) {
				return
			}
		}
	}
}
