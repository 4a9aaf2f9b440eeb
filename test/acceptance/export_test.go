package acceptance

import (
	"encoding/csv"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"spangraph/internal/testenv"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
	"spangraph/test/harness"
)

func TestExport(t *testing.T) {
	start := time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)
	priced := oneCall("priced", start, trace.Attributes{"app.team": "=cmd|' /C calc'!A0", "user.id": "u", "gen_ai.conversation.id": "c"})
	priced.Records[1].Attributes["gen_ai.usage.cost"] = 0.25
	priced.add(priced.Records[0].SpanID, "TOOL", "Größe,\n\"x\";@SUM(1)", 900, 950)
	priced.Logs = []trace.Log{dialect.LogOf(&trace.Score{Target: trace.Target{TraceID: priced.id}, Name: "quality", Value: new(-0.5), Explanation: "-1+1", Time: start})}
	unknown := newRun("unknown", start.Add(time.Minute))
	unknown.add("ffffffffffffffff", "LLM", "small", 0, 10)
	const day = "from=2026-03-02&to=2026-03-02T23:00:00+01:00"

	harness.EachStore(t, nil, func(t *testing.T, backend *harness.Backend) {
		space := testenv.Space(t)
		backend.Write(t, space, priced.Batch, priced.Batch, unknown.Batch)
		client := backend.Reader(t, space)
		expect := func(parameters string, columns []string, want ...string) {
			t.Helper()
			status, body := client.Export(t, day+"&"+parameters)
			text, marked := strings.CutPrefix(body, "\uFEFF")
			records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
			if status != http.StatusOK || err != nil || !marked {
				t.Fatalf("%s: %d, %v: %s", parameters, status, err, body)
			}
			var got []string
			for _, record := range records[1:] {
				var cells []string
				for _, column := range columns {
					cells = append(cells, record[slices.Index(records[0], column)])
				}
				got = append(got, strings.Join(cells, " / "))
			}
			if slices.Sort(got); !slices.Equal(got, want) {
				t.Errorf("%s:\ngot  %q\nwant %q", parameters, got, want)
			}
		}
		expect("of=spans", []string{"start_time", "kind", "parent_span_id", "duration_ms", "input_tokens", "cost_usd", "unknown_calls", "tool"},
			"2026-03-02T12:00:00.000Z / MODEL / 0000000000000001 / 900 / 800 / 0.25 / 0 / ",
			"2026-03-02T12:00:00.000Z / ROUND /  / 1000 /  /  /  / ",
			"2026-03-02T12:00:00.900Z / TOOL / 0000000000000001 / 50 /  /  /  / Größe,\n\"x\";'@SUM(1)",
			"2026-03-02T12:01:00.000Z / MODEL / ffffffffffffffff / 10 /  /  / 1 / ")
		expect("attribute=inherited:app.team&filter="+url.QueryEscape(`{"kind":"MODEL","totalTokens":{"gt":1},"endedAfter":"2026-01-01"}`),
			[]string{"inherited.app.team", "user_key", "conversation_id"}, "'=cmd|' /C calc'!A0 / "+hashed("u")+" / c")
		expect("of=traces&filter="+url.QueryEscape(`{"attributes":[{"key":"user.id","equals":"u"}]}`), []string{"trace_id", "output_tokens", "tool_calls"}, priced.id+" / 100 / 1")
		expect("of=scores", []string{"trace_id", "name", "value", "explanation"}, priced.id+" / quality / -0.5 / '-1+1")
		expect("of=traces&filter="+url.QueryEscape(`{"name":[]}`), nil)

		_, body := client.Export(t, day+"&format=parquet")
		type row struct {
			Name  string    `parquet:"name,optional"`
			Start time.Time `parquet:"start_time,optional,timestamp(millisecond)"`
			Input *int64    `parquet:"input_tokens,optional"`
		}
		rows, err := parquet.Read[row](strings.NewReader(body), int64(len(body)))
		if len(rows) != 4 || !slices.ContainsFunc(rows, func(r row) bool {
			return r.Input != nil && *r.Input == 800 && r.Start.Equal(start) && r.Name == "chat small"
		}) {
			t.Errorf("%+v, %v", rows, err)
		}

		for parameters, want := range map[string]string{
			"of=logs": "spans, traces or scores", "format=xlsx": "csv or parquet", "form=x": `\"form\" is unknown`, "from=yesterday": "yesterday",
			"filter=%7B%22mood%22:1%7D": "mood", "filter=kind": "in JSON", "of=scores&attribute=a": "no attributes",
		} {
			if status, body := client.Export(t, parameters); status != http.StatusBadRequest || !strings.Contains(body, want) {
				t.Errorf("%s: %d %s", parameters, status, body)
			}
		}
	})
}
