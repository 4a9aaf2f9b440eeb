package mcp

import (
	"encoding/json"
	"slices"

	"spangraph/auth"
	"spangraph/internal/fault"
)

const placeFields = `key { agent { key } modelFamily tool { name } } message examples { traceId }`

func explainChange() tool {
	const query = `query($space: ID, $measure: ChangeMeasure! = COST, $range: TimeRange, $baselineRange: TimeRange, $filter: TraceFilter,
		$baseline: TraceFilter, $candidate: TraceFilter, $first: Int! = 10) {
		space(id: $space) {
			explainChange(measure: $measure, range: $range, baselineRange: $baselineRange, filter: $filter, baseline: $baseline, candidate: $candidate, first: $first) {
				baseline candidate rest warnings { message } causes { factor contribution ` + placeFields + ` }
			}
		}
	}`
	input := sideArguments()
	input["measure"] = inputType("ChangeMeasure", "COST (all traces, the default), TOKENS (all traces) or LATENCY (the mean of a trace).")
	input["first"] = firstArgument("causes", 10, 30)
	return tool{
		name: "explain_change", title: "Explain a change",
		description: "Answers why cost, tokens or latency rose or fell. It splits the change into causes that add up, such as more traffic, a loop, " +
			"another model, longer prompts, lost caching, a new price or a slow tool, each with its agent and example traces. " +
			`With no arguments it explains the cost of the last 24 hours against the 24 before. Week on week: {"range": {"from": "now-1w"}, ` +
			`"baselineRange": {"from": "now-2w", "to": "now-1w"}}. For an experiment, give baseline and candidate as in compare.`,
		input:      only(input),
		textLength: longText,
		plan: func(arguments object) plan {
			if arguments["range"] == nil && arguments["baselineRange"] == nil && arguments["baseline"] == nil && arguments["candidate"] == nil {
				arguments["baselineRange"] = object{"from": "now-48h", "to": "now-24h"}
			}
			return plan{query: query, variables: arguments, finish: func(a *answer) {
				a.enter("space", "explainChange")
				for _, warning := range at[[]any](a.Data, "warnings") {
					a.note("%s", at[string](warning, "message"))
				}
				if delete(a.Data, "warnings"); a.Data["baseline"] == json.Number("0") && a.Data["candidate"] == json.Number("0") {
					a.noteNoMatch()
				}
			}}
		},
	}
}

func insights() tool {
	const query = `query($space: ID, $range: TimeRange, $filter: TraceFilter, $first: Int! = 10) {
		space(id: $space) {
			traces(range: $range, filter: $filter) { totalCount }
			insights(range: $range, filter: $filter, first: $first) { kind usd durationMs traceCount ` + placeFields + ` }
		}
	}`
	return tool{
		name: "insights", title: "Find what to optimise",
		description: "Answers what to optimise or fix next, most at stake first: long prompts that are not cached, relay calls, repeated or failing tool calls, " +
			"large tool results, replies that were cut off, and usage that could not be priced or read. Each has the dollars or time at stake over the range.",
		input: only(properties{
			"space":  spaceArgument(),
			"range":  rangeArgument("When the traces start. The default is the last 24 hours."),
			"filter": filterArgument("A TraceFilter."),
			"first":  firstArgument("insights", 10, 30),
		}),
		textLength: longText,
		plan: func(arguments object) plan {
			return plan{query: query, variables: arguments, shows: []auth.Scope{auth.ContentRead}, finish: func(a *answer) {
				if a.enter("space"); at[json.Number](a.Data, "traces", "totalCount") == "0" {
					a.noteNoMatch()
				} else if len(at[[]any](a.Data, "insights")) == 0 {
					a.note("Nothing stands out in these traces.")
				}
			}}
		},
	}
}

func diffTraces() tool {
	const query = `query($space: ID, $traceId: ID!, $otherTraceId: ID!) {
		space(id: $space) {
			trace(traceId: $traceId) { ...Run steps: diff(otherTraceId: $otherTraceId) { change own { ...Step } other { ...Step } } }
			other: trace(traceId: $otherTraceId) { ...Run }
		}
	}
	fragment Run on Trace { traceId status durationMs usage { totalTokens unknownCalls } cost { usd unpricedCalls } }
	fragment Step on Span { spanId name kind status durationMs errorType modelCall { modelFamily } usage { totalTokens } }`
	return tool{
		name: "diff_traces", title: "Set two traces side by side",
		description: "Aligns the agent, model, tool and retrieval steps of two runs, to show where they parted. " +
			"An ADDED step is only in the first trace, and a REMOVED one only in the other. A SAME step is in both, perhaps with another model or outcome.",
		input:      only(properties{"traceId": text("The id of one trace."), "otherTraceId": text("The id of the other."), "space": spaceArgument()}, "traceId", "otherTraceId"),
		textLength: shortText,
		plan: func(arguments object) plan {
			return plan{query: query, variables: arguments, finish: func(a *answer) {
				if a.enter("space"); a.Data["trace"] == nil || a.Data["other"] == nil {
					a.Data, a.Errors = nil, []failure{{Code: string(fault.BadUserInput), Message: "the token does not see both traces in this space"}}
					return
				}
				own := at[object](a.Data, "trace")
				steps := at[[]any](own, "steps")
				delete(own, "steps")
				parted := slices.IndexFunc(steps, differs)
				const shownBefore = 20
				if a.Data["steps"] = steps[max(parted-shownBefore, 0):]; parted < 0 {
					a.note("Both runs took the same %d steps.", len(steps))
				} else {
					a.note("The runs part after %d steps that they share, of which up to the last %d are shown.", parted, shownBefore)
				}
			}}
		},
	}
}

// differs is also true of a step that both runs took, if it used another model or only one of them failed at it.
func differs(step any) bool {
	gist := func(side string) [2]any {
		return [2]any{at[string](step, side, "status") == "ERROR", at[string](step, side, "modelCall", "modelFamily")}
	}
	return at[string](step, "change") != "SAME" || gist("own") != gist("other")
}
