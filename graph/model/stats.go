//nolint:revive // the schema describes each method that is a field
package model

import (
	"cmp"
	"math"
	"slices"

	"spangraph/internal/query"
	"spangraph/internal/query/report"
	"spangraph/internal/trace"
)

// Stats holds the measures that the query selects, and no others.
type Stats struct{ data report.Stats }

// NewStats wraps stats.
func NewStats(data report.Stats) *Stats { return &Stats{data} }

// AttributeSeries is the series behind the attribute fields of Stats and Comparison.
func AttributeSeries(key string) query.Series {
	return query.Series{Attribute: query.Attribute{Key: key, On: query.Own}}
}

func (s *Stats) Count() int64                       { return s.data.Count }
func (s *Stats) ErrorCount() int64                  { return s.data.Errors }
func (s *Stats) ErrorRate() *float64                { return finite(report.ErrorRate.Of(s.data)) }
func (s *Stats) ConversationCount() int64           { return s.data.DistinctCount(query.Conversation) }
func (s *Stats) UserCount() int64                   { return s.data.DistinctCount(query.User) }
func (s *Stats) DurationMs() *Distribution          { return s.series(query.Series{Number: query.Duration}) }
func (s *Stats) TotalTokens() *Distribution         { return s.series(query.Series{Number: query.TotalTokens}) }
func (s *Stats) CostUsd() *Distribution             { return s.series(query.Series{Number: query.Cost}) }
func (s *Stats) Attribute(key string) *Distribution { return s.series(AttributeSeries(key)) }
func (s *Stats) Usage() *Usage                      { return (*Usage)(&s.data.Usage) }
func (s *Stats) Cost() *Cost                        { return (*Cost)(&s.data.Cost) }

func (s *Stats) SelfTimeMs() *Distribution  { return s.series(query.Series{Number: query.SelfTime}) }
func (s *Stats) InputTokens() *Distribution { return s.series(query.Series{Number: query.InputTokens}) }
func (s *Stats) TimeToFirstTokenMs() *Distribution {
	return s.series(query.Series{Number: query.FirstToken})
}
func (s *Stats) OutputTokensPerSecond() *Distribution {
	return s.series(query.Series{Number: query.OutputSpeed})
}
func (s *Stats) ModelCalls() *Distribution     { return s.series(query.Series{Number: query.ModelCalls}) }
func (s *Stats) Score(name string) *ScoreStats { return &ScoreStats{s, name} }

func (s *Stats) TotalUsage() *Usage {
	if !s.data.Measures.Subtrees { // the rows are traces
		return s.Usage()
	}
	return (*Usage)(&s.data.Subtree.Usage)
}

func (s *Stats) TotalCost() *Cost {
	if !s.data.Measures.Subtrees { // the rows are traces
		return s.Cost()
	}
	return (*Cost)(&s.data.Subtree.Cost)
}

func (s *Stats) TimeByKind() []*KindTime {
	var all float64
	kinds := []*KindTime{}
	for i, millis := range s.data.ByKind {
		if millis > 0 {
			kinds, all = append(kinds, &KindTime{Kind: SpanKind(trace.Kinds[i]), DurationMs: query.Round(millis)}), all+millis
		}
	}
	for _, kind := range kinds {
		kind.Share = query.Round(kind.DurationMs / all)
	}
	slices.SortFunc(kinds, func(a, b *KindTime) int {
		return cmp.Or(cmp.Compare(b.DurationMs, a.DurationMs), cmp.Compare(a.Kind, b.Kind))
	})
	return kinds
}

func (s *Stats) TraceCount() int64 {
	if !slices.Contains(s.data.Measures.Distinct, query.TraceID) { // the rows are traces
		return s.data.Count
	}
	return s.data.DistinctCount(query.TraceID)
}

func (s *Stats) series(series query.Series) *Distribution {
	return &Distribution{s.data.Distribution(series), s.data, series}
}

// Distribution is one series of a Stats.
type Distribution struct {
	data   *query.Distribution
	stats  report.Stats
	series query.Series
}

func (d *Distribution) Count() int64   { return d.data.Count }
func (d *Distribution) Sum() *float64  { return rounded(d.data.Sum, d.data.Count > 0) }
func (d *Distribution) Mean() *float64 { return rounded(d.data.Mean(), d.data.Count > 0) }
func (d *Distribution) Min() *float64  { return finite(d.data.Min, d.data.Count > 0) }
func (d *Distribution) Max() *float64  { return finite(d.data.Max, d.data.Count > 0) }
func (d *Distribution) P50() *float64  { return d.Percentile(50) }
func (d *Distribution) P95() *float64  { return d.Percentile(95) }
func (d *Distribution) P99() *float64  { return d.Percentile(99) }

func (d *Distribution) StdDev() *float64 {
	return rounded(math.Sqrt(d.data.Variance()), d.data.Count > 1)
}

func (d *Distribution) Percentile(p float64) *float64 {
	series := d.series
	series.Percentiles = true
	return finite(d.stats.Distribution(series).Percentile(p), d.data.Count > 0)
}

func (d *Distribution) Histogram(bounds []float64) []int64 {
	series := d.series
	series.Bounds = bounds
	if bins := d.stats.Distribution(series).Bins; bins != nil {
		return bins
	}
	return make([]int64, len(bounds)+1)
}
