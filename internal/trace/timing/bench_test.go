package timing_test

import (
	"fmt"
	"strconv"
	"testing"

	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
	"spangraph/internal/trace/timing"
)

// large alternates calls and tools, each inside the one before or all under the root.
func large(spans int, deep bool) *trace.Trace {
	records := []trace.Record{span("0", "", agent, 0, float64(2*spans))}
	for i := 1; i < spans; i++ {
		parent, end := 0, i+3
		if deep {
			parent, end = i-1, 2*spans-i
		}
		name, key := model, "gen_ai.completion"
		if i%2 == 0 {
			name, key = tool, "gen_ai.tool.call.arguments"
		}
		records = append(records, span(strconv.Itoa(i), strconv.Itoa(parent), name, float64(i), float64(end), key, strconv.Itoa(i%100)))
	}
	return resolve(records...)
}

func TestAVeryDeepTrace(t *testing.T) {
	if got, want := kinds(large(20_000, true)), "MODEL 20000, TOOL 19998, AGENT 2"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func BenchmarkReading(b *testing.B) {
	for _, shape := range []string{"deep", "wide"} {
		for _, spans := range []int{10_000, 100_000} {
			b.Run(fmt.Sprintf("%s/%d", shape, spans), func(b *testing.B) {
				t := large(spans, shape == "deep")
				for b.Loop() {
					for _, span := range t.Spans {
						timing.SelfTime(span)
					}
					timing.CriticalPath(t)
					timing.ByKind(t)
					timing.Findings(t)
					content.Turn(t)
				}
			})
		}
	}
}
