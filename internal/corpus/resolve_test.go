package corpus_test

import (
	"testing"

	"spangraph/internal/pricing"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

func BenchmarkResolve(b *testing.B) {
	prices, err := pricing.Load("")
	if err != nil {
		b.Fatal(err)
	}
	rules := trace.Rules{Dialects: dialect.Builtin, Pricer: prices}
	for _, name := range []string{"clean", "messy", "doubled"} {
		options := week
		options.Messy, options.Doubled = name == "messy", name == "doubled"
		traces, _ := collect(options)
		b.Run(name, func(b *testing.B) {
			var spans int
			for b.Loop() {
				for _, records := range traces {
					spans += rules.Resolve("", records, nil).SpanCount
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(spans), "ns/span")
		})
	}
}
