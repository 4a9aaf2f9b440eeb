package rows

import (
	"cmp"
	"slices"

	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
)

// keptText is what has been read of a segment's text. It does not change.
type keptText struct {
	known   []bool   // by trace: whether the blocks have all that it says
	pending []uint32 // the traces that are still to be read, from the last to the first
	blocks  []*textBlock
	weight  int64
}

func (s *scan) withMoreText(source AheadSource) *keptText {
	const portionBytes, firstTraces, mostTraces = 8 << 20, 2, 100
	var text keptText
	if before := s.searchText.Load(); before != nil {
		text = *before
		text.known = slices.Clone(text.known)
	} else {
		text = s.unreadText(source)
	}
	builder := &textBlockBuilder{numbers: map[string]int{}}
	for count, done := firstTraces, 0; len(text.pending) > 0 && builder.read < portionBytes && s.err == nil; {
		left := max(len(text.pending)-count, 0)
		s.readText(source, text.pending[left:], builder, text.known)
		text.pending, done = text.pending[:left], done+count
		count = int(min((portionBytes-builder.read)*int64(done)/(builder.read+1)+1, 8*int64(done), mostTraces))
	}
	block := builder.block()
	text.blocks, text.weight = append(slices.Clip(text.blocks), block), text.weight+block.weight
	return &text
}

func (s *scan) unreadText(source AheadSource) keptText {
	live := s.liveRows(query.Traces)
	holders, err := source.MaybeWithContent(s.ctx, s.idsOf(live))
	text := keptText{known: make([]bool, s.Traces), pending: slices.Clone(s.tracesNamed(holders)), weight: int64(s.Traces)}
	for _, t := range s.except(live, text.pending) {
		text.known[t] = true
	}
	s.err = cmp.Or(s.err, err)
	return text
}

// readText leaves to the Source's search the traces that are too large, and those whose text might outlive its documents.
func (s *scan) readText(source AheadSource, traces []uint32, into *textBlockBuilder, known []bool) {
	ids, rowOf := s.spanFinder(traces)
	traceOf, hours := s.column(tracesOfSpans), s.column(traceHours)
	var found, unsure []uint32
	err := source.EachWithContent(s.ctx, ids, func(whole *trace.Trace, span *trace.Span) {
		if row, ok := rowOf(whole.TraceID, span.Record.SpanID); ok {
			t := uint32(traceOf.Integer(row))
			into.add(row, span)
			// A deletion shows by its hour, and drops the traces that are known to have anything in it.
			if found = append(found, t); slices.ContainsFunc(span.Events, func(e trace.Event) bool { return !slices.Contains(hoursIn(hours.Text(t)), query.HourOf(e.Time)) }) {
				unsure = append(unsure, t)
			}
		}
	})
	if err != nil && fault.Of(err).Code == fault.LimitExceeded {
		return
	} else if s.err = cmp.Or(s.err, err); s.err != nil {
		return
	}
	for _, t := range found {
		known[t] = true
	}
	for _, t := range slices.Concat(unsure, s.unfollowed(source, traces)) {
		known[t] = false
	}
}

func (s *scan) unfollowed(source AheadSource, traces []uint32) []uint32 {
	ids, err := source.Unfollowed(s.ctx, func() []string { return s.idsOf(traces) })
	if s.err = cmp.Or(s.err, err); len(ids) == 0 {
		return nil
	}
	return s.tracesNamed(ids)
}

// searchInMemory marks those of some spans that a test of content matches, as far as their text is kept. It gives the others.
func (s *scan) searchInMemory(test query.Filter, rows []uint32, matched []bool) (rest []uint32) {
	source, _ := s.source.(AheadSource)
	found := s.foundInMemory(test)
	if source == nil || found.known == nil {
		return rows
	}
	traces, known := s.tracesOf(query.Spans, rows), slices.Clone(found.known)
	for _, t := range s.unfollowed(source, slices.Compact(slices.Clone(traces))) {
		known[t] = false
	}
	for i, row := range rows {
		matched[row] = known[traces[i]] && found.spans[row]
	}
	return s.keep(rows, func(i int) bool { return !known[traces[i]] })
}

// textHits is a test's verdict on the spans of the traces that are known.
type textHits struct{ known, spans []bool }

// foundInMemory goes through the text once for a scan, which may test a portion of its rows at a time.
func (s *scan) foundInMemory(test query.Filter) textHits {
	said, isText := test.(query.Text)
	text, needle := s.searchText.Load(), []byte(content.Fold(said.Needle))
	if found, done := s.hits[test]; done || text == nil || len(needle) == 0 && test != (query.HasContent{}) {
		return found
	}
	found := textHits{text.known, make([]bool, s.Spans)}
	for _, block := range text.blocks {
		if isText {
			s.err = cmp.Or(s.err, block.markSaying(needle, found.spans))
			continue
		}
		for _, span := range block.withContent {
			found.spans[span] = true
		}
	}
	if s.hits == nil {
		s.hits = map[query.Filter]textHits{}
	}
	s.hits[test] = found
	return found
}
