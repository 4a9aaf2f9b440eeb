package elastic

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

// maxRows is where ES|QL cuts a result, without a word. A result of this size is never taken as whole.
const maxRows = 10_000

// startMillis is the ES|QL for a span's start, whether the field is a date or has nanoseconds.
const startMillis = "TO_LONG(TO_DATETIME(@timestamp))"

// statement is an ES|QL query. Values go in as parameters and field names through quote, so that
// users' text stays text.
type statement struct {
	stages []string
	params []object
	filter object
}

func from(m *mapping, filter object, metadata ...string) *statement {
	source := "FROM " + strings.Join(m.streams, ", ")
	if len(metadata) > 0 {
		source += " METADATA " + list(metadata)
	}
	return &statement{stages: []string{source}, filter: filter}
}

func (s *statement) pipe(format string, args ...any) *statement {
	s.stages = append(s.stages, fmt.Sprintf(format, args...))
	return s
}

// values gives the placeholders for a list of values.
func (s *statement) values(values ...string) string {
	placeholders := make([]string, len(values))
	for i, value := range values {
		name := "p" + strconv.Itoa(len(s.params)+1)
		s.params = append(s.params, object{name: value})
		placeholders[i] = "?" + name
	}
	return list(placeholders)
}

func list(items []string) string { return strings.Join(items, ", ") }

// run gives the statement's first maxRows rows.
func (v *view) run(ctx context.Context, s *statement) (*table, error) {
	type result struct {
		IsPartial bool `json:"is_partial"`
		Columns   []struct{ Name string }
		Values    columnValues
	}
	body := object{"query": strings.Join(s.stages, "\n| ") + "\n| LIMIT " + strconv.Itoa(maxRows), "filter": s.filter, "columnar": true}
	if len(s.params) > 0 {
		body["params"] = s.params
	}
	reply, err := call(ctx, v.client, request{method: http.MethodPost, path: "/_query?allow_partial_results=false", body: []any{body}},
		func(reply *result) error {
			if reply.IsPartial || len(reply.Columns) == 0 || len(reply.Values) > len(reply.Columns) {
				return errPartial
			}
			return nil
		})
	if err != nil {
		return nil, err
	}
	t := &table{columns: make(map[string][]any, len(reply.Values))}
	for i, values := range reply.Values {
		t.rows, t.columns[reply.Columns[i].Name] = len(values), values
	}
	return t, nil
}

// runPaged visits every row of a statement whose result has one row for each value of a text column.
func (v *view) runPaged(ctx context.Context, column string, build func() *statement, visit func(t *table, row int)) error {
	for after := ""; ; {
		s := build()
		t, err := v.run(ctx, s.pipe("WHERE %s > %s", column, s.values(after)).pipe("SORT %s", column))
		if err != nil {
			return err
		}
		for row := range t.rows {
			visit(t, row)
		}
		if !t.cut() {
			return nil
		}
		after = t.text(column, t.rows-1)
	}
}

func orElse(value, otherwise string) string {
	return fmt.Sprintf("CASE(%s IS NULL, %s, %[1]s)", value, otherwise)
}
