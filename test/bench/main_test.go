// Package bench measures spangraph beside its alternatives; docs/performance.md has the method. Timed
// answers are checked against the corpus's ledger, but for those of twins.yaml. The tests run the same code on little data.
package bench

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"spangraph/internal/corpus"
	"spangraph/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

var (
	largest          = flag.Int("largest", 1_000_000, "grow the stores tenfold up to this many spans")
	clickHousePython = flag.String("clickhouse", "", "a Python that has chDB, to time ClickHouse with")
	otherBuild       = flag.String("baseline", "", "another build of spangraph, to compare ingest and the first dashboard with")
	soakFor          = flag.Duration("soak", 5*time.Minute, "how long BenchmarkSoak runs")
)

const (
	day  = 24 * time.Hour
	week = 7 * day
)

var corpusEnd = time.Date(2026, time.October, 8, 0, 0, 0, 0, time.UTC)

func corpusOf(space string, spans int) corpus.Options {
	return corpus.Options{Space: space, Spans: spans, Days: 7, End: corpusEnd, Content: 0.1, Seed: 2}
}

// window is a range that no earlier request had.
type window struct{ from, to time.Time }

// slider moves a week's window on by seven seconds each time, as a dashboard that refreshes does.
type slider struct{ to time.Time }

func (s *slider) next() window {
	s.to = s.to.Add(7001 * time.Millisecond)
	return window{s.to.Add(-week), s.to}
}

func (w window) holds(t time.Time) bool { return !t.Before(w.from) && t.Before(w.to) }

func (w window) variables() harness.Variables {
	return harness.Variables{"range": harness.Variables{"from": w.from, "to": w.to}}
}

func timed(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}

// once times one run, and then checks its answer.
func once(run func() (check func())) time.Duration {
	var check func()
	took := timed(func() { check = run() })
	check()
	return took
}

// median times some runs after one that is not timed. A run returns the check of its answer, which
// waits until all are done.
func median(runs int, run func() (check func())) time.Duration {
	checks, times := []func(){run()}, make([]time.Duration, runs)
	for i := range times {
		times[i] = timed(func() { checks = append(checks, run()) })
	}
	for _, check := range checks {
		check()
	}
	return middle(times)
}

// medians is median for two sides that take turns, so that a machine whose speed drifts treats them alike.
func medians(turns int, ours, theirs func() time.Duration) (time.Duration, time.Duration) {
	var a, b []time.Duration
	for range turns {
		a, b = append(a, ours()), append(b, theirs())
	}
	return middle(a), middle(b)
}

func middle(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func ms(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }

// report prints one figure. Tests stay quiet, since their figures mean nothing.
func report(tb testing.TB, work, format string, args ...any) {
	if _, measuring := tb.(*testing.B); measuring {
		fmt.Printf("%-62s %s\n", work, fmt.Sprintf(format, args...))
	}
}

func compare(tb testing.TB, work string, ours, baseline time.Duration) {
	ratio := fmt.Sprintf("%.1f times as fast", baseline.Seconds()/ours.Seconds())
	if ours > baseline {
		ratio = fmt.Sprintf("%.1f times as slow", ours.Seconds()/baseline.Seconds())
	}
	report(tb, work, "%10s against %10s: %s", ms(ours), ms(baseline), ratio)
}

func writeFile(tb testing.TB, name string, write func(io.Writer) error) (path string) {
	file, err := os.Create(filepath.Join(tb.TempDir(), name))
	if err != nil {
		tb.Fatal(err)
	}
	buffered := bufio.NewWriter(file)
	if err := errors.Join(write(buffered), buffered.Flush(), file.Close()); err != nil {
		tb.Fatal(err)
	}
	return file.Name()
}
