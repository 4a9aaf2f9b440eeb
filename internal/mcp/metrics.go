package mcp

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/vektah/gqlparser/v2/ast"

	"spangraph/auth"
)

const metricsQuery = `query($space: ID, $range: TimeRange, $filter: %[1]sFilter, $groupBy: %[1]sGrouping, $orderBy: MetricOrder,
	$first: Int! = 20, $after: String %[3]s) {
	space(id: $space) {
		metrics: %[2]s(range: $range, filter: $filter, groupBy: $groupBy, orderBy: $orderBy, first: $first, after: $after) {
			from to interval truncated endCursor total { ...Figures } rows { key { %[4]s } stats { ...Figures } }
		}
	}
}
fragment Figures on Stats {
	count errorCount durationMs { mean p95 max } usage { inputTokens outputTokens cacheReadTokens unknownCalls } cost { usd unpricedCalls } %[5]s
}`

const spread = "count mean p50 p95 max"

// furtherFigures has the selection of each field of Stats that callers can add.
var furtherFigures = map[string]string{
	"timeToFirstTokenMs": spread, "outputTokensPerSecond": spread, "inputTokens": spread, "modelCalls": spread, "selfTimeMs": spread + " sum",
	"totalCost": "usd unpricedCalls", "timeByKind": "kind durationMs share",
}

func figuresArgument() *jsonschema.Schema {
	names := text("")
	for _, name := range slices.Sorted(maps.Keys(furtherFigures)) {
		names.Enum = append(names.Enum, name)
	}
	return &jsonschema.Schema{Type: "array", Items: names, Description: "Further figures. totalCost is a span's cost with all that it called, such as a tool's."}
}

func metrics() tool {
	of := text("`spans` for questions about models, tools and other steps; `traces` for whole runs.")
	of.Enum = []any{"spans", "traces"}
	return tool{
		name: "metrics", title: "Add up spans or traces",
		description: "Gives counts, errors, latency, tokens and cost in total and by group, over time if asked. Each token and dollar counts once. " +
			`Cost by model: {"of": "spans", "filter": {"kind": ["MODEL"]}, "groupBy": {"dimensions": ["MODEL"]}, "orderBy": {"by": "COST"}}. ` +
			`Runs by day: {"of": "traces", "range": {"from": "now-7d"}, "groupBy": {"interval": "DAY"}}. ` +
			`Who calls whom: the dimensions CALLER and AGENT, on the kind AGENT. To bill by an attribute set higher up, group by it on INHERITED. cacheReadTokens are part of inputTokens.`,
		input: only(properties{
			"of":      of,
			"space":   spaceArgument(),
			"range":   rangeArgument("When the spans or traces start. The default is the last 24 hours."),
			"filter":  filterArgument("A SpanFilter for spans, or a TraceFilter for traces."),
			"groupBy": inputType("SpanGrouping", "How to split the total. Traces have only the dimensions "+signature(ast.NamedType("TraceDimension", nil))+"."),
			"orderBy": inputType("MetricOrder", "The order of the groups."),
			"measure": measureArgument(),
			"scores":  scoresArgument(),
			"figures": figuresArgument(),
			"first":   firstArgument("groups", 20, 100),
			"after":   afterArgument(),
		}, "of"),
		textLength: shortText,
		plan:       planMetrics,
	}
}

func planMetrics(arguments object) plan {
	subject, field := "Span", "spanMetrics"
	if arguments["of"] == "traces" {
		subject, field = "Trace", "traceMetrics"
	}
	attributes := newAttributeFields(arguments)
	key, measures := attributes.groupKey(), attributes.measures("count sum mean min max", "count value { mean min max } labels { label count }")
	for _, name := range at[[]any](arguments, "figures") {
		measures += fmt.Sprintf(" %s { %s }", name, furtherFigures[at[string](name)]) // the input schema allows no others
	}
	return plan{
		query:     fmt.Sprintf(metricsQuery, subject, field, attributes.declarations.String(), key, measures),
		variables: arguments,
		shows:     scopesOfGroups(arguments),
		finish: func(a *answer) {
			a.enter("space", "metrics")
			attributes.rename(at[object](a.Data, "total"))
			rows := at[[]any](a.Data, "rows")
			filled := slices.DeleteFunc(rows, func(row any) bool { return at[json.Number](row, "stats", "count") == "0" })
			if a.Data["rows"] = filled; len(filled) < len(rows) && a.Data["interval"] != nil {
				a.note("Buckets with a count of 0 are left out.")
			}
			for _, row := range filled {
				attributes.rename(at[object](row, "key"))
				attributes.rename(at[object](row, "stats"))
			}
			if at[json.Number](a.Data, "total", "count") == "0" {
				a.noteNoMatch()
			}
			if arguments["groupBy"] == nil {
				delete(a.Data, "rows") // its one row is the total
			}
			if at[bool](a.Data, "truncated") {
				a.note("Cut: more groups follow, though the total covers them all. Pass endCursor as `after` for the next.")
			} else {
				delete(a.Data, "endCursor")
			}
			delete(a.Data, "truncated")
		},
	}
}

// scopesOfGroups gives what a token needs to see the whole of the groups' keys.
func scopesOfGroups(arguments object) []auth.Scope {
	if slices.Contains(at[[]any](arguments, "groupBy", "dimensions"), "USER") {
		return []auth.Scope{auth.IdentityRead}
	}
	return nil
}
