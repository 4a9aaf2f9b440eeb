package bench

import (
	"context"
	"maps"
	"slices"

	"spangraph/internal/store"
	"spangraph/test/harness"
)

// No rule reads these attributes. They may be content, so after cluster.restart each question on them is a first one.
const rootAttribute, callAttribute = "elastic.conversation.title", "app.prompt.variant"

func (c *cluster) byRootAttribute() (check func()) {
	w := c.windows.next()
	data := c.client().With(w.variables()).Query(c.tb, `query($range: TimeRange) { space {
		traceMetrics(range: $range, groupBy: {attributes: [{key: "`+rootAttribute+`"}]}, first: 5) { total { count } rows { stats { count } } } } }`)
	return func() {
		harness.Expect(c.tb, data.Get("space.traceMetrics.[total.count,rows.#]"), []int{len((&reads{ledger: c.ledger}).roundsIn(w)), 5})
	}
}

func (c *cluster) byCallAttribute() (check func()) {
	w := c.windows.next()
	data := c.client().With(w.variables()).Query(c.tb, `query($range: TimeRange) { space {
		spanMetrics(range: $range, filter: {kind: [MODEL]}, groupBy: {attributes: [{key: "`+callAttribute+`"}]}) { rows { stats { count } } } } }`)
	return func() {
		calls := map[string]int{}
		for _, round := range c.ledger {
			for _, call := range round.Calls {
				if w.holds(call.Start) {
					calls[variantOf(call.Model)]++
				}
			}
		}
		var got []int
		for _, count := range data.Get("space.spanMetrics.rows.#.stats.count").Array() {
			got = append(got, int(count.Int()))
		}
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(maps.Values(calls))) {
			c.tb.Errorf("the variants have %v calls, not %v", got, calls)
		}
	}
}

func variantOf(model string) string { return "for " + model }

// withCallAttribute gives each model call an attribute of the application's own.
type withCallAttribute struct{ store.Writer }

func (w withCallAttribute) Write(ctx context.Context, batches []store.Batch) (store.Receipt, error) {
	for _, batch := range batches {
		for _, record := range batch.Records {
			if model, isCall := record.Attributes["gen_ai.request.model"].(string); isCall {
				record.Attributes[callAttribute] = variantOf(model)
			}
		}
	}
	return w.Writer.Write(ctx, batches)
}
