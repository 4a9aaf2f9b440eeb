package mcp

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"spangraph/auth"
	"spangraph/internal/fault"
)

var contentAndIdentity = []auth.Scope{auth.ContentRead, auth.IdentityRead}

const summaryFragment = `
fragment Summary on Trace {
	traceId name service startTime durationMs status hasRoot spanCount errorCount
	usage { inputTokens outputTokens unknownCalls } cost { usd unpricedCalls }
	agent { key } user { key displayName } conversation { conversationId } input output
	scores { name value label }
}`

func findTraces() tool {
	const query = `query($space: ID, $range: TimeRange, $filter: TraceFilter, $orderBy: Order, $first: Int! = 10, $after: String, $count: Boolean!) {
		space(id: $space) {
			traces(range: $range, filter: $filter, orderBy: $orderBy, first: $first, after: $after) {
				totalCount @include(if: $count) traces: nodes { ...Summary } pageInfo { hasNextPage endCursor }
			}
		}
	}` + summaryFragment
	return tool{
		name: "find_traces", title: "Find traces",
		description: "Lists traces (runs of an agent) with their duration, tokens, cost, errors, and the start of their input and output. " +
			"Use it for the slowest, costliest, worst scored, latest or failed runs, or those that mention some text. For totals use metrics.",
		input: only(properties{
			"space":   spaceArgument(),
			"range":   rangeArgument("When the traces start. The default is the last 24 hours."),
			"filter":  filterArgument(`A TraceFilter, such as {"hasError": true} or {"text": "refund", "hasSpan": {"tool": ["search"]}}.`),
			"orderBy": inputType("Order", "The default is newest first."),
			"first":   firstArgument("traces", 10, 30),
			"after":   afterArgument(),
		}),
		textLength: shortText,
		plan: func(arguments object) plan {
			// To count a search reads every text in the range, while its page ends at the last match that it shows.
			arguments["count"] = !searches(arguments["filter"])
			return plan{query: query, variables: arguments, shows: contentAndIdentity, finish: func(a *answer) {
				a.enter("space", "traces")
				if arguments["after"] == nil && !at[bool](a.Data, "pageInfo", "hasNextPage") {
					a.Data["totalCount"] = json.Number(strconv.Itoa(len(at[[]any](a.Data, "traces"))))
				}
				switch a.Data["totalCount"] {
				case json.Number("0"):
					a.noteNoMatch()
				case nil:
					a.note("A search by text is not counted, as that is slow. metrics with the same filter counts it.")
				}
				a.turnPage(a.Data, "traces")
			}}
		},
	}
}

// searches reports whether a filter, or one inside it, looks for a text.
func searches(filter any) bool {
	switch filter := filter.(type) {
	case object:
		return filter["text"] != nil || searches(slices.Collect(maps.Values(filter)))
	case []any:
		return slices.ContainsFunc(filter, searches)
	default:
		return false
	}
}

func explainTrace() tool {
	const query = `query($space: ID, $traceId: ID!, $after: String) {
		space(id: $space) {
			id
			trace(traceId: $traceId) {
				...Summary modelCallCount toolCallCount
				findings { kind message durationMs share spans { spanId } }
				timeByKind { kind durationMs share }
				warnings { message spanId }
				scores { explanation source span { spanId } }
				spans(first: 60, after: $after) {
					totalCount pageInfo { hasNextPage endCursor }
					nodes {
						spanId depth name kind offsetMs durationMs selfTimeMs status errorType statusMessage
						modelCall { model } usage { inputTokens outputTokens } cost { usd }
					}
				}
			}
		}
	}` + summaryFragment
	return tool{
		name: "explain_trace", title: "Explain a trace",
		description: "Says where one trace's time and money went. Its findings name the step that dominates, the costliest call, and failed or " +
			"repeated tool calls. It also gives the critical path's time by kind of step, and the steps in tree order. " +
			"A step's selfTimeMs leaves out its children's time.",
		input: only(properties{
			"traceId": text("The OpenTelemetry trace id, as 32 hex digits. The trace may be of any age."),
			"space":   spaceArgument(),
			"after":   afterArgument(),
		}, "traceId"),
		textLength: longText,
		plan: func(arguments object) plan {
			return plan{query: query, variables: arguments, shows: contentAndIdentity, finish: func(a *answer) {
				space := at[string](a.Data, "space", "id")
				if a.enter("space", "trace"); a.Data == nil {
					a.Errors = []failure{{Code: string(fault.BadUserInput), Message: "the token sees no such trace in the space " + space}}
					return
				}
				if a.Data["hasRoot"] == false {
					a.note("The trace's root has not arrived, so the run may be under way and its figures may grow.")
				}
				a.turnPage(at[object](a.Data, "spans"), "spans")
			}}
		},
	}
}

// turnPage puts a note and a cursor in place of a connection's pageInfo, if more follows.
func (a *answer) turnPage(connection object, items string) {
	if at[bool](connection, "pageInfo", "hasNextPage") {
		connection["endCursor"] = at[string](connection, "pageInfo", "endCursor")
		total := cmp.Or(string(at[json.Number](connection, "totalCount")), "the")
		a.note("Cut: this is one page of %s %s. Pass endCursor as `after` for the next.", total, items)
	}
	delete(connection, "pageInfo")
}
