// Package browser tests the explorer in Chromium. This file starts the servers, and each *.test.js drives the page.
package browser

import (
	"bufio"
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"spangraph/internal/store"
	"spangraph/internal/store/storetest/fixture"
	"spangraph/internal/store/storetest/indexer"
	"spangraph/internal/testenv"
)

var receiving = []string{"--otlp-http", "127.0.0.1:0", "--otlp-grpc", "off"}

func TestExplorer(t *testing.T) {
	elasticsearch := testenv.Elasticsearch(t)
	batch := fixture.Decode(t, fixture.Read(t, "written/agent-builder.traces.jsonl"))
	batch.Space = testenv.Space(t)
	if _, err := (indexer.Indexer{URL: elasticsearch}).Write(t.Context(), []store.Batch{batch}); err != nil {
		t.Fatal(err)
	}
	binary, env := startDemo(t)
	contentless := dev(t, binary, env, slices.Concat([]string{"--content-retention", "0"}, receiving)...)
	env = append(env,
		"ELASTIC_LINK="+dev(t, binary, env, "--elasticsearch", elasticsearch, "--cache-dir", t.TempDir())["Open"],
		"ELASTIC_OTLP="+collector(t, elasticsearch), "ELASTIC_SPACE="+batch.Space,
		"CONTENTLESS_LINK="+contentless["Open"], "CONTENTLESS_OTLP="+contentless["OTLP/HTTP"],
	)

	files, err := filepath.Glob("*.test.js")
	if err != nil || len(files) == 0 {
		t.Fatalf("no tests found: %v", err)
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(file, ".test.js"), func(t *testing.T) { node(t, env, file) })
	}
}

func BenchmarkScrolling(b *testing.B) {
	_, env := startDemo(b)
	for b.Loop() {
		node(b, env, "tree.bench.js")
	}
}

// collector takes OTLP as the embedded store does, and indexes it as a Collector would. It gives its address.
func collector(t *testing.T, elasticsearch string) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err == nil {
			batch := fixture.Decode(t, body)
			batch.Space = r.Header.Get("X-Spangraph-Space")
			_, err = indexer.Indexer{URL: elasticsearch, Dataset: r.Header.Get("X-Dataset")}.Write(r.Context(), []store.Batch{batch})
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		_, _ = io.WriteString(w, "{}")
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func node(t testing.TB, env []string, file string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "node", "--test-reporter=spec", file)
	cmd.Env = env
	output, err := cmd.CombinedOutput()
	t.Logf("\n%s", output)
	if err != nil {
		t.Errorf("node: %v (make test-tools installs what it needs)", err)
	}
}

// startDemo builds the binary and serves the demo. The scripts find it by the environment that is returned.
func startDemo(t testing.TB) (binary string, env []string) {
	t.Helper()
	binary = filepath.Join(t.TempDir(), "spangraph")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", binary, "spangraph/cmd/spangraph").CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, output)
	}
	// The caller's own SPANGRAPH_ variables would act as flags.
	env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "SPANGRAPH_") })
	env = append(env, "SPANGRAPH_JWT_SECRET="+rand.Text()+rand.Text())
	demo := dev(t, binary, env, append([]string{"--demo"}, receiving...)...)
	return binary, append(env, "DEMO_LINK="+demo["Open"], "DEMO_OTLP="+demo["OTLP/HTTP"])
}

// dev runs the dev command until the test ends, and gives the addresses that it prints by their labels.
func dev(t testing.TB, binary string, env []string, flags ...string) map[string]string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), binary, append([]string{"dev", "--listen", "127.0.0.1:0"}, flags...)...)
	var log strings.Builder
	cmd.Env, cmd.Stderr = env, &log
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if _ = cmd.Wait(); t.Failed() {
			t.Logf("the log of dev %s:\n%s", flags[0], log.String())
		}
	})

	printed := map[string]string{}
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		label, value, _ := strings.Cut(strings.TrimSpace(lines.Text()), " ")
		if label == "Traces" {
			return printed
		}
		printed[label] = strings.TrimSpace(value)
	}
	t.Fatal("dev ended before it was ready")
	return nil
}
