package testenv_test

import (
	"bufio"
	"errors"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	"spangraph/internal/testenv"
)

func ping(address string, patience time.Duration) error {
	connection, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer connection.Close()
	if err := connection.SetDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	if _, err := connection.Write([]byte("PING\r\n")); err != nil {
		return err
	}
	_, err = bufio.NewReader(connection).ReadString('\n')
	return err
}

func TestPrivateRedisHangsRefusesAndComesBack(t *testing.T) {
	server := testenv.StartRedis(t)
	for _, step := range []struct {
		name     string
		act      func()
		patience time.Duration
		want     error
	}{
		{"paused", server.Pause, 200 * time.Millisecond, os.ErrDeadlineExceeded},
		{"resumed", server.Resume, time.Minute, nil},
		{"killed", server.Kill, time.Minute, syscall.ECONNREFUSED},
		{"restarted", server.Restart, time.Minute, nil},
	} {
		step.act()
		if err := ping(server.Address, step.patience); !errors.Is(err, step.want) {
			t.Fatalf("%s: got %v, want %v", step.name, err, step.want)
		}
	}
}
