package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"spangraph/auth/authtest"
	"spangraph/internal/store"
	"spangraph/internal/store/storetest/fixture"
	"spangraph/internal/store/storetest/indexer"
	"spangraph/internal/testenv"
)

// outage gives the URL of a server that answers 503 to everything.
func outage(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	t.Cleanup(server.Close)
	return server.URL
}

func TestWrongUseIsExplained(t *testing.T) {
	m, url := newMachine(t), outage(t)
	fill := strings.NewReplacer("KEYED", withSecret, "URL", url, "HOST", strings.TrimPrefix(url, "http://"))
	for line, advice := range map[string]string{
		"serve --data-dir d":                                            "SPANGRAPH_JWT_SECRET",
		"SPANGRAPH_JWT_SECRET=hunter2 serve --data-dir d":               "needs 32 or more",
		"KEYED SPANGRAPH_JWT_SECRET_FILE=f serve --data-dir d":          "not both",
		"SPANGRAPH_JWT_SECRET_FILE=absent serve --data-dir d":           "SPANGRAPH_JWT_SECRET_FILE: open absent",
		"serve --data-dir d --jwks-url URL":                             "needs --jwt-issuer",
		"KEYED serve":                                                   "exactly one store",
		"KEYED serve --data-dir d --elasticsearch URL":                  "exactly one store",
		"KEYED serve --elasticsearch http://elastic:hunter2@HOST":       "set SPANGRAPH_ELASTICSEARCH_PASSWORD instead",
		"KEYED serve --elasticsearch URL --redis redis://:hunter2@HOST": "set SPANGRAPH_REDIS_PASSWORD instead",
		"KEYED serve --elasticsearch HOST":                              "starts with http:// or https://",
		"KEYED serve --elasticsearch URL --elasticsearch-username u":    "SPANGRAPH_ELASTICSEARCH_PASSWORD go together",
		"KEYED serve --elasticsearch URL --retention 30d":               "--retention and --content-retention are for the embedded store",
		"KEYED serve --elasticsearch URL --otlp-http 127.0.0.1:0":       "OTLP needs the embedded store",
		"KEYED serve --data-dir d --redis redis://HOST":                 "--redis needs --elasticsearch",
		"KEYED serve --data-dir d --retention 30":                       "not an age such as 30d",
		"KEYED serve --data-dir d --tls-cert c.pem":                     "--tls-key",
		"KEYED SPANGRAPH_RATE=0 serve --data-dir d":                     "--rate must be above zero",
		"KEYED serve --data-dir d --prices absent.yaml":                 "absent.yaml",
		"KEYED serve --data-dir d --listen HOST":                        "cannot serve the API on HOST",
		"dev --demo --elasticsearch URL":                                "do not go with --elasticsearch",
		"dev --listen :99999":                                           "loopback only",
		"import --space Sales f":                                        "not a space id",
		"import --to URL --data-dir d f":                                "--data-dir does not go with --to",
		"token":                                                         "--space",
		"token --space sales*":                                          "not a space id",
		"token --space sales --scope read":                              "traces:read",
		"token --space sales --user=":                                   "--user is empty",
		"token --space sales --user u --scope traces:write":             "cannot write or delete",
		"token --space sales --jwt-user-claim uid":                      "needs a user",
		"token --space sales --ttl 0s":                                  "--ttl",
	} {
		output, status := m.run(strings.Fields(fill.Replace(line))...)
		wantIn(t, line, output, fill.Replace(advice))
		want(t, line+": failed, showed the password", []bool{status > 0, strings.Contains(output, "hunter2")}, "[true false]")
	}
}

func TestHelpAndVersion(t *testing.T) {
	m := newMachine(t)
	want(t, "the version", m.succeed("--version"), "spangraph 1.2.3")
	wantIn(t, "no arguments", m.succeed("SPANGRAPH_VERSION=4.5"), "spangraph dev --demo")
	for _, command := range []string{"dev", "serve", "import", "token"} {
		wantIn(t, "the help of "+command, m.succeed(command, "--help"), "\n    spangraph "+command+" ")
	}
}

func TestLimitFlagsTakeEffect(t *testing.T) {
	m := newMachine(t)
	m.succeed("import", m.file("runs.jsonl", []byte(document(1)+"\n"+document(2))))
	token := m.succeed("token", "--space", "default")
	const query = `{space{traces(first:2,range:{from:"2023-01-01"}){nodes{spans(first:2){totalCount}}}
		spanMetrics(first:1,range:{from:"2023-11-14",to:"2023-11-16"},groupBy:{interval:DAY}){rows{stats{count}}}}}`
	ask := func(flags ...string) string {
		dev := m.start(append([]string{"dev"}, flags...)...)
		defer dev.stop()
		return dev.query(token, query)
	}
	wantIn(t, "at the limits", ask("--max-depth=5", "--max-page-size=2", "--max-large-page-size=2", "--max-metric-rows=2")+"$", `"count":0}}]}}}$`)
	for _, flag := range []string{
		"--max-depth=4", "--max-page-size=1", "--max-large-page-size=1", "--max-metric-rows=1", "--max-fields=5", "--max-cost=5",
		"--max-objects=5", "--max-response-bytes=50", "--max-request-bytes=50",
	} {
		wantIn(t, flag, ask(flag), "LIMIT_EXCEEDED")
	}
}

func TestServeWithAnIdentityProvider(t *testing.T) {
	provider := authtest.NewProvider(t)
	serve := newMachine(t).start("serve", "--data-dir", "data", "--jwks-url", provider.URL, "--jwt-issuer", authtest.Issuer,
		"--jwt-audience", "api://traces", "--jwt-scope-claim", "resource_access.spangraph.roles", "--jwt-spaces-claim", "https://example.com/spaces")
	token := provider.Sign("RS256", "RS256", authtest.Claims(map[string]any{
		"aud": "api://traces", "https://example.com/spaces": []string{"ops"},
		"resource_access": map[string]any{"spangraph": map[string]any{"roles": []string{"content:read"}}},
	}))
	want(t, "the grant", serve.query(token, `{viewer{spaces scopes}}`), `{"viewer":{"spaces":["ops"],"scopes":["content:read"]}}`)
	want(t, "OTLP", serve.otlpHTTP+serve.otlpGRPC, `""""`)
}

func TestServeStartsWhileElasticsearchIsDown(t *testing.T) {
	m := newMachine(t)
	serve := m.start(withSecret, "serve", "--elasticsearch", outage(t))
	serve.await("Elasticsearch does not answer")
	alive, _ := serve.get("http://" + serve.api + "/healthz")
	ready, _ := serve.get("http://" + serve.api + "/readyz")
	want(t, "alive and ready", []int{alive, ready}, "[200 503]")
	want(t, "a query", serve.query(m.succeed(withSecret, "token", "--space", "sales"), totals("sales")), `{"space":{"spanMetrics":null}} UNAVAILABLE`)
}

func TestDevOnElasticsearchPointsToOtherDatasets(t *testing.T) {
	m, url, space := newMachine(t), testenv.Elasticsearch(t), testenv.Space(t)
	batch := fixture.Decode(t, []byte(document(1)))
	batch.Space = space
	must(indexer.Indexer{URL: url, Dataset: "generic"}.Write(t.Context(), []store.Batch{batch}))

	dev := m.start("dev", "--elasticsearch", url)
	dev.await(`Found, but not read: traces-generic.otel-.* Pass --dataset generic`)
	if got := dev.query(dev.printedToken(), `{ unreadStreams { name advice } }`); !strings.Contains(got, `otel-`+space+`","advice":"Pass --dataset generic."`) {
		t.Errorf("the unread streams are %s", got)
	}
	want(t, "by default", dev.query(dev.printedToken(), totals(space)), `{"space":{"spanMetrics":{"rows":[]}}}`)
	dev = m.start("dev", "--elasticsearch", url, "--dataset", "generic")
	want(t, "with the dataset", dev.query(dev.printedToken(), totals(space)), totalsOf(1))
}

func TestSIGTERMLetsAWriteFinish(t *testing.T) {
	m := newMachine(t)
	dev := m.start("dev")
	connection := must(net.DialTimeout("tcp", dev.otlpHTTP, patience))
	defer connection.Close()
	_ = connection.SetDeadline(time.Now().Add(patience))
	replies := bufio.NewReader(connection)
	status := func() int {
		response := must(http.ReadResponse(replies, nil)) //nolint:bodyclose // closed on the next line
		defer response.Body.Close()
		return response.StatusCode
	}
	fmt.Fprintf(connection, "POST /v1/traces HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", len(document(1)))
	want(t, "the server is reading the body", status(), 100)

	dev.terminate()
	dev.await("draining")
	must(io.WriteString(connection, document(1)))
	want(t, "the write", status(), 200)
	<-dev.ended

	dev = m.start("dev")
	want(t, "after a restart", dev.query(dev.printedToken(), totals("default")), totalsOf(1))
}
