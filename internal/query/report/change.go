package report

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"spangraph/internal/query"
)

// Change is a figure on both sides of a comparison. What is not known is NaN.
type Change struct {
	Baseline, Candidate           float64
	BaselineCount, CandidateCount int64
	// The difference's 95% interval reaches this far below and above it.
	Below, Above float64
}

// Sides are the stats of one group, or of one case within it.
type Sides struct{ Baseline, Candidate Stats }

const (
	upperQuantile = 0.975
	z             = 1.959963984540054 // of the normal distribution, at upperQuantile
)

// MeanChange weighs alike the cases that have values on both sides.
func MeanChange(cases []Sides, series query.Series) Change {
	return changeOfMeans(cases, func(s Stats) *query.Distribution { return s.Distribution(series) })
}

func changeOfMeans(cases []Sides, of func(Stats) *query.Distribution) Change {
	change, shared := overCases(cases, of, (*query.Distribution).Mean)
	// Welch's interval, with one term for each case and side. Their shares give the freedom, since squares can leave the range of a float.
	var variance, inverseFreedom float64
	var differences query.Distribution
	var sides []*query.Distribution
	for _, c := range shared {
		sides = append(sides, of(c.Baseline), of(c.Candidate))
		differences.Add(of(c.Candidate).Mean()-of(c.Baseline).Mean(), query.Series{})
	}
	for _, d := range sides {
		variance += d.Variance() / float64(d.Count)
	}
	for _, d := range sides {
		inverseFreedom += math.Pow(d.Variance()/float64(d.Count)/variance, 2) / float64(d.Count-1)
	}
	margin := math.NaN()
	switch repeated := !slices.ContainsFunc(sides, func(d *query.Distribution) bool { return d.Count < 2 }); {
	case len(shared) == 0:
	case repeated:
		margin = marginOf(variance, 1/inverseFreedom) / float64(len(shared))
	case len(shared) > 1: // with single runs, only the cases' differences tell the noise
		margin = marginOf(differences.Variance()/float64(len(shared)), float64(len(shared)-1))
	}
	change.Below, change.Above = margin, margin
	return change
}

func marginOf(variance, freedom float64) float64 {
	if variance == 0 {
		return 0
	} else if math.IsNaN(freedom) {
		return freedom
	}
	return distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(upperQuantile) * math.Sqrt(variance)
}

// overCases gives a change without an interval, and the cases that both sides have. A lone case may lack a side.
func overCases(cases []Sides, of func(Stats) *query.Distribution, figure func(*query.Distribution) float64) (change Change, shared []Sides) {
	var baseline, candidate float64
	var before, after int
	for _, c := range cases {
		a, b := of(c.Baseline), of(c.Candidate)
		if a.Count > 0 && b.Count > 0 {
			shared = append(shared, c)
		} else if len(cases) > 1 {
			continue
		}
		if change.BaselineCount += a.Count; a.Count > 0 {
			baseline, before = baseline+figure(a), before+1
		}
		if change.CandidateCount += b.Count; b.Count > 0 {
			candidate, after = candidate+figure(b), after+1
		}
	}
	change.Baseline, change.Candidate = baseline/float64(before), candidate/float64(after)
	return change, shared
}

// joined is the interval of a difference from those of its two sides, as Newcombe joins them. Over several cases it is that of their mean.
func (c Change) joined(shared []Sides, interval func(Stats) (figure, low, high float64)) Change {
	var below, above float64
	for _, sides := range shared {
		a, aLow, aHigh := interval(sides.Baseline)
		b, bLow, bHigh := interval(sides.Candidate)
		below, above = math.Hypot(below, math.Hypot(b-bLow, aHigh-a)), math.Hypot(above, math.Hypot(bHigh-b, a-aLow))
	}
	c.Below, c.Above = below/float64(len(shared)), above/float64(len(shared))
	return c
}

// ErrorRateChange is MeanChange for the share of rows that failed.
func ErrorRateChange(cases []Sides) Change {
	change, shared := overCases(cases, func(s Stats) *query.Distribution { return &query.Distribution{Count: s.Count, Sum: float64(s.Errors)} }, (*query.Distribution).Mean)
	return change.joined(shared, func(s Stats) (rate, low, high float64) {
		low, high = RateInterval(s.Errors, s.Count)
		return float64(s.Errors) / float64(s.Count), low, high
	})
}

// RateInterval is Wilson's 95% interval for the rate of something that happened in some of at least one try.
func RateInterval(happened, tries int64) (low, high float64) {
	k, n := float64(happened), float64(tries)
	middle, margin := (k+z*z/2)/(n+z*z), z*math.Sqrt(k*(n-k)/n+z*z/4)/(n+z*z)
	return middle - margin, middle + margin
}

// PercentileChange is MeanChange for a percentile. Each side's interval lies between two of its values, if it has enough.
func PercentileChange(cases []Sides, series query.Series, p float64) Change {
	of := func(s Stats) *query.Distribution { return s.Distribution(series) }
	change, shared := overCases(cases, of, func(d *query.Distribution) float64 { return d.Percentile(p) })
	return change.joined(shared, func(s Stats) (figure, low, high float64) {
		d := of(s)
		n, share := float64(d.Count), p/100
		margin := z * math.Sqrt(n*share*(1-share))
		first, last := math.Floor(n*share-margin), math.Ceil(n*share+margin)+1
		if first < 1 || last > n {
			return 0, math.NaN(), math.NaN()
		}
		const rounding = query.BucketWidth / 2
		return d.Percentile(p), d.AtRank(int64(first)) * (1 - rounding), d.AtRank(int64(last)) * (1 + rounding)
	})
}
