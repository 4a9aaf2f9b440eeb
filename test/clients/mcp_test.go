package clients

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"spangraph/internal/store/storetest/fixture"
	"spangraph/internal/testenv"
	"spangraph/internal/trace"
	"spangraph/test/harness"
)

// assistant is the Go SDK's client. Its token can change between calls.
type assistant struct {
	*sdk.ClientSession
	token string
}

func (a *assistant) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+a.token)
	return http.DefaultTransport.RoundTrip(request)
}

func connect(t *testing.T, server *harness.Server, token string) *assistant {
	t.Helper()
	a := &assistant{token: token}
	transport := &sdk.StreamableClientTransport{Endpoint: server.URL + "/mcp", HTTPClient: &http.Client{Transport: a}}
	var err error
	if a.ClientSession, err = sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(), transport, nil); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = a.Close() })
	return a
}

func (a *assistant) send(t *testing.T, tool, arguments string, wantError bool) string {
	t.Helper()
	result, err := a.CallTool(t.Context(), &sdk.CallToolParams{Name: tool, Arguments: gjson.Parse(arguments).Value()})
	if err != nil {
		t.Fatal(err)
	}
	text := result.Content[0].(*sdk.TextContent).Text
	if result.IsError != wantError || len(text) > 40_000 {
		t.Fatalf("%s %s: %d bytes, isError %v: %.1000s", tool, arguments, len(text), result.IsError, text)
	}
	return text
}

func (a *assistant) call(t *testing.T, tool, arguments string) gjson.Result {
	t.Helper()
	return gjson.Parse(a.send(t, tool, arguments, false))
}

func (a *assistant) refused(t *testing.T, tool, arguments, reason string) {
	t.Helper()
	expectIn(t, a.send(t, tool, arguments, true), reason)
}

func expectIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %.1000s", part, text)
		}
	}
}

func TestMCPAnswersInOneCall(t *testing.T) {
	t.Parallel()
	harness.EachStore(t, appFlags, func(t *testing.T, backend *harness.Backend) {
		space := testenv.Space(t)
		backend.Write(t, space, fixture.Decode(t, fixture.Read(t, "shop.traces.jsonl")))
		client := harness.Client{URL: backend.URL + "/graphql", Token: harness.Token(t, []string{space}, "traces:read")}

		// Which step dominates this trace?
		explained := script(t, client, "assistant.js", "explain_trace", `{"traceId": "0c86abe9709d6073a5d98459899364c7"}`).Get("data")
		harness.Expect(t, explained.Get("[durationMs,cost.usd,findings.0.kind,findings.0.durationMs,findings.0.share,findings.0.spans.0.spanId]"),
			[]any{10100, 0.00454, "SLOWEST_STEP", 4200, 4200.0 / 10100, "1c777b18997a5e00"})
		expectIn(t, explained.Get("findings.0.message").Str, "chat gpt-5.6-sol", "4.20 s", "41.6%")
		harness.Expect(t, explained.Get(`[timeByKind.#(kind=="MODEL").durationMs,spans.nodes.#.selfTimeMs]`), `[9260, [20, 90, 1910, 40, 690, 4200, 3150]]`)

		// Does the saving hold per case?
		compared := script(t, client, "assistant.js", "compare", `{"range": {"from": "2026-10-05", "to": "2026-10-06"},
			"baseline": {"attributes": [{"key": "app.variant", "equals": "baseline"}]},
			"candidate": {"attributes": [{"key": "app.variant", "equals": "candidate"}]},
			"groupBy": {"attributes": [{"key": "app.case"}]}, "measure": ["app.check_passed"]}`).Get("data")
		harness.Expect(t, compared.Get("groups.#.[key.attributes,baseline.count,candidate.count,costUsd.baseline,costUsd.candidate,costUsd.verdict]"),
			`[[{"app.case": "compact"}, 3, 3, 0.004465, 0.000889, "lower"]]`)
		harness.Expect(t, compared.Get(`groups.0.[durationMs.baseline,durationMs.candidate,attributes.app\.check_passed.candidate]`), `[8890, 8540, 1]`)
		harness.Expect(t, compared.Get("verdictsByGroup.[costUsd,durationMs]"), `["lower in 1 of 1", "no clear difference in 1 of 1"]`)

		// What an assistant needs in order to ask that.
		described := connect(t, backend.Server, client.Token).call(t, "describe_space", `{}`).Get("data")
		harness.Expect(t, described.Get("[spaces.#.id,space.oldestTrace]"), []any{[]string{space}, "2026-10-05T10:00:00Z"})
		expectIn(t, described.Get("space.attributeKeys").Raw, `"app.case"`, `"app.variant"`)
	})
}

func TestMCPTools(t *testing.T) {
	t.Parallel()
	backend := harness.Embedded(t, appFlags...)
	start := time.Now().UTC().Truncate(time.Hour).Add(-3 * time.Hour)
	prompt := strings.Repeat("é", 60_000)
	var l ledger
	for i := range 12 { // from $1 to $12
		l.add(run{
			agent: "support", model: []string{"house-small", "house-large"}[i%2], start: start, ms: 1000, usd: float64(i + 1),
			root: trace.Attributes{"user.id": "user-17", `app.a"b`: i%2 == 0, "app.score": int64(i)},
			call: trace.Attributes{"gen_ai.input.messages": `[{"role": "user", "parts": [{"type": "text", "content": "` + prompt + `"}]}]`},
		})
	}
	long := run{agent: "batch", start: start.Add(time.Hour), ms: 1000}
	for i := range 998 {
		long.tools = append(long.tools, toolCall{fmt.Sprint("tool-", i), trace.StatusOK})
	}
	l.add(long)
	l.send(t, backend)
	a := connect(t, backend.Server, backend.Reader(t, "sales").Token)

	t.Run("listing", func(t *testing.T) {
		tools, err := a.ListTools(t.Context(), nil)
		if err != nil {
			t.Fatal(err)
		}
		harness.Expect(t, gjson.Parse(jsonText(t, tools.Tools)).Get("#(annotations.readOnlyHint==true)#.name"),
			`["compare", "describe_space", "diff_traces", "explain_change", "explain_trace", "find_traces", "graphql", "insights", "metrics"]`)
		resource, err := a.ReadResource(t.Context(), &sdk.ReadResourceParams{URI: "spangraph://schema.graphqls"})
		if schema, _ := os.ReadFile(installed(t, "schema.graphqls")); err != nil || resource.Contents[0].Text != string(schema) {
			t.Errorf("the resource is not schema.graphqls: %v", err)
		}
	})
	t.Run("find_traces", func(t *testing.T) {
		const arguments = `"filter": {"agentKey": ["support"]}, "orderBy": {"by": "COST"}`
		first := a.call(t, "find_traces", `{`+arguments+`}`)
		harness.Expect(t, first.Get("data.[totalCount,traces.#.cost.usd,traces.0.input]"),
			[]any{12, []int{12, 11, 10, 9, 8, 7, 6, 5, 4, 3}, strings.Repeat("é", 200) + "… [cut from 60000 characters]"})
		expectIn(t, first.Get("notes").Raw, "texts after 200 characters", "one page of 12 traces")
		last := a.call(t, "find_traces", `{`+arguments+`, "after": `+first.Get("data.endCursor").Raw+`}`)
		harness.Expect(t, last.Get("data.[traces.#.cost.usd,endCursor]"), `[[2, 1]]`)
		expectIn(t, a.call(t, "find_traces", `{"range": {"to": "2001-01-01"}}`).Get("notes").Raw, "Nothing matched")
	})
	t.Run("a search is counted only if one page holds it", func(t *testing.T) {
		for _, filter := range []string{`{"text": "éé"}`, `{"or": [{"hasSpan": {"text": "éé"}}]}`} {
			first := a.call(t, "find_traces", `{"filter": `+filter+`}`)
			harness.Expect(t, first.Get("data.[traces.#,totalCount]"), `[10]`)
			expectIn(t, first.Get("notes").Raw, "not counted", "one page of the traces")
			last := a.call(t, "find_traces", `{"filter": `+filter+`, "after": `+first.Get("data.endCursor").Raw+`}`)
			harness.Expect(t, last.Get("data.[traces.#,totalCount]"), `[2]`)
			harness.Expect(t, a.call(t, "find_traces", `{"filter": `+filter+`, "first": 12}`).Get("data.totalCount"), 12)
			harness.Expect(t, a.call(t, "metrics", `{"of": "traces", "filter": `+filter+`}`).Get("data.total.count"), 12)
		}
		expectIn(t, a.call(t, "find_traces", `{"filter": {"text": "nowhere"}}`).Get("notes").Raw, "Nothing matched")
	})
	t.Run("explain_trace", func(t *testing.T) {
		first := a.call(t, "explain_trace", fmt.Sprintf(`{"traceId": %q}`, traceID(13)))
		harness.Expect(t, first.Get("data.[spanCount,spans.nodes.#,cost]"), `[1000, 60, {"unpricedCalls": 1}]`)
		expectIn(t, first.Get("notes").Raw, "one page of 1000 spans", "no known cost")
		next := a.call(t, "explain_trace", fmt.Sprintf(`{"traceId": %q, "after": %s}`, traceID(13), first.Get("data.spans.endCursor").Raw))
		harness.Expect(t, next.Get("data.spans.nodes.0.name"), `"execute_tool tool-58"`)
	})
	t.Run("metrics", func(t *testing.T) {
		byModel := a.call(t, "metrics", `{"of": "spans", "filter": {"kind": ["MODEL"]}, "orderBy": {"by": "COST"}, "first": 2,
			"groupBy": {"dimensions": ["MODEL"], "attributes": [{"key": "app.a\"b", "on": "ROOT"}]}}`)
		harness.Expect(t, byModel.Get("data.[total.count,total.cost,rows.#.[key,stats.cost.usd,stats.usage.inputTokens]]"), `[13, {"usd": 78, "unpricedCalls": 1}, [
			[{"model": "house-large", "attributes": {"app.a\"b on ROOT": false}}, 42, 6000],
			[{"model": "house-small", "attributes": {"app.a\"b on ROOT": true}}, 36, 6000]]]`)
		expectIn(t, byModel.Get("notes").Raw, "more groups follow")

		hourly := a.call(t, "metrics", `{"of": "traces", "groupBy": {"interval": "HOUR"}, "measure": ["app.score"]}`)
		harness.Expect(t, hourly.Get("data.[total.attributes,rows.#.[key.time,stats.count]]"), []any{
			object{"app.score": object{"count": 12, "sum": 66, "mean": 5.5, "min": 0, "max": 11}}, [][]any{{start, 12}, {start.Add(time.Hour), 1}},
		})
		expectIn(t, hourly.Get("notes").Raw, "count of 0 are left out")
	})
	t.Run("compare", func(t *testing.T) {
		got := a.call(t, "compare", `{"baseline": {"costUsd": {"lte": 3}}, "candidate": {"costUsd": {"gte": 10}}}`)
		harness.Expect(t, got.Get("data.overall.costUsd.[baseline,candidate,verdict]"), `[2, 11, "higher"]`)
		got = a.call(t, "compare", `{"baseline": {"agentKey": ["nobody"]}}`)
		expectIn(t, got.Raw, "The baseline has no traces", "too few values")
	})
	t.Run("graphql", func(t *testing.T) {
		ask := func(query string) gjson.Result {
			return a.call(t, "graphql", jsonText(t, object{"query": "query($id: ID!) { space { trace(traceId: $id) " + query + " } }", "variables": object{"id": traceID(13)}}))
		}
		harness.Expect(t, ask("{ spanCount input }"), `{"data": {"space": {"trace": {"spanCount": 1000, "input": null}}}}`)
		cut := ask("{ spans { nodes { id name startTime } } }")
		kept := cut.Get("data.space.trace.spans.nodes.#").Int()
		if expectIn(t, cut.Get("notes").Raw, fmt.Sprintf("data.space.trace.spans.nodes has only its first %d of 1000 items", kept)); kept < 100 {
			t.Errorf("only %d spans were kept", kept)
		}
	})
	t.Run("bad input", func(t *testing.T) {
		a.refused(t, "find_traces", `{"limit": 3}`, "limit")
		a.refused(t, "find_traces", `{"filter": {"hasErrors": true}}`, "hasErrors")
		a.refused(t, "find_traces", `{"range": {"from": "yesterday"}}`, "yesterday")
		a.refused(t, "metrics", `{"of": "traces", "groupBy": {"dimensions": ["MODEL"]}}`, "MODEL")
		a.refused(t, "metrics", `{"of": "spans", "groupBy": {"attributes": [{"key": "k", "on": "OWN) id"}]}}`, "enum")
		a.refused(t, "explain_trace", fmt.Sprintf(`{"traceId": %q}`, traceID(99)), "no such trace in the space sales")
		a.refused(t, "graphql", `{"query": "{ space { nope } }"}`, "nope")
	})
}
