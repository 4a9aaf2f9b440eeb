package acceptance

import (
	"math"
	"testing"
	"time"

	"spangraph/internal/demo"
	"spangraph/internal/store/storetest/fixture"
	"spangraph/internal/testenv"
	"spangraph/test/harness"
)

const (
	causeFields = `baseline candidate rest causes { factor contribution key { agent { key } modelFamily tool { name } } examples { traceId } }`
	variants    = `baseline: {attributes: [{key: "app.variant", equals: "baseline"}]}, candidate: {attributes: [{key: "app.variant", equals: "candidate"}]}`
)

func TestTheShopsSavingLiesInItsTool(t *testing.T) {
	t.Parallel()
	harness.EachStore(t, []string{"--cost-attribute", "app.model_cost.usd", "--open-attribute", "app.*"}, func(t *testing.T, backend *harness.Backend) {
		space := testenv.Space(t)
		backend.Write(t, space, fixture.Decode(t, fixture.Read(t, "shop.traces.jsonl")))
		client := backend.Reader(t, space).With(object{"range": object{"from": "2026-10-05", "to": "2026-10-06"}})
		client.Token = harness.Token(t, []string{space}, "traces:read")
		got := client.Query(t, `query($range: TimeRange) { space {
			explainChange(measure: COST, range: $range, first: 1, `+variants+`) { `+causeFields+` }
			insights(range: $range) { kind traceCount key { agent { key } modelFamily } }
			trace(traceId: "01ce2192c31981913df6246ecdf82c0f") { diff(otherTraceId: "0c86abe9709d6073a5d98459899364c7") { change own { name } other { name } } }
		} }`).Get("space")

		const before, after = 3 * 0.004465, 3 * 0.000889
		e := got.Get("explainChange")
		harness.Expect(t, e.Get("[baseline,candidate,causes.0.factor,causes.0.key,causes.0.examples.#]"), []any{
			before, after, "MODEL_MIX", object{"agent": object{"key": "shop_assistant"}, "modelFamily": "gpt-5.6-luna", "tool": object{"name": "compare_products"}}, 3,
		})
		if part := e.Get("causes.0.contribution").Float(); math.Abs(part/(after-before)-1) > 0.05 || math.Abs(before+part+e.Get("rest").Float()-after) > 1e-9 {
			t.Errorf("the saving is %v: %s", before-after, e.Raw)
		}
		harness.Expect(t, got.Get("insights.#.[kind,traceCount,key.agent.key,key.modelFamily]"), `[["RELAY_CALLS", 6, "shop_assistant", "gpt-5.6-luna"]]`)
		harness.Expect(t, got.Get("trace.diff.[#.change,3.own.name,3.other.name]"), `[["SAME", "SAME", "SAME", "SAME", "SAME"], "chat gpt-5.6-luna", "chat gpt-5.6-sol"]`)
	})
}

// The incident must stand out also where traffic changes most: after a weekend, and into one.
func TestTheDemosIncidentIsFound(t *testing.T) {
	t.Parallel()
	backend := harness.Embedded(t)
	for _, now := range []time.Time{time.Date(2026, 10, 6, 6, 0, 0, 0, time.UTC), time.Date(2026, 10, 10, 18, 0, 0, 0, time.UTC)} {
		space := testenv.Space(t)
		backend.Write(t, space, demo.Week(now)...)
		got := backend.Reader(t, space).With(object{"today": between(now.Add(-day), now), "before": between(now.Add(-2*day), now.Add(-day))}).Query(t,
			`query($today: TimeRange, $before: TimeRange) { space { scoreNames
				explainChange(measure: COST, range: $today, baselineRange: $before) { `+causeFields+` }
				insights(range: $today) { kind key { agent { key } } }
				spanMetrics(range: $today, filter: {kind: [MODEL], not: {status: [ERROR]}}) { total { count timeToFirstTokenMs { count } } }
			} }`).Get("space")
		harness.Expect(t, got.Get("[explainChange.causes.0.factor,explainChange.causes.0.key.agent.key,insights.0.kind,insights.0.key.agent.key,scoreNames]"),
			`["CACHE_SHARE", "incident-investigator", "POOR_CACHING", "incident-investigator", ["correctness", "thumbs"]]`)
		harness.Expect(t, got.Get("spanMetrics.total.timeToFirstTokenMs.count"), got.Get("spanMetrics.total.count").Int())
	}
}
