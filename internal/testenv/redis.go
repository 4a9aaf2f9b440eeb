package testenv

import (
	"bufio"
	"net"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// RedisServer is a redis-server that belongs to one test. It keeps nothing on disk.
type RedisServer struct {
	Address string
	URL     string

	t       testing.TB
	args    []string
	ready   string    // in the line that it logs once it takes connections
	process *exec.Cmd // nil while stopped
}

// StartRedis starts a server on a free loopback port and stops it when the test ends. Options are
// further arguments of redis-server, such as "--requirepass", "secret".
func StartRedis(t testing.TB, options ...string) *RedisServer {
	t.Helper()
	return startRedis(t, "Ready to accept connections", append([]string{"--save", ""}, options...))
}

// StartSentinel is StartRedis for a sentinel, which rewrites its file of settings.
func StartSentinel(t testing.TB, file string) *RedisServer {
	t.Helper()
	return startRedis(t, "+monitor", []string{file, "--sentinel"})
}

func startRedis(t testing.TB, ready string, args []string) *RedisServer {
	t.Helper()
	address := FreeAddress(t)
	host, port, _ := net.SplitHostPort(address)
	s := &RedisServer{
		Address: address,
		URL:     "redis://" + address + patiently,
		t:       t,
		args:    append(args, "--bind", host, "--port", port, "--dir", t.TempDir()),
		ready:   ready,
	}
	t.Cleanup(s.Kill)
	s.Restart()
	return s
}

// Restart brings the server up again, empty and on the same port, and returns once it takes connections.
func (s *RedisServer) Restart() {
	s.t.Helper()
	s.Kill()
	process := exec.Command("redis-server", s.args...)
	output, err := process.StdoutPipe()
	if err != nil {
		s.t.Fatal(err)
	}
	if err := process.Start(); err != nil {
		s.t.Fatalf("%v: run `make test`, which installs Redis", err)
	}
	s.process = process

	var log strings.Builder
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if strings.Contains(lines.Text(), s.ready) {
			return
		}
		log.WriteString(lines.Text() + "\n")
	}
	s.t.Fatalf("redis-server did not start:\n%s", &log)
}

// Kill ends the server at once, so that connections to it are refused.
func (s *RedisServer) Kill() {
	if s.process == nil {
		return
	}
	_ = s.process.Process.Kill()
	_ = s.process.Wait() // reports the signal just sent
	s.process = nil
}

// Pause freezes the server: connections stay open and nothing is answered until Resume.
func (s *RedisServer) Pause() {
	s.t.Helper()
	s.signal(syscall.SIGSTOP)
}

// Resume undoes Pause.
func (s *RedisServer) Resume() {
	s.t.Helper()
	s.signal(syscall.SIGCONT)
}

func (s *RedisServer) signal(signal syscall.Signal) {
	s.t.Helper()
	if err := s.process.Process.Signal(signal); err != nil {
		s.t.Fatal(err)
	}
}
