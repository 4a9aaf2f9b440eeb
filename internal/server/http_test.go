package server_test

import (
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"spangraph/auth"
	"spangraph/internal/fault"
)

func TestStatusesByMediaType(t *testing.T) {
	r := start(t)
	for _, test := range []struct {
		name, method, query, body, header string
		plain, modern                     int
		want                              string
	}{
		{name: "a query", body: bodyOf(viewerQuery), plain: 200, modern: 200, want: viewerData},
		{name: "nulls for what is optional", body: `{"query":"{viewer{subject}}","variables":null,"operationName":null,"extensions":null}`, plain: 200, modern: 200, want: viewerData},
		{name: "one of two operations", body: `{"query":"query A{__typename} query B{viewer{subject}}","operationName":"B"}`, plain: 200, modern: 200, want: viewerData},
		{name: "GET", method: "GET", query: `query=query($id:ID){space(id:$id){id}}&variables={"id":"sales"}`, plain: 200, modern: 200, want: `{"space":{"id":"sales"}}`},
		{name: "a field's error", body: bodyOf(`{space(id:"ops"){id}}`), plain: 200, modern: 200, want: `{"space":null} FORBIDDEN`},
		{name: "bad syntax", body: bodyOf(`{viewer{`), plain: 200, modern: 400, want: "BAD_USER_INPUT"},
		{name: "an unknown field", body: bodyOf(`{nothing}`), plain: 200, modern: 400, want: "BAD_USER_INPUT"},
		{name: "a missing variable", body: bodyOf(`query($id:ID!){node(id:$id){id}}`), plain: 200, modern: 400, want: "BAD_USER_INPUT"},
		{name: "broken JSON", body: `{"query":`, plain: 400, modern: 400, want: "BAD_USER_INPUT"},
		{name: "text after the JSON", body: bodyOf(viewerQuery) + "{}", plain: 400, modern: 400, want: "BAD_USER_INPUT"},
		{name: "a batch", body: "[" + bodyOf(viewerQuery) + "]", plain: 400, modern: 400, want: "BAD_USER_INPUT"},
		{name: "no query", body: `null`, plain: 400, modern: 400, want: "BAD_USER_INPUT"},
		{name: "variables as a list", body: `{"query":"{__typename}","variables":[]}`, plain: 400, modern: 400, want: "BAD_USER_INPUT"},
		{name: "a form", body: bodyOf(viewerQuery), header: "Content-Type: text/plain", plain: 415, modern: 415, want: "BAD_USER_INPUT"},
		{name: "PUT", method: "PUT", body: bodyOf(viewerQuery), plain: 405, modern: 405, want: "BAD_USER_INPUT"},
		{name: "a mutation by GET", method: "GET", query: `query=mutation{clearSpace(id:"sales")}`, plain: 405, modern: 405, want: "BAD_USER_INPUT"},
		{name: "a subscription as JSON", body: bodyOf(watchQuery), plain: 406, modern: 406, want: "BAD_USER_INPUT"},
		{name: "no token", body: bodyOf(viewerQuery), header: "Authorization: ", plain: 401, modern: 401, want: "UNAUTHENTICATED"},
	} {
		for mediaType, status := range map[string]int{"application/json": test.plain, graphQLJSON: test.modern} {
			got := r.do(cmp.Or(test.method, "POST"), r.url+"?"+must(url.ParseQuery(test.query)).Encode(), test.body, "Accept: "+mediaType, test.header)
			r.want(test.name+" as "+mediaType, got, fmt.Sprint(status, " ", test.want))
			r.want(test.name+": the type", got.header.Get("Content-Type"), mediaType+"; charset=utf-8")
		}
	}
}

func TestNegotiation(t *testing.T) {
	r := start(t)
	for accept, want := range map[string]string{
		"":                                       "200 application/json",
		"*/*":                                    "200 application/json",
		"text/html, */*;q=0.8":                   "200 application/json",
		"application/json, " + graphQLJSON:       "200 " + graphQLJSON,
		graphQLJSON + ";q=0.5, application/json": "200 application/json",
		"*/*, " + graphQLJSON:                    "200 " + graphQLJSON,
		"application/json, text/event-stream":    "200 application/json",
		"text/event-stream":                      "200 text/event-stream",
		"text/html":                              "406 application/json",
	} {
		got := r.query(viewerQuery, "Accept: "+accept)
		r.want(accept, fmt.Sprint(got.status, " ", got.header.Get("Content-Type")), want+"; charset=utf-8")
	}
}

func TestPersistedQueries(t *testing.T) {
	r := start(t)
	send := func(query, hashed string, headers ...string) reply {
		extensions := fmt.Sprintf(`{"persistedQuery":{"version":1,"sha256Hash":"%x"}}`, sha256.Sum256([]byte(hashed)))
		return r.do(http.MethodGet, r.url+"?"+url.Values{"query": {query}, "extensions": {extensions}}.Encode(), "", headers...)
	}
	r.want("an unknown hash", send("", viewerQuery), "200 PERSISTED_QUERY_NOT_FOUND")
	r.want("another query's hash", send(spacesQuery, viewerQuery), "200 BAD_USER_INPUT")
	r.want("the query with its hash", send(viewerQuery, viewerQuery), "200 "+viewerData)
	r.want("the hash alone", send("", viewerQuery), "200 "+viewerData)
	r.want("the hash from somebody else", send("", viewerQuery, "Authorization: Bearer "+r.sign(map[string]any{"sub": "reader-2"})), "200 PERSISTED_QUERY_NOT_FOUND")
	r.want("the hash without a token", send("", viewerQuery, "Authorization: "), "401 UNAUTHENTICATED")

	const sent, bytesEach = 40, 500_000
	padded := func(i int) string { return fmt.Sprint(viewerQuery, "#", i, strings.Repeat("x", bytesEach)) }
	for i := range sent {
		send(padded(i), padded(i))
	}
	r.eventually("no more than 8 MiB of queries are kept", func() bool {
		kept := 0
		for i := range sent {
			kept += strings.Count(send("", padded(i)).body, "reader-1")
		}
		return kept*bytesEach <= 8<<20
	})
}

func TestGzip(t *testing.T) {
	r := start(t)
	got := r.query(`{__schema{types{name description}}}`, "Accept-Encoding: gzip")
	r.want("the encoding", got.header.Get("Content-Encoding"), "gzip")
	r.wantIn("the body", string(must(io.ReadAll(must(gzip.NewReader(strings.NewReader(got.body)))))), `"name":"Trace"`)
}

func TestErrorsShowNothingInternal(t *testing.T) {
	r := start(t)
	for _, test := range []struct {
		code    string
		failure func(context.Context) error
	}{
		{"INTERNAL", func(context.Context) error { return errors.New("cause-1") }},
		{"UNAVAILABLE", func(context.Context) error { return fault.Wrap(errors.New("cause-2"), fault.Unavailable, "try again") }},
		{"INTERNAL", func(context.Context) error { panic("cause-3, a prompt") }},
	} {
		r.fail(test.failure)
		got := r.query(spacesQuery)
		r.want("the reply", got, `200 {"spaces":null} `+test.code)
		r.wantIn("the error", got.body, `"path":["spaces"]`)
		r.want("the cause is shown", strings.Contains(got.body, "cause-"), false)
	}
	r.want("causes in the log", len(regexp.MustCompile(`cause-\d`).FindAllString(r.log.String(), -1)), 2)
}

func TestUnreadableArgumentsAreTheCallersFault(t *testing.T) {
	r := start(t)
	for _, body := range []string{
		bodyOf(`{space{traces(range:{from:"private words"}){totalCount}}}`),
		`{"query":"query($n:Int!){space{traces(first:$n){totalCount}}}","variables":{"n":1.5}}`,
		`{"query":"query($k:SpanKind!){space{spans(filter:{kind:[$k]}){totalCount}}}","variables":{"k":"model"}}`,
		`{"query":"query($f:SpanFilter){space{spans(filter:$f){totalCount}}}","variables":{"f":{"name":[{"private words":1}]}}}`,
	} {
		r.wantIn(body, r.do(http.MethodPost, r.url, body).String(), "BAD_USER_INPUT")
	}
	r.want("the log quotes input", strings.Contains(r.log.String(), "private words"), false)
}

func TestExecuteRunsQueriesUnderTheCallersGrant(t *testing.T) {
	r := start(t)
	ctx := auth.WithGrant(t.Context(), auth.Grant{Subject: "reader-1", Spaces: []string{"sales"}, Scopes: auth.Scopes, ExpiresAt: time.Now().Add(time.Hour)})
	run := func(ctx context.Context, query string) string {
		return gist(string(must(json.Marshal(r.server.Executor().Execute(ctx, query, map[string]any{"id": "ops"})))))
	}
	r.want("a query", run(ctx, viewerQuery), viewerData)
	r.want("another space", run(ctx, `query($id:ID){space(id:$id){id}}`), `{"space":null} FORBIDDEN`)
	r.want("a mutation", run(ctx, `mutation{clearSpace(id:"sales")}`), "BAD_USER_INPUT")
	r.want("no grant", run(t.Context(), viewerQuery), "UNAUTHENTICATED")
}

func TestHealthAndMetrics(t *testing.T) {
	r := start(t)
	get := func(address, path string) reply {
		return r.do(http.MethodGet, "http://"+address+path, "", "Authorization: ")
	}
	statements := regexp.MustCompile(`"backendRequests":([1-9]\d*)`).FindStringSubmatch(r.query(spacesQuery).body)[1]
	r.want("ready", get(r.API, "/readyz"), "200 ok")
	r.fail(func(context.Context) error { return errors.New("no route to the cluster") })
	r.want("alive", get(r.API, "/healthz"), "200 ok")
	r.want("not ready", get(r.API, "/readyz"), "503 the store cannot answer")

	r.query(spacesQuery)
	r.query(viewerQuery, "Authorization: ")
	r.events(watchQuery)
	r.want("metrics on the API's port", get(r.API, "/metrics").status, 404)
	for _, line := range []string{
		`spangraph_http_requests_total{code="200",route="graphql"} 2`, `spangraph_http_requests_total{code="401",route="graphql"} 1`,
		`spangraph_graphql_errors_total{code="INTERNAL"} 1`, `spangraph_graphql_duration_seconds_count{operation="query"} 2`,
		"spangraph_backend_requests_total " + statements, "spangraph_subscriptions 1", "go_goroutines",
	} {
		r.eventually("the metrics hold "+line, func() bool { return strings.Contains(get(r.Metrics, "/metrics").body, "\n"+line) })
	}
}

func TestGraphiQLComesFromTheBinary(t *testing.T) {
	r := start(t)
	page := r.do(http.MethodGet, "http://"+r.API+"/graphiql", "", "Authorization: ")
	r.wantIn("the policy", page.header.Get("Content-Security-Policy"), "default-src 'none'; script-src 'self';")
	files := regexp.MustCompile(`(?:href|src)="(graphiql/[^"]+)"`).FindAllStringSubmatch(page.body, -1)
	r.want("files", len(files), 2)
	for _, file := range files {
		got := r.do(http.MethodGet, "http://"+r.API+"/"+file[1], "", "Authorization: ")
		r.wantIn(file[1], got.body, "graphiql-container")
	}
	r.wantIn("the credits", r.do(http.MethodGet, "http://"+r.API+"/graphiql/LICENSES.txt", "").body, "GraphQL Contributors")
}
