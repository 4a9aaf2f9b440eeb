// Package harness runs the spangraph binary for tests, and talks to it as any client would.
package harness

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"spangraph/internal/testenv"
)

// Patience only ends a wait that would hang; no test asserts a speed with it.
const Patience = 2 * time.Minute

const secret = "a secret for tests, of 32 bytes or more"

var binary string

// Main builds the binary and runs the package's tests. Call it from TestMain.
func Main(m *testing.M) {
	folder, err := os.MkdirTemp("", "spangraph-test")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(folder)
	binary = filepath.Join(folder, "spangraph")
	if output, err := exec.Command("go", "build", "-o", binary, "spangraph/cmd/spangraph").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("go build: %v\n%s", err, output))
	}
	m.Run()
}

// Program is a way to run spangraph. The zero value is the binary that Main built.
type Program struct {
	Path      string
	Folder    string
	Variables []string // each as NAME=value
	// MaxMemory, unless 0, is the most bytes that the kernel lets it map for its data, whether it touches them or not.
	MaxMemory int64
}

// command leaves out the caller's own SPANGRAPH_ variables, which would act as flags.
func (p Program) command(args ...string) *exec.Cmd {
	cmd := exec.Command(cmp.Or(p.Path, binary), args...)
	if p.MaxMemory > 0 {
		cmd = exec.Command("prlimit", append([]string{fmt.Sprint("--data=", p.MaxMemory), "--"}, cmd.Args...)...)
	}
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "SPANGRAPH_") })
	cmd.Dir, cmd.Env = p.Folder, slices.Concat(inherited, p.Variables, []string{"SPANGRAPH_JWT_SECRET=" + secret})
	return cmd
}

// Run runs a command that must succeed, such as import.
func Run(t testing.TB, args ...string) {
	t.Helper()
	Program{}.Run(t, args...)
}

// Run is the function Run for this program.
func (p Program) Run(t testing.TB, args ...string) {
	t.Helper()
	if output, err := p.command(args...).CombinedOutput(); err != nil {
		t.Fatalf("spangraph %s: %v\n%s", strings.Join(args, " "), err, output)
	}
}

// Server is a running dev or serve command.
type Server struct {
	URL  string
	Stop func() // before the test ends
	pid  int
}

// Start runs dev or serve on a free loopback port until the test ends, and returns once it is ready.
// If the test fails, the server's output is logged.
func Start(t testing.TB, args ...string) *Server {
	t.Helper()
	return Program{}.Start(t, args...)
}

// Start is the function Start for this program.
func (p Program) Start(t testing.TB, args ...string) *Server {
	t.Helper()
	address := testenv.FreeAddress(t)
	p.Variables = append([]string{"XDG_CACHE_HOME=" + t.TempDir()}, p.Variables...)
	var output bytes.Buffer
	cmd := p.command(append(args, "--listen", address, "--timeout", Patience.String())...)
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	var exit error
	ended := make(chan struct{})
	go func() {
		exit = cmd.Wait()
		close(ended)
	}()
	stop := sync.OnceFunc(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // fails if it has ended already
		defer time.AfterFunc(Patience, func() { _ = cmd.Process.Kill() }).Stop()
		if <-ended; exit != nil {
			t.Errorf("spangraph %s: %v", args[0], exit)
		}
		if t.Failed() {
			t.Logf("the end of the server's output, or the start of its crash:\n%s", telling(output.Bytes()))
		}
	})
	t.Cleanup(stop)

	server := &Server{URL: "http://" + address, Stop: stop, pid: cmd.Process.Pid}
	for deadline := time.After(Patience); !server.ready(); {
		select {
		case <-ended:
			t.Fatal("the server ended before it was ready")
		case <-deadline:
			t.Fatal("the server never became ready")
		case <-time.After(5 * time.Millisecond):
		}
	}
	return server
}

var crash = regexp.MustCompile(`(?m)^(fatal error|panic|runtime|SIG[A-Z]+): `)

func telling(output []byte) []byte {
	const length = 2000
	if found := crash.FindIndex(output); found != nil {
		return output[found[0]:min(found[0]+length, len(output))]
	}
	return output[max(len(output)-length, 0):]
}

func (s *Server) ready() bool {
	response, err := http.Get(s.URL + "/readyz")
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// File writes a file that lasts as long as the test, and gives its path.
func File(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
