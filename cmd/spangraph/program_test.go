package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	patience   = 2 * time.Minute // only ends a wait that would hang
	withSecret = "SPANGRAPH_JWT_SECRET=0123456789abcdef0123456789abcdef"
	anyPort    = "127.0.0.1:0"
)

var binary string

func TestMain(m *testing.M) {
	folder := must(os.MkdirTemp("", "spangraph-test"))
	defer os.RemoveAll(folder)
	binary = filepath.Join(folder, "spangraph")
	if output, err := exec.Command("go", "build", "-ldflags=-s -X main.version=1.2.3", "-o", binary, ".").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("go build: %v\n%s", err, output))
	}
	m.Run()
}

// machine is a user's home folder, in which commands run.
type machine struct {
	*testing.T
	home string
}

func newMachine(t *testing.T) machine {
	t.Parallel()
	return machine{t, t.TempDir()}
}

// command takes variables, then arguments, as a shell does. No server that it starts has a fixed port.
func (m machine) command(words ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	m.Cleanup(cancel)
	variables := []string{"HOME=" + m.home, "TMPDIR=" + m.home, "SPANGRAPH_LISTEN=" + anyPort}
	for len(words) > 0 && strings.HasPrefix(words[0], "SPANGRAPH_") {
		variables, words = append(variables, words[0]), words[1:]
	}
	if slices.Contains(words, "dev") {
		variables = append(variables, "SPANGRAPH_OTLP_HTTP="+anyPort, "SPANGRAPH_OTLP_GRPC="+anyPort)
	}
	command := exec.CommandContext(ctx, binary, words...)
	command.Dir, command.Env = m.home, variables
	return command
}

// run gives all that a command printed, and its exit status.
func (m machine) run(words ...string) (string, int) {
	command := m.command(words...)
	output, _ := command.CombinedOutput()
	return strings.TrimSpace(string(output)), command.ProcessState.ExitCode()
}

func (m machine) succeed(words ...string) string {
	m.Helper()
	output, status := m.run(words...)
	if status != 0 {
		m.Fatalf("%v ended with %d:\n%s", words, status, output)
	}
	return output
}

func (m machine) file(name string, content []byte) string {
	if err := os.WriteFile(filepath.Join(m.home, name), content, 0o600); err != nil {
		m.Fatal(err)
	}
	return name
}

// process is a running dev or serve.
type process struct {
	machine
	command                 *exec.Cmd
	outputPath              string
	ended                   chan struct{}
	api, otlpHTTP, otlpGRPC string
}

func (m machine) start(words ...string) *process {
	m.Helper()
	output := must(os.CreateTemp(m.home, "output"))
	defer output.Close()
	p := &process{machine: m, command: m.command(words...), outputPath: output.Name(), ended: make(chan struct{})}
	p.command.Stdout, p.command.Stderr = output, output
	if err := p.command.Start(); err != nil {
		m.Fatal(err)
	}
	go func() {
		_ = p.command.Wait()
		close(p.ended)
	}()
	m.Cleanup(p.stop)
	addresses := p.await(`listening api=(\S+) otlp_http=(\S+) otlp_grpc=(\S+)`)
	p.api, p.otlpHTTP, p.otlpGRPC = addresses[1], addresses[2], addresses[3]
	return p
}

func (p *process) output() string { return string(must(os.ReadFile(p.outputPath))) }

// await waits until the process has printed a match, and gives its groups.
func (p *process) await(pattern string) []string {
	p.Helper()
	for ended := false; ; {
		if match := regexp.MustCompile(pattern).FindStringSubmatch(p.output()); match != nil {
			return match
		} else if ended {
			p.Fatalf("it ended without printing %s:\n%s", pattern, p.output())
		}
		select {
		case <-p.ended:
			ended = true
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (p *process) terminate() { _ = p.command.Process.Signal(syscall.SIGTERM) }

func (p *process) stop() {
	p.terminate()
	<-p.ended
	if !p.command.ProcessState.Success() {
		p.Errorf("%v:\n%s", p.command.ProcessState, p.output())
	}
}

func (p *process) printedToken() string { return p.await(`(?m)^eyJ\S+$`)[0] }

// query gives the data, then the codes of any errors.
func (p *process) query(token, query string) string {
	p.Helper()
	body := must(json.Marshal(map[string]string{"query": query}))
	request := must(http.NewRequest(http.MethodPost, "http://"+p.api+"/graphql", bytes.NewReader(body)))
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		p.Fatal(err)
	}
	defer response.Body.Close()
	var result struct {
		Data   json.RawMessage
		Errors []struct{ Extensions struct{ Code string } }
	}
	if err := json.NewDecoder(response.Body).Decode(&result); err != nil {
		p.Fatal(err)
	}
	words := []string{strings.ReplaceAll(string(result.Data), "\n", "")}
	for _, err := range result.Errors {
		words = append(words, err.Extensions.Code)
	}
	return strings.TrimSpace(strings.Join(words, " "))
}

func (p *process) get(url string) (status int, body string) {
	response, err := http.Get(url)
	if err != nil {
		p.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func want(t testing.TB, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func wantIn(t testing.TB, what, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%s lacks %q:\n%.2000s", what, part, text)
	}
}
