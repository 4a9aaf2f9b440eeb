package timing_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"spangraph/internal/trace"
	"spangraph/internal/trace/content/contenttest"
	"spangraph/internal/trace/dialect"
	"spangraph/internal/trace/timing"
)

const (
	model = "generate_content m"
	tool  = "execute_tool stock"
	agent = "invoke_agent shop"
)

// span's times are in milliseconds, and its attributes are keys and values in turn.
func span(id, parent, name string, from, to float64, attributes ...any) trace.Record {
	epoch := time.Date(2026, 10, 5, 9, 0, 0, 0, time.UTC)
	record := trace.Record{
		TraceID: "t", SpanID: id, ParentID: parent, Name: name, Attributes: trace.Attributes{},
		Start: epoch.Add(time.Duration(from * 1e6)), End: epoch.Add(time.Duration(to * 1e6)),
	}
	for i := 0; i < len(attributes); i += 2 {
		record.Attributes[attributes[i].(string)] = attributes[i+1]
	}
	return record
}

func resolve(records ...trace.Record) *trace.Trace {
	return trace.Rules{Dialects: dialect.Builtin}.Resolve("default", records, nil)
}

func ms(d time.Duration) float64 { return float64(d) / 1e6 }

func path(t *trace.Trace) string {
	var steps []string
	for _, step := range timing.CriticalPath(t) {
		steps = append(steps, fmt.Sprintf("%s %v-%v", step.Span.Record.SpanID, ms(step.Offset), ms(step.Offset+step.Duration)))
	}
	return strings.Join(steps, ", ")
}

func kinds(t *trace.Trace) string {
	var times []string
	for _, kind := range timing.ByKind(t) {
		times = append(times, fmt.Sprintf("%s %v", kind.Kind, ms(kind.Duration)))
	}
	return strings.Join(times, ", ")
}

func TestWhereTheTimeWent(t *testing.T) {
	root := span("r", "", agent, 0, 100)
	const id = "gen_ai.response.id"
	for _, c := range []struct {
		name        string
		trace       *trace.Trace
		rootSelf    float64
		path, kinds string
	}{
		{
			"parallel tools", resolve(root, span("m", "r", model, 10, 40), span("a", "r", tool, 40, 60), span("b", "r", tool, 40, 90)),
			20, "r 0-10, m 10-40, b 40-90, r 90-100", "TOOL 50, MODEL 30, AGENT 20",
		},
		{
			"children that stick out", resolve(root, span("a", "r", model, -5, 30), span("b", "r", tool, 80, 130), span("c", "r", tool, 140, 150)),
			50, "a 0-30, r 30-80, b 80-100", "AGENT 50, MODEL 30, TOOL 20",
		},
		{
			"siblings that overlap once cut to the millisecond", resolve(root, span("a", "r", model, 0, 50.5), span("b", "r", tool, 50.75, 90.75)),
			10, "a 0-50, b 50-90, r 90-100", "MODEL 50, TOOL 40, AGENT 10",
		},
		{
			"a tool inside the call", resolve(root, span("m", "r", model, 0, 100), span("t", "m", tool, 30, 100)),
			0, "m 0-30, t 30-100", "TOOL 70, MODEL 30",
		},
		{
			"a double around its call", resolve(root, span("d", "r", model, 0, 90), span("m", "d", model, 5, 20)),
			10, "d 0-5, m 5-20, d 20-90, r 90-100", "MODEL 90, AGENT 10",
		},
		{
			"twins side by side", resolve(root, span("d", "r", model, 10, 90, id, "x"), span("m", "r", model, 12, 88, id, "x")),
			20, "r 0-10, d 10-12, m 12-88, d 88-90, r 90-100", "MODEL 80, AGENT 20",
		},
		{
			"an HTTP span under the call", resolve(root, span("m", "r", model, 0, 90), span("h", "m", "POST", 1, 89)),
			10, "m 0-1, h 1-89, m 89-90, r 90-100", "MODEL 90, AGENT 10",
		},
		{
			"no root", resolve(span("a", "lost", model, 0, 50), span("b", "lost", tool, 70, 100)),
			50, "a 0-50, b 70-100", "MODEL 50, TOOL 30, OTHER 20",
		},
		{
			"a second root and an orphan", resolve(root, span("a", "", tool, 10, 20), span("b", "lost", model, 30, 200)),
			100, "r 0-10, a 10-20, r 20-30, b 30-100", "MODEL 70, AGENT 20, TOOL 10",
		},
		{"no time", resolve(span("r", "", agent, 5, 5), span("a", "r", tool, 5, 5)), 0, "", ""},
	} {
		if self, path, kinds := ms(timing.SelfTime(c.trace.Root)), path(c.trace), kinds(c.trace); self != c.rootSelf || path != c.path || kinds != c.kinds {
			t.Errorf("%s: got\n%v; %s; %s\nwant\n%v; %s; %s", c.name, self, path, kinds, c.rootSelf, c.path, c.kinds)
		}
	}
}

func checkAddsUp(t *testing.T, resolved *trace.Trace) {
	t.Helper()
	var reached, walked, spent time.Duration
	for _, step := range timing.CriticalPath(resolved) {
		if step.Offset < reached || step.Duration <= 0 {
			t.Fatalf("steps overlap: %s", path(resolved))
		}
		reached, walked = step.Offset+step.Duration, walked+step.Duration
	}
	var shares float64
	for _, kind := range timing.ByKind(resolved) {
		spent, shares = spent+kind.Duration, shares+kind.Share
	}
	if spent != resolved.Duration || resolved.HasRoot && walked != spent || spent > 0 && math.Abs(shares-1) > 1e-9 {
		t.Fatalf("of %v the path has %v and the kinds %v, with shares of %v", resolved.Duration, walked, spent, shares)
	}
	for _, finding := range timing.Findings(resolved) {
		if !(finding.Share >= 0 && finding.Share <= 1) || len(finding.Spans) == 0 {
			t.Fatalf("finding %+v", finding)
		}
	}
}

func TestDamagedTracesAddUp(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 2))
	for range 2000 {
		records := make([]trace.Record, 1+random.IntN(12))
		for i := range records {
			parent := strings.TrimPrefix(strconv.Itoa(random.IntN(len(records)+2)-1), "-1")
			from := random.Float64() * 50
			records[i] = span(strconv.Itoa(i), parent, []string{model, tool, agent, "step"}[random.IntN(4)],
				from, from+random.Float64()*60-5, "gen_ai.response.id", strconv.Itoa(random.IntN(4)))
		}
		checkAddsUp(t, resolve(records...))
	}
}

// The recordings' model server was by far the slowest part of each run, doubles or not, but for these
// whose frameworks or drivers took longer.
var slowerThanTheModel = []string{"haystack", "litellm", "litellm-request-span", "openinference-agno", "openinference-llamaindex"}

func TestRecordingsAreMostlyModelTime(t *testing.T) {
	for _, name := range contenttest.Names(t) {
		sent := contenttest.Load(t, name)
		resolved := sent.Resolve(trace.Rules{Dialects: dialect.Builtin}, contenttest.Turns(t, name)[1].TraceID)
		checkAddsUp(t, resolved)
		if largest := timing.ByKind(resolved)[0]; (largest.Kind != trace.KindModel || largest.Share < 0.5) && !slices.Contains(slowerThanTheModel, filepath.Base(name)) {
			t.Errorf("%s: %s", name, kinds(resolved))
		}
	}
}
