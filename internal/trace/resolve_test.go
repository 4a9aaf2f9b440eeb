package trace_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// The store suite holds the everyday cases. These are the shapes that only the rules themselves meet.

type attrs = trace.Attributes

var epoch = time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)

func record(id, parent, scope string, startMs, endMs int, attributes attrs) trace.Record {
	return trace.Record{
		TraceID: "t", SpanID: id, ParentID: parent, Scope: trace.Scope{Name: scope}, Attributes: attributes,
		Start: epoch.Add(time.Duration(startMs) * time.Millisecond), End: epoch.Add(time.Duration(endMs) * time.Millisecond),
	}
}

func chat(pairs ...any) attrs {
	attributes := attrs{"gen_ai.operation.name": "chat", "gen_ai.response.model": "m"}
	for i := 0; i < len(pairs); i += 2 {
		attributes["gen_ai."+pairs[i].(string)] = fmt.Sprint(pairs[i+1])
	}
	return attributes
}

const input, output, cached, cost = "usage.input_tokens", "usage.output_tokens", "usage.cache_read.input_tokens", "usage.cost"

func resolve(records ...trace.Record) *trace.Trace {
	return trace.Rules{Dialects: dialect.Builtin}.Resolve("space", records, nil)
}

func TestABurstOfEqualCallsPairsOneToOne(t *testing.T) {
	for name, gap := range map[string]int{"interleaved": 1, "one instrumentor first": 1000} {
		records := []trace.Record{record("root", "", "app", 0, 9000, nil)}
		for i := range 200 {
			records = append(records,
				record("outer"+strconv.Itoa(i), "root", "framework", 2*i, 9000, chat(input, 100, output, 10)),
				record("inner"+strconv.Itoa(i), "root", "provider", 2*i+gap, 8000, chat(input, 100, output, 10)))
		}
		if got := resolve(records...); got.ModelCallCount != 200 || got.Usage.Input != 20_000 {
			t.Errorf("%s: %d calls with %d input tokens, want 200 with 20000", name, got.ModelCallCount, got.Usage.Input)
		}
	}
}

func TestThreeRecordsOfOneCall(t *testing.T) {
	got := resolve(
		record("root", "", "app", 0, 100, nil),
		record("a", "root", "framework", 1, 99, chat(input, 100, output, 12, cached, 40, cost, 0.5)),
		record("b", "root", "instrumentor", 2, 98, chat(input, 100, output, 11, "response.id", "r")),
		record("c", "root", "sdk", 3, 97, chat(input, 100, output, 10, "response.id", "r")))
	want := trace.Usage{Input: 100, Output: 10, CacheRead: 40}
	if call := got.Span("c"); got.ModelCallCount != 1 || got.Usage != want || call.Cost.Reported != 0.5 || len(call.Doubles) != 2 {
		t.Errorf("%d calls, usage %+v, cost %+v, %d doubles", got.ModelCallCount, got.Usage, call.Cost, len(call.Doubles))
	}
}

func TestCallsShareWhatOnlyTheirWrapperKnows(t *testing.T) {
	failed := record("failed", "wrapper", "sdk", 1, 10, chat())
	failed.Status = trace.StatusError
	got := resolve(
		record("wrapper", "", "framework", 0, 100, chat(input, 101, output, 7, cached, 101, cost, 0.3)),
		failed, record("a", "wrapper", "sdk", 20, 50, chat()), record("b", "wrapper", "sdk", 60, 90, chat()))
	if want := (trace.Usage{Input: 101, Output: 7, CacheRead: 101, UnknownCalls: 1}); got.Usage != want {
		t.Errorf("got %+v, want %+v", got.Usage, want)
	}
	if want := (trace.Usage{Input: 50, Output: 3, CacheRead: 50}); *got.Span("a").Usage != want {
		t.Errorf("the first share is %+v, want %+v", *got.Span("a").Usage, want)
	}
	if usd, _ := got.Cost.USD(); math.Abs(usd-0.3) > 1e-12 {
		t.Errorf("the trace costs %v, want 0.3", usd)
	}
}

func TestAReportCoversACallWhoseTwinItHolds(t *testing.T) {
	for name, twin := range map[string]attrs{"reported": chat("response.id", "r", cost, 0.05), "not reported": chat("response.id", "r")} {
		got := resolve(
			record("root", "", "app", 0, 100, nil),
			record("agent", "root", "framework", 1, 99, attrs{"gen_ai.operation.name": "invoke_agent", "gen_ai.usage.cost": 0.05}),
			record("twin", "agent", "framework", 2, 98, twin),
			record("call", "root", "sdk", 3, 97, chat("response.id", "r", input, 100, output, 10)))
		want := trace.Cost{Reported: 0.05, HasReported: true}
		if twin["gen_ai."+cost] == nil {
			want.Allocated, want.HasAllocated = 0.05, true
		}
		if got.Cost != want || *got.Span("call").Cost != want {
			t.Errorf("%s on the twin: the trace costs %+v and the call %+v", name, got.Cost, *got.Span("call").Cost)
		}
	}
}

func TestTheTwinOfAWrapperIsItsCallsTwin(t *testing.T) {
	got := resolve(
		record("root", "", "app", 0, 100, nil),
		record("wrapper", "root", "framework", 1, 99, chat("response.id", "r", input, 100, output, 10)),
		record("inner", "wrapper", "sdk", 3, 97, chat()),
		record("beside", "root", "instrumentor", 2, 98, chat("response.id", "r", input, 100, output, 10)))
	if got.ModelCallCount != 1 || got.Usage != (trace.Usage{Input: 100, Output: 10}) {
		t.Errorf("%d calls with %+v", got.ModelCallCount, got.Usage)
	}
}

func TestACycleIsCutAtItsEarliestSpan(t *testing.T) {
	got := resolve(record("tail", "b", "", 0, 5, nil), record("a", "b", "", 2, 9, nil), record("b", "a", "", 1, 8, nil))
	if got.Root.Record.SpanID != "b" || got.HasRoot || got.SpanCount != 3 || got.Duration != 9*time.Millisecond ||
		len(got.Warnings) != 1 || got.Warnings[0].Code != trace.WarnCycle {
		t.Errorf("root %s, summary %+v, warnings %+v", got.Root.Record.SpanID, got.Summary, got.Warnings)
	}
}

// Stores load only the keys that affect figures, in whatever order they come.
func TestNeitherOrderNorOtherAttributesChangeTheFigures(t *testing.T) {
	random, keys := rand.New(rand.NewPCG(1, 2)), []string{dialect.OperationKey, dialect.AgentBuilderKindKey}
	for field := range dialect.Temperature {
		keys = append(keys, slices.Concat(dialect.Builtin.Sources(field))...)
	}
	for _, mark := range dialect.Builtin.ForeignMarks() {
		keys = append(keys, mark.Key)
	}
	values := []any{"chat", "invoke_agent", "execute_tool", "LLM", "CHAIN", "ai", "true", "7", "300", "0.5", `{"lc_agent_name":"x"}`}
	for range 300 {
		var narrow, wide []trace.Record
		for id := range 1 + random.IntN(12) {
			some, all := attrs{}, attrs{"gen_ai.request.temperature": "1", "gen_ai.input.messages": "[]", "app.key": "x"}
			for range random.IntN(40) {
				key, value := keys[random.IntN(len(keys))], values[random.IntN(len(values))]
				some[key], all[key] = value, value
			}
			r := record(strconv.Itoa(id), []string{"", strconv.Itoa(random.IntN(13))}[min(id, 1)], strconv.Itoa(random.IntN(2)), random.IntN(5), random.IntN(9), some)
			narrow = append(narrow, r)
			r.Attributes = all
			wide = append(wide, r, r)
		}
		random.Shuffle(len(wide), func(i, j int) { wide[i], wide[j] = wide[j], wide[i] })
		if a, b := resolve(narrow...), resolve(wide...); a.Summary != b.Summary || !reflect.DeepEqual(a.Warnings, b.Warnings) {
			t.Fatalf("%+v\ndiffers from\n%+v\nfor %+v", a.Summary, b.Summary, narrow)
		}
	}
}

// BenchmarkResolve reports time per span, which stays level as a trace grows tenfold.
func BenchmarkResolve(b *testing.B) {
	for shape, parentOf := range map[string]func(int) int{"deep": func(i int) int { return i - 1 }, "wide": func(int) int { return 0 }} {
		for _, size := range []int{10_000, 100_000} {
			records := []trace.Record{record("0", "", "app", 0, size, nil)}
			for i := 1; i < size; i++ {
				records = append(records, record(strconv.Itoa(i), strconv.Itoa(parentOf(i)), strconv.Itoa(i%3), i, size, chat(input, 100, output, 10)))
			}
			b.Run(fmt.Sprintf("%s/%d", shape, size), func(b *testing.B) {
				for b.Loop() {
					resolve(records...)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/span")
			})
		}
	}
}
