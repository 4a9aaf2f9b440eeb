package align_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"spangraph/internal/trace"
	"spangraph/internal/trace/align"
	"spangraph/internal/trace/dialect"
)

// runOf makes a trace of one tool call for each letter, one after another. A capital starts with the one before it.
func runOf(tools string) *trace.Trace {
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	records := []trace.Record{{TraceID: "t", SpanID: "root", Start: start, End: start.Add(time.Hour)}}
	for i, letter := range tools {
		if start = start.Add(time.Millisecond); letter >= 'a' {
			start = start.Add(time.Second)
		}
		records = append(records, trace.Record{
			TraceID: "t", SpanID: fmt.Sprint(i), ParentID: "root", Name: "execute_tool " + strings.ToLower(string(letter)), Start: start, End: start.Add(time.Second / 2),
		})
	}
	return trace.Rules{Dialects: dialect.Builtin}.Resolve("s", records, nil)
}

func TestSteps(t *testing.T) {
	for _, c := range [][3]string{{"abc", "abc", "a b c"}, {"abbbc", "abc", "a b +b +b c"}, {"ac", "abc", "a -b c"}, {"", "a", "-a"}, {"aBc", "bAc", "a b c"}} {
		var got []string
		for _, pair := range align.Steps(runOf(c[0]), runOf(c[1])) {
			mark := map[[2]bool]string{{false, true}: "+", {true, false}: "-"}[[2]bool{pair.Own == nil, pair.Other == nil}]
			got = append(got, mark+cmp.Or(pair.Own, pair.Other).Tool.Name)
		}
		if strings.Join(got, " ") != c[2] {
			t.Errorf("%q against %q: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func randomTools(random *rand.Rand, count int) string {
	tools := make([]byte, count)
	for i := range tools {
		tools[i] = 'a' + byte(random.IntN(4))
	}
	return string(tools)
}

func TestAsManyStepsPairAsCan(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 200 {
		a, b := randomTools(random, random.IntN(30)), randomTools(random, random.IntN(30))
		var longest [31][31]int
		for i := range len(a) {
			for j := range len(b) {
				if longest[i+1][j+1] = max(longest[i][j+1], longest[i+1][j]); a[i] == b[j] {
					longest[i+1][j+1] = longest[i][j] + 1
				}
			}
		}
		if got, want := len(align.Steps(runOf(a), runOf(b))), len(a)+len(b)-longest[len(a)][len(b)]; got != want {
			t.Fatalf("%s against %s: %d rows, want %d", a, b, got, want)
		}
	}
}

func BenchmarkUnrelatedRunsOf5000Steps(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 0))
	own, other := runOf(randomTools(random, 5000)), runOf(randomTools(random, 5000))
	for b.Loop() {
		align.Steps(own, other)
	}
}
