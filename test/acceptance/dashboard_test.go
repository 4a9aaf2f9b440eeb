package acceptance

import (
	"cmp"
	"io"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"spangraph/internal/corpus"
	"spangraph/internal/testenv"
	"spangraph/test/harness"
)

// A panel maps each point's label, and its hour if it has one, to its value. Durations are in
// seconds, and points without data are left out. A dashboard has its panels by number, from 1.
type (
	panel     map[string]float64
	dashboard [27]panel
)

var percentilePanels = []int{9, 15}

func point(label string, hour time.Time) string {
	return label + " " + hour.UTC().Truncate(time.Hour).Format(time.RFC3339)
}

func single(value float64) panel { return panel{point("", time.Time{}): value} }

func TestDashboardEqualsPlainESQLOnCleanSpans(t *testing.T) {
	t.Parallel()
	// Over three days, the ES|QL's 75 buckets and the API's AUTO both come to an hour.
	options := corpus.Options{Space: testenv.Space(t), Spans: 15_000, Days: 3, End: corpusEnd}
	within := between(corpusEnd.Add(-3*day), corpusEnd)
	embedded, elasticsearch := harness.Embedded(t), harness.Elasticsearch(t)
	ledger := fill(t, embedded, options)
	fill(t, elasticsearch, options)

	want, truth := dashboardByESQL(t, options.Space, within), dashboardOfLedger(ledger, corpusEnd)
	for _, number := range percentilePanels {
		want[number] = truth[number] // Elasticsearch's own are approximate
	}
	for name, backend := range map[string]*harness.Backend{"embedded": embedded, "elasticsearch": elasticsearch} {
		t.Run(name, func(t *testing.T) {
			reply := backend.Reader(t, options.Space).With(object{"space": options.Space, "range": within}).Query(t, operation(t, "dashboard.graphql"))
			expectDashboard(t, reply, want)
			if rows := len(reply.Get("space.tokens.rows").Array()); rows != 6*72 {
				t.Errorf("got %d rows for 6 models over 72 hours, gaps included", rows)
			}
		})
	}
}

func expectDashboard(t *testing.T, reply gjson.Result, want dashboard) {
	t.Helper()
	got := dashboardOfReply(reply.Get("space"))
	for number := 1; number < len(want); number++ {
		tolerance := 1e-9
		if slices.Contains(percentilePanels, number) {
			tolerance = 0.01
		}
		if len(want[number]) == 0 || len(got[number]) != len(want[number]) {
			t.Errorf("panel %d has %d points, want %d", number, len(got[number]), len(want[number]))
		}
		for key, value := range want[number] {
			if math.Abs(got[number][key]-value) > tolerance*value {
				t.Errorf("panel %d at %q: got %v, want %v", number, key, got[number][key], value)
				break
			}
		}
	}
}

func dashboardOfReply(space gjson.Result) (d dashboard) {
	total := func(aggregate, figure string) float64 { return space.Get(aggregate + ".total." + figure).Float() }
	rows := func(aggregate, label, figure string, unit float64) panel {
		points := panel{}
		for _, row := range space.Get(aggregate + ".rows").Array() {
			if value := row.Get("stats." + figure).Float(); value != 0 {
				points[point(row.Get("key."+label).Str, row.Get("key.time").Time())] = value / unit
			}
		}
		return points
	}
	d[1], d[2], d[3] = single(total("tokens", "usage.inputTokens")), single(total("tokens", "usage.outputTokens")), single(total("tokens", "count"))
	d[4] = rows("tokens", "requestModel", "usage.totalTokens", 1)
	d[5], d[6] = rows("requestsByModel", "requestModel", "count", 1), rows("requestsByProvider", "provider", "count", 1)
	for first, aggregate := range map[int]string{7: "rounds", 13: "agentRuns"} {
		d[first] = single(total(aggregate, "count"))
		for i, figure := range []string{"mean", "p95", "max"} {
			d[first+1+i] = single(total(aggregate, "durationMs."+figure) / 1000)
		}
		d[first+4], d[first+5] = rows(aggregate+"OverTime", "agent.key", "count", 1), rows(aggregate+"OverTime", "agent.key", "durationMs.mean", 1000)
	}
	d[19], d[20], d[21] = single(total("toolCalls", "count")), single(total("toolCalls", "errorCount")), single(1-total("toolCalls", "errorRate"))
	d[22] = single(total("toolCalls", "durationMs.mean") / 1000)
	d[23], d[24] = rows("toolCallsOverTime", "name", "count", 1), rows("toolStatusOverTime", "status", "count", 1)
	d[25] = rows("topTools", "name", "count", 1)
	d[26] = d[25]
	return d
}

// dashboardByESQL runs dashboard.esql. A row holds the value, then the label and the bucket if it has them.
func dashboardByESQL(t *testing.T, space string, within object) (d dashboard) {
	t.Helper()
	number := 0
	for line := range strings.Lines(operation(t, "dashboard.esql")) {
		if strings.HasPrefix(line, "//") {
			continue
		}
		number++
		d[number] = panel{}
		reply := elasticsearchRequest(t, http.MethodPost, "/_query", jsonText(object{
			"query":  "FROM traces-agent_builder.otel-" + space + " | WHERE @timestamp >= ?from AND @timestamp < ?to | " + line,
			"params": []object{{"from": within["from"]}, {"to": within["to"]}},
		}))
		for _, row := range reply.Get("values").Array() {
			value, label, hour := row.Get("0").Float(), "", time.Time{}
			for i, cell := range row.Array()[1:] {
				switch column := reply.Get("columns." + strconv.Itoa(i+1)); {
				case column.Get("type").Str == "date":
					hour = cell.Time()
				case column.Get("name").Str == "status.code":
					label = strings.ToUpper(cell.Str)
				case cell.Type == gjson.Number: // the failures, beside all calls
					value = 1 - cell.Float()/value
				default:
					label = cell.Str
				}
			}
			d[number][point(label, hour)] = value
		}
	}
	return d
}

func elasticsearchRequest(t *testing.T, method, path, body string) gjson.Result {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, testenv.Elasticsearch(t)+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s %s: %v %s", method, path, err, reply)
	}
	return gjson.ParseBytes(reply)
}

// samples holds the values behind each point of a panel.
type samples map[string][]float64

func (s samples) panel(reduce func([]float64) float64) panel {
	points := panel{}
	for key, values := range s {
		points[key] = reduce(values)
	}
	return points
}

func count(values []float64) float64 { return float64(len(values)) }

func sum(values []float64) (total float64) {
	for _, value := range values {
		total += value
	}
	return total
}

func mean(values []float64) float64 { return sum(values) / count(values) }

func p95(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[(95*len(values)+99)/100-1]
}

func dashboardOfLedger(ledger []corpus.Round, end time.Time) (d dashboard) {
	series := map[string]samples{}
	note := func(name, label string, overTime bool, of corpus.Timing, value float64) {
		if !of.Start.Before(end) {
			return
		}
		key := point(label, time.Time{})
		if overTime {
			key = point(label, of.Start)
		}
		if series[name] == nil {
			series[name] = samples{}
		}
		series[name][key] = append(series[name][key], value)
	}
	for _, round := range ledger {
		note("rounds", "", false, round.Timing, round.Duration.Seconds())
		note("rounds over time", "", true, round.Timing, round.Duration.Seconds())
		for _, call := range round.Calls {
			note("input", "", false, call.Timing, float64(call.Input))
			note("output", "", false, call.Timing, float64(call.Output))
			note("tokens", call.Model, true, call.Timing, float64(call.Input+call.Output))
			note("models", call.Model, false, call.Timing, 1)
			note("providers", call.Provider, false, call.Timing, 1)
		}
		for _, run := range round.Runs {
			note("runs", "", false, run.Timing, run.Duration.Seconds())
			note("runs over time", run.Agent, true, run.Timing, run.Duration.Seconds())
		}
		for _, use := range round.Tools {
			status, succeeded := "OK", 1.0
			if use.Failed {
				status, succeeded = "ERROR", 0
			}
			note("tools", "", false, use.Timing, use.Duration.Seconds())
			note("successes", "", false, use.Timing, succeeded)
			note("failures", "", false, use.Timing, 1-succeeded)
			note("tools over time", "execute_tool "+use.Tool, true, use.Timing, 1)
			note("statuses", status, true, use.Timing, 1)
			note("names", "execute_tool "+use.Tool, false, use.Timing, 1)
		}
	}

	d[1], d[2], d[3] = series["input"].panel(sum), series["output"].panel(sum), series["input"].panel(count)
	d[4], d[5], d[6] = series["tokens"].panel(sum), series["models"].panel(count), series["providers"].panel(count)
	for first, name := range map[int]string{7: "rounds", 13: "runs"} {
		all, overTime := series[name], series[name+" over time"]
		copy(d[first:], []panel{all.panel(count), all.panel(mean), all.panel(p95), all.panel(slices.Max), overTime.panel(count), overTime.panel(mean)})
	}
	d[19], d[20], d[21], d[22] = series["tools"].panel(count), series["failures"].panel(sum), series["successes"].panel(mean), series["tools"].panel(mean)
	d[23], d[24] = series["tools over time"].panel(count), series["statuses"].panel(count)
	top := series["names"].panel(count)
	byCount := func(a, b string) int { return cmp.Or(cmp.Compare(top[b], top[a]), cmp.Compare(a, b)) }
	for _, name := range slices.SortedFunc(maps.Keys(top), byCount)[15:] {
		delete(top, name)
	}
	d[25], d[26] = top, top
	return d
}
