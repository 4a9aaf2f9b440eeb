package embedded

import (
	"fmt"
	"testing"
)

// BenchmarkGrowingTrace sends one trace in batches and then queries it. The time for each span should not grow with the trace.
func BenchmarkGrowingTrace(b *testing.B) {
	for _, spans := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(spans), func(b *testing.B) {
			for b.Loop() {
				s := open(b, Config{})
				for first := 1; first <= spans; first += 500 {
					put(b, s, calls("a", 1, first, first+499))
				}
				if got := totals(b, s, "a").Count; got != int64(spans) {
					b.Fatalf("%d spans", got)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*spans), "µs/span")
		})
	}
}
