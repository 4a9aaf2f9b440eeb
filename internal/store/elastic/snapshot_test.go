package elastic_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/store/elastic"
	"spangraph/internal/trace"
)

var update = flag.Bool("update", false, "rewrite the ES|QL snapshots in testdata")

// statements gives the distinct ES|QL among the requests, with its parameters written in.
func statements(t *testing.T, requests []recorded, space string) (all []string) {
	t.Helper()
	for _, request := range requests {
		var body struct {
			Query  string
			Params []map[string]string
		}
		if request.path != "/_query" {
			continue
		} else if err := json.Unmarshal(request.body, &body); err != nil {
			t.Fatal(err)
		}
		text := strings.ReplaceAll(body.Query, space, "SPACE")
		for _, param := range slices.Backward(body.Params) {
			for name, value := range param {
				text = strings.ReplaceAll(text, "?"+name, fmt.Sprintf("?%q", value))
			}
		}
		if !slices.Contains(all, text) {
			all = append(all, text)
		}
	}
	slices.Sort(all) // some run side by side
	return all
}

func TestStatementsOfTypicalSelections(t *testing.T) {
	space, p := messySpace(t), newProxy(t, httptest.NewServer)
	s := open(t, elastic.Config{Config: p.config(), PushdownFrom: 1})
	aggregate := func(a query.Aggregate) func() error {
		a.Subject, a.Spaces, a.Range = cmp.Or(a.Subject, query.Spans), []string{space}, hours(24, 48)
		return func() error {
			_, err := s.Aggregate(t.Context(), []query.Aggregate{a})
			return err
		}
	}
	for name, ask := range map[string]func() error{
		"tokens-by-model": aggregate(tokensByModel(space, query.Range{})),
		"tool-calls-by-hour": aggregate(query.Aggregate{
			Filter: query.Is(query.Kind, trace.KindTool), GroupBy: query.Grouping{Fields: []query.Field{query.Tool}, Step: time.Hour},
		}),
		"round-percentiles": aggregate(query.Aggregate{
			Filter: query.Is(query.Kind, trace.KindRound), Measures: query.Measures{Series: []query.Series{{Number: query.Duration, Percentiles: true}}},
		}),
		"cost-by-user": aggregate(query.Aggregate{
			Subject: query.Traces, GroupBy: query.Grouping{Fields: []query.Field{query.User}}, Measures: query.Measures{Cost: true},
		}),
		"page-of-traces": func() error {
			_, err := s.FindTraces(t.Context(), query.Page{Space: space, Range: hours(0, 72), Order: query.Order{By: query.Start, Descending: true}, Limit: 50})
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			if err := ask(); err != nil {
				t.Fatal(err)
			}
			got, file := strings.Join(statements(t, p.take(), space), "\n\n")+"\n", filepath.Join("testdata", name+".esql")
			if *update {
				if err := os.WriteFile(file, []byte(got), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			if want, err := os.ReadFile(file); err != nil || got != string(want) {
				t.Errorf("differs from %s (%v); if that is meant, run with -update:\n%s", file, err, got)
			}
		})
	}
}
