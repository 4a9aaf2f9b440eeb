package client

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

// MaxRows is where ES|QL cuts a result, without a word. A cluster can be set to cut sooner: see RowCap.
const MaxRows = 10_000

// StartMillis is the ES|QL for a document's time, whether the field is a date or has nanoseconds.
const StartMillis = "TO_LONG(TO_DATETIME(@timestamp))"

// Statement is an ES|QL query. Values go in as parameters and field names through Quote, so that
// users' text stays text.
type Statement struct {
	stages []string
	params []Object
	filter Object
}

// From starts a statement on streams that exist, and whose names were checked.
func From(streams []string, filter Object, metadata ...string) *Statement {
	source := "FROM " + List(streams)
	if len(metadata) > 0 {
		source += " METADATA " + List(metadata)
	}
	return &Statement{stages: []string{source}, filter: filter}
}

// Pipe adds a stage.
func (s *Statement) Pipe(format string, args ...any) *Statement {
	s.stages = append(s.stages, fmt.Sprintf(format, args...))
	return s
}

// Values gives the placeholders for a list of values.
func (s *Statement) Values(values ...string) string {
	placeholders := make([]string, len(values))
	for i, value := range values {
		name := "p" + strconv.Itoa(len(s.params)+1)
		s.params = append(s.params, Object{name: value})
		placeholders[i] = "?" + name
	}
	return List(placeholders)
}

// List joins expressions.
func List(items []string) string { return strings.Join(items, ", ") }

// Quote gives the ES|QL for a field's name.
func Quote(field string) string { return "`" + strings.ReplaceAll(field, "`", "``") + "`" }

// OrElse is COALESCE, which works row by row and so takes several times as long.
func OrElse(value, otherwise string) string {
	return fmt.Sprintf("CASE(%s IS NULL, %s, %[1]s)", value, otherwise)
}

// Run gives the statement's first rows. Only a count, or RowCap, can tell whether they are all.
func (c *Client) Run(ctx context.Context, s *Statement) (*Table, error) {
	body := Object{"query": strings.Join(s.stages, "\n| ") + "\n| LIMIT " + strconv.Itoa(MaxRows), "columnar": true}
	if s.filter != nil {
		body["filter"] = s.filter
	}
	if len(s.params) > 0 {
		body["params"] = s.params
	}
	return call(ctx, c, Request{Method: http.MethodPost, Path: "/_query?allow_partial_results=false", Body: []any{body}}, readTable)
}

// RowCap finds out how many rows the cluster gives at most. Reading that setting would need a privilege.
func (c *Client) RowCap(ctx context.Context) (int, error) {
	const side = 100
	list := "[0" + strings.Repeat(",0", side-1) + "]"
	t, err := c.Run(ctx, new(Statement).Pipe("ROW a = %s, b = %[1]s", list).Pipe("MV_EXPAND a").Pipe("MV_EXPAND b").Pipe("KEEP a"))
	if err != nil {
		return 0, err
	}
	return max(t.Rows, 1), nil
}
