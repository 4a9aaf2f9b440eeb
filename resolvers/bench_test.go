package resolvers_test

import (
	"context"
	"fmt"
	"testing"

	"spangraph/internal/corpus"
	"spangraph/internal/query"
)

// remembered answers Aggregate from its first call, to leave the API's own share of the time.
type remembered struct {
	*spy
	answers map[string]query.Cells
}

func (r *remembered) Aggregate(ctx context.Context, aggregates []query.Aggregate) ([]query.Cells, error) {
	var answers []query.Cells
	for _, a := range aggregates {
		key := fmt.Sprint(a)
		if r.answers[key] == nil {
			cells, err := r.spy.Aggregate(ctx, []query.Aggregate{a})
			if err != nil {
				return nil, err
			}
			r.answers[key] = cells[0]
		}
		answers = append(answers, r.answers[key])
	}
	return answers, nil
}

// BenchmarkResponses sets the plain writer against gqlgen alone.
func BenchmarkResponses(b *testing.B) {
	c := newClient(b)
	if _, err := corpus.Write(b.Context(), c.store, corpus.Options{Space: "shop", Spans: 100_000, Days: 7, End: now, Seed: 1}); err != nil {
		b.Fatal(err)
	}
	week := vars{"space": "shop", "range": vars{"from": "now-7d"}}
	for _, operation := range [][2]string{{"dashboard", "Dashboard"}, {"reads", "TracePage"}, {"reads", "SessionPage"}} {
		for _, writer := range []string{"plain", "gqlgen"} {
			b.Run(operation[1]+"/"+writer, func(b *testing.B) {
				c, text := c.in(b), operations(b, operation[0])
				c.unguarded = writer == "gqlgen"
				if operation[0] == "dashboard" {
					c.source = &remembered{c.store, map[string]query.Cells{}}
				}
				response := c.start(operation[1], text, week)()
				for b.Loop() {
					if response = c.start(operation[1], text, week)(); response.Errors != nil {
						b.Fatal(response.Errors)
					}
				}
				b.ReportMetric(float64(len(response.Data)), "bytes")
			})
		}
	}
}
