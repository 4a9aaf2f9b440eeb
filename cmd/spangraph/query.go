package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

type queryCommand struct {
	Document  string            `arg:"" help:"The document, or a file that holds it. - is standard input."`
	Var       map[string]string `env:"-" mapsep:"none" placeholder:"NAME=TEXT" help:"A variable that is text. Repeats."`
	Variables string            `env:"-" placeholder:"JSON" help:"Variables of any type, as a JSON object."`
	Operation string            `env:"-" placeholder:"NAME" help:"The operation to run, if the document has several."`
	remoteFlags
}

func (*queryCommand) Help() string {
	return `It prints the response as JSON, and fails if that has errors.

    spangraph query '{ spaces { id } }'
    spangraph query cost.graphql --var space=sales --variables '{"first": 10}'`
}

func (c *queryCommand) Run(ctx context.Context) error {
	document, err := c.text()
	if err != nil {
		return err
	}
	variables := map[string]json.RawMessage{}
	if c.Variables != "" && (json.Unmarshal([]byte(c.Variables), &variables) != nil || variables == nil) {
		return errors.New("--variables must be a JSON object")
	}
	for name, text := range c.Var {
		variables[name], _ = json.Marshal(text) // texts always can be
	}
	request, _ := json.Marshal(map[string]any{"query": document, "variables": variables, "operationName": c.Operation}) // it is text and JSON
	response, err := c.call(ctx, "/graphql", nil, bytes.NewReader(request))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var answer json.RawMessage
	var failures graphQLErrors
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || json.Unmarshal(answer, &failures) != nil {
		return fmt.Errorf("%s gave no whole GraphQL response", c.URL)
	}
	out := json.NewEncoder(os.Stdout)
	out.SetIndent("", "  ")
	out.SetEscapeHTML(false)
	return errors.Join(out.Encode(answer), failures.joined())
}

func (c *queryCommand) text() (string, error) {
	if strings.Contains(c.Document, "{") {
		return c.Document, nil
	}
	source, err := openInput(c.Document)
	if err != nil {
		return "", err
	}
	defer source.Close()
	text, err := io.ReadAll(transform.NewReader(source, unicode.BOMOverride(transform.Nop)))
	return string(text), err
}
