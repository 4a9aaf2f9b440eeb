package mcp

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

const compareQuery = `query($space: ID, $range: TimeRange, $baselineRange: TimeRange, $filter: TraceFilter, $baseline: TraceFilter,
	$candidate: TraceFilter, $groupBy: TraceGrouping, $cases: AttributeRef, $grouped: Boolean! %s) {
	space(id: $space) {
		overall: compare(range: $range, baselineRange: $baselineRange, filter: $filter, baseline: $baseline, candidate: $candidate, cases: $cases) {
			...Sides medianMs: durationPercentile(p: 50) { ...Change } p95Ms: durationPercentile(p: 95) { ...Change }
		}
		groups: compare(range: $range, baselineRange: $baselineRange, filter: $filter, baseline: $baseline, candidate: $candidate, groupBy: $groupBy)
			@include(if: $grouped) { key { %s } ...Sides }
	}
}
fragment Sides on Comparison {
	baseline { ...Side } candidate { ...Side } costUsd { ...Change } durationMs { ...Change } totalTokens { ...Change } errorRate { ...Change } %s
}
fragment Side on Stats { count errorCount usage { unknownCalls } cost { unpricedCalls } }
fragment Change on Change { baseline candidate relative differenceLow differenceHigh baselineCount candidateCount }`

// sideArguments choose two sets of traces.
func sideArguments() properties {
	return properties{
		"space":         spaceArgument(),
		"range":         rangeArgument("When the candidate's traces start. The default is the last 24 hours."),
		"baselineRange": inputType("TimeRange", "When the baseline's traces start. The default is `range`."),
		"filter":        filterArgument("A TraceFilter for both sides."),
		"baseline":      {Type: "object", Description: "A TraceFilter that chooses the baseline's traces."},
		"candidate":     {Type: "object", Description: "A TraceFilter that chooses the candidate's traces."},
	}
}

func compare() tool {
	input := sideArguments()
	input["groupBy"] = inputType("TraceGrouping", "Splits both sides alike, as by test case or agent. The overall figures weigh the first attribute's values alike.")
	input["measure"], input["scores"] = measureArgument(), scoresArgument()
	return tool{
		name: "compare", title: "Compare two sets of traces",
		description: "Sets a candidate's mean cost, latency, tokens and scores per trace, and its error rate, against a baseline's, overall and for each group, with the 95% " +
			"interval of each difference and a verdict. Use it to judge an experiment, or this week against the last. " +
			`Does a saving hold per case: {"baseline": {"attributes": [{"key": "app.variant", "equals": "baseline"}]}, ` +
			`"candidate": {"attributes": [{"key": "app.variant", "equals": "candidate"}]}, "groupBy": {"attributes": [{"key": "app.case"}]}}. ` +
			`Week on week: {"range": {"from": "now-1w"}, "baselineRange": {"from": "now-2w", "to": "now-1w"}}. Attributes are those of a trace's root.`,
		input:      only(input),
		textLength: shortText,
		plan:       planCompare,
	}
}

func planCompare(arguments object) plan {
	arguments["grouped"] = arguments["groupBy"] != nil
	if grouped := at[[]any](arguments, "groupBy", "attributes"); len(grouped) > 0 {
		arguments["cases"] = grouped[0]
	}
	attributes := newAttributeFields(arguments)
	key, measures := attributes.groupKey(), attributes.measures("...Change", "...Change")
	return plan{
		query:     fmt.Sprintf(compareQuery, attributes.declarations.String(), key, measures),
		variables: arguments,
		shows:     scopesOfGroups(arguments),
		finish: func(a *answer) {
			a.enter("space")
			overall, groups := at[[]any](a.Data, "overall"), at[[]any](a.Data, "groups")
			for _, comparison := range slices.Concat(overall, groups) {
				attributes.rename(at[object](comparison))
			}
			for _, group := range groups {
				attributes.rename(at[object](group, "key"))
			}
			a.Data["overall"] = overall[0]
			a.Data["verdictsByGroup"] = a.judge(groups)
			a.judge(overall)
			if key := at[string](arguments, "cases", "key"); key != "" {
				a.note("The overall changes weigh each value of %q alike, and leave out the values that a side lacks.", key)
			}
			for _, side := range []string{"baseline", "candidate"} {
				if at[json.Number](overall[0], side, "count") == "0" {
					a.note("The %s has no traces.", side)
					a.noteNoMatch()
				}
			}
		},
	}
}

// judge gives each change its verdict, and counts the verdicts of each measure. The counts answer for
// all groups even when their list is cut.
func (a *answer) judge(comparisons []any) object {
	counts := map[string]map[string]int{}
	for _, comparison := range comparisons {
		for measure, change := range changesIn(at[object](comparison)) {
			found := a.verdict(comparison, measure, change)
			if change["verdict"] = found; counts[measure] == nil {
				counts[measure] = map[string]int{}
			}
			counts[measure][found]++
		}
	}
	summary := object{}
	for measure, verdicts := range counts {
		var parts []string
		for _, verdict := range slices.Sorted(maps.Keys(verdicts)) {
			parts = append(parts, fmt.Sprintf("%s in %d of %d", verdict, verdicts[verdict], len(comparisons)))
		}
		summary[measure] = strings.Join(parts, ", ")
	}
	return summary
}

func changesIn(comparison object) map[string]object {
	changes := map[string]object{}
	for _, measure := range []string{"costUsd", "durationMs", "totalTokens", "errorRate", "medianMs", "p95Ms"} {
		if change := at[object](comparison, measure); change != nil {
			changes[measure] = change
		}
	}
	for field, word := range map[string]string{"attributes": "attribute ", "scores": "score "} {
		for key, change := range at[object](comparison, field) {
			changes[word+key] = at[object](change)
		}
	}
	return changes
}

// verdict distrusts a figure that one side lacks much more often than the other, as when its runs fail before they record it.
func (a *answer) verdict(comparison any, measure string, change object) string {
	const unevenFrom = 0.2
	var shares []float64
	for _, side := range []string{"baseline", "candidate"} {
		having, _ := at[json.Number](change, side+"Count").Float64()
		all, _ := at[json.Number](comparison, side, "count").Float64()
		if shares = append(shares, having/all); having == all {
			delete(change, side+"Count") // to keep the answer short
		}
	}
	if math.Abs(shares[0]-shares[1]) >= unevenFrom {
		a.note("Incomplete: far more traces on one side lack %s than on the other. Its baselineCount or candidateCount says how many have it; see errorRate.", measure)
		return "incomplete"
	}
	return direction(change)
}

func direction(change object) string {
	low, lowErr := at[json.Number](change, "differenceLow").Float64()
	high, highErr := at[json.Number](change, "differenceHigh").Float64()
	switch {
	case lowErr != nil || highErr != nil:
		return "too few values"
	case high < 0:
		return "lower"
	case low > 0:
		return "higher"
	default:
		return "no clear difference"
	}
}
