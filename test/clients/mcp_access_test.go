package clients

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"spangraph/internal/trace"
	"spangraph/test/harness"
)

func TestMCPShowsOnlyWhatTheTokenGrants(t *testing.T) {
	t.Parallel()
	backend := harness.Embedded(t, "--max-depth", "6")
	var l ledger
	l.add(run{
		agent: "support", start: time.Now().Add(-time.Hour), ms: 1000, root: trace.Attributes{"user.id": "user-17", "user.name": "secret-name"},
		call: trace.Attributes{"gen_ai.input.messages": `[{"role": "user", "parts": [{"type": "text", "content": "secret-prompt"}]}]`},
	})
	l.send(t, backend)
	explain := `{"space": "sales", "traceId": "` + traceID(1) + `"}`

	// One client throughout: each call has the token that came with it, and nothing of an earlier one.
	a := connect(t, backend.Server, harness.Token(t, []string{"sales"}, "traces:read", "content:read", "identity:read", "traces:delete"))
	if a.ID() != "" {
		t.Errorf("the server opened the session %q", a.ID())
	}
	a.refused(t, "graphql", `{"query": "mutation { clearSpace(id: \"sales\") }"}`, "only queries")
	a.refused(t, "graphql", `{"query": "{ space { traces { nodes { root { parent { parent { name } } } } } } }"}`, "LIMIT_EXCEEDED")
	full := a.call(t, "explain_trace", explain)
	if expectIn(t, full.Raw, "secret-name", "secret-prompt"); strings.Contains(full.Raw, "Withheld") {
		t.Errorf("nothing is withheld, yet: %s", full.Get("notes"))
	}

	a.token = harness.Token(t, []string{"sales"}, "traces:read")
	for _, call := range [][3]string{
		{"explain_trace", explain, "content:read"},
		{"find_traces", `{}`, "content:read"},
		{"describe_space", `{}`, "identity:read"},
		{"metrics", `{"of": "traces", "groupBy": {"dimensions": ["USER"]}}`, "identity:read"},
		{"compare", `{"groupBy": {"dimensions": ["USER"]}}`, "identity:read"},
		{"graphql", `{"query": "{ space { spans { nodes { attributes user { name } } } } }"}`, "content:read"},
	} {
		got := a.call(t, call[0], call[1])
		if expectIn(t, got.Get("notes").Raw, "Withheld, as the token lacks "+call[2]); strings.Contains(got.Raw, "secret") || strings.Contains(got.Raw, "user-17") {
			t.Errorf("%s leaks: %s", call[0], got.Raw)
		}
	}
	a.refused(t, "find_traces", `{"filter": {"text": "secret"}}`, "FORBIDDEN")
	a.refused(t, "metrics", `{"of": "traces", "groupBy": {"attributes": [{"key": "user.id"}]}}`, "FORBIDDEN")

	a.token = backend.Reader(t, "ops").Token
	a.refused(t, "explain_trace", explain, "FORBIDDEN")
}

func TestMCPSaysWhenATokenIsForOneUser(t *testing.T) {
	t.Parallel()
	const user = "traces:read" // the harness's tokens have no user claim, so their scope stands in for it
	var lines strings.Builder
	for i, id := range []string{user, "user-17", "user-17"} {
		fmt.Fprintf(&lines, `{"resourceSpans": [{"scopeSpans": [{"spans": [{"traceId": %q, "spanId": "0000000000000001", "name": "run", `+
			`"startTimeUnixNano": "%d", "endTimeUnixNano": "%[2]d", "attributes": [{"key": "user.id", "value": {"stringValue": %q}}]}]}]}]}`+"\n",
			traceID(i+1), time.Now().Add(-time.Hour).UnixNano(), id)
	}
	folder := t.TempDir()
	harness.Run(t, "import", "--data-dir", folder, "--space", "sales", harness.File(t, "runs.jsonl", lines.String()))
	server := harness.Start(t, "serve", "--data-dir", folder, "--jwt-user-claim", "scope")

	got := connect(t, server, harness.Token(t, []string{"sales"}, user)).call(t, "metrics", `{"of": "traces"}`)
	harness.Expect(t, got.Get("data.total.count"), 1)
	expectIn(t, got.Get("notes").Raw, "one user's traces only")
}

func TestMCPHasTheGuardsOfGraphQL(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, "dev", "--data-dir", t.TempDir(), "--otlp-http", "off", "--otlp-grpc", "off",
		"--max-request-bytes", "2000", "--rate", "0.0001", "--rate-burst", "3")
	// post changes the headers that come in pairs after the body.
	post := func(path, token, body string, headers ...string) (int, string) {
		t.Helper()
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+path, strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		for i := 0; i < len(headers); i += 2 {
			request.Header.Set(headers[i], headers[i+1])
		}
		request.Host = request.Header.Get("Host")
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		reply, err := io.ReadAll(response.Body)
		if err != nil {
			t.Fatal(err)
		}
		return response.StatusCode, string(reply)
	}
	const (
		list = `{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}`
		call = `{"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "describe_space"}}`
		read = `{"jsonrpc": "2.0", "id": 3, "method": "resources/read", "params": {"uri": "spangraph://schema.graphqls"}}`
	)

	for name, c := range map[string]struct {
		body    string
		headers []string
		want    int
	}{
		"a good request":     {call, nil, http.StatusOK},
		"no token":           {list, []string{"Authorization", ""}, http.StatusUnauthorized},
		"a bad token":        {list, []string{"Authorization", "Bearer a.b.c"}, http.StatusUnauthorized},
		"another origin":     {list, []string{"Origin", "https://example.test"}, http.StatusForbidden},
		"another host":       {list, []string{"Host", "example.test"}, http.StatusForbidden},
		"a form":             {list, []string{"Content-Type", "text/plain"}, http.StatusUnsupportedMediaType},
		"a body at the size": {list + strings.Repeat(" ", 2000-len(list)), nil, http.StatusOK},
		"a body over it":     {list + strings.Repeat(" ", 2001-len(list)), nil, http.StatusRequestEntityTooLarge},
	} {
		if status, reply := post("/mcp", server.Reader(t, "sales").Token, c.body, c.headers...); status != c.want {
			t.Errorf("%s: got %d, want %d: %.200s", name, status, c.want, reply)
		}
	}

	// The two endpoints share one allowance, which each message of a batch draws on.
	token := server.Reader(t, "sales").Token
	post("/graphql", token, `{"query": "{ viewer { subject } }"}`)
	if _, reply := post("/mcp", token, call); gjson.Get(reply, "result.isError").Bool() {
		t.Errorf("the second of three requests: %s", reply)
	}
	_, reply := post("/mcp", token, "["+list+","+read+"]")
	if refusals := gjson.Get(reply, "#.error.message").Array(); len(refusals) != 1 || !strings.Contains(refusals[0].Str, "rate limit") {
		t.Errorf("the third and fourth: %.300s", reply)
	}
	_, reply = post("/mcp", token, call)
	expectIn(t, reply, `"isError":true`, "rate limit")
}
