package acceptance

import (
	"math"
	"testing"

	"github.com/tidwall/gjson"

	"spangraph/internal/store/storetest/fixture"
	"spangraph/internal/store/storetest/indexer"
	"spangraph/internal/testenv"
	"spangraph/test/harness"
)

func TestBlogFigures(t *testing.T) {
	t.Parallel()
	space := testenv.Space(t)
	flags := []string{"--cost-attribute", "app.model_cost.usd", "--open-attribute", "app.*"}
	embedded, elasticsearch := harness.Embedded(t, flags...), harness.Elasticsearch(t, append(flags, "--dataset", "generic")...)
	elasticsearch.Writer = indexer.Indexer{URL: testenv.Elasticsearch(t), Dataset: "generic"}
	for name, backend := range map[string]*harness.Backend{"embedded": embedded, "elasticsearch": elasticsearch} {
		t.Run(name, func(t *testing.T) {
			backend.Write(t, space, fixture.Decode(t, fixture.Read(t, "shop.traces.jsonl")))
			client := backend.Reader(t, space).With(object{
				"space": space, "range": object{"from": "2026-10-05", "to": "2026-10-06"},
				"baselineTrace": "0c86abe9709d6073a5d98459899364c7", "candidateTrace": "01ce2192c31981913df6246ecdf82c0f",
			})
			client.Token = harness.Token(t, []string{space}, "traces:read") // --open-attribute must be enough
			got := client.Query(t, operation(t, "blog.graphql")).Get("space")
			checkWaterfalls(t, got)
			checkExperiment(t, got)
			checkCostByModelAndVariant(t, client)
		})
	}
}

func checkWaterfalls(t *testing.T, got gjson.Result) {
	t.Helper()
	baseline, candidate := got.Get("waterfall"), got.Get("relay")
	harness.Expect(t, baseline.Get("[durationMs,modelCallCount,billed.attribute,cost]"),
		`[10100, 3, 0.00454, {"usd": 0.00454, "reportedUsd": 0.00454, "estimatedUsd": null}]`)
	harness.Expect(t, baseline.Get(`timeByKind.#(kind=="MODEL").[durationMs,share]`), []float64{9260, 9260.0 / 10100})
	harness.Expect(t, baseline.Get("spans.nodes.#.[kind,durationMs,selfTimeMs]"), `[["OTHER", 10100, 20], ["AGENT", 10080, 90],
		["MODEL", 1910, 1910], ["TOOL", 4930, 40], ["OTHER", 690, 690], ["MODEL", 4200, 4200], ["MODEL", 3150, 3150]]`)
	harness.Expect(t, baseline.Get("spans.nodes.5.usage"), `{"inputTokens": 680, "outputTokens": 268}`)
	harness.Expect(t, baseline.Get("findings.0.[kind,durationMs,share,spans.#.name]"), []any{"SLOWEST_STEP", 4200, 4200.0 / 10100, []string{"chat gpt-5.6-sol"}})

	harness.Expect(t, candidate.Get("[durationMs,cost.usd,spans.nodes.#.durationMs,spans.nodes.1.usage.outputTokens]"), `[9140, 0.0009, [2210, 3770, 2330], 250]`)
	harness.Expect(t, candidate.Get(`findings.#(kind=="RELAY_CALL").[durationMs,share,spans.0.usage.outputTokens]`), []float64{2330, 2330.0 / 9140, 184})
}

func checkExperiment(t *testing.T, got gjson.Result) {
	t.Helper()
	harness.Expect(t, got.Get("byModel.total.usage"), `{"cacheReadTokens": 0, "cacheWriteTokens": 0, "reasoningTokens": 0}`)
	harness.Expect(t, got.Get("byModel.rows.#.[key.model,stats.count,stats.usage.inputTokens,stats.usage.outputTokens]"),
		`[["gpt-5.6-sol", 3, 2040, 781], ["gpt-5.6-luna", 15, 6363, 2035]]`)

	harness.Expect(t, got.Get("experiment.total"), object{"count": 6, "billed": object{"sum": 3 * (0.004465 + 0.000889)}})
	harness.Expect(t, got.Get("experiment.rows.#.[key.question,key.variant,stats.count,stats.checks,stats.durationMs.mean,stats.billed.mean]"), `[
		["compact", "baseline", 3, {"sum": 3, "count": 3}, 8890, 0.004465],
		["compact", "candidate", 3, {"sum": 3, "count": 3}, 8540, 0.000889]]`)

	harness.Expect(t, got.Get("savings.#.[key.question,baseline.count,candidate.count]"), `[["compact", 3, 3]]`)
	savings := got.Get("savings.0")
	harness.Expect(t, savings.Get("billed.[baseline,candidate,difference,relative]"), []float64{0.004465, 0.000889, -0.003576, -0.003576 / 0.004465})
	harness.Expect(t, savings.Get("checks.[baseline,candidate,difference]"), `[1, 1, 0]`)
	// Welch's interval of 9140, 8300, 8180 against 10100, 8400, 8170, as SciPy's ttest_ind gives it.
	low, high := savings.Get("durationMs.differenceLow").Float(), savings.Get("durationMs.differenceHigh").Float()
	if math.Abs(low+2542.44) > 0.01 || math.Abs(high-1842.44) > 0.01 {
		t.Errorf("the change in duration lies between %v and %v", low, high)
	}
}

func checkCostByModelAndVariant(t *testing.T, client harness.Client) {
	t.Helper()
	rows := client.Query(t, `query($range: TimeRange) { space {
		spanMetrics(range: $range, filter: {kind: [MODEL]}, groupBy: {dimensions: [MODEL], attributes: [{key: "app.variant", on: ROOT}]}) {
			rows { key { model variant: attribute(key: "app.variant", on: ROOT) } stats { cost { usd } } } } } }`).Get("space.spanMetrics.rows").Array()
	byVariant := map[string]float64{}
	for _, row := range rows {
		byVariant[row.Get("key.variant").Str] += row.Get("stats.cost.usd").Float()
	}
	harness.Expect(t, gjson.Parse(jsonText([]any{len(rows), byVariant})), []any{3, object{"baseline": 3 * 0.004465, "candidate": 3 * 0.000889}})
}
