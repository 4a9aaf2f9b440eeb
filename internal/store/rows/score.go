package rows

import (
	"math"
	"slices"
	"sort"

	"github.com/cespare/xxhash/v2"

	"spangraph/internal/query"
	"spangraph/internal/trace"
)

// addScores gives the trace's number of them.
func (b *Builder) addScores(of query.Row) int64 {
	for _, score := range of.Trace.Scores {
		row, span, value := uint32(b.size[scoreRows]), int64(-1), math.NaN()
		if target := of.Trace.Span(score.SpanID); target != nil {
			span = int64(target.Index())
		}
		if score.Value != nil {
			value = *score.Value
		}
		listIn(b.texts, scoreNames).Add(row, score.Name)
		listIn(b.texts, scoreLabels).Add(row, score.Label)
		spans, values := listIn(b.integers, scoreSpans), listIn(b.numbers, scoreValues)
		*spans, *values, b.size[scoreRows] = append(*spans, span), append(*values, value), b.size[scoreRows]+1
	}
	return int64(len(of.Trace.Scores))
}

func (r *reading) liveScores() (scores []uint32) {
	traces := r.column(tracesOfScores)
	for score := range uint32(r.Scores) {
		if r.dead == nil || !r.dead[traces.Integer(score)] {
			scores = append(scores, score)
		}
	}
	return scores
}

// scoresOn lists the scores with a name, or with any if that is empty, that are on some rows, and each one's place among the rows.
func (s *scan) scoresOn(subject query.Subject, name string, rows []uint32) (scores, places []uint32) {
	names := s.column(scoreNames)
	named, found := names.Seek(name)
	if !found || s.Scores == 0 {
		return nil, nil
	}
	traces, spans, firsts := s.column(tracesOfScores), s.column(scoreSpans), s.column(firstSpans)
	scores, places = s.list(s.Scores)[:0], s.list(s.Scores)[:0]
	score, end := uint32(0), uint32(s.Scores)
	for i, t := range s.tracesOf(subject, rows) {
		if score < end && traces.Code(score) < t { // the rows leave out traces, often nearly all
			score += uint32(sort.Search(int(end-score), func(ahead int) bool { return traces.Code(score+uint32(ahead)) >= t }))
		}
		for ; score < end && traces.Code(score) == t; score++ {
			ahead, isOnRow := 0, name == "" || names.Code(score) == named
			if isOnRow && subject == query.Spans {
				ahead, isOnRow = slices.BinarySearch(rows[i:], uint32(firsts.Integer(t)+spans.Integer(score)))
			}
			if isOnRow { // a score on no span points just before the trace's rows
				scores, places = append(scores, score), append(places, uint32(i+ahead))
			}
		}
	}
	return scores, places
}

func (s *scan) havingScore(subject query.Subject, f query.HasScore, rows []uint32) []uint32 {
	scores, places := s.scoresOn(subject, f.Name, rows)
	values, labels, passes := s.column(scoreValues), s.column(scoreLabels), make([]bool, len(rows))
	for i, score := range scores {
		passes[places[i]] = passes[places[i]] || f.Passes(values.Number(score), labels.Text(score))
	}
	return s.keep(rows, func(i int) bool { return passes[i] })
}

func (s *scan) meanScores(subject query.Subject, name string, rows []uint32) []float64 {
	scores, places := s.scoresOn(subject, name, rows)
	means, counts := s.numberLists.take(len(rows)), s.list(len(rows))
	clear(means)
	clear(counts)
	for i, value := range s.values(s.column(scoreValues), scores) {
		if !math.IsNaN(value) {
			means[places[i]], counts[places[i]] = means[places[i]]+value, counts[places[i]]+1
		}
	}
	for i, count := range counts {
		if means[i] = orNaN(means[i], count > 0); count > 1 {
			means[i] = query.Round(means[i] / float64(count))
		}
	}
	return means
}

func (g *grouping) addLabels(name string, in func(group uint32) map[string]int64) {
	scores, places := g.scoresOn(g.subject, name, g.rows)
	labels := g.column(scoreLabels)
	if name == "" {
		labels = g.column(scoreNames)
	}
	for i, score := range scores {
		in(g.of[places[i]])[labels.Text(score)]++
	}
}

// responseHash is short, since a wrong match only has a trace read again. It is 0 for none.
func responseHash(id string) int64 {
	if !trace.NamesOneCall(id) {
		return 0
	}
	return int64(xxhash.Sum64String(id)>>36) + 1
}

// TracesWithResponses lists at least the traces that have a call with one of these response ids.
func (s *Snapshot) TracesWithResponses(responseIDs []string) (ids []string, err error) {
	wanted := map[int64]bool{}
	for _, id := range responseIDs {
		wanted[responseHash(id)] = true
	}
	for i := 0; i < len(s.parts) && len(wanted) > 0; i++ {
		r := s.parts[i].read()
		hashes := r.column(responses)
		for span := uint32(0); int(span) < r.Spans && (!hashes.Constant() || hashes.Integer(0) != 0); span++ {
			if hash := hashes.Integer(span); hash != 0 && wanted[hash] {
				ids = append(ids, r.column(traceIDs).Text(uint32(r.column(tracesOfSpans).Integer(span))))
			}
		}
		if r.err != nil {
			return nil, r.err
		}
	}
	return ids, nil
}
