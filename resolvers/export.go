package resolvers

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/validator"

	"spangraph/graph/generated"
	"spangraph/graph/model"
	"spangraph/internal/access"
	"spangraph/internal/export"
	"spangraph/internal/fault"
	"spangraph/internal/query"
)

const maxExportAttributes = 50

var exportParameters = []string{"space", "of", "format", "from", "to", "timeZone", "filter", "attribute"}

// ExportRequest reads the parameters of an export, whose range and filter are the API's.
func ExportRequest(reader *access.Reader, parameters url.Values) (r export.Request, err error) {
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		if !slices.Contains(exportParameters, name) || len(parameters[name]) > 1 && name != "attribute" {
			return r, fault.New(fault.BadUserInput, "the parameter %.50q is unknown or repeated; there are %s", name, strings.Join(exportParameters, ", "))
		}
	}
	r = export.Request{Of: cmp.Or(parameters.Get("of"), export.Spans), Format: cmp.Or(parameters.Get("format"), export.CSV)}
	switch {
	case !slices.Contains([]string{export.Spans, export.Traces, export.Scores}, r.Of):
		return r, fault.New(fault.BadUserInput, "`of` must be spans, traces or scores")
	case export.MediaTypes[r.Format] == "":
		return r, fault.New(fault.BadUserInput, "`format` must be csv or parquet")
	}
	if r.Space, err = chosenSpace(reader, model.Text(parameters.Get("space"))); err != nil {
		return r, err
	}
	c := chooser{time.Now()}
	if r.Of == export.Spans {
		r.Filter, err = inputOf("SpanFilter", parameters.Get("filter"), c.spanFilter)
	} else {
		r.Filter, err = inputOf("TraceFilter", parameters.Get("filter"), c.traceFilter)
	}
	if err != nil {
		return r, err
	}
	edges, _ := json.Marshal(map[string]*string{ // texts always can be
		"from": edgeText(parameters.Get("from")), "to": edgeText(parameters.Get("to")), "timeZone": model.Text(parameters.Get("timeZone")),
	})
	if r.Range, err = inputOf("TimeRange", string(edges), func(within *model.TimeRange) (query.Range, error) { return c.timeRange(within, r.Filter) }); err != nil {
		return r, err
	}
	r.Attributes, err = exportAttributes(r.Of, parameters["attribute"])
	return r, err
}

// edgeText restores the plus of an offset, which a URL that was typed by hand turns into a blank.
func edgeText(text string) *string { return model.Text(strings.ReplaceAll(text, " ", "+")) }

func exportAttributes(of string, names []string) (attributes []query.Attribute, err error) {
	switch {
	case len(names) > 0 && of == export.Scores:
		return nil, fault.New(fault.BadUserInput, "scores have no attributes; export the traces with them, and join on trace_id")
	case len(names) > maxExportAttributes:
		return nil, fault.New(fault.LimitExceeded, "more than the limit of %d attributes; export them in parts", maxExportAttributes)
	}
	for _, name := range names {
		attribute := query.Attribute{Key: name, On: query.Own}
		if on, key, found := strings.Cut(name, ":"); found && model.AttributeSource(strings.ToUpper(on)).IsValid() {
			attribute = query.Attribute{Key: key, On: query.Source(strings.ToUpper(on))}
		}
		attributes = query.With(attributes, attribute)
	}
	return attributes, nil
}

// inputOf reads JSON as a variable of one of the schema's input types would be read.
func inputOf[Input, Result any](typeName, text string, convert func(*Input) (Result, error)) (none Result, err error) {
	var value any
	decoder := json.NewDecoder(strings.NewReader(cmp.Or(text, "null")))
	if decoder.UseNumber(); decoder.Decode(&value) != nil || decoder.More() {
		return none, fault.New(fault.BadUserInput, "the filter must be a %s in JSON", typeName)
	}
	schema := generated.NewExecutableSchema(generated.Config{}).Schema()
	variable := &ast.VariableDefinition{Variable: typeName, Type: ast.NamedType(typeName, nil), Definition: schema.Types[typeName]}
	coerced, err := validator.VariableValues(schema, &ast.OperationDefinition{VariableDefinitions: ast.VariableDefinitionList{variable}}, map[string]any{typeName: value})
	var input *Input
	if err == nil {
		encoded, _ := json.Marshal(coerced[typeName]) // it was JSON
		err = json.Unmarshal(encoded, &input)
	}
	if err != nil {
		return none, fault.New(fault.BadUserInput, "not a valid %s: %.300s", typeName, strings.TrimPrefix(err.Error(), "input: variable."))
	}
	return convert(input)
}
