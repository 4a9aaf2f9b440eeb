package trace_test

import (
	"testing"

	"spangraph/internal/trace"
)

func TestDollarsKeepASmallAmountFromReadingAsNothing(t *testing.T) {
	for usd, want := range map[float64]string{0: "$0.00", 5.876: "$5.88", 0.05: "$0.0500", 0.001104: "$0.0011", 0.00001234: "$0.000012"} {
		if got := trace.Dollars(usd); got != want {
			t.Errorf("%v: got %s, want %s", usd, got, want)
		}
	}
}
