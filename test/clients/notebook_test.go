package clients

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"spangraph/internal/trace"
	"spangraph/test/harness"
)

// figuresCell is added to the notebook, to hand over its frames.
const figuresCell = `
import json
frames = {"costs": cost_by_user.dropna(axis="columns", how="all"), "cache": cache, "failing": failing, "variants": variants}
figures = {name: json.loads(value.to_json(orient="split")) for name, value in frames.items()}
print(json.dumps(figures | {"spans": [len(spans), int(spans["tokens"].sum()), float(spans["cost_usd"].sum())]}))`

// runNotebook gives the notebook's figures and the number of its plots.
func runNotebook(t *testing.T, client harness.Client) (gjson.Result, int) {
	t.Helper()
	text, err := os.ReadFile(installed(t, "examples/week.ipynb"))
	var notebook object
	if err != nil || json.Unmarshal(text, &notebook) != nil {
		t.Fatalf("cannot read the notebook: %v", err)
	}
	notebook["cells"] = append(notebook["cells"].([]any),
		object{"cell_type": "code", "id": "figures", "metadata": object{}, "execution_count": nil, "outputs": []any{}, "source": figuresCell})
	path := harness.File(t, "week.ipynb", jsonText(t, notebook))

	jupyter := installed(t, ".tools/notebook/bin/jupyter")
	cmd := program(t, client, jupyter, "execute", "--inplace", "--startup_timeout=120", path)
	cmd.Env = append(cmd.Env, "JUPYTER_PREFER_ENV_PATH=1", "PATH="+filepath.Dir(jupyter)+string(os.PathListSeparator)+os.Getenv("PATH"))
	if got := finish(t, cmd); got.status != 0 {
		t.Fatal(got.stderr)
	}
	if text, err = os.ReadFile(path); err != nil {
		t.Fatal(err)
	}
	plots := gjson.GetBytes(text, "cells.#.outputs.#.data.image/png|@flatten").Array()
	return gjson.Parse(gjson.GetBytes(text, `cells.#(id=="figures").outputs.0.text.0`).Str), len(plots)
}

func TestNotebook(t *testing.T) {
	t.Parallel()
	backend := harness.Embedded(t, appFlags...)
	midnight := time.Now().UTC().Truncate(day)
	first, second := midnight.Add(-2*day+time.Hour), midnight.Add(-day+time.Hour)

	var l ledger
	for i := range 1500 {
		lookup := toolCall{"lookup", trace.StatusOK}
		if i%10 == 0 {
			lookup.status = trace.StatusError
		}
		l.add(run{
			agent: "support", model: "house-large", start: first, ms: 1000, usd: 0.002, cached: 750,
			root: trace.Attributes{"user.id": "user-1"}, tools: []toolCall{lookup, {"search", trace.StatusOK}},
		})
	}
	for i := range 120 { // enough for two pages of groups
		l.add(run{agent: "support", start: second, ms: 1000, usd: 0.001, cached: 100, root: trace.Attributes{"user.id": fmt.Sprint("user-", i+1)}})
	}
	// Read as a formula, this model's name would break its plot.
	for i, variant := range []string{"baseline", "baseline", "candidate", "candidate"} {
		l.add(run{
			agent: "shop", model: "house-trial $_$", start: second, ms: []int{900, 1100, 500, 700}[i], usd: []float64{0.5, 0.5, 0.125, 0.125}[i],
			root: trace.Attributes{"app.variant": variant, "app.case": "tents", "app.check_passed": i < 3},
		})
	}
	l.add(run{agent: "support", start: midnight.Add(-8 * day), ms: 1000, usd: 100}) // before the week
	l.send(t, backend)

	t.Run("with traces", func(t *testing.T) {
		got, plots := runNotebook(t, backend.Reader(t, "sales"))
		if plots != 4 {
			t.Errorf("%d plots, want 4", plots)
		}
		harness.Expect(t, got.Get("costs.[columns,index.#,index.0,data.0,index.1,data.1,data.120]"), []any{
			[]string{first.Format(time.DateOnly), second.Format(time.DateOnly)}, 121,
			"user-1", []any{3, 0.001}, "no user", []any{nil, 1.25}, []any{nil, 0.001},
		})
		harness.Expect(t, got.Get("cache.[index,data]"),
			`[["house-large", "house-small", "house-trial $_$"], [[1500, 1500000, 1125000, 0.75], [120, 120000, 12000, 0.1], [4, 4000, 0, 0]]]`)
		harness.Expect(t, got.Get("failing.[index,data]"), `[["lookup"], [[1500, 150, 0.1]]]`)
		// With two runs a side and equal spreads, the margin is t(0.975, 2) = 4.302653 standard errors of 141.4214 ms.
		harness.Expect(t, got.Get("variants.[index,data.0.0,data.0.1,data.0.7,data.0.8,data.0.9,data.0.11]"),
			`[["tents"], 0.5, 0.125, -400, -1008.48698, 208.48698, 0.5]`)
		harness.Expect(t, got.Get("spans"), []any{1500*4 + 124*2, 1624 * 1100, 3 + 0.12 + 1.25})
	})
	t.Run("in an empty space", func(t *testing.T) {
		got, plots := runNotebook(t, backend.Reader(t, "empty"))
		harness.Expect(t, got.Get("[spans,failing.data,variants.data]"), `[[0, 0, 0], [], []]`)
		if plots != 0 {
			t.Errorf("%d plots of nothing", plots)
		}
	})
}

func jsonText(t *testing.T, value any) string {
	t.Helper()
	encoded, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded)
}
