package mcp

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const compareQuery = `query($space: ID, $range: TimeRange, $baselineRange: TimeRange, $filter: TraceFilter, $baseline: TraceFilter,
	$candidate: TraceFilter, $groupBy: TraceGrouping, $grouped: Boolean! %s) {
	space(id: $space) {
		overall: compare(range: $range, baselineRange: $baselineRange, filter: $filter, baseline: $baseline, candidate: $candidate) { ...Sides }
		groups: compare(range: $range, baselineRange: $baselineRange, filter: $filter, baseline: $baseline, candidate: $candidate, groupBy: $groupBy)
			@include(if: $grouped) { key { %s } ...Sides }
	}
}
fragment Sides on Comparison {
	baseline { ...Side } candidate { ...Side } costUsd { ...Change } durationMs { ...Change } totalTokens { ...Change } %s
}
fragment Side on Stats { count errorCount usage { unknownCalls } cost { unpricedCalls } }
fragment Change on Change { baseline candidate relative differenceLow differenceHigh }`

func compare() tool {
	return tool{
		name: "compare", title: "Compare two sets of traces",
		description: "Sets a candidate's mean cost, latency and tokens per trace against a baseline's, overall and for each group, with the 95% " +
			"interval of each difference and a verdict. Use it to judge an experiment, or this week against the last. " +
			`Does a saving hold per case: {"baseline": {"attributes": [{"key": "app.variant", "equals": "baseline"}]}, ` +
			`"candidate": {"attributes": [{"key": "app.variant", "equals": "candidate"}]}, "groupBy": {"attributes": [{"key": "app.case"}]}}. ` +
			`Week on week: {"range": {"from": "now-1w"}, "baselineRange": {"from": "now-2w", "to": "now-1w"}}. Attributes are those of a trace's root.`,
		input: only(properties{
			"space":         spaceArgument(),
			"range":         rangeArgument("When the candidate's traces start. The default is the last 24 hours."),
			"baselineRange": inputType("TimeRange", "When the baseline's traces start. The default is `range`."),
			"filter":        filterArgument("A TraceFilter for both sides."),
			"baseline":      {Type: "object", Description: "A TraceFilter that chooses the baseline's traces."},
			"candidate":     {Type: "object", Description: "A TraceFilter that chooses the candidate's traces."},
			"groupBy":       inputType("TraceGrouping", "Splits both sides alike, as by test case or agent."),
			"measure":       measureArgument(),
		}),
		textLength: shortText,
		plan:       planCompare,
	}
}

func planCompare(arguments object) plan {
	arguments["grouped"] = arguments["groupBy"] != nil
	attributes := newAttributeFields(arguments)
	key, measures := attributes.groupKey(), attributes.measures("...Change")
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
			a.Data["verdictsByGroup"] = judge(groups)
			judge(overall)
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
func judge(comparisons []any) object {
	counts := map[string]map[string]int{}
	count := func(measure string, change object) {
		change["verdict"] = verdict(change)
		if counts[measure] == nil {
			counts[measure] = map[string]int{}
		}
		counts[measure][verdict(change)]++
	}
	for _, comparison := range comparisons {
		for _, measure := range []string{"costUsd", "durationMs", "totalTokens"} {
			count(measure, at[object](comparison, measure))
		}
		for key, change := range at[object](comparison, "attributes") {
			count("attribute "+key, at[object](change))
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

func verdict(change object) string {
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
