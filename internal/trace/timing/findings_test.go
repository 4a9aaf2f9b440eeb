package timing_test

import (
	"fmt"
	"strings"
	"testing"

	"spangraph/internal/pricing"
	"spangraph/internal/trace"
	"spangraph/internal/trace/content/contenttest"
	"spangraph/internal/trace/dialect"
	"spangraph/internal/trace/timing"
)

func TestTheShopsFigures(t *testing.T) {
	prices, err := pricing.Load("")
	if err != nil {
		t.Fatal(err)
	}
	rules := trace.Rules{Dialects: dialect.New(nil, []string{"app.model_cost.usd"}), Pricer: prices}
	shop := contenttest.Load(t, "shop")

	baseline := shop.Resolve(rules, "0c86abe9709d6073a5d98459899364c7")
	if got, want := kinds(baseline), "MODEL 9260, OTHER 710, AGENT 90, TOOL 40"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	found := timing.Findings(baseline)
	if got, want := found[0].Message, `"chat gpt-5.6-sol" spent the longest on its own work: 4.20 s, 41.6% of the trace.`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := found[1]; got.Kind != timing.CostliestCall || got.Spans[0].Record.Name != "chat gpt-5.6-sol" {
		t.Errorf("got %+v", got)
	}

	relay := timing.Findings(shop.Resolve(rules, "01ce2192c31981913df6246ecdf82c0f"))[2]
	if relay.Kind != timing.RelayCall || ms(relay.Duration) != 2330 || fmt.Sprintf("%.3f", relay.Share) != "0.255" || relay.Spans[0].Usage.Output != 184 {
		t.Errorf("got %+v", relay)
	}
}

func findings(t *trace.Trace, kind timing.FindingKind) string {
	var lines []string
	for _, finding := range timing.Findings(t) {
		if finding.Kind != kind {
			continue
		}
		var ids []string
		for _, span := range finding.Spans {
			ids = append(ids, span.Record.SpanID)
		}
		lines = append(lines, fmt.Sprintf("%s %v %v", strings.Join(ids, "+"), ms(finding.Duration), finding.Share))
	}
	return strings.Join(lines, ", ")
}

func failed(record trace.Record) trace.Record {
	record.Status = trace.StatusError
	return record
}

func TestFindings(t *testing.T) {
	const arguments, id, cost = "gen_ai.tool.call.arguments", "gen_ai.response.id", "gen_ai.usage.cost"
	root := span("r", "", agent, 0, 100)
	asking, inner := span("t", "r", tool, 10, 50), span("inner", "t", model, 11, 49)
	repeats := []trace.Record{
		root, span("a", "r", tool, 0, 10, arguments, `{"secret":1.0,"b":[2]}`),
		span("b", "r", tool, 20, 40, arguments, map[string]any{"b": []any{int64(2)}, "secret": int64(1)}),
		span("c", "r", tool, 30, 50, arguments, `{ "b": [2], "secret": 1 }`),
		span("differs", "r", tool, 60, 70, arguments, `{"b":["2"],"secret":1}`),
		span("elsewhere", "r", "execute_tool price", 70, 80, arguments, `{"b":[2],"secret":1}`),
	}
	withheld := resolve(repeats...)
	withheld.ContentWithheld = true

	for _, c := range []struct {
		name  string
		trace *trace.Trace
		kind  timing.FindingKind
		want  string
	}{
		{"by self time", resolve(root, span("t", "r", tool, 0, 90), span("m", "t", model, 0, 60)), timing.SlowestStep, "m 60 0.6"},
		{"never a double", resolve(root, span("d", "r", model, 0, 90, id, "x"), span("m", "r", model, 2, 82, id, "x")), timing.SlowestStep, "m 80 0.8"},
		{"none in no time", resolve(span("r", "", agent, 0, 0)), timing.SlowestStep, ""},
		{"by cost", resolve(root, span("a", "r", model, 0, 70, cost, 0.1), span("b", "r", model, 70, 90, cost, 0.2)), timing.CostliestCall, "b 20 0.2"},
		{"none without a price", resolve(root, span("a", "r", model, 0, 70)), timing.CostliestCall, ""},
		{"after a tool with a model", resolve(root, asking, inner, span("m", "r", model, 50, 75)), timing.RelayCall, "m 25 0.25"},
		{"after a failed attempt too", resolve(root, asking, inner, failed(span("x", "r", model, 50, 55)), span("m", "r", model, 55, 80)), timing.RelayCall, "m 25 0.25"},
		{"not after a plain tool", resolve(root, asking, span("m", "r", model, 50, 75)), timing.RelayCall, ""},
		{"not when another call read it", resolve(root, asking, inner, span("x", "r", model, 50, 60), span("m", "r", model, 60, 75)), timing.RelayCall, ""},
		{"not when the tool is last", resolve(root, span("m", "r", model, 0, 10), asking, inner), timing.RelayCall, ""},
		{"equal as JSON", resolve(repeats...), timing.RepeatedToolCall, "a+b+c 30 0.3"},
		{"not when withheld", withheld, timing.RepeatedToolCall, ""},
		{"not without arguments", resolve(root, span("a", "r", tool, 0, 9), span("b", "r", tool, 9, 19)), timing.RepeatedToolCall, ""},
		{"not for tools without names", resolve(root,
			span("a", "r", "execute_tool custom", 0, 9, arguments, "{}"), span("b", "r", "execute_tool custom", 9, 19, arguments, "{}"),
		), timing.RepeatedToolCall, ""},
		{"by tool", resolve(failed(root),
			failed(span("a", "r", tool, 0, 20)), failed(span("b", "r", tool, 10, 30)), span("good", "r", tool, 30, 40),
			failed(span("c", "r", "execute_tool price", 40, 45)),
		), timing.FailedToolCall, "a+b 30 0.3, c 5 0.05"},
	} {
		if got := findings(c.trace, c.kind); got != c.want {
			t.Errorf("%s %s: got %q, want %q", c.kind, c.name, got, c.want)
		}
		for _, finding := range timing.Findings(c.trace) {
			if strings.Contains(finding.Message, "secret") {
				t.Errorf("%q quotes content", finding.Message)
			}
		}
	}
}
