package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"spangraph/auth"
)

type object = map[string]any

// tool turns a call into a GraphQL query, and the query's data into an answer.
type tool struct {
	name, title, description string
	input                    *jsonschema.Schema
	textLength               int // in characters
	// plan gets arguments that fit input.
	plan func(arguments object) plan
}

type plan struct {
	query     string
	variables object
	shows     []auth.Scope // what a token needs in order to see all of the answer
	// finish reworks an answer that has no errors. The graphql tool has none.
	finish func(*answer)
}

func (c Config) add(server *sdk.Server, tool tool) {
	sdk.AddTool(server, &sdk.Tool{
		Name: tool.name, Title: tool.title, Description: tool.description, InputSchema: tool.input,
		Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)},
	}, func(ctx context.Context, request *sdk.CallToolRequest, _ any) (*sdk.CallToolResult, any, error) {
		result, err := c.call(ctx, tool, request.Params.Arguments)
		return result, nil, err
	})
}

func (c Config) call(ctx context.Context, tool tool, rawArguments json.RawMessage) (*sdk.CallToolResult, error) {
	var arguments object
	_ = decode(rawArguments, &arguments) // the SDK has checked them, so they can only be absent
	if arguments == nil {
		arguments = object{}
	}
	plan := tool.plan(arguments)
	answer, err := readAnswer(c.Execute(ctx, plan.query, plan.variables))
	if err != nil {
		return nil, err
	}
	if plan.finish != nil && len(answer.Errors) == 0 {
		plan.finish(answer)
		answer.prune(answer.Data)
	}
	if answer.Data != nil {
		answer.noteGrant(auth.GrantOf(ctx), plan.shows)
	}
	return answer.result(tool.textLength)
}

func (a *answer) result(textLength int) (*sdk.CallToolResult, error) {
	text, err := a.fit(textLength)
	if err != nil {
		return nil, err
	}
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}, IsError: len(a.Errors) > 0}, nil
}

// decode keeps numbers as they were written.
func decode(text []byte, target any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(target)
}

// at gives the value at a path of keys, or T's zero value.
func at[T any](value any, path ...string) T {
	for _, key := range path {
		parent, _ := value.(object)
		value = parent[key]
	}
	found, _ := value.(T)
	return found
}

// attributeFields selects attributes that the caller names. Their keys travel as variables, never as
// part of the query's text.
type attributeFields struct {
	variables    object
	declarations strings.Builder
	keys         map[string]string // by alias
	scores       map[string]bool   // the aliases that are scores
}

func newAttributeFields(variables object) *attributeFields {
	return &attributeFields{variables: variables, keys: map[string]string{}, scores: map[string]bool{}}
}

func (f *attributeFields) declare(key, label string) (alias string) {
	alias = fmt.Sprint("attribute", len(f.keys))
	f.keys[alias], f.variables[alias] = label, key
	fmt.Fprintf(&f.declarations, ", $%s: String!", alias)
	return alias
}

// groupKey gives the selection of a GroupKey, with the attributes of the groupBy variable.
func (f *attributeFields) groupKey() string {
	fields := `time localDate service name kind status errorType model modelFamily requestModel provider dialect finishReason
		tool { name } agent { key name } caller { key name } user { key displayName } conversation { conversationId }`
	for _, reference := range at[[]any](f.variables, "groupBy", "attributes") {
		key, source := at[string](reference, "key"), at[string](reference, "on")
		if source == "" || source == "OWN" {
			fields += fmt.Sprintf(" %[1]s: attribute(key: $%[1]s)", f.declare(key, key))
		} else { // the input schema allows only the enum's values
			fields += fmt.Sprintf(" %[1]s: attribute(key: $%[1]s, on: %s)", f.declare(key, key+" on "+source), source)
		}
	}
	return fields
}

// measures gives a selection of each attribute in the measure variable, and one of each score in the scores variable.
func (f *attributeFields) measures(selection, ofScores string) (fields string) {
	for _, name := range at[[]any](f.variables, "scores") {
		alias := f.declare(at[string](name), at[string](name))
		fields, f.scores[alias] = fields+fmt.Sprintf(" %[1]s: score(name: $%[1]s) { %s }", alias, ofScores), true
	}
	for _, key := range at[[]any](f.variables, "measure") {
		fields += fmt.Sprintf(" %[1]s: attribute(key: $%[1]s) { %s }", f.declare(at[string](key), at[string](key)), selection)
	}
	return fields
}

// rename moves the selected attributes and scores of an object to its fields "attributes" and "scores", under their own keys.
func (f *attributeFields) rename(parent object) {
	parent["attributes"], parent["scores"] = object{}, object{}
	for alias, key := range f.keys {
		if value, selected := parent[alias]; selected {
			at[object](parent, map[bool]string{false: "attributes", true: "scores"}[f.scores[alias]])[key] = value
			delete(parent, alias)
		}
	}
}
