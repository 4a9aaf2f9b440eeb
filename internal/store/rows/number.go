package rows

import (
	"math"

	"spangraph/internal/query"
	"spangraph/internal/store/rows/column"
	"spangraph/internal/trace"
)

// numbers gives each row's value, or NaN.
func (s *scan) numbers(subject query.Subject, number query.Number, rows []uint32) []float64 {
	if name, isScore := number.ScoreName(); isScore {
		return s.meanScores(subject, name, rows)
	} else if of := number.OfFigures(); of != nil {
		return s.ofFigures(subject, number, of, rows)
	} else if number != query.End {
		return s.values(s.detailed(numberColumn(subject, number), number.Detail()), rows)
	}
	ends := s.numbers(subject, query.Start, rows)
	for i, duration := range s.numbers(subject, query.Duration, rows) {
		ends[i] += duration
	}
	return ends
}

func (s *scan) ofFigures(subject query.Subject, number query.Number, of func(*trace.Usage, *trace.Cost) (float64, bool), rows []uint32) []float64 {
	var usage trace.Usage
	var cost trace.Cost
	values, counted, none := s.numberLists.take(len(rows)), s.codes(s.column(usages(subject)), rows), orNaN(of(nil, &cost))
	integers := func(name string) []int64 {
		return s.column(ownColumn(subject, name)).Integers(rows, s.integerLists.take(len(rows)))
	}
	input, output, unknown, charged := integers("input"), integers("output"), integers("unknownCalls"), counted
	var costOf func(row uint32) trace.Cost
	if number == query.Cost {
		costOf, charged = s.costReader(subject), s.charged(subject, rows)
	}
	for i, row := range rows {
		if costOf != nil && counted[i]|charged[i] != 0 {
			cost = costOf(row)
		}
		switch {
		case counted[i] == 1:
			usage.Input, usage.Output, usage.UnknownCalls = input[i], output[i], unknown[i]
			values[i] = orNaN(of(&usage, &cost))
		case charged[i] != 0:
			values[i] = orNaN(of(nil, &cost))
		default: // as most spans are
			values[i] = none
		}
	}
	return values
}

// charged is not 0 for the rows that have any part of a cost.
func (s *scan) charged(subject query.Subject, rows []uint32) []uint32 {
	charged := s.codes(s.column(ownColumn(subject, "unpricedCalls")), rows)
	for _, amount := range amounts {
		if c := s.column(ownColumn(subject, amount.name)); !c.Constant() {
			for _, i := range c.Known(rows, s.list(len(rows))) {
				charged[i] = 1
			}
		}
	}
	return charged
}

func (r *reading) costReader(subject query.Subject) func(row uint32) trace.Cost {
	unpriced, columns, cost := r.column(ownColumn(subject, "unpricedCalls")), make([]*column.Column, len(amounts)), new(trace.Cost)
	for i, amount := range amounts {
		columns[i] = r.column(ownColumn(subject, amount.name))
	}
	return func(row uint32) trace.Cost {
		*cost = trace.Cost{UnpricedCalls: unpriced.Integer(row)}
		for i, c := range columns {
			if value := c.Number(row); !math.IsNaN(value) {
				usd, known := amounts[i].in(cost)
				*usd, *known = value, true
			}
		}
		return *cost
	}
}
