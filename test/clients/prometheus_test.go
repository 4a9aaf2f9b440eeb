package clients

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"spangraph/internal/testenv"
	"spangraph/internal/trace"
	"spangraph/test/harness"
)

func TestAlertRulesOverAWeek(t *testing.T) {
	t.Parallel()
	if got := finish(t, program(t, harness.Client{}, "promtool", "test", "rules", "alerts.test.yml")); got.status != 0 {
		t.Errorf("%s%s", got.stdout, got.stderr)
	}
}

func TestPrometheusScrapesTheFigures(t *testing.T) {
	t.Parallel()
	metrics, address := testenv.FreeAddress(t), testenv.FreeAddress(t)
	backend := harness.Embedded(t, append([]string{"--metrics-listen", metrics, "--metrics-space", "sales"}, appFlags...)...)
	var l ledger
	for i := range 20 {
		l.add(run{agent: "support", start: time.Now().Add(-time.Minute), ms: 2000, usd: 4, tools: []toolCall{{"lookup", []trace.Status{trace.StatusOK, trace.StatusError}[i%2]}}})
	}
	for i := range 80 { // more than get labels of their own
		l.add(run{agent: fmt.Sprint("agent \"", i), start: time.Now().Add(-2 * time.Hour), ms: 1000, usd: 0.5})
	}
	l.add(run{agent: "support", model: "no-price", start: time.Now().Add(-2 * time.Hour), ms: 1000})
	backend.Write(t, "hidden", l.Batch)
	l.send(t, backend)

	config := harness.File(t, "prometheus.yml", fmt.Sprintf(`{global: {scrape_interval: 1s, evaluation_interval: 1s}, rule_files: [%q],
  scrape_configs: [{job_name: spangraph, static_configs: [{targets: [%q]}]}]}`, installed(t, "examples/prometheus/alerts.yml"), metrics))
	follow(t, program(t, harness.Client{}, "prometheus", "--config.file", config, "--storage.tsdb.path", t.TempDir(), "--web.listen-address", address, "--log.level", "error"))
	ask := func(expression string) gjson.Result {
		response, err := http.PostForm("http://"+address+"/api/v1/query", url.Values{"query": {expression}})
		if err != nil { // it is still starting
			return gjson.Result{}
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return gjson.GetBytes(body, "data.result")
	}
	for deadline := time.Now().Add(harness.Patience); ask(`ALERTS{alertname=~"AgentsOverDailyBudget|ToolFailing|AgentCostIncomplete"}`).Get("#").Int() != 3; time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the alerts are %s", ask("ALERTS").Raw)
		}
	}
	for expression, want := range map[string]string{
		`sum(spangraph_cost_usd{window="24h"})`:                            "120",
		`sum(spangraph_cost_usd{window="1h"})`:                             "80",
		`count(spangraph_cost_usd{window="24h"})`:                          "51",
		`sum(spangraph_tokens{window="24h"})`:                              "111100",
		`sum(spangraph_model_calls{window="24h"})`:                         "101",
		`spangraph_tool_call_errors{window="1h",tool="lookup"}`:            "10",
		`spangraph_trace_duration_seconds{window="1h",percentile="95"}`:    "2",
		`count(count by (space) ({__name__=~"spangraph_.*",space=~".+"}))`: "1",
	} {
		if got := ask(expression).Get("0.value.1").Str; got != want {
			t.Errorf("%s is %q, want %s", expression, got, want)
		}
	}
	dashboard, err := os.ReadFile(installed(t, "examples/prometheus/grafana.json"))
	panels := gjson.GetBytes(dashboard, "panels.#.targets.0.expr").Array()
	if len(panels) == 0 {
		t.Fatalf("the dashboard has no panels: %v", err)
	}
	for _, panel := range panels {
		if expression := strings.NewReplacer("$space", "sales", "$window", "1h").Replace(panel.Str); ask(expression).Get("#").Int() == 0 {
			t.Errorf("%s shows nothing", expression)
		}
	}
}
