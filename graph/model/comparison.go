//nolint:revive // the schema describes each method that is a field
package model

import (
	"math"

	"spangraph/internal/query"
	"spangraph/internal/query/report"
)

// Comparison is one group's stats on both sides.
type Comparison struct {
	Key                 *GroupKey
	Baseline, Candidate *Stats
	cases               []report.Sides
}

// NewComparison takes the group's stats, and those of each case that it is to weigh alike.
func NewComparison(key *GroupKey, whole report.Sides, cases []report.Sides) *Comparison {
	return &Comparison{key, NewStats(whole.Baseline), NewStats(whole.Candidate), cases}
}

func (c *Comparison) DurationMs() *Change          { return c.mean(query.Series{Number: query.Duration}) }
func (c *Comparison) TotalTokens() *Change         { return c.mean(query.Series{Number: query.CallTokens}) }
func (c *Comparison) CostUsd() *Change             { return c.mean(query.Series{Number: query.Cost}) }
func (c *Comparison) Attribute(key string) *Change { return c.mean(AttributeSeries(key)) }
func (c *Comparison) Score(name string) *Change {
	return c.mean(query.Series{Number: query.MeanScore(name)})
}
func (c *Comparison) ErrorRate() *Change { return changeOf(report.ErrorRateChange(c.cases)) }

func (c *Comparison) DurationPercentile(p float64) *Change {
	return changeOf(report.PercentileChange(c.cases, query.Series{Number: query.Duration, Percentiles: true}, p))
}

func (c *Comparison) mean(series query.Series) *Change {
	return changeOf(report.MeanChange(c.cases, series))
}

func changeOf(c report.Change) *Change {
	difference := query.Round(c.Candidate) - query.Round(c.Baseline)
	return &Change{
		Baseline: rounded(c.Baseline, true), Candidate: rounded(c.Candidate, true), BaselineCount: c.BaselineCount, CandidateCount: c.CandidateCount,
		Difference: rounded(difference, true), Relative: rounded(difference/math.Abs(query.Round(c.Baseline)), true),
		DifferenceLow: rounded(difference-c.Below, true), DifferenceHigh: rounded(difference+c.Above, true),
	}
}
