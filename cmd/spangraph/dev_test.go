package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"spangraph/internal/store/storetest/fixture"
)

func (p *process) runPrintedCurl() string {
	curl := exec.Command("sh", "-c", p.await(`(?m)^curl .*$`)[0])
	curl.Env = []string{"PATH=" + os.Getenv("PATH")} // without any proxy
	return string(must(curl.Output()))
}

func TestDemo(t *testing.T) {
	m := newMachine(t)
	dev := m.start("dev", "--demo")
	answer := dev.runPrintedCurl()
	if !regexp.MustCompile(`^\{"data":\{"spaces":\[\{"id":"default","traces":\{"totalCount":\d{3,},"nodes":\[\{"name":`).MatchString(answer) {
		t.Errorf("the curl line gave %s", answer)
	}
	link := dev.await(`Open +(\S+)#token=(\S+)`)
	status, page := dev.get(link[1])
	want(t, "the link", []any{status, link[2]}, []any{200, dev.printedToken()})
	wantIn(t, "the link's page", page, "<title>spangraph")

	reader := m.succeed("token", "--space", "default")
	wantIn(t, "opened attributes", dev.query(reader, `{space{attributeKeys(prefix:"app.")}}`), `"app.variant"`)
	want(t, "no token", dev.query("", `{viewer{subject}}`), "UNAUTHENTICATED")

	want(t, "temporary stores while it runs", len(must(filepath.Glob(filepath.Join(m.home, "spangraph-demo-*")))), 1)
	dev.stop()
	want(t, "temporary stores left", must(filepath.Glob(filepath.Join(m.home, "spangraph-demo-*"))), "[]")
}

func TestSDKExportsToDev(t *testing.T) {
	m := newMachine(t)
	dev, ctx := m.start("dev"), t.Context()
	for space, exporter := range map[string]sdktrace.SpanExporter{
		"default": must(otlptracegrpc.New(ctx, otlptracegrpc.WithEndpoint(dev.otlpGRPC), otlptracegrpc.WithInsecure(), otlptracegrpc.WithCompressor("gzip"))),
		"sales": must(otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL("http://"+dev.otlpHTTP+"/v1/traces"),
			otlptracehttp.WithHeaders(map[string]string{"X-Spangraph-Space": "sales"}))),
	} {
		provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter))
		inRun, run := provider.Tracer("shop").Start(ctx, "run in "+space)
		_, call := provider.Tracer("shop").Start(inRun, "chat small")
		call.SetAttributes(attribute.String("gen_ai.operation.name", "chat"), attribute.Int("gen_ai.usage.input_tokens", 800), attribute.Int("gen_ai.usage.output_tokens", 100))
		call.End()
		run.End()
		want(t, "the export", provider.Shutdown(ctx), nil)
	}
	const query = `{spaces{traces{nodes{name spanCount usage{totalTokens}}}}}`
	const sent = `{"spaces":[{"traces":{"nodes":[{"name":"run in default","spanCount":2,"usage":{"totalTokens":900}}]}},` +
		`{"traces":{"nodes":[{"name":"run in sales","spanCount":2,"usage":{"totalTokens":900}}]}}]}`
	token := dev.printedToken()
	want(t, "the traces", dev.query(token, query), sent)

	dev.stop()
	want(t, "after a restart, with the same token", m.start("dev").query(token, query), sent)
}

func TestDevImportsItsFiles(t *testing.T) {
	dev := newMachine(t).start("dev", fixture.Path(t, "recorded/strands.traces.jsonl"))
	wantIn(t, "the curl line's answer", dev.runPrintedCurl(), `"totalCount":2,`)
}

func TestTokenAndDevShareAPrivateSecret(t *testing.T) {
	m := newMachine(t)
	token := m.succeed("SPANGRAPH_DATA_DIR=data", "token", "--space", "sales,ops", "--scope", "traces:read content:read", "--user", "user-17", "--subject", "portal")
	want(t, "the secret's mode", must(os.Stat(filepath.Join(m.home, "data", "jwt-secret"))).Mode().Perm(), "-rw-------")

	dev := m.start("dev", "--data-dir", "data")
	// The key is the start of `printf user-17 | sha256sum`.
	want(t, "the grant", dev.query(token, `{viewer{subject spaces scopes userKey}}`),
		`{"viewer":{"subject":"portal","spaces":["sales","ops"],"scopes":["traces:read","content:read"],"userKey":"9da2aeb24657b466"}}`)
	want(t, "another folder's token", dev.query(m.succeed("token", "--space", "*"), `{viewer{subject}}`), "UNAUTHENTICATED")
	_, log, _ := strings.Cut(dev.output(), "msg=listening")
	want(t, "a token in the log", strings.Contains(log, "eyJ"), false)
}
