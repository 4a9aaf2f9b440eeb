package rows

import (
	"iter"
	"math"
	"slices"

	"spangraph/internal/query"
	"spangraph/internal/store/rows/column"
)

// zoneRows is how many consecutive rows share their extremes.
const zoneRows = 1024

func extremesColumn(subject query.Subject, number query.Number) columnID {
	return columnID{subject, extremesFamily, string(number)}
}

// extremesOf gives the least and the greatest of all rows' values in each zone. Spans have them for each
// code of their kind, since the slowest tool call is far quicker than most agents.
func extremesOf(values []float64, kinds *column.Column) *column.Column {
	zones := zonesOf(len(values))
	all := slices.Repeat([]float64{math.NaN()}, 2*zones*kinds.Len())
	for row, value := range values {
		switch pair := all[2*(int(kinds.Code(uint32(row)))*zones+row/zoneRows):]; {
		case math.IsNaN(pair[0]):
			pair[0], pair[1] = value, value
		case value < pair[0]:
			pair[0] = value
		case value > pair[1]:
			pair[1] = value
		}
	}
	return column.OfNumbers(all)
}

func (s *scan) extremes(subject query.Subject, number query.Number) *column.Column {
	return s.remembered(extremesColumn(subject, number), func() *column.Column {
		return extremesOf(s.numbers(subject, number, s.allRows(subject)), s.kinds(subject))
	})
}

func (s *scan) kinds(subject query.Subject) *column.Column {
	if subject == query.Traces {
		return noColumn
	}
	return s.column(fieldColumn(subject, query.Kind))
}

func zonesOf(rows int) int { return (rows + zoneRows - 1) / zoneRows }

// bests gives, for each zone, a value that no matching row comes before. It is NaN if none of them has a value.
func (s *scan) bests(subject query.Subject, order query.Order, filter query.Filter) []float64 {
	extremes, kinds, side := s.extremes(subject, order.By), s.kinds(subject), 0
	if order.Descending {
		side = 1
	}
	bests := slices.Repeat([]float64{math.NaN()}, zonesOf(s.size(subject)))
	for kind := range kinds.Len() {
		if subject == query.Spans && !allowsKind(filter, kinds.At(uint32(kind))) {
			continue
		}
		for zone, best := range bests {
			bests[zone] = better(order, best, extremes.Number(uint32(2*(kind*len(bests)+zone)+side)))
		}
	}
	return bests
}

// better gives the value that comes first.
func better(order query.Order, a, b float64) float64 {
	if math.IsNaN(b) || !math.IsNaN(a) && (a > b) == order.Descending {
		return a
	}
	return b
}

func allowsKind(filter query.Filter, kind string) bool {
	switch f := filter.(type) {
	case query.All:
		return !slices.ContainsFunc(f, func(part query.Filter) bool { return !allowsKind(part, kind) })
	case query.In:
		return f.Field != query.Kind || slices.Contains(f.Values, kind)
	}
	return true
}

// byZone cuts runs where a zone ends.
func byZone(runs []run) iter.Seq2[uint32, run] {
	return func(yield func(uint32, run) bool) {
		for _, r := range runs {
			for zone := r.first / zoneRows; zone*zoneRows < r.end; zone++ {
				if !yield(zone, run{max(r.first, zone*zoneRows), min(r.end, (zone+1)*zoneRows)}) {
					return
				}
			}
		}
	}
}
