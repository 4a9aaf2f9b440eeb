package embedded

import (
	"bytes"
	"context"
	"strings"

	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/embedded/chunk"
	"spangraph/internal/store/embedded/pieces"
	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
)

// Search implements rows.Source.
func (s source) Search(ctx context.Context, ids []string, test query.Filter, visit func(traceID, spanID string)) error {
	if _, ofErrors := test.(query.ErrorText); ofErrors {
		return s.eachFilled(ctx, ids, store.Detail{AllSpans: true, Keys: content.ErrorKeys}, func(t *trace.Trace) {
			for _, row := range query.Matching(test, query.Spans.Rows(t)) {
				visit(t.TraceID, row.Span.Record.SpanID)
			}
		})
	}
	var found []traceRow
	if err := s.db.read(ctx, func(t *transaction) { found = findNamed(t, s.space.number, ids) }); err != nil {
		return err
	}
	var numbers []int64
	idOf := map[int64]string{}
	for _, row := range found {
		if idOf[row.number] = row.id; row.unread > allRead {
			numbers = append(numbers, row.number)
		}
	}
	if len(numbers) > 0 {
		if err := s.readContent(ctx, s.space, numbers, allRead); err != nil {
			return err
		}
	}

	text, isText := test.(query.Text)
	needle := content.Fold(text.Needle)
	return s.db.read(ctx, func(t *transaction) {
		var current int64
		in, matches := newMatcher(needle), map[string]bool{}
		finish := func() {
			for id, matching := range matches {
				if matching {
					visit(idOf[current], id)
				}
			}
			clear(matches)
		}
		eachSayings(t, numbersOf(found), func(number int64, texts []string, spans func() []said) {
			if number != current {
				finish()
				current = number
				in.reset()
			}
			if isText {
				if in.add(texts); !in.mayMatch {
					return
				}
			}
			for _, span := range spans() {
				matches[chunk.UnpackID(span.SpanID)] = isText && in.matches(span.Texts) || !isText && span.HasContent
			}
		})
		finish()
	})
}

// matcher finds a needle in what the spans of one trace say.
type matcher struct {
	needle   []byte
	pieces   []searched
	mayMatch bool
	seam     []byte
}

// searched is what is kept of a piece.
type searched struct {
	hit, isPart bool
	head, tail  string // of a part, for a needle that begins or ends beyond it
}

func newMatcher(folded string) *matcher { return &matcher{needle: []byte(folded)} }

func (m *matcher) reset() { m.pieces, m.mayMatch = m.pieces[:0], false }

// add takes in the trace's next pieces.
func (m *matcher) add(texts []string) {
	needle := string(m.needle)
	for _, text := range texts {
		piece := searched{hit: strings.Contains(text, needle)}
		if text, piece.isPart = strings.CutPrefix(text, partMark); piece.isPart {
			reach := min(len(needle), len(text))
			piece.head, piece.tail = strings.Clone(text[:reach]), strings.Clone(text[len(text)-reach:])
		}
		m.pieces, m.mayMatch = append(m.pieces, piece), m.mayMatch || piece.hit || piece.isPart
	}
}

func (m *matcher) matches(texts pieces.Runs) bool {
	m.seam = m.seam[:0] // the end of the parts so far
	for number := range texts.All() {
		if int(number) >= len(m.pieces) {
			continue
		}
		piece := &m.pieces[number]
		if m.seam = append(m.seam, piece.head...); piece.hit || piece.isPart && bytes.Contains(m.seam, m.needle) {
			return true
		}
		if !piece.isPart || len(piece.tail) == len(m.needle) { // else the part is shorter than the needle, and all in the seam
			m.seam = append(m.seam[:0], piece.tail...)
		} else if extra := len(m.seam) - len(m.needle); extra > 0 {
			m.seam = append(m.seam[:0], m.seam[extra:]...)
		}
	}
	return false
}
