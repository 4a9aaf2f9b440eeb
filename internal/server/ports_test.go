package server_test

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"spangraph/internal/server"
)

const (
	oneSpan = `{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"5b8efff798038103d269b633813fc60c","spanId":"eee19b7ec3c1b174",` +
		`"name":"run","startTimeUnixNano":"1700000000000000000","endTimeUnixNano":"1700000001000000000"}]}]}]}`
	ownPage   = "Origin: https://app.example.com"
	otherPage = "Origin: https://other.example.com"
)

func (r *running) exportHTTP(headers ...string) int {
	return r.do(http.MethodPost, "http://"+r.OTLPHTTP+"/v1/traces", oneSpan, headers...).status
}

func (r *running) exportGRPC(headers []string, options ...grpc.DialOption) string {
	options = append([]grpc.DialOption{grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy()}, options...)
	connection := must(grpc.NewClient("passthrough:///"+r.OTLPGRPC, options...))
	defer connection.Close()
	ctx := r.Context()
	for name, values := range r.headers(headers) {
		ctx = metadata.AppendToOutgoingContext(ctx, name, values[0])
	}
	traces := must((&ptrace.JSONUnmarshaler{}).UnmarshalTraces([]byte(oneSpan)))
	_, err := ptraceotlp.NewGRPCClient(connection).Export(ctx, ptraceotlp.NewExportRequestFromTraces(traces))
	return status.Code(err).String()
}

func TestOTLPNeedsAGrantForItsSpace(t *testing.T) {
	r := start(t)
	writer := map[string]any{"scope": "traces:write"}
	for _, test := range []struct {
		name, token, space, want string
	}{
		{"no token", "", "sales", "401 Unauthenticated"},
		{"a reader", "Bearer " + r.token, "sales", "403 PermissionDenied"},
		{"one user's token", "Bearer " + r.sign(map[string]any{"scope": "traces:write", "user": "user-17"}), "sales", "403 PermissionDenied"},
		{"another space", "Bearer " + r.sign(writer), "sales-eu", "403 PermissionDenied"},
		{"the default space", "Bearer " + r.sign(writer), "", "403 PermissionDenied"},
		{"a writer", "Bearer " + r.sign(writer), "sales", "200 OK"},
	} {
		r.want("spaces before "+test.name, must(r.store.Spaces(t.Context())), "[]")
		headers := []string{"Authorization: " + test.token, "X-Spangraph-Space: " + test.space}
		r.want(test.name, fmt.Sprint(r.exportHTTP(headers...), " ", r.exportGRPC(headers)), test.want)
	}
	r.want("spaces", must(r.store.Spaces(t.Context())), "[sales]")
	r.wantIn("the metrics", r.do(http.MethodGet, "http://"+r.Metrics+"/metrics", "").body, `spangraph_written_spans_total{outcome="stored"} 2`)
}

func TestCORS(t *testing.T) {
	closed, open := start(t), start(t, func(c *server.Config) { c.CORSOrigins = []string{"https://app.example.com"} })
	for _, test := range []struct {
		*running
		origin, allowed string
		upgrade         int
	}{{closed, ownPage, "", 403}, {open, otherPage, "", 403}, {open, ownPage, "https://app.example.com", 101}, {closed, "Origin: http://" + closed.API, "", 101}} {
		preflight := test.do(http.MethodOptions, test.url, "", test.origin, "Authorization: ",
			"Access-Control-Request-Method: POST", "Access-Control-Request-Headers: authorization,content-type")
		for _, got := range []reply{preflight, test.query(viewerQuery, test.origin), test.query(viewerQuery, test.origin, "Authorization: ")} {
			test.want(test.origin, got.header.Get("Access-Control-Allow-Origin"), test.allowed)
		}
		_, upgrade := test.dial(test.origin)
		test.want("a socket with "+test.origin, upgrade, test.upgrade)
	}
}

func TestDevRefusesOtherHostsPages(t *testing.T) {
	r := start(t, func(c *server.Config) { c.Dev, c.CORSOrigins = true, []string{"https://app.example.com"} })
	for header, want := range map[string]int{
		"": 200, "Host: localhost:8080": 200, "Host: [::1]:8080": 200, ownPage: 200,
		"Host: rebound.example.com": 403, "Host: localhost.example.com": 403, "Host: 127.0.0.1.example.com": 403,
		otherPage: 403, "Origin: null": 403, "Origin: http://localhost:3000": 403,
	} {
		r.want("GraphQL with "+header, r.query(viewerQuery, header).status, want)
		r.want("OTLP with "+header, r.exportHTTP(header, "Authorization: "), want)
		r.want("GraphiQL with "+header, r.do(http.MethodGet, "http://"+r.API+"/graphiql", "", header).status, want)
	}
	r.want("its own page", r.query(viewerQuery, "Origin: http://"+r.API).status, 200)
	r.want("a query without a token", r.query(viewerQuery, "Authorization: ").status, 401)
	r.want("gRPC", r.exportGRPC([]string{"Authorization: "}), "OK")
	r.want("gRPC from a page", r.exportGRPC([]string{otherPage}), "PermissionDenied")
	r.want("gRPC to another name", r.exportGRPC(nil, grpc.WithAuthority("rebound.example.com")), "PermissionDenied")
}

func TestSettingsThatListenRefuses(t *testing.T) {
	taken := start(t)
	for want, change := range map[string]func(*server.Config){
		// The port is out of range, so that nothing is opened even if the check were missing.
		"loopback only":                 func(c *server.Config) { c.Dev, c.Listen.OTLPGRPC = true, ":99999" },
		"is not an origin":              func(c *server.Config) { c.CORSOrigins = []string{"https://app.example.com/"} },
		"OTLP/HTTP on " + taken.Metrics: func(c *server.Config) { c.Listen.OTLPHTTP = taken.Metrics },
	} {
		_, config := configure(t, change)
		_, err := server.Listen(config)
		taken.wantIn("the error", fmt.Sprint(err), want)
	}
}

func TestTLS(t *testing.T) {
	lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1, and of a client that trusts it
	lender.Close()
	r := start(t, func(c *server.Config) { c.Certificate = &lender.TLS.Certificates[0] })
	r.want("plain HTTP", r.query(viewerQuery).status, 400)

	trust := &tls.Config{RootCAs: lender.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs}
	r.url = strings.Replace(r.url, "http:", "https:", 1)
	r.client.Transport = &http.Transport{TLSClientConfig: trust.Clone()}
	r.ready(r.token)
	r.client.Transport = &http.Transport{TLSClientConfig: trust.Clone(), ForceAttemptHTTP2: true}
	r.want("HTTP/2", r.query(viewerQuery), "200 "+viewerData)
	stream := r.events(watchQuery)
	r.write("sales", "first")
	r.want("an event", stream.next(), `next {"traceUpdated":{"name":"first"}}`)

	writer := []string{"Authorization: Bearer " + r.sign(map[string]any{"scope": "traces:write", "spaces": "*"})}
	r.want("OTLP/HTTP", r.do(http.MethodPost, "https://"+r.OTLPHTTP+"/v1/traces", oneSpan, writer...).status, 200)
	r.want("OTLP/gRPC", r.exportGRPC(writer, grpc.WithTransportCredentials(credentials.NewTLS(trust))), "OK")
}
