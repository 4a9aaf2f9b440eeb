package graph

import (
	"context"
	"slices"

	"github.com/99designs/gqlgen/graphql"
)

// Selection is some fields of a query, seen through fragments, aliases, @skip and @include.
type Selection struct {
	Fields    []graphql.CollectedField
	operation *graphql.OperationContext
}

// Resolving gives the field that is being resolved.
func Resolving(ctx context.Context) Selection {
	return Selection{[]graphql.CollectedField{graphql.GetFieldContext(ctx).Field}, graphql.GetOperationContext(ctx)}
}

// Siblings gives the field that is being resolved and the others of the same object.
func Siblings(ctx context.Context) Selection {
	operation, field := graphql.GetOperationContext(ctx), graphql.GetFieldContext(ctx)
	selections := operation.Operation.SelectionSet
	for parent := field.Parent; parent != nil; parent = parent.Parent {
		if parent.Field.Field != nil { // the others stand for a place in a list, or for the root
			selections = parent.Field.Selections
			break
		}
	}
	return Selection{graphql.CollectFields(operation, selections, []string{field.Object, "Node"}), operation}
}

// Children gives the fields selected of these.
func (s Selection) Children() Selection {
	children := Selection{operation: s.operation}
	for _, field := range s.Fields {
		children.Fields = append(children.Fields, graphql.CollectFields(s.operation, field.Selections, nil)...)
	}
	return children
}

// Where keeps the fields that pass a test.
func (s Selection) Where(keep func(graphql.CollectedField) bool) Selection {
	s.Fields = slices.DeleteFunc(slices.Clone(s.Fields), func(field graphql.CollectedField) bool { return !keep(field) })
	return s
}

// Get gives the children that have one of the names.
func (s Selection) Get(names ...string) Selection {
	return s.Children().Where(func(field graphql.CollectedField) bool { return slices.Contains(names, field.Name) })
}

// Has reports whether a child has one of the names.
func (s Selection) Has(names ...string) bool { return len(s.Get(names...).Fields) > 0 }

// Only narrows the selection to one of its fields.
func (s Selection) Only(field graphql.CollectedField) Selection {
	return Selection{[]graphql.CollectedField{field}, s.operation}
}

// Argument gives an argument of the first field as it was sent.
func (s Selection) Argument(name string) any {
	return s.Fields[0].ArgumentMap(s.operation.Variables)[name]
}
