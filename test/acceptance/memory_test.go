package acceptance

import (
	"bytes"
	"fmt"
	"iter"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"spangraph/internal/corpus"
	"spangraph/internal/testenv"
	"spangraph/internal/trace"
	"spangraph/test/harness"
)

const tokensPerCall = corpus.HistoryInputTokens + corpus.HistoryOutputTokens

var (
	runsEnd   = at("2026-05-11 12:00")
	runsRange = object{"range": between(runsEnd.Add(-day), runsEnd)}
)

// eachCappedStore runs a test on servers that the kernel ends if they take over 1 GB.
func eachCappedStore(t *testing.T, test func(t *testing.T, backend *harness.Backend, space string)) {
	harness.Program{MaxMemory: 1e9}.EachStore(t, nil, func(t *testing.T, backend *harness.Backend) {
		test(t, backend, testenv.Space(t))
		t.Logf("peak memory: %d MB", backend.PeakMemory()/1e6)
	})
}

func atOnce(count int, work func(i int)) {
	var running sync.WaitGroup
	for i := range count {
		running.Go(func() { work(i) })
	}
	running.Wait()
}

func TestLongRunsWithinOneGigabyte(t *testing.T) {
	runs := corpus.LongRuns(60, runsEnd)
	eachCappedStore(t, func(t *testing.T, backend *harness.Backend, space string) {
		backend.WriteAll(t, space, runs.Records(), 51)
		client := backend.Reader(t, space).With(runsRange)

		t.Run("pages", func(t *testing.T) {
			page := client.Query(t, `query($range: TimeRange) { space {
				traces(range: $range, first: 50) { nodes { input output root { name } findings { kind } usage { totalTokens } } }
				spans(range: $range, first: 1000) { nodes { name durationMs } } } }`).Get("space")
			harness.Expect(t, page.Get("[traces.nodes.#,spans.nodes.#]"), []int{50, 1000})
			harness.Expect(t, page.Get("traces.nodes.49.[input,output,root.name,usage.totalTokens]"),
				[]any{runs.Question(10, 0), runs.Answer(10, 49), "invoke_agent researcher", 50 * tokensPerCall})
		})
		t.Run("names for one user", func(t *testing.T) {
			own := client
			own.Token = harness.UserToken(t, space, "user-1", "traces:read", "identity:read")
			listed := own.Query(t, `query($range: TimeRange) { space { agents(range: $range) { nodes { key } } users(range: $range) { nodes { key } } } }`).Get("space")
			named := own.With(object{"agent": listed.Get("agents.nodes.0.key").Str, "user": listed.Get("users.nodes.0.key").Str}).
				Query(t, `query($agent: ID!, $user: ID!) { space { agent(key: $agent) { name } user(key: $user) { name } } }`)
			harness.Expect(t, named.Get("space.[agent.name,user.name]"), []string{"Researcher", "Account 1"})
		})
		t.Run("four searches at once", func(t *testing.T) {
			atOnce(4, func(i int) {
				found := client.With(object{"text": runs.Answer(15*i, 30)}).
					Query(t, `query($range: TimeRange, $text: String) { space { traces(range: $range, filter: {text: $text}) { nodes { traceId } } } }`)
				harness.Expect(t, found.Get("space.traces.nodes.#.traceId"), []string{runs.TraceID(15 * i)})
			})
		})
		t.Run("24 callers that stop reading", func(t *testing.T) {
			const whole = `query($id: ID!) { space { trace(traceId: $id) { spans { nodes { attributes content { inputMessages { text } } } } } } }`
			atOnce(24, func(run int) { askAndStall(t, client.With(object{"id": runs.TraceID(run)}), whole) })
			harness.Expect(t, client.With(object{"id": runs.TraceID(30)}).Query(t, whole).Get("space.trace.spans.nodes.#"), 51)
		})
	})
}

// askAndStall sends a request on a connection that stays open until the test ends, and reads one byte of the answer.
func askAndStall(t *testing.T, client harness.Client, query string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, client.URL, bytes.NewBufferString(jsonText(object{"query": query, "variables": client.Variables})))
	if err != nil {
		t.Fatal(err)
	}
	request.Header = http.Header{"Authorization": {"Bearer " + client.Token}, "Content-Type": {"application/json"}}
	connection, err := net.Dial("tcp", request.URL.Host)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = connection.Close() })
	if err = request.Write(connection); err == nil {
		_, err = connection.Read(make([]byte, 1))
	}
	if err != nil {
		t.Error(err)
	}
}

func TestRunsWithScreenshotsWithinOneGigabyte(t *testing.T) {
	runs := corpus.LongRuns(8, runsEnd)
	runs.ImageBytes = 120_000
	eachCappedStore(t, func(t *testing.T, backend *harness.Backend, space string) {
		backend.WriteAll(t, space, runs.Records(), 10)
		page := backend.Reader(t, space).With(runsRange).Query(t, `query($range: TimeRange) { space { traces(range: $range) { nodes { input output findings { kind } } } } }`)
		harness.Expect(t, page.Get("space.traces.[nodes.#,nodes.0.output]"), []any{8, runs.Answer(7, 49)})
		if input := page.Get("space.traces.nodes.0.input").Str; !strings.HasPrefix(input, runs.Question(7, 0)) {
			t.Errorf("the input is %.100q", input)
		}
	})
}

func TestATraceOf1500LongCallsWithinOneGigabyte(t *testing.T) {
	run := corpus.Histories{Runs: 1, Calls: 1500, FirstBytes: 200_000, LastBytes: 200_000, End: runsEnd}
	eachCappedStore(t, func(t *testing.T, backend *harness.Backend, space string) {
		backend.WriteAll(t, space, run.Records(), 50)
		got := backend.Reader(t, space).With(runsRange).With(object{"id": run.TraceID(0), "span": fmt.Sprintf("%016x", 1501)}).Query(t,
			`query($range: TimeRange, $id: ID!, $span: ID!) { space { spanMetrics(range: $range) { total { usage { totalTokens } } }
				trace(traceId: $id) { spanCount usage { totalTokens } output span(spanId: $span) { content { inputMessages { text } } } } } }`).Get("space")
		harness.Expect(t, got.Get("[spanMetrics.total.usage.totalTokens,trace.usage.totalTokens,trace.spanCount,trace.output,trace.span.content.inputMessages.@reverse.0.text]"),
			[]any{1_500_000, 1_500_000, 1501, run.Answer(0, 1499), run.Question(0, 1499)})
	})
}

func TestWideAggregatesWithinOneGigabyte(t *testing.T) {
	const users = 100_000
	var calls iter.Seq[trace.Record] = func(yield func(trace.Record) bool) {
		for i := range users {
			r := newRun(fmt.Sprint(i), runsEnd.Add(-time.Duration(i+1)*500*time.Millisecond))
			names := trace.Attributes{"user.id": fmt.Sprint("user-", i), "gen_ai.conversation.id": fmt.Sprint("chat-", i)}
			if r.add("", "LLM", "small", 0, 1+i%900, tokens(int64(i), 1), names); !yield(r.Records[0]) {
				return
			}
		}
	}
	eachCappedStore(t, func(t *testing.T, backend *harness.Backend, space string) {
		backend.WriteAll(t, space, calls, 5000)
		atOnce(80, func(i int) {
			top := backend.Reader(t, space).With(runsRange).With(object{"other": fmt.Sprint("name-", i)}).Query(t, `query($range: TimeRange, $other: String!) { space {
				traceMetrics(range: $range, filter: {not: {name: [$other]}}, groupBy: {dimensions: [USER]}, orderBy: {by: INPUT_TOKENS}, first: 2) {
					rows { stats { usage { inputTokens } durationMs { p95 } cost { usd } } } } } }`)
			harness.Expect(t, top.Get("space.traceMetrics.rows.#.stats.usage.inputTokens"), []int{users - 1, users - 2})
		})
		atOnce(80, func(i int) {
			top := backend.Reader(t, space).With(object{"range": between(runsEnd.Add(-day-time.Duration(i)*time.Hour), runsEnd)}).Query(t, `query($range: TimeRange) { space {
				conversations(range: $range, orderBy: {by: TOTAL_TOKENS}, first: 2) { totalCount edges { stats { usage { inputTokens } } } } } }`)
			harness.Expect(t, top.Get("space.conversations.[totalCount,edges.#.stats.usage.inputTokens]"), []any{users, []int{users - 1, users - 2}})
		})
	})
}
