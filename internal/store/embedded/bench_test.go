package embedded

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"spangraph/internal/corpus"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/trace"
)

var benchSpans = flag.Int("spans", 100_000, "the size of the store in BenchmarkStore")

// BenchmarkStore fills a store in batches of 512, and then times the everyday reads.
func BenchmarkStore(b *testing.B) {
	const space = "bench"
	ctx, end := b.Context(), time.Date(2026, time.October, 8, 0, 0, 0, 0, time.UTC)
	s := open(b, Config{})
	var refs []trace.Ref
	var took []time.Duration
	for batch, rounds := range corpus.Batches(corpus.Options{Space: space, Spans: *benchSpans, Days: 7, End: end, Content: 0.1, Seed: 1}) {
		refs = append(refs, trace.Ref{Space: space, TraceID: rounds[0].TraceID})
		for records := range slices.Chunk(batch.Records, 512) {
			began := time.Now()
			put(b, s, store.Batch{Space: space, Records: records})
			took = append(took, time.Since(began)/time.Duration(len(records)))
		}
	}
	b.Logf("spans a second: %.0f in the first fifth, %.0f in the last", rate(took[:len(took)/5]), rate(took[len(took)*4/5:]))

	week := query.Range{From: end.AddDate(0, 0, -7), To: end}
	figures := query.Measures{Usage: true, Cost: true}
	aggregate := func(a query.Aggregate) func(int) error {
		a.Spaces, a.Range = []string{space}, week
		return func(int) error { return errorOf(s.Aggregate(ctx, []query.Aggregate{a})) }
	}
	page := func(filter query.Filter) query.Page {
		return query.Page{Space: space, Range: week, Filter: filter, Order: query.Order{By: query.Start, Descending: true}, Limit: 51}
	}
	var spread []trace.Ref
	for i := range 50 {
		spread = append(spread, refs[i*len(refs)/50])
	}
	toolName := query.Attribute{Key: "gen_ai.tool.name", On: query.Own}
	for _, read := range []struct {
		name string
		run  func(i int) error
	}{
		{"TracePage", func(int) error { return errorOf(s.FindTraces(ctx, page(nil))) }},
		{"SpanPage", func(int) error { return errorOf(s.FindSpans(ctx, page(nil))) }},
		{"OneTrace", func(i int) error { return errorOf(s.Traces(ctx, refs[i%len(refs):][:1], store.Attributes)) }},
		{"SpansOfTrace", func(i int) error {
			return errorOf(s.FindSpans(ctx, page(query.Is(query.TraceID, refs[i%len(refs)].TraceID))))
		}},
		{"ScatteredTraces", func(int) error { return errorOf(s.Traces(ctx, spread, store.Attributes)) }},
		{"Search", func(int) error {
			return errorOf(s.FindTraces(ctx, page(query.HasSpan{Filter: query.Text{Needle: "kettle refund"}})))
		}},
		{"TokensByModel", aggregate(query.Aggregate{
			Subject: query.Spans, Filter: query.Is(query.Kind, trace.KindModel), GroupBy: query.Grouping{Fields: []query.Field{query.Model}}, Measures: figures,
		})},
		{"HourlyPercentiles", aggregate(query.Aggregate{
			Subject: query.Traces, GroupBy: query.Grouping{Step: time.Hour},
			Measures: query.Measures{Series: []query.Series{{Number: query.Duration, Percentiles: true}}},
		})},
		{"ByConversation", aggregate(query.Aggregate{
			Subject: query.Traces, GroupBy: query.Grouping{Fields: []query.Field{query.Conversation}}, Measures: query.Measures{Usage: true, Cost: true, Extent: true},
		})},
		{"ByAttribute", aggregate(query.Aggregate{Subject: query.Spans, GroupBy: query.Grouping{Attributes: []query.Attribute{toolName}}})},
	} {
		b.Run(fmt.Sprint(read.name, "/", *benchSpans), func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				if err := read.run(i); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func rate(perSpan []time.Duration) float64 {
	var total time.Duration
	for _, d := range perSpan {
		total += d
	}
	return float64(len(perSpan)) / total.Seconds()
}

func errorOf[T any](_ T, err error) error { return err }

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
