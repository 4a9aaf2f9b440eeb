package manual

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"spangraph/internal/store"
	"spangraph/internal/store/storetest/fixture"
	"spangraph/internal/store/storetest/indexer"
	"spangraph/internal/testenv"
	"spangraph/test/harness"
)

const countTraces = `{ space { traces(range: {from: "2000-01-01"}) { totalCount nodes { usage { inputTokens } } } } }`

func TestTracesFromAnAgent(t *testing.T) {
	address := testenv.FreeAddress(t)
	server := harness.Start(t, "dev", "--data-dir", t.TempDir(), "--otlp-http", address, "--otlp-grpc", "off")
	block := strings.ReplaceAll(blockWith(t, "README.md", "sh", "OTEL_EXPORTER"), "127.0.0.1:4318", address)
	if !strings.Contains(block, address) {
		t.Fatalf("the README has another address: %s", block)
	}
	for _, export := range regexp.MustCompile(`export (\w+)=(\S+)`).FindAllStringSubmatch(block, -1) {
		t.Setenv(export[1], export[2])
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(must(otlptracehttp.New(t.Context()))))
	_, call := provider.Tracer("agent").Start(t.Context(), "chat small")
	call.SetAttributes(attribute.Int("gen_ai.usage.input_tokens", 100))
	call.End()
	if err := provider.Shutdown(t.Context()); err != nil {
		t.Fatal(err)
	}
	harness.Expect(t, server.Reader(t, "default").Query(t, countTraces).Get("space.traces.nodes.#.usage.inputTokens"), "[100]")
}

func TestTracesFromFiles(t *testing.T) {
	command := commandsIn(blockWith(t, "README.md", "sh", ".jsonl"))[0]
	command[1] = filepath.Join(root, command[1])
	server := harness.Start(t, append(command, "--data-dir", t.TempDir(), "--otlp-http", "off", "--otlp-grpc", "off")...)
	harness.Expect(t, server.Reader(t, "default").Query(t, countTraces).Get("space.traces.totalCount"), 6)
}

func TestTracesFromAClusterWithTheDocumentedKey(t *testing.T) {
	url, password := testenv.SecureElasticsearch(t)
	asAdmin, space := strings.Replace(url, "://", "://elastic:"+password+"@", 1), testenv.Space(t)
	batch := fixture.Decode(t, fixture.Read(t, "written/agent-builder.traces.jsonl"))
	batch.Space = space
	must(indexer.Indexer{URL: asAdmin}.Write(t.Context(), []store.Batch{batch}))

	path, body, _ := strings.Cut(strings.TrimPrefix(blockWith(t, "docs/deployment.md", "", "api_key"), "POST "), "\n")
	response := must(http.Post(asAdmin+path, "application/json", strings.NewReader(body))) //nolint:bodyclose // on the next line
	defer response.Body.Close()
	var key struct{ Encoded string }
	if err := json.NewDecoder(response.Body).Decode(&key); err != nil || key.Encoded == "" {
		t.Fatalf("no key: %s, %v", response.Status, err)
	}

	block := blockWith(t, "README.md", "sh", "--elasticsearch")
	command := commandsIn(block)[0]
	command[slices.Index(command, "--elasticsearch")+1] = url
	variable := regexp.MustCompile(`export (\w+)=`).FindStringSubmatch(block)[1]
	server := harness.Program{Variables: []string{variable + "=" + key.Encoded}}.Start(t, append(command, "--data-dir", t.TempDir())...)
	got := server.Reader(t, space).Query(t, `{ space { traces(range: {from: "2000-01-01"}) { nodes { input user { displayName } } } } }`)
	harness.Expect(t, got.Get("space.traces.nodes.1"), `{"input": "Where is my order A-1042?", "user": {"displayName": "user-91"}}`)
}
