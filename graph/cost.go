package graph

import (
	"strings"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"spangraph/internal/fault"
)

// A query costs 1 for each field and argument value, as many times as full pages would repeat it, and
// readCost for each question that it puts to the store.
const (
	readCost = 20_000
	// What cannot be known before the query runs is guessed. The limits on the response hold regardless.
	guessedItems   = 3
	guessedBuckets = 20
)

type reads int

const (
	noRead        reads = iota // or one that all fields of an object share
	oneRead                    // for all parents together
	readPerParent              // a store cannot page several lists in one request
)

func readsOf(field *ast.Field) reads {
	switch parent := field.ObjectDefinition.Name; parent + "." + field.Name {
	case "Agent.traces", "User.traces", "Tool.spans", "Cause.examples", "Insight.examples":
		return readPerParent
	case "Query.spaces", "Query.node", "Mutation.clearSpace", "Mutation.putScore", "Mutation.deleteScore", "Space.scoreNames", "Trace.diff", "Conversation.agents", "Conversation.traces", "Conversation.export":
		return oneRead
	default:
		if field.Definition.Arguments.ForName("range") != nil || parent == "Space" && len(field.Definition.Arguments) > 0 {
			return oneRead
		}
		return noRead
	}
}

type estimate struct {
	limits    Limits
	operation *graphql.OperationContext
	arguments arguments
}

// costOf estimates an operation whose shape has been checked, and refuses one beyond the budget.
func costOf(operation *graphql.OperationContext, schema *ast.Schema, limits Limits) (int, error) {
	e := estimate{limits, operation, arguments{schema: schema, variables: operation.Variables}}
	cost, err := e.selections(operation.Operation.SelectionSet, 1)
	if err == nil && cost > float64(limits.Cost) {
		return 0, fault.New(fault.LimitExceeded,
			"the query's cost of %.0f is over the cost limit of %d; lower `first` on nested lists, or select fewer fields", cost, limits.Cost)
	}
	return int(cost), err
}

// selections works in floats, which nested pages cannot overflow.
func (e *estimate) selections(selections ast.SelectionSet, parents float64) (cost float64, err error) {
	for _, field := range graphql.CollectFields(e.operation, selections, nil) {
		arguments, values, err := e.arguments.of(field.Field)
		if err != nil {
			return 0, err
		}
		below, err := e.selections(field.Selections, parents*e.repeats(field.Field, arguments))
		if err != nil {
			return 0, err
		}
		cost += below + parents*float64(1+values) // gqlgen reads the arguments anew for each parent
		switch readsOf(field.Field) {
		case oneRead:
			cost += readCost
		case readPerParent:
			cost += readCost * parents
		case noRead:
		}
	}
	return cost, nil
}

// repeats gives how many times a field repeats its selections. The size of a page is put on the
// field that has `first`, not on the list inside.
func (e *estimate) repeats(field *ast.Field, arguments map[string]any) float64 {
	if given, paged := arguments["first"]; paged {
		first, err := graphql.UnmarshalInt(given)
		if err != nil || first < 1 || first > e.limits.MaxFirst(field.Definition.Type.Name()) {
			return 1 // empty, or refused by its resolver
		}
		if grouping, _ := arguments["groupBy"].(map[string]any); grouping["interval"] != nil {
			return float64(min(first*guessedBuckets, e.limits.MetricRows))
		}
		return float64(first)
	}
	parent := field.ObjectDefinition.Name
	if field.Definition.Type.Elem == nil || parent == "Metrics" || parent == "Explanation" || strings.HasSuffix(parent, "Connection") {
		return 1
	}
	return guessedItems
}
