package rows

import (
	"math"

	"spangraph/internal/query"
	"spangraph/internal/store/rows/column"
	"spangraph/internal/trace"
)

// numbers gives each row's value, or NaN.
func (s *scan) numbers(subject query.Subject, number query.Number, rows []uint32) []float64 {
	id := numberColumn(subject, number)
	if name, isScore := number.ScoreName(); isScore {
		return s.meanScores(subject, name, rows)
	} else if of := number.OfFigures(); of != nil {
		return s.values(s.remembered(id, func() *column.Column { return s.ofFigures(subject, number, of) }), rows)
	} else if number != query.End {
		return s.values(s.detailed(id, number.Detail()), rows)
	}
	ends := s.numbers(subject, query.Start, rows)
	for i, duration := range s.numbers(subject, query.Duration, rows) {
		ends[i] += duration
	}
	return ends
}

func (s *scan) ofFigures(subject query.Subject, number query.Number, of func(*trace.Usage, *trace.Cost) (float64, bool)) *column.Column {
	values, counted := s.numberLists.take(s.size(subject)), s.column(usages(subject))
	input, output, unknown := s.column(ownColumn(subject, "input")), s.column(ownColumn(subject, "output")), s.column(ownColumn(subject, "unknownCalls"))
	costOf := func(uint32) trace.Cost { return trace.Cost{} }
	if number == query.Cost {
		costOf = s.costReader(subject)
	}
	var usage trace.Usage
	var cost trace.Cost
	for row := range uint32(len(values)) {
		usage.Input, usage.Output, usage.UnknownCalls = input.Integer(row), output.Integer(row), unknown.Integer(row)
		if cost = costOf(row); counted.Integer(row) == 1 {
			values[row] = orNaN(of(&usage, &cost))
		} else {
			values[row] = orNaN(of(nil, &cost))
		}
	}
	return column.OfNumbers(values)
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
