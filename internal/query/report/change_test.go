package report

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"spangraph/internal/query"
)

var measured = query.Series{Number: query.Duration, Percentiles: true}

func statsOf(values ...float64) Stats {
	s := Empty(&query.Measures{Series: []query.Series{measured}})
	for _, value := range values {
		s.Series[0].Add(value, measured)
	}
	return s
}

func expectChange(t *testing.T, got, want Change) {
	t.Helper()
	numbers := func(c Change) []float64 {
		return []float64{c.Baseline, c.Candidate, float64(c.BaselineCount), float64(c.CandidateCount), c.Below, c.Above}
	}
	if !slices.EqualFunc(numbers(got), numbers(want), func(a, b float64) bool { return math.Abs(a-b) < 0.001 || math.IsNaN(a) && math.IsNaN(b) }) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestMeanChange(t *testing.T) {
	// The tables give t = 2.776 at four degrees of freedom and 4.303 at two.
	nan, ofFour, ofTwo := math.NaN(), 2.776*math.Sqrt(2.0/3), 4.303*math.Sqrt(1.0/3)
	for name, c := range map[string]struct {
		cases []Sides
		want  Change
	}{
		"alike spread":      {[]Sides{{statsOf(1, 2, 3), statsOf(4, 5, 6)}}, Change{2, 5, 3, 3, ofFour, ofFour}},
		"one side constant": {[]Sides{{statsOf(5, 5), statsOf(1, 2, 3)}}, Change{5, 2, 2, 3, ofTwo, ofTwo}},
		"both constant":     {[]Sides{{statsOf(5, 5), statsOf(7, 7)}}, Change{5, 7, 2, 2, 0, 0}},
		"one value":         {[]Sides{{statsOf(1), statsOf(1, 2)}}, Change{1, 1.5, 1, 2, nan, nan}},
		"an empty side":     {[]Sides{{statsOf(), statsOf(1, 2)}}, Change{nan, 1.5, 0, 2, nan, nan}},
		"dearer in every case, with fewer hard ones": {
			[]Sides{{statsOf(1, 1), statsOf(1.2, 1.2, 1.2, 1.2, 1.2)}, {statsOf(10, 10, 10, 10), statsOf(12, 12)}, {statsOf(99), statsOf()}}, Change{5.5, 6.6, 6, 7, 0, 0},
		},
		"one run of each case": {[]Sides{{statsOf(10), statsOf(11)}, {statsOf(20), statsOf(22)}, {statsOf(30), statsOf(33)}}, Change{20, 22, 3, 3, ofTwo, ofTwo}},
	} {
		t.Run(name, func(t *testing.T) { expectChange(t, MeanChange(c.cases, measured), c.want) })
	}
}

// Newcombe's paper of 1998 gives 0.0524 to 0.3339 for 56 of 70 against 48 of 80.
func TestErrorRateChange(t *testing.T) {
	failing := func(errors, count int64) Stats { return Stats{Partial: &query.Partial{Count: count, Errors: errors}} }
	expectChange(t, ErrorRateChange([]Sides{{failing(48, 80), failing(56, 70)}}), Change{0.6, 0.8, 80, 70, 0.2 - 0.0524, 0.3339 - 0.2})
}

func TestThePercentilesIntervalHoldsTheTrueDifference(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	sample := func(scale float64, size int) Stats {
		values := make([]float64, size)
		for i := range values {
			values[i] = scale * random.ExpFloat64()
		}
		return statsOf(values...)
	}
	var held, above int
	for truth, round := 100*math.Log(20), 0; round < 200; round++ {
		c := PercentileChange([]Sides{{sample(100, 400), sample(200, 400)}}, measured, 95)
		if difference := c.Candidate - c.Baseline; difference-c.Below <= truth && truth <= difference+c.Above {
			held++
		}
		if c.Candidate-c.Baseline > c.Below {
			above++
		}
	}
	if held < 185 || above < 195 {
		t.Errorf("of 200 intervals, %d held the difference and %d lay above 0", held, above)
	}
	if c := PercentileChange([]Sides{{sample(1, 20), sample(1, 400)}}, measured, 95); !math.IsNaN(c.Above) {
		t.Errorf("20 values cannot bound a 95th percentile: %+v", c)
	}
}
