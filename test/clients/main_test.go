// Package clients runs the examples, MCP clients and GraphQL's reference tools against the binary.
// `make test-tools` installs them.
package clients

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"spangraph/internal/store"
	"spangraph/internal/trace"
	"spangraph/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type object = map[string]any

const day = 24 * time.Hour

// costKey lets tests state costs, so that they do not depend on the price table.
const costKey = "app.model_cost.usd"

var appFlags = []string{"--cost-attribute", costKey, "--open-attribute", "app.*"}

// installed gives the full path of a file in the repository.
func installed(t *testing.T, path string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("..", "..", path))
	if err == nil {
		_, err = os.Stat(path)
	}
	if err != nil {
		t.Fatalf("%v; run make test-tools", err)
	}
	return path
}

// program sets up a command with a client's address and token. It ends with the test at the latest.
func program(t *testing.T, client harness.Client, name string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 2*harness.Patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env = append(os.Environ(), "SPANGRAPH_URL="+client.URL, "SPANGRAPH_TOKEN="+client.Token)
	cmd.Env = slices.DeleteFunc(cmd.Env, func(variable string) bool { return strings.HasPrefix(variable, "SPANGRAPH_SPACE=") })
	return cmd
}

// outcome is what a command left behind.
type outcome struct {
	stdout, stderr string
	status         int
}

func finish(t *testing.T, cmd *exec.Cmd) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatal(err)
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// script runs a script of this folder, which prints JSON.
func script(t *testing.T, client harness.Client, args ...string) gjson.Result {
	t.Helper()
	installed(t, "test/clients/node_modules")
	got := finish(t, program(t, client, "node", args...))
	if got.status != 0 || !gjson.Valid(got.stdout) {
		t.Fatalf("%s: %+v", args[0], got)
	}
	return gjson.Parse(got.stdout)
}

// follow starts a command that runs until the test ends, and gives its lines as they come.
func follow(t *testing.T, cmd *exec.Cmd) <-chan string {
	t.Helper()
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	cmd.Stderr = t.Output()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	lines := make(chan string, 100)
	go func() {
		defer close(lines)
		for scanner := bufio.NewScanner(stdout); scanner.Scan(); {
			lines <- scanner.Text()
		}
	}()
	return lines
}

func expectLines(t *testing.T, lines <-chan string, want ...string) {
	t.Helper()
	for _, line := range want {
		if got := <-lines; got != line {
			t.Fatalf("got  %q\nwant %q", got, line)
		}
	}
}

// run is an agent's span with one model call of 1,000 tokens in and 100 out, and perhaps tool calls.
type run struct {
	agent, model string
	start        time.Time
	ms           int
	usd          float64 // 0 is unknown
	cached       int64
	root, call   trace.Attributes
	tools        []toolCall
}

type toolCall struct {
	name   string
	status trace.Status
}

// ledger collects runs. Their trace ids count up from 1.
type ledger struct {
	store.Batch
	runs int
}

func traceID(number int) string { return fmt.Sprintf("%032x", number) }

func (l *ledger) add(r run) {
	l.runs++
	spans := 0
	span := func(name string, status trace.Status, attributes, more trace.Attributes) {
		spans++
		maps.Copy(attributes, more)
		record := trace.Record{
			TraceID: traceID(l.runs), SpanID: fmt.Sprintf("%016x", spans), Name: name, OtelKind: "INTERNAL", Status: status,
			Start: r.start, End: r.start.Add(time.Duration(r.ms) * time.Millisecond), Attributes: attributes,
		}
		if spans > 1 {
			record.ParentID = fmt.Sprintf("%016x", 1)
		}
		l.Records = append(l.Records, record)
	}
	span("invoke_agent "+r.agent, trace.StatusOK, trace.Attributes{"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": r.agent}, r.root)
	call := trace.Attributes{
		"gen_ai.operation.name": "chat", "gen_ai.request.model": cmp.Or(r.model, "house-small"),
		"gen_ai.usage.input_tokens": int64(1000), "gen_ai.usage.output_tokens": int64(100), "gen_ai.usage.cache_read.input_tokens": r.cached,
	}
	if r.usd > 0 {
		call[costKey] = r.usd
	}
	span("chat", trace.StatusOK, call, r.call)
	for _, tool := range r.tools {
		span("execute_tool "+tool.name, tool.status, trace.Attributes{"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool.name}, nil)
	}
}

// send writes the runs that were added since the last time to the space sales.
func (l *ledger) send(t *testing.T, backend *harness.Backend) {
	t.Helper()
	backend.Write(t, "sales", l.Batch)
	l.Records = nil
}
