package report

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"spangraph/internal/query"
)

// Pair is one group on both sides of a comparison. A side that lacks it has a group without rows.
type Pair struct {
	Values              []string
	Baseline, Candidate *Group
}

// Pairs matches the groups of two aggregates with the same grouping and measures, ordered by key.
func Pairs(baseline, candidate []*Group, measures *query.Measures) []Pair {
	none := &Group{Stats: Empty(measures)}
	byKey := map[string]Pair{}
	for _, group := range baseline {
		byKey[group.key] = Pair{group.Values, group, none}
	}
	for _, group := range candidate {
		pair := Pair{group.Values, none, group}
		if known, ok := byKey[group.key]; ok {
			pair.Baseline = known.Baseline
		}
		byKey[group.key] = pair
	}
	pairs := make([]Pair, 0, len(byKey))
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		pairs = append(pairs, byKey[key])
	}
	return pairs
}

// Margin is half the width of Welch's 95% interval for the difference of two means. It takes two
// values a side.
func Margin(baseline, candidate *query.Distribution) (margin float64, known bool) {
	if baseline.Count < 2 || candidate.Count < 2 {
		return 0, false
	}
	n, m := float64(baseline.Count), float64(candidate.Count)
	a, b := baseline.Variance()/n, candidate.Variance()/m
	if a+b == 0 {
		return 0, true
	}
	// Shares of the variance, since its square can leave the range of a float.
	share := a / (a + b)
	freedom := 1 / (share*share/(n-1) + (1-share)*(1-share)/(m-1))
	if math.IsNaN(freedom) {
		return 0, false
	}
	return distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(0.975) * math.Sqrt(a+b), true
}
