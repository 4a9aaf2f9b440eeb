//go:build unix

package embedded

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"math"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"

	"spangraph/internal/fault"
	"spangraph/internal/store"
)

const childFolder = "SPANGRAPH_TEST_CHILD_FOLDER"

// child is the running test again in a process of its own, which finds the folder in childFolder.
func child(t *testing.T, dir string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	command.Env = append(os.Environ(), childFolder+"="+dir)
	return command
}

func TestKillLosesNoAcknowledgedSpan(t *testing.T) {
	if dir := os.Getenv(childFolder); dir != "" {
		s := open(t, Config{Dir: dir})
		checkpointAt(t, s, 20)
		for number := int(totals(t, s, "a").Count)/20 + 1; ; number++ {
			put(t, s, calls("a", number, 1, 20))
			if fmt.Println(number); number%7 == 0 {
				totals(t, s, "a")
				_ = s.rows.Save()
			}
		}
	}

	dir := t.TempDir()
	for _, writes := range []int{3, 14, 25} {
		writer := child(t, dir)
		out, err := writer.StdoutPipe()
		if err == nil {
			err = writer.Start()
		}
		if err != nil {
			t.Fatal(err)
		}
		var acknowledged int
		for lines := bufio.NewScanner(out); lines.Scan(); writes-- {
			if _, err := fmt.Sscan(lines.Text(), &acknowledged); err != nil {
				t.Fatalf("the writer said %q", lines.Text())
			}
			if writes != 0 {
				continue
			}
			_, refusal := Open(Config{Dir: dir})
			told := fmt.Sprint(refusal)
			if !strings.Contains(told, fmt.Sprint("process ", writer.Process.Pid)) || !strings.Contains(told, "import --to") {
				t.Errorf("a second process was told: %s", told)
			}
			_ = writer.Process.Kill()
		}
		_ = writer.Wait()

		s := open(t, Config{Dir: dir})
		spans := int(totals(t, s, "a").Count)
		if acknowledged == 0 || spans != 20*acknowledged && spans != 20*(acknowledged+1) || load(t, s, acknowledged).SpanCount != 20 {
			t.Errorf("%d spans after %d acknowledged writes of 20", spans, acknowledged)
		}
		if err := s.Close(); err != nil {
			t.Fatal(err)
		}
	}
}

func TestWritesStopBeforeTheDiskIsFull(t *testing.T) {
	s := open(t, Config{})
	put(t, s, calls("a", 1, 1, 2))
	s = reopen(t, s, Config{MinFreeBytes: math.MaxInt64})
	_, err := s.Write(t.Context(), []store.Batch{calls("a", 2, 1, 2)})
	if err == nil || fault.Of(err).Code != fault.Unavailable || !strings.Contains(err.Error(), "nearly full") {
		t.Errorf("Write: %v", err)
	}
	if totals(t, s, "a").Count != 2 || s.Ready(t.Context()) != nil {
		t.Error("reads did not go on")
	}
	if spans, err := s.Clear(t.Context(), "a"); spans != 2 || err != nil {
		t.Errorf("Clear gave %d, %v", spans, err)
	}
}

// A limit on file size makes the kernel refuse writes as a full disk does, and needs no privileges.
func TestDiskThatFillsUnawares(t *testing.T) {
	for name, pages := range map[string]int{"InTheLog": 1 << 20, "InACheckpoint": 75} {
		t.Run(name, func(t *testing.T) {
			dir := os.Getenv(childFolder)
			if dir == "" {
				if out, err := child(t, t.TempDir()).CombinedOutput(); err != nil {
					t.Errorf("%v\n%s", err, out)
				}
				return
			}
			s := open(t, Config{Dir: dir})
			checkpointAt(t, s, pages)
			fillDisk(t, s)
		})
	}
}

func checkpointAt(t *testing.T, s *Store, pages int) {
	if _, err := s.db.writer.Exec(fmt.Sprint("PRAGMA wal_autocheckpoint = ", pages)); err != nil {
		t.Fatal(err)
	}
}

func fillDisk(t *testing.T, s *Store) {
	signal.Ignore(syscall.SIGXFSZ)
	var unlimited syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_FSIZE, &unlimited)
	if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 4 << 20, Max: unlimited.Max}); err != nil {
		t.Fatal(err)
	}
	var stored, refusals int
	var batch store.Batch
	for refusals < 3 {
		if refusals == 0 {
			batch = calls("a", stored+1, 1, 2)
			batch.Records[1].Attributes["noise"] = noise(200 << 10)
		}
		_, err := s.Write(t.Context(), []store.Batch{batch})
		switch {
		case err == nil:
			stored, refusals = stored+1, 0
		case fault.Of(err).Code == fault.Unavailable:
			refusals++
		default:
			t.Fatalf("write %d: %v", stored+1, err)
		}
		if spans := int(totals(t, s, "a").Count); spans != 2*stored || stored > 200 {
			t.Fatalf("%d spans after %d writes of 2; the last gave %v", spans, stored, err)
		}
	}

	if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &unlimited); err != nil {
		t.Fatal(err)
	}
	put(t, s, batch)
	if s = reopen(t, s, Config{}); int(totals(t, s, "a").Count) != 2*(stored+1) || stored == 0 {
		t.Errorf("%d spans after %d writes of 2", totals(t, s, "a").Count, stored+1)
	}
}

func noise(size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(rand.Text())
	}
	return text.String()
}
