package rows

import (
	"math"
	"slices"

	"spangraph/internal/query"
	"spangraph/internal/store/rows/column"
	"spangraph/internal/trace"
)

// A span's row is followed by those of its descendants. So each question about the tree takes one pass.

func (s *scan) related(subject query.Subject, f query.Related, rows []uint32) []uint32 {
	if subject == query.Traces {
		return nil
	}
	traces, below := s.tracesOf(subject, rows), s.column(descendants)
	others := s.matching(subject, f.Filter, s.allSpansOf(traces))
	switch f.Relation {
	case query.Under:
		var covered uint32
		return s.keep(rows, func(i int) bool {
			for ; len(others) > 0 && others[0] < rows[i]; others = others[1:] {
				covered = max(covered, others[0]+below.Code(others[0])+1)
			}
			return rows[i] < covered
		})
	case query.Over:
		return s.keep(rows, func(i int) bool {
			for len(others) > 0 && others[0] <= rows[i] {
				others = others[1:]
			}
			return len(others) > 0 && others[0] <= rows[i]+below.Code(rows[i])
		})
	default:
		finishes := slices.Repeat([]float64{math.Inf(1)}, s.Traces)
		starts, durations := s.numbers(subject, query.Start, others), s.numbers(subject, query.Duration, others)
		for i, t := range s.tracesOf(subject, others) {
			finishes[t] = min(finishes[t], query.Finish(starts[i], durations[i]))
		}
		starts = s.numbers(subject, query.Start, rows)
		return s.keep(rows, func(i int) bool { return finishes[traces[i]] <= starts[i] })
	}
}

// inherited is attributeFor on query.Inherited.
func (s *scan) inherited(subject query.Subject, key string, rows []uint32, test query.AttributeTest) ([]uint32, dictionary) {
	spans := s.allSpansOf(s.tracesOf(subject, rows))
	own, ownTexts := s.spanValues(query.Attribute{Key: key, On: query.Own}, spans, test)
	shared, sharedTexts := s.spanValues(query.Attribute{Key: key, On: query.Resource}, spans, test)
	if s.err != nil {
		return s.codes(noColumn, rows), noColumn
	}
	type holder struct{ code, end uint32 }
	var above []holder
	bySpan, below := s.list(s.Spans), s.column(descendants)
	for i, span := range spans {
		for len(above) > 0 && above[len(above)-1].end < span {
			above = above[:len(above)-1]
		}
		if own[i] != 0 {
			above = append(above, holder{own[i], span + below.Code(span)})
		}
		if bySpan[span] = uint32(ownTexts.Len()) + shared[i]; len(above) > 0 {
			bySpan[span] = above[len(above)-1].code
		}
	}
	codes, texts, lead := s.list(len(rows)), extended{ownTexts, sharedTexts}, s.column(leads)
	for i, row := range rows {
		if subject == query.Spans {
			codes[i] = bySpan[row]
			continue
		}
		root, _ := s.spansOf(row)
		if codes[i] = bySpan[root+uint32(lead.Integer(row))]; texts.At(codes[i]) == "" {
			codes[i] = bySpan[root]
		}
	}
	return codes, texts
}

// addSubtrees looks at all the spans that the aggregate covers, since one above these rows can start in another slice of time.
func (g *grouping) addSubtrees(a *query.Aggregate, partials []query.Partial) {
	whole := []query.Range{a.Range}
	all := g.chosen(a, whole)
	by := a.GroupBy
	by.Step = 0
	keys := all.split(by, whole)
	// Two codes can stand for one text.
	sameAs, firstWith := make([]uint32, len(keys)), map[query.Group]uint32{}
	for group, key := range slices.Backward(keys) {
		firstWith[key.Group] = uint32(group)
	}
	for group, key := range keys {
		sameAs[group] = firstWith[key.Group]
	}

	below, spendBelow := g.column(descendants), g.subtreeSpends()
	covered, coveredByAny, next := make([]uint32, len(keys)), uint32(0), 0
	for i, span := range all.rows {
		group, end := sameAs[all.of[i]], span+below.Code(span)+1
		if next < len(g.rows) && g.rows[next] == span {
			if rare := partials[g.of[next]].Rare; span >= covered[group] {
				spend := spendBelow(span)
				if rare.Subtree.Add(spend); span >= coveredByAny {
					rare.Outermost.Add(spend)
				}
			}
			next++
		}
		covered[group], coveredByAny = max(covered[group], end), max(coveredByAny, end)
	}
}

// subtreeSpends gives a function for ascending spans. It adds up each span once, however they nest.
func (s *scan) subtreeSpends() func(span uint32) query.Spend {
	below, costOf, columns := s.column(descendants), s.costReader(query.Spans), make([]*column.Column, len(counts))
	for i, count := range counts {
		columns[i] = s.column(ownColumn(query.Spans, count.name))
	}
	var first uint32
	var totals []query.Spend // of the subtree that was last asked for
	return func(span uint32) query.Spend {
		if int(span-first) >= len(totals) {
			first, totals = span, slices.Grow(totals[:0], int(below.Code(span))+1)[:below.Code(span)+1]
			for i := range slices.Backward(totals) {
				at := uint32(i)
				totals[at].Cost = costOf(first + at)
				for j, count := range counts {
					*count.in(&totals[at].Usage, &totals[at].Cost) = columns[j].Integer(first + at)
				}
				for child := at + 1; child <= at+below.Code(first+at); child += below.Code(first+child) + 1 {
					totals[at].Add(totals[child])
				}
			}
		}
		return totals[span-first]
	}
}

func (g *grouping) addTimeByKind(partials []query.Partial) {
	spans, groupOf := g.rows, g.of
	if g.subject == query.Traces {
		spans, groupOf = g.allSpansOf(g.rows), g.list(g.Spans)[:0]
		critical := g.numbers(query.Spans, query.CriticalTime, spans)
		for i, duration := range g.numbers(query.Traces, query.Duration, g.rows) {
			for first, end := g.spansOf(g.rows[i]); first < end && g.err == nil; first++ {
				duration, groupOf = duration-critical[len(groupOf)], append(groupOf, g.of[i])
			}
			// Without a root, there can be time in which no span ran.
			const nanoseconds = 1e6
			partials[g.of[i]].ByKind[query.KindPlace(trace.KindOther)] += math.Round(duration*nanoseconds) / nanoseconds
		}
	}
	kinds, names := g.field(query.Spans, query.Kind, spans)
	placeOf := byCode(names, func(kind string) int { return query.KindPlace(trace.Kind(kind)) })
	for i, millis := range g.numbers(query.Spans, query.CriticalTime, spans) {
		if g.err == nil {
			partials[groupOf[i]].ByKind[placeOf(kinds[i])] += millis
		}
	}
}
