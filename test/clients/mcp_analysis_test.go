package clients

import (
	"fmt"
	"testing"
	"time"

	"spangraph/internal/store/storetest/fixture"
	"spangraph/internal/testenv"
	"spangraph/internal/trace"
	"spangraph/test/harness"
)

const variants = `"baseline": {"attributes": [{"key": "app.variant", "equals": "baseline"}]}, "candidate": {"attributes": [{"key": "app.variant", "equals": "candidate"}]}`

func TestMCPExplainsTheShop(t *testing.T) {
	t.Parallel()
	harness.EachStore(t, appFlags, func(t *testing.T, backend *harness.Backend) {
		space := testenv.Space(t)
		backend.Write(t, space, fixture.Decode(t, fixture.Read(t, "shop.traces.jsonl")))
		a := connect(t, backend.Server, harness.Token(t, []string{space}, "traces:read"))
		const when = `"range": {"from": "2026-10-05", "to": "2026-10-06"}`

		why := a.call(t, "explain_change", `{`+when+`, `+variants+`}`).Get("data")
		harness.Expect(t, why.Get("[baseline,candidate,causes.0.factor,causes.0.key.tool.name,causes.0.examples.#]"), []any{3 * 0.004465, 3 * 0.000889, "MODEL_MIX", "compare_products", 3})
		expectIn(t, why.Get("causes.0.message").Str, "from gpt-5.6-sol to gpt-5.6-luna")

		next := a.call(t, "insights", `{`+when+`}`)
		harness.Expect(t, next.Get("data.insights.#.[kind,traceCount]"), `[["RELAY_CALLS", 6]]`)
		expectIn(t, next.Get("notes").Raw, "lacks content:read")

		diff := a.call(t, "diff_traces", `{"traceId": "01ce2192c31981913df6246ecdf82c0f", "otherTraceId": "0c86abe9709d6073a5d98459899364c7"}`)
		harness.Expect(t, diff.Get("data.[trace.durationMs,other.durationMs,steps.3.other.modelCall.modelFamily]"), `[9140, 10100, "gpt-5.6-sol"]`)
		expectIn(t, diff.Get("notes").Raw, "part after 3 steps")

		for _, tool := range []string{"explain_change", "insights"} {
			expectIn(t, a.call(t, tool, `{"filter": {"agentKey": ["nobody"]}}`).Get("notes").Raw, "Nothing matched")
		}
		a.refused(t, "explain_change", `{`+when+`}`, "baselineRange")
		a.refused(t, "diff_traces", fmt.Sprintf(`{"traceId": "01ce2192c31981913df6246ecdf82c0f", "otherTraceId": %q}`, traceID(9)), "both traces")
	})
}

func TestMCPTakesScoresStructureAndModelHealth(t *testing.T) {
	t.Parallel()
	backend, now := harness.Embedded(t, appFlags...), time.Now()
	var l ledger
	for i := range 4 { // yesterday's two runs cost $1 each, and today's $3 on another model
		today := i / 2
		l.add(run{
			agent: "support", model: []string{"house-small", "house-large"}[today], start: now.Add(-time.Duration(25-24*today) * time.Hour), ms: 2000, usd: float64(1 + 2*today),
			root:  trace.Attributes{"app.team": "care", "trace.annotations.0.annotation.name": "good", "trace.annotations.0.annotation.score": float64(i) / 4},
			call:  trace.Attributes{"gen_ai.response.time_to_first_chunk": 0.25, "gen_ai.response.finish_reasons": []any{[]string{"stop", "length"}[i/3]}},
			tools: []toolCall{{"lookup", trace.StatusOK}, {"refund", trace.StatusError}}[:i/3*2],
		})
	}
	l.send(t, backend)
	a := connect(t, backend.Server, backend.Reader(t, "sales").Token)
	const both = `"range": {"from": "now-2d"}`

	harness.Expect(t, a.call(t, "explain_change", `{}`).Get("data.[baseline,candidate,causes.#.[factor,contribution]]"), `[2, 6, [["MODEL_MIX", 4]]]`)
	expectIn(t, a.call(t, "insights", `{}`).Get("notes").Raw, "Nothing stands out")
	harness.Expect(t, a.call(t, "describe_space", `{}`).Get("data.space.scoreNames"), `["good"]`)
	harness.Expect(t, a.call(t, "diff_traces", fmt.Sprintf(`{"traceId": %q, "otherTraceId": %q}`, traceID(4), traceID(3))).Get("data.steps.#.change"), `["SAME", "SAME", "ADDED", "ADDED"]`)
	harness.Expect(t, a.call(t, "explain_trace", fmt.Sprintf(`{"traceId": %q}`, traceID(2))).Get("data.scores.#.[name,value]"), `[["good", 0.25]]`)

	worst := a.call(t, "find_traces", `{`+both+`, "filter": {"score": {"name": "good", "value": {"gt": 0}}}, "orderBy": {"by": "SCORE", "score": "good", "direction": "ASC"}}`)
	harness.Expect(t, worst.Get("data.traces.#.[traceId,scores.0.value]"), [][]any{{traceID(2), 0.25}, {traceID(3), 0.5}, {traceID(4), 0.75}})
	for _, filter := range []string{
		`{"hasSpan": {"kind": ["AGENT"], "above": {"status": ["ERROR"]}}}`, `{"hasSpan": {"finishReason": ["length"]}}`, `{"toolCallCount": {"gte": 2}}`, `{"finding": ["FAILED_TOOL_CALL"]}`,
	} {
		harness.Expect(t, a.call(t, "find_traces", `{`+both+`, "filter": `+filter+`}`).Get("data.traces.#.traceId"), []string{traceID(4)})
	}

	health := a.call(t, "metrics", `{"of": "spans", `+both+`, "filter": {"kind": ["MODEL"]}, "figures": ["timeToFirstTokenMs", "outputTokensPerSecond", "inputTokens"],
		"groupBy": {"dimensions": ["FINISH_REASON", "CALLER"], "attributes": [{"key": "app.team", "on": "INHERITED"}]}}`)
	harness.Expect(t, health.Get("data.[rows.#.[key,stats.count],total.timeToFirstTokenMs.mean,total.outputTokensPerSecond.mean,total.inputTokens.max]"), `[[
		[{"finishReason": "stop", "caller": {"key": "support", "name": "support"}, "attributes": {"app.team on INHERITED": "care"}}, 3],
		[{"finishReason": "length", "caller": {"key": "support", "name": "support"}, "attributes": {"app.team on INHERITED": "care"}}, 1]], 250, 50, 1000]`)
	runs := a.call(t, "metrics", `{"of": "traces", `+both+`, "scores": ["good"], "figures": ["modelCalls", "totalCost", "timeByKind", "selfTimeMs"]}`)
	harness.Expect(t, runs.Get("data.total.[scores.good.count,scores.good.value.mean,modelCalls.mean,totalCost.usd,selfTimeMs.sum]"), `[4, 0.375, 1, 8, 0]`)
	days := a.call(t, "compare", `{"baselineRange": {"from": "now-2d", "to": "now-1d"}, "scores": ["good"]}`)
	harness.Expect(t, days.Get("data.overall.scores.good.[baseline,candidate]"), `[0.125, 0.625]`)
	a.refused(t, "metrics", `{"of": "spans", "figures": ["nope"]}`, "nope")
}

func TestMCPsVerdictsDoNotMislead(t *testing.T) {
	t.Parallel()
	backend, start := harness.Embedded(t, appFlags...), time.Now().Add(-time.Hour)
	var l ledger
	// The candidate is 20% dearer in both cases and ran fewer hard ones. 16 of its 20 runs fail before their check.
	for i := range 20 {
		for variant, hard := range map[string]int{"baseline": 10, "candidate": 2} {
			r := run{agent: "shop", start: start, ms: 1000, usd: 5, root: trace.Attributes{"app.variant": variant, "app.case": "easy", "app.check_passed": true}}
			if i < hard {
				r.usd, r.root["app.case"] = 100, "hard"
			}
			if variant == "candidate" {
				r.usd *= 1.2
			}
			if l.add(r); variant == "candidate" && i%5 > 0 {
				root := &l.Records[len(l.Records)-2]
				root.Status = trace.StatusError
				delete(root.Attributes, "app.check_passed")
			}
		}
	}
	l.send(t, backend)
	a := connect(t, backend.Server, backend.Reader(t, "sales").Token)

	checked := a.call(t, "compare", `{`+variants+`, "measure": ["app.check_passed"]}`)
	harness.Expect(t, checked.Get(`data.overall.[errorRate.[candidate,verdict],attributes.app\.check_passed.[candidateCount,verdict]]`), `[[0.8, "higher"], [4, "incomplete"]]`)
	expectIn(t, checked.Get("notes").Raw, "Incomplete")
	byCase := a.call(t, "compare", `{`+variants+`, "groupBy": {"attributes": [{"key": "app.case"}]}}`)
	harness.Expect(t, byCase.Get("data.[overall.costUsd.[relative,verdict],verdictsByGroup.costUsd]"), `[[0.2, "higher"], "higher in 2 of 2"]`)
}
