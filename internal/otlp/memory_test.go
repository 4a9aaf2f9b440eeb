//go:build linux && !race

package otlp

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protowire"

	"spangraph/internal/pressure"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/embedded"
)

const serveIn = "SPANGRAPH_TEST_SERVE_IN"

func field(number protowire.Number, parts ...string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), strings.Join(parts, "")))
}

func textAttribute(number protowire.Number, key, text string) string {
	return field(number, field(1, key), field(2, field(1, text)))
}

// spanField is a valid span, as a field of its scope.
func spanField(inTrace, number int, more ...string) string {
	start := string(protowire.AppendFixed64(protowire.AppendTag(nil, 7, protowire.Fixed64Type), 1e18))
	return field(2, field(1, fmt.Sprintf("%016d", inTrace)), field(2, fmt.Sprintf("%08d", number)), start, strings.Join(more, ""))
}

func repeated(count int, part func(i int) string) string {
	var all strings.Builder
	for i := range count {
		all.WriteString(part(i))
	}
	return all.String()
}

// The server is a process of its own, with a real store, so that its peak memory can be read.
func TestExtremeRequestsFitInAGigabyte(t *testing.T) {
	if dir := os.Getenv(serveIn); dir != "" {
		pressure.PaceCollector()
		kept := check(embedded.Open(embedded.Config{Dir: dir}))
		defer kept.Close()
		fmt.Println(listen(t, Config{Writer: kept}))
		for questions := bufio.NewScanner(os.Stdin); questions.Scan(); {
			fmt.Println(len(check(kept.FindSpans(t.Context(), query.Page{
				Space: store.DefaultSpace, Range: query.AllTime, Filter: query.Is(query.TraceID, questions.Text()), Order: query.Order{By: query.Start},
			}))))
		}
		return
	}
	server := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	server.Env, server.Stderr = append(os.Environ(), serveIn+"="+t.TempDir()), os.Stderr
	in, out := check(server.StdinPipe()), check(server.StdoutPipe())
	check(0, server.Start())
	defer func() { _, _ = in.Close(), server.Wait() }()
	var web, rpc string
	check(fmt.Fscan(out, &web, &rpc))

	const size = DefaultMaxBytes - 4096
	request := func(resource string, spans ...string) string {
		return field(1, field(1, resource), field(2, spans...))
	}
	expectPeak := func(after string) {
		_, status, _ := strings.Cut(string(check(os.ReadFile(fmt.Sprintf("/proc/%d/status", server.Process.Pid)))), "VmHWM:")
		var kib int
		check(fmt.Sscan(status, &kib))
		if t.Logf("%d MiB after %s", kib>>10, after); kib > 1<<20 {
			t.Errorf("too much memory after %s", after)
		}
	}
	for _, c := range []struct {
		name, mediaType string
		body            func() string
		status          int
	}{
		{"endless nesting", jsonType, func() string { return strings.Repeat("[", size) }, 400},
		{"null spans", jsonType, func() string { return documentText(strings.Repeat("null,", size/5) + "null") }, 413},
		{"empty spans", protobufType, func() string { return request("", strings.Repeat(field(2), size/2)) }, 413},
		{"empty values", protobufType, func() string {
			return request("", spanField(1, 1, field(9, field(2, field(5, strings.Repeat(field(1), size/2))))))
		}, 413},
		{"the most maps", protobufType, func() string {
			return request("", spanField(2, 1, field(9, field(2, field(5, strings.Repeat(field(1, field(6, field(1))), 500_000))))))
		}, 200},
		{"a huge resource that all spans share", protobufType, func() string {
			return request(textAttribute(1, "service.name", strings.Repeat("s", size/2)), repeated(5000, func(i int) string { return spanField(10+i/10, i) }))
		}, 200},
		{"the most traces", protobufType, func() string {
			return request("", repeated(260_000, func(i int) string { return spanField(1e6+i, 1) }))
		}, 200},
	} {
		if got := post(t, web, c.mediaType, gzipped(c.body()), "Content-Encoding", "gzip"); got.status != c.status {
			t.Errorf("%s: %v", c.name, got)
		}
		expectPeak(c.name)
	}

	for number := range 5 { // more than one read can load
		prompt := textAttribute(9, "gen_ai.input.messages", strings.Repeat("Prompt ", size/7))
		post(t, web, protobufType, request("", spanField(3, number, textAttribute(9, "gen_ai.operation.name", "chat"), prompt)))
	}
	var spans int
	check(fmt.Fprintf(in, "%x\n", fmt.Sprintf("%016d", 3)))
	if check(fmt.Fscan(out, &spans)); spans != 5 {
		t.Errorf("the largest trace has %d spans, want 5", spans)
	}
	expectPeak("the largest trace")

	bomb := strings.Repeat("\x00", DefaultMaxBytes+1)
	packed := gzipped(bomb)
	var senders sync.WaitGroup
	for range 8 {
		senders.Go(func() {
			got := post(t, web, protobufType, packed, "Content-Encoding", "gzip")
			if !slices.Contains([]int{http.StatusRequestEntityTooLarge, http.StatusServiceUnavailable}, got.status) {
				t.Errorf("a bomb over HTTP: %v", got)
			}
		})
		senders.Go(func() {
			_, got := export(t, rpc, bomb)
			for retries := 0; retries < 20 && got.Code() == codes.Unavailable; retries++ { // it waited too long for its turn
				_, got = export(t, rpc, bomb)
			}
			if got.Code() != codes.ResourceExhausted {
				t.Errorf("a bomb over gRPC: %v", got)
			}
		})
	}
	senders.Wait()
	expectPeak("many bombs at once")
	if got := post(t, web, jsonType, documentText(spanText())); got.status != http.StatusOK {
		t.Errorf("afterwards: %v", got)
	}
}
