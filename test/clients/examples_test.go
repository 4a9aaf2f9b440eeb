package clients

import (
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"time"

	"spangraph/internal/store"
	"spangraph/internal/trace"
	"spangraph/test/harness"
)

func TestTypeScriptClient(t *testing.T) {
	t.Parallel()
	backend := harness.Embedded(t, appFlags...)
	example := func(client harness.Client) *exec.Cmd {
		installed(t, "examples/typescript/node_modules")
		cmd := program(t, client, "node", "--import", "tsx", "src/main.ts")
		cmd.Dir = installed(t, "examples/typescript")
		return cmd
	}
	var l ledger
	for i, usd := range []float64{0.01, 0.04, 0, 0.02} {
		l.add(run{agent: "support", start: time.Now().Add(-time.Hour), ms: 1000 + 250*i, usd: usd})
	}
	l.Records[2].Status = trace.StatusError
	l.send(t, backend)

	lines := follow(t, example(backend.Reader(t, "sales")))
	expectLines(t, lines,
		"Last 24 hours: 4 runs, 1 failed, $0.0700 plus 1 unpriced. The costliest:",
		traceID(2)+` "invoke_agent support" 1.25 s, 1100 tokens, $0.0400, failed`,
		traceID(4)+` "invoke_agent support" 1.75 s, 1100 tokens, $0.0200`,
		traceID(1)+` "invoke_agent support" 1.00 s, 1100 tokens, $0.0100`,
		"Waiting for runs. Ctrl-C stops.")

	// The protocol does not confirm a subscription, so runs are sent until one is seen. Each sends its
	// call first, which alone must print nothing.
	for seen := false; !seen; {
		l.add(run{agent: "billing", start: time.Now(), ms: 2500})
		backend.Write(t, "sales", store.Batch{Records: l.Records[1:]})
		l.Records = l.Records[:1]
		l.send(t, backend)
		select {
		case line := <-lines:
			if seen = true; !strings.HasSuffix(line, ` "invoke_agent billing" 2.50 s, 1100 tokens, no known cost`) {
				t.Errorf("the subscription printed %q", line)
			}
		case <-time.After(200 * time.Millisecond):
		}
	}

	refused := backend.Reader(t, "sales")
	refused.Token = harness.Token(t, []string{"sales"}, "content:read")
	if got := finish(t, example(refused)); got.status != 1 || got.stdout != "" || !strings.Contains(got.stderr, "traces:read") {
		t.Errorf("without the scope: %+v", got)
	}
}

func TestPoller(t *testing.T) {
	t.Parallel()
	backend := harness.Embedded(t, appFlags...)
	poller := func(client harness.Client, args ...string) *exec.Cmd {
		return program(t, client, "python3", append([]string{installed(t, "examples/alert.py")}, args...)...)
	}
	var l ledger
	// add gives an agent ten runs, which lie evenly on either side of a mean.
	add := func(agent string, ago time.Duration, ms, spread int, usd float64) {
		for i := range 10 {
			l.add(run{agent: agent, start: time.Now().Add(-ago), ms: ms + spread*(i%2*2-1), usd: usd})
		}
	}
	for _, agent := range []string{"steady", "cheaper", "slight", "noisy", "slower", "dearer"} {
		add(agent, 6*day, 1000, 10, 0.01)
	}
	add("steady", 9*day, 100, 10, 0.001) // older than the week
	add("steady", time.Hour, 1000, 10, 0.01)
	add("cheaper", time.Hour, 500, 10, 0.005)
	add("slight", time.Hour, 1100, 10, 0.011)
	add("noisy", time.Hour, 1500, 1400, 0.01)
	add("new", time.Hour, 9000, 10, 0.5)
	l.send(t, backend)
	client := backend.Reader(t, "sales")
	check := func(want outcome, args ...string) {
		t.Helper()
		if got := finish(t, poller(client, append(args, "--once")...)); got != want {
			t.Errorf("%v:\n got %+v\nwant %+v", args, got, want)
		}
	}

	check(outcome{})
	check(outcome{status: 1, stdout: "ALERT cost of 'slight' rose from $0.010000 to $0.011000 a run\n" +
		"ALERT latency of 'slight' rose from 1000 ms to 1100 ms a run\n"}, "--percent", "5")

	add("slower", time.Hour, 2000, 10, 0.01)
	add("dearer", time.Hour, 1000, 10, 0.03)
	l.send(t, backend)
	alerts := []string{"ALERT cost of 'dearer' rose from $0.010000 to $0.030000 a run", "ALERT latency of 'slower' rose from 1000 ms to 2000 ms a run"}
	check(outcome{status: 1, stdout: strings.Join(alerts, "\n") + "\n"})

	// While it polls, it tells each rise once, and then its end.
	lines := follow(t, poller(client, "--every", "0.1"))
	expectLines(t, lines, alerts...)
	add("slower", time.Hour, 100, 10, 0.01)
	l.send(t, backend)
	expectLines(t, lines, "CLEARED latency of 'slower'")

	// An agent that is left with too few runs is not cleared. That line would come before the second of these.
	admin := client
	admin.Token = harness.Token(t, []string{"sales"}, "traces:read", "traces:delete")
	admin.Query(t, `mutation { clearSpace(id: "sales") }`)
	l.add(run{agent: "dearer", start: time.Now().Add(-time.Hour), ms: 1000, usd: 0.03})
	add("dearer", 6*day, 1000, 10, 0.01)
	for _, agent := range []string{"next", "last"} {
		add(agent, 6*day, 1000, 10, 0.01)
		add(agent, time.Hour, 2000, 10, 0.01)
		l.send(t, backend)
		expectLines(t, lines, "ALERT latency of '"+agent+"' rose from 1000 ms to 2000 ms a run")
	}

	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the token followed a redirect")
		}
		w.WriteHeader(http.StatusTeapot)
	}))
	defer elsewhere.Close()
	redirect := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusFound))
	defer redirect.Close()
	moved := client
	moved.URL = redirect.URL
	if got := finish(t, poller(moved, "--once")); got.status != 2 || !strings.Contains(got.stderr, "418") {
		t.Errorf("after a redirect: %+v", got)
	}

	client.Token = harness.Token(t, []string{"sales"}, "content:read")
	if got := finish(t, poller(client, "--once")); got.status != 2 || !strings.Contains(got.stderr, "traces:read") {
		t.Errorf("without the scope: %+v", got)
	}
}
