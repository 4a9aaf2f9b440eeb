package graph

import (
	"reflect"

	"github.com/vektah/gqlparser/v2/ast"

	"spangraph/internal/fault"
)

const (
	maxArgumentDepth  = 16      // of input objects, such as filters
	maxArgumentValues = 200_000 // in all, counting a variable each time that it is used
	bytesPerValue     = 64      // long text counts as several values
)

// arguments measures the arguments of an operation, and refuses those that validation lets through
// but gqlgen cannot read.
type arguments struct {
	schema    *ast.Schema
	variables map[string]any
	values    int
}

// of gives a field's arguments and how many values they hold.
func (a *arguments) of(field *ast.Field) (byName map[string]any, values int, err error) {
	before := a.values
	for _, argument := range field.Arguments {
		if _, given := a.variables[argument.Value.Raw]; argument.Value.Kind == ast.Variable && !given {
			continue
		}
		value, err := argument.Value.Value(a.variables)
		if err != nil {
			return nil, 0, fault.Wrap(err, fault.BadUserInput, "the argument %s holds a number that is out of range", argument.Name)
		}
		if err := a.walk(argument.Name, value, field.Definition.Arguments.ForName(argument.Name).Type, 0); err != nil {
			return nil, 0, err
		}
	}
	return field.ArgumentMap(a.variables), a.values - before, nil
}

func (a *arguments) walk(name string, value any, declared *ast.Type, depth int) error {
	text, _ := value.(string)
	if a.values += 1 + len(text)/bytesPerValue; a.values > maxArgumentValues {
		return fault.New(fault.LimitExceeded, "the arguments hold more than the limit of %d values; split the query up", maxArgumentValues)
	}
	definition := a.schema.Types[declared.Name()]
	switch reflected := reflect.ValueOf(value); {
	case value == nil && declared.NonNull:
		return fault.New(fault.BadUserInput, "%s cannot be null", name)
	case reflected.Kind() == reflect.Slice && declared.Elem != nil:
		for i := range reflected.Len() {
			if err := a.walk(name, reflected.Index(i).Interface(), declared.Elem, depth); err != nil {
				return err
			}
		}
	case reflected.Kind() == reflect.Map && definition.Kind == ast.InputObject:
		return a.walkObject(value.(map[string]any), definition, depth+1)
	case reflected.Kind() == reflect.Map, reflected.Kind() == reflect.Slice:
		return fault.New(fault.BadUserInput, "%s takes a single text, number or boolean here, not a list or an object", name)
	case value != nil && definition.Kind == ast.Enum && definition.EnumValues.ForName(text) == nil:
		return fault.New(fault.BadUserInput, "%.60q is not a %s: write its values in upper case", text, definition.Name)
	}
	return nil
}

func (a *arguments) walkObject(object map[string]any, definition *ast.Definition, depth int) error {
	if depth > maxArgumentDepth {
		return fault.New(fault.LimitExceeded, "a filter is nested beyond the limit of %d levels; flatten it", maxArgumentDepth)
	}
	for _, field := range definition.Fields {
		if value, given := object[field.Name]; given {
			if err := a.walk(field.Name, value, field.Type, depth); err != nil {
				return err
			}
		}
	}
	return nil
}
