package graph

import (
	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"spangraph/internal/fault"
)

// checkConditions refuses null for the `if` of @skip or @include. Validation lets that through for a
// variable with a default, and gqlgen then panics.
func checkConditions(operation *graphql.OperationContext, selections ast.SelectionSet) error {
	for _, selection := range selections {
		var directives ast.DirectiveList
		var below ast.SelectionSet
		switch s := selection.(type) {
		case *ast.Field:
			directives, below = s.Directives, s.SelectionSet
		case *ast.InlineFragment:
			directives, below = s.Directives, s.SelectionSet
		case *ast.FragmentSpread:
			directives, below = s.Directives, s.Definition.SelectionSet
		}
		for _, directive := range directives {
			if test := directive.Arguments.ForName("if"); test != nil && test.Value.Kind == ast.Variable && operation.Variables[test.Value.Raw] == nil {
				return fault.New(fault.BadUserInput, "$%.60s is null, but @%s needs true or false", test.Value.Raw, directive.Name)
			}
		}
		if err := checkConditions(operation, below); err != nil {
			return err
		}
	}
	return nil
}
