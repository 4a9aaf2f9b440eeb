package resolvers_test

import (
	"context"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"spangraph/auth"
	"spangraph/graph"
	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/trace"
)

func operations(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile("../testdata/operations/" + name + ".graphql")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestReadsFollowTheShapeOfTheQuery(t *testing.T) {
	c := newClient(t, crowd(120))
	for fields, want := range map[string][]string{
		`traces { nodes { name usage { totalTokens } user { key } conversation { id } } }`: {"FindTraces"},
		`traces { totalCount }`: {"Aggregate"},
		`traces { nodes { root { name } } edges { node { warnings { code } } } }`:                                             {"FindTraces", "Traces/Attributes"},
		`traces { nodes { root { name } a: root { children { attributes } } } }`:                                              {"FindTraces", "Traces/Attributes"},
		`traces { nodes { root { ... on Span { trace { input } } } } }`:                                                       {"FindTraces", "Traces/Figures", "Turns"},
		`traces { nodes { root { name content @skip(if: true) { rawInput } } } }`:                                             {"FindTraces", "Traces/Figures"},
		`traces { nodes { spans(filter: {not: {hasContent: true}}) { totalCount } } }`:                                        {"FindTraces", "Traces/Events"},
		`spans { nodes { name durationMs cost { usd } user { displayName } } edges { node { toolCall { tool { name } } } } }`: {"FindSpans", "Users", "DisplayNames"},
		`spans { nodes { name toolCall { callId } } }`:                                                                        {"FindSpans", "Traces/Attributes"},
		`spans { nodes { parent { name } user { displayName } } }`:                                                            {"FindSpans", "Traces/Figures", "Users", "DisplayNames"},

		`traces { nodes { spans { nodes { user { name } agent { name anonymized } } }
			conversation { title usage { totalTokens } traces { nodes { name } } } } }`: {"FindTraces", "Traces/Figures", "Users", "Agents", "FindTraces", "Traces/Figures"},
		`conversations { nodes { traceCount agents { name } traces { nodes { output } } } }`: {
			"FindTraces", "RankConversations", "FindTraces", "Aggregate", "Agents", "Turns",
		},
		`conversations(orderBy: {by: COST}) { totalCount edges { stats { count } } }`: {"RankConversations", "Aggregate"},
		`users { nodes { stats { count } week: stats(range: {from: "now-7d"}) { count } conversations { nodes { title } } } }`: {
			"Aggregate", "Aggregate", "FindTraces", "Traces/Figures",
		},
		`agents { edges { node { stats { count cost { usd } } tools { nodes { stats { count } } } } } } tools { totalCount }`: {
			"Aggregate", "Aggregate", "Aggregate",
		},
		`traces { nodes { space { a: spanMetrics { from } b: traceMetrics { from } } } }`: {"FindTraces", "Aggregate"},
	} {
		t.Run(fields, func(t *testing.T) {
			c := c.in(t)
			c.get(shop(fields), nil)
			c.expectCalls(want...)
		})
	}
}

func TestTheDashboardIsOneCall(t *testing.T) {
	c := newClient(t, shopSpace())
	got := c.get(operations(t, "dashboard"), vars{"space": "shop"}, "space")
	c.expectCalls("Aggregate")
	if len(c.store.aggregates) != 9 {
		t.Errorf("its 11 aggregates became %d; two can be added up from others", len(c.store.aggregates))
	}
	want := decode(t, `[{"key": {"name": "execute_tool stock"}, "stats": {"count": 2}}, {"key": {"name": "execute_tool custom"}, "stats": {"count": 1}}]`)
	if rows := dig(got, "topTools", "rows"); !reflect.DeepEqual(rows, want) {
		t.Errorf("the top tools are %v", rows)
	}
}

func TestOnlySelectedMeasuresAreComputed(t *testing.T) {
	c := newClient(t, shopSpace())
	c.get(`query($no: Boolean!) { space(id: "shop") { spanMetrics(orderBy: {by: COST}) {
		total { userCount usage @include(if: $no) { totalTokens } } rows { figures: stats { ...Times } } } } }
		fragment Times on Stats { durationMs { mean } again: durationMs { p50 } }`, vars{"no": false})
	want := query.Measures{Cost: true, Distinct: []query.Field{query.User}, Series: []query.Series{{Number: query.Duration, Percentiles: true}}}
	if got := c.store.aggregates[0].Measures; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestOneBadSiblingFailsAlone(t *testing.T) {
	c := newClient(t, shopSpace())
	c.grant.Scopes = []auth.Scope{auth.TracesRead}
	for bad, code := range map[string]fault.Code{
		`traceMetrics { total { attribute(key: "secret") { sum } } }`: fault.Forbidden,
		`traceMetrics(groupBy: {timeZone: "x"}) { from }`:             fault.BadUserInput,
		`traceMetrics(range: {to: "x"}) { from }`:                     fault.BadUserInput,
	} {
		response := c.run(shop(`a: traceMetrics { total { count } } bad: ` + bad + ` b: tools { totalCount }`))
		c.checkRefused(response, code, "")
		if got := leaves(response.Data); got != "4 null 2" {
			t.Errorf("beside %s the data is %s", bad, got)
		}
	}
}

// labIsDown fails each call that touches the space lab.
type labIsDown struct{ *spy }

func (s labIsDown) Aggregate(ctx context.Context, aggregates []query.Aggregate) ([]query.Cells, error) {
	if slices.ContainsFunc(aggregates, func(a query.Aggregate) bool { return slices.Contains(a.Spaces, "lab") }) {
		return nil, fault.New(fault.Unavailable, "lab is down")
	}
	return s.spy.Aggregate(ctx, aggregates)
}

func TestAnUnavailableSpaceFailsOnlyTheSiblingsThatReadIt(t *testing.T) {
	c := newClient(t, shopSpace())
	const siblings = `{
		a: traceMetrics(spaces: ["shop"]) { total { count } }
		b: traceMetrics(spaces: ["shop", "lab"]) { total { count } }
		c: traceMetrics(spaces: ["empty"]) { total { count } } }`
	c.expect(siblings, "4 4 0")
	c.expectCalls("Aggregate")

	c.source = labIsDown{c.store}
	response := c.run(siblings)
	c.checkRefused(response, fault.Unavailable, "lab is down")
	if got := leaves(response.Data); got != "4 null 0" {
		t.Errorf("the data is %s", got)
	}
}

func TestAFailedReadIsAnErrorAndNeverAZero(t *testing.T) {
	c := newClient(t, shopSpace())
	c.store.failure = fault.New(fault.Unavailable, "down")
	response := c.run(shop(`traceMetrics { total { count } } tools { totalCount }`))
	if got := leaves(response.Data); got != "null null" || len(response.Errors) != 2 {
		t.Errorf("got %s and %v", got, response.Errors)
	}
	c.expectCalls("Aggregate")
}

// nameless fails to give the names of agents.
type nameless struct{ *spy }

func (nameless) Agents(context.Context, string, []string, query.Filter) (map[string]trace.Agent, error) {
	return nil, fault.New(fault.Unavailable, "down")
}

func TestANameThatFailsToLoadCostsOnlyItsOwnField(t *testing.T) {
	c := newClient(t, shopSpace())
	c.source = nameless{c.store}
	c.limits = graph.Limits{Objects: 7, ResponseBytes: 6000} // six objects and the error, with the long alias once
	response := c.run(shop(`traceMetrics(filter: {agentKey: ["shopper"]}, groupBy: {dimensions: [AGENT]}) {
		rows { stats { ` + strings.Repeat("a", 5000) + `: count } key { agent { name key } } } }`))
	if got := leaves(response.Data); got != "2 null shopper" || len(response.Errors) != 1 || response.Errors[0].Path.String() != "space.traceMetrics.rows[0].key.agent.name" {
		t.Errorf("got %s and %v", got, response.Errors)
	}
}

func TestExtensionsReportTheWork(t *testing.T) {
	got := newClient(t, shopSpace()).run(shop(`traces(first: 10) { nodes { name } }`)).Extensions
	// One read, space and traces with an argument each, and ten times nodes and name.
	if got["cost"] != 20_000+2+2+20 || got["backendRequests"].(int64) < 1 || got["cacheHits"] != int64(0) || got["durationMs"].(float64) <= 0 {
		t.Errorf("got %v", got)
	}
}
