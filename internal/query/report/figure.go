package report

import "spangraph/internal/query"

// Figure is a number about a group, by which groups are ordered or chosen.
type Figure struct {
	Needs query.Measures
	Of    func(Stats) (value float64, known bool)
}

// The figures. StartTime and Duration are those of a group's extent, in milliseconds.
var (
	Count      = Figure{Of: func(s Stats) (float64, bool) { return float64(s.Count), true }}
	ErrorCount = Figure{Of: func(s Stats) (float64, bool) { return float64(s.Errors), true }}
	ErrorRate  = Figure{Of: func(s Stats) (float64, bool) { return float64(s.Errors) / float64(s.Count), s.Count > 0 }}

	InputTokens  = Figure{query.Measures{Usage: true}, func(s Stats) (float64, bool) { return float64(s.Usage.Input), true }}
	OutputTokens = Figure{query.Measures{Usage: true}, func(s Stats) (float64, bool) { return float64(s.Usage.Output), true }}
	TotalTokens  = Figure{query.Measures{Usage: true}, func(s Stats) (float64, bool) { return float64(s.Usage.Total()), true }}
	Cost         = Figure{query.Measures{Cost: true}, func(s Stats) (float64, bool) {
		usd, known := s.Cost.USD()
		return query.Round(usd), known
	}}

	TotalCost = Figure{query.Measures{Subtrees: true}, func(s Stats) (float64, bool) {
		usd, known := s.Subtree.Cost.USD()
		return query.Round(usd), known
	}}

	MeanDuration = MeanOf(query.Series{Number: query.Duration})
	P95Duration  = seriesFigure(query.Series{Number: query.Duration, Percentiles: true}, func(d *query.Distribution) float64 { return d.Percentile(95) })
	MaxDuration  = seriesFigure(query.Series{Number: query.Duration}, func(d *query.Distribution) float64 { return d.Max })

	StartTime = Figure{query.Measures{Extent: true}, func(s Stats) (float64, bool) { return s.FirstStart, true }}
	Duration  = Figure{query.Measures{Extent: true}, func(s Stats) (float64, bool) { return query.Elapsed(s.FirstStart, s.LastEnd), true }}
)

var conversationFigures = map[query.Number]Figure{query.Start: StartTime, query.Duration: Duration, query.TotalTokens: TotalTokens, query.Cost: Cost}

// ConversationOrder orders groups of traces as a query.Ranking does.
func ConversationOrder(rows query.Order) Order {
	if name, byScore := rows.By.ScoreName(); byScore {
		return Order{By: MeanOf(query.Series{Score: name}), Descending: rows.Descending}
	}
	return Order{By: conversationFigures[rows.By], Descending: rows.Descending}
}

// MeanOf is the mean of a series.
func MeanOf(series query.Series) Figure {
	return seriesFigure(series, func(d *query.Distribution) float64 { return query.Round(d.Mean()) })
}

func seriesFigure(series query.Series, of func(*query.Distribution) float64) Figure {
	return Figure{query.Measures{Series: []query.Series{series}}, func(s Stats) (float64, bool) {
		if d := s.Distribution(series); d.Count > 0 {
			return of(d), true
		}
		return 0, false
	}}
}

// Bound is a test of a figure.
type Bound struct {
	Figure   Figure
	Operator query.Operator
	Value    float64
}

// Holds reports whether the figure is known and passes the test.
func (b Bound) Holds(s Stats) bool {
	value, known := b.Figure.Of(s)
	return known && b.Operator.Holds(value, b.Value)
}
