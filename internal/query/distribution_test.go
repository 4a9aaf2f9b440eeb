package query_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"spangraph/internal/query"
)

func TestDistributionByHand(t *testing.T) {
	series := query.Series{Percentiles: true, Bounds: []float64{4, 7}}
	var left, right query.Distribution
	for _, value := range []float64{2, 4, 4} {
		left.Add(value, series)
	}
	for _, value := range []float64{4, 5, 5, 7, 9} {
		right.Add(value, series)
	}
	left.Merge(&right)
	if left.Count != 8 || left.Mean() != 5 || math.Abs(left.Variance()-32.0/7) > 1e-12 || !slices.Equal(left.Bins, []int64{1, 5, 2}) {
		t.Errorf("got %+v", left)
	}
	if left.Percentile(0) != 2 || left.Percentile(100) != 9 || math.Abs(left.Percentile(50)-4) > 0.04 {
		t.Errorf("percentiles %v, %v, %v; want 2, 4, 9", left.Percentile(0), left.Percentile(50), left.Percentile(100))
	}
}

func TestVarianceOfLargeCloseValues(t *testing.T) {
	var d query.Distribution
	for _, offset := range []float64{1, 2, 3} {
		d.Add(1.7e12+offset, query.Series{})
	}
	if math.Abs(d.Variance()-1) > 1e-6 {
		t.Errorf("got %v, want 1", d.Variance())
	}
}

func TestPercentilesAreWithinOnePercentOfTheNearestRank(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var d query.Distribution
	values := make([]float64, 1000)
	for i := range values {
		values[i] = math.Exp(random.NormFloat64()*20) * float64(random.IntN(3)-1)
		d.Add(values[i], query.Series{Percentiles: true})
	}
	slices.Sort(values)
	for rank, want := range values {
		if got := d.Percentile(float64(rank+1) / 10); math.Abs(got-want) > math.Abs(want)/100 {
			t.Fatalf("rank %d is %v, want %v", rank+1, got, want)
		}
	}
}

func FuzzGroup(f *testing.F) {
	f.Add("", "a\x00b", string(make([]byte, 300)))
	f.Fuzz(func(t *testing.T, a, b, c string) {
		if got := query.GroupOf(a, b, c).Values(); !slices.Equal(got, []string{a, b, c}) {
			t.Errorf("got %q", got)
		}
	})
}

// Elasticsearch adds up by the same formula, so the two must agree to the last bit.
func TestBucketsFollowTheirFormulaAtEveryEdge(t *testing.T) {
	for step := -1000; step < 2000; step++ {
		edge := math.Exp(float64(step) * query.BucketWidth)
		for _, value := range []float64{edge, math.Nextafter(edge, 0), math.Nextafter(edge, 2*edge), edge * 0.9995, edge * 1.0005, edge * 1.007} {
			want := int32(math.Ceil(math.Log(value)/0.015) + 50_000)
			if got, negative := query.BucketOf(value), query.BucketOf(-value); got != want || negative != -want {
				t.Fatalf("%v is in bucket %d and its negative in %d, want %d", value, got, negative, want)
			}
		}
	}
}
