package mcp

import (
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/vektah/gqlparser/v2/ast"

	"spangraph/graph/generated"
)

// The tools' arguments are described from the API's own input types, so the two cannot drift apart.
var schema = generated.NewExecutableSchema(generated.Config{}).Schema()

type properties = map[string]*jsonschema.Schema

// only allows no other properties, so that a misspelt one is refused rather than ignored.
func only(allowed properties, required ...string) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "object", Properties: allowed, Required: required, AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}}}
}

func text(description string) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "string", Description: description}
}

func spaceArgument() *jsonschema.Schema {
	return text("The space to read. Leave out for the token's only space, or `default` if it has several.")
}

func rangeArgument(description string) *jsonschema.Schema {
	return inputType("TimeRange", description+" A time is `now`, `now-24h` (s, m, h, d or w), a date such as 2026-05-11, or RFC 3339.")
}

func firstArgument(items string, standard, most float64) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "integer", Minimum: new(1.0), Maximum: &most, Description: fmt.Sprintf("How many %s to give. The default is %g.", items, standard)}
}

func afterArgument() *jsonschema.Schema {
	return text("The `endCursor` of an earlier call with the same arguments, for the next page.")
}

func measureArgument() *jsonschema.Schema {
	return &jsonschema.Schema{
		Type: "array", Items: &jsonschema.Schema{Type: "string"}, MaxItems: new(10),
		Description: "Keys of numeric or boolean attributes to measure too, such as whether a check passed.",
	}
}

func scoresArgument() *jsonschema.Schema {
	return &jsonschema.Schema{Type: "array", Items: text(""), MaxItems: new(10), Description: "Names of scores to measure too. describe_space lists them."}
}

// filterArgument describes the filters in words. They nest, and not every assistant takes a recursive JSON Schema.
func filterArgument(description string) *jsonschema.Schema {
	description += " All fields must hold, and a list matches any of its items."
	for _, name := range []string{"TraceFilter", "SpanFilter", "AttributeFilter", "ScoreFilter", "NumberRange"} {
		var fields []string
		for _, field := range schema.Types[name].Fields {
			fields = append(fields, field.Name+": "+signature(field.Type))
		}
		description += fmt.Sprintf("\n%s {%s}", name, strings.Join(fields, ", "))
	}
	return &jsonschema.Schema{Type: "object", Description: description}
}

func signature(of *ast.Type) string {
	if of.Elem != nil {
		return "[" + signature(of.Elem) + "]"
	}
	var names []string
	for _, value := range schema.Types[of.NamedType].EnumValues {
		names = append(names, value.Name)
	}
	if names == nil {
		return of.NamedType
	}
	return strings.Join(names, "|")
}

// inputType translates a GraphQL input type that holds only text, booleans, enums, lists and other such types.
func inputType(name, description string) *jsonschema.Schema {
	definition, translated := schema.Types[name], text("")
	if name == "Boolean" {
		translated.Type = "boolean"
	}
	for _, value := range definition.EnumValues {
		translated.Enum = append(translated.Enum, value.Name)
	}
	if definition.Kind == ast.InputObject {
		translated = only(properties{})
	}
	for _, field := range definition.Fields {
		property := inputType(field.Type.Name(), field.Description)
		if field.Type.Elem != nil {
			property = &jsonschema.Schema{Type: "array", Items: inputType(field.Type.Name(), ""), Description: field.Description}
		}
		if field.DefaultValue != nil {
			property.Description += " The default is " + field.DefaultValue.Raw + "."
		} else if field.Type.NonNull {
			translated.Required = append(translated.Required, field.Name)
		}
		translated.Properties[field.Name] = property
	}
	translated.Description = description
	return translated
}
