package resolvers_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/99designs/gqlgen/graphql/introspection"

	"spangraph/graph"
	"spangraph/internal/fault"
	"spangraph/internal/store"
)

func repeat(count int, format string) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(strings.NewReplacer("$i", fmt.Sprint(i), "$next", fmt.Sprint(i+1)).Replace(format) + " ")
	}
	return text.String()
}

func nest(levels int, open, inner, closing string) string {
	return strings.Repeat(open, levels) + inner + strings.Repeat(closing, levels)
}

func TestConfiguredLimitsFromBothSides(t *testing.T) {
	c := newClient(t, shopSpace())
	for _, test := range []struct {
		name, fields string
		limit        func(int) graph.Limits
		least        int
	}{
		{"depth", `traces { nodes { root { name } } }`, func(n int) graph.Limits { return graph.Limits{Depth: n} }, 5},
		{"fields", `id ... { a: id }`, func(n int) graph.Limits { return graph.Limits{Fields: n} }, 4},
		{"cost", `traces(first: 10) { nodes { name } }`, func(n int) graph.Limits { return graph.Limits{Cost: n} }, 20_024},
		{"objects", `traces { nodes { name } }`, func(n int) graph.Limits { return graph.Limits{Objects: n} }, 6},
		{"objects", `traces { nodes { root { name } } }`, func(n int) graph.Limits { return graph.Limits{Objects: n} }, 10},
		{"page size", `users(first: 7) { totalCount }`, func(n int) graph.Limits { return graph.Limits{PageSize: n} }, 7},
		{"page size", `spans(first: 7) { totalCount }`, func(n int) graph.Limits { return graph.Limits{LargePageSize: n} }, 7},
		{"page size", `spanMetrics(first: 7) { from }`, func(n int) graph.Limits { return graph.Limits{LargePageSize: n} }, 7},
		{"groups", `compare(groupBy: {dimensions: [NAME]}) { key { name } }`, func(n int) graph.Limits { return graph.Limits{LargePageSize: n} }, 4},
		{"metric rows", `spanMetrics(groupBy: {interval: HOUR}) { from }`, func(n int) graph.Limits { return graph.Limits{MetricRows: n} }, 24},
		{"metric rows", `spanMetrics(groupBy: {dimensions: [KIND], interval: HOUR}) { rows { key { time } } }`,
			func(n int) graph.Limits { return graph.Limits{MetricRows: n} }, 5 * 24},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := c.in(t)
			c.limits = test.limit(test.least)
			c.get(shop(test.fields), nil)
			c.limits = test.limit(test.least - 1)
			response := c.run(shop(test.fields))
			c.checkRefused(response, fault.LimitExceeded, test.name)
			c.checkRefused(response, fault.LimitExceeded, fmt.Sprint("limit of ", test.least-1))
		})
	}
}

func TestErrorsCountAsObjects(t *testing.T) {
	c := newClient(t, shopSpace())
	c.limits.Objects = 20
	c.refused(shop(`traces { nodes { `+repeat(10, "a$i: spans(first: -1) { totalCount }")+` } }`), fault.LimitExceeded, "20 objects")
}

func TestAliasesCannotMultiplyContentWithoutEnd(t *testing.T) {
	r := run{0xa, now}
	c := newClient(t, store.Batch{Space: "shop", Records: append(crowd(1).Records, r.span(1, 0, "large", 0, 1, attrs{"app.text": strings.Repeat("x", 10_000)}))})
	c.limits.ResponseBytes = 105_000
	for _, field := range []string{`attributes`, `attribute(key: "app.text")`} {
		c.get(short.Replace(spanOfA("@1", repeat(10, "a$i: "+field))), nil)
		c.refused(short.Replace(spanOfA("@1", repeat(11, "a$i: "+field))), fault.LimitExceeded, "105000 bytes")
	}
}

func TestFixedLimitsFromBothSides(t *testing.T) {
	c := newClient(t, shopSpace())
	filtered := func(filter string) string { return shop(`traces(filter: ` + filter + `) { totalCount }`) }
	measured := func(fields string) string { return shop(`traceMetrics { total { ` + fields + ` } }`) }
	for _, test := range []struct {
		mention string
		most    int
		query   func(int) string
	}{
		{"depth limit of 20", 16, func(n int) string { return short.Replace(spanOfA("@6", nest(n, "parent {", "name", "}"))) }},
		{"page size limit of 1000", 1000, func(n int) string { return shop(fmt.Sprintf(`traces(first: %d) { totalCount }`, n)) }},
		{"page size limit of 10000", 10_000, func(n int) string { return shop(fmt.Sprintf(`spans(first: %d) { totalCount }`, n)) }},
		{"16 levels", 15, func(n int) string { return filtered(nest(n, "{not: ", "{}", "}")) }},
		{"200 tests", 200, func(n int) string { return filtered("{or: [" + repeat(n, `{name: "$i"}`) + "]}") }},
		{"10000 values", 10_000, func(n int) string { return filtered("{name: [" + repeat(n, `"$i"`) + "]}") }},
		{"200 bounds", 200, func(n int) string { return measured("durationMs { histogram(bounds: [" + repeat(n, "$i") + "]) }") }},
		{"50 distributions", 50, func(n int) string { return measured(repeat(n, `a$i: attribute(key: "app.$i") { sum }`)) }},
		{"10 attributes", 10, func(n int) string {
			return shop(`traceMetrics(groupBy: {attributes: [` + repeat(n, `{key: "app.$i"}`) + `]}) { from }`)
		}},
		{"10000 pairs", 141, func(n int) string { return shop(repeat(n, "id")) }},
		{"fragments beyond the limit of 32", 32, func(n int) string { return shop(nest(n, "... {", "id", "}")) }},
	} {
		t.Run(test.mention, func(t *testing.T) {
			c := c.in(t)
			c.get(test.query(test.most), nil)
			c = c.in(t)
			c.refused(test.query(test.most+1), fault.LimitExceeded, test.mention)
			c.expectCalls()
		})
	}
}

// Each of these would outlast the test if it were written out, validated or run.
func TestRunawayQueriesAreRefusedBeforeAnyWork(t *testing.T) {
	c := newClient(t, shopSpace())
	doubling := func(on, body string) string {
		return repeat(28, "fragment F$i on "+on+" { "+body+" }") + "fragment F28 on " + on + " { __typename }"
	}
	for name, text := range map[string]string{
		"fragments":        `{ ...F0 } ` + doubling("Query", "...F$next ...F$next ...F$next"),
		"unused fragments": `{ __typename } ` + doubling("Query", "...F$next ...F$next ...F$next"),
		"introspection":    `{ __type(name: "Span") { ...F0 } } ` + doubling("__Type", "a: ofType { ...F$next } b: ofType { ...F$next }"),
		"conflicts":        shop(repeat(2000, `trace(traceId: "$i") { name }`)),
		"tokens":           shop(`traces(filter: {name: [` + repeat(40_000, `""`) + `]}) { totalCount }`),
		"nested pages":     shop(`conversations(first: 1000) { nodes { traces(first: 1000) { nodes { spans { nodes { name } } } } } }`),
		"a read per user":  shop(`users(first: 1000) { nodes { traces(first: 1) { nodes { name } } } }`),
		"a year by minute": shop(`spanMetrics(range: {from: "now-365d"}, groupBy: {interval: MINUTE}) { from }`),
	} {
		t.Run(name, func(t *testing.T) {
			c := c.in(t)
			c.refused(text, fault.LimitExceeded, "limit")
			c.expectCalls()
		})
	}
	deep := vars{}
	for range 500 {
		deep = vars{"not": deep}
	}
	c.refused(`query($f: TraceFilter) { traceMetrics(filter: $f) { from } }`, fault.LimitExceeded, "16 levels", vars{"f": deep})
	c.refused(`query($f: TraceFilter) { `+repeat(30, `a$i: traceMetrics(filter: $f) { from }`)+` }`, fault.LimitExceeded, "200000 values",
		vars{"f": vars{"name": make([]string, 9000)}})
	c.refused(`{ ...A } fragment A on Query { ...A }`, "GRAPHQL_VALIDATION_FAILED", "itself")
	c.refused(`{ ... @defer { viewer { subject } } }`, "GRAPHQL_VALIDATION_FAILED", "defer")
}

func TestWritingStopsWhenTimeIsUp(t *testing.T) {
	c := newClient(t, shopSpace())
	var cancel context.CancelFunc
	c.ctx, cancel = context.WithCancel(t.Context())
	defer cancel()
	// The clock is read after the query has started, and this one has nothing to ask of the store.
	c.clock = func() time.Time {
		cancel()
		return now
	}
	c.refused(`{ traceMetrics(spaces: [], groupBy: {interval: MINUTE}) { rows { key { time } } } }`, fault.Timeout, "out of time")
}

func wideTrace(spans int) store.Batch {
	r := run{0xa, now}
	batch := store.Batch{Space: "shop"}
	for i := range spans {
		batch.Records = append(batch.Records, r.span(i+1, min(i, 1), "chat", i, i+1, chat("small", 10, 1)))
	}
	return batch
}

func TestEverydayQueriesFitTheDefaults(t *testing.T) {
	c := newClient(t, wideTrace(10_000))
	spans := c.get(short.Replace(traceA(`spans(first: 10000) { nodes { id spanId parentSpanId name kind status startTime endTime offsetMs
		durationMs selfTimeMs depth usage { inputTokens outputTokens } cost { usd } modelCall { model provider } agent { name } attributes } }`)),
		nil, "space", "trace", "spans", "nodes").([]any)
	if len(spans) != 10_000 {
		t.Errorf("got %d spans", len(spans))
	}
	c.get(shop(`conversations { nodes { title traces { nodes { traceId input output usage { totalTokens } cost { usd } } } } }`), nil)
	c.get(introspection.Query, nil)
	c.get(operations(t, "blog"), vars{"space": "shop", "baselineTrace": "1", "candidateTrace": "2"})
	for _, name := range []string{"TracePage", "OneTrace", "TokensByModel", "LatencySeries", "SessionPage"} {
		if errs := c.start(name, operations(t, "reads"), vars{"space": "shop", "id": traceID(0xa)})().Errors; errs != nil {
			t.Error(name, errs)
		}
	}
	c.get(short.Replace(traceA(`criticalPath { span { parent { selfTimeMs } trace { input timeByKind { share } spans(first: 1) { totalCount } } } }`)), nil)
	// 10,000 siblings each list all the others, which the cost cannot foresee.
	c.refused(short.Replace(traceA(`root { children { parent { children { name } } } }`)), fault.LimitExceeded, "500000 objects")
}
