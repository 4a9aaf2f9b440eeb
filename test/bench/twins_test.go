package bench

import (
	"math"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"spangraph/internal/store/storetest/fixture"
	"spangraph/test/harness"
)

// twin is a question in three languages.
type twin struct{ Name, GraphQL, ESQL, SQL string }

func readTwins(tb testing.TB) (twins []twin) {
	if err := yaml.Unmarshal(fixture.Read(tb, "operations/twins.yaml"), &twins); err != nil {
		tb.Fatal(err)
	}
	return twins
}

func expectRows(tb testing.TB, q twin, rows int64) {
	if rows == 0 {
		tb.Errorf("%s gave no rows", q.Name)
	}
}

func (q twin) ask(tb testing.TB, client harness.Client, w window) time.Duration {
	return once(func() func() {
		reply := client.With(w.variables()).Send(tb, "query($range: TimeRange) { space { "+q.GraphQL+" } }")
		return func() { expectRows(tb, q, harness.Data(tb, gjson.ParseBytes(reply)).Get("space.*.*.#").Int()) }
	})
}

// askTwins times each question the first time that a new server is asked it, and repeated, beside a baseline unless that is nil.
func askTwins(tb testing.TB, label string, runs int, windows *slider, restart func() harness.Client, baseline func(twin, window) time.Duration) {
	twins := readTwins(tb)
	type times struct{ first, repeated, baseline []time.Duration }
	all := make([]times, len(twins))
	for range min(runs, 5) {
		client := restart()
		client.Query(tb, `{ space { traces(first: 1, range: {from: "now-1m"}) { nodes { name } } } }`) // opens the connections
		time.Sleep(time.Duration(min(runs, 3)) * 150 * time.Millisecond)                               // and lets the start-up end
		for i, q := range twins {
			all[i].first = append(all[i].first, q.ask(tb, client, windows.next()))
			for n := range 9 {
				if all[i].repeated = append(all[i].repeated, q.ask(tb, client, windows.next())); baseline != nil && n%3 == 0 {
					all[i].baseline = append(all[i].baseline, baseline(q, windows.next()))
				}
			}
		}
	}
	firstLogs, repeatedLogs, worst := 0.0, 0.0, math.Inf(1)
	for i, q := range twins {
		first, repeated := middle(all[i].first), middle(all[i].repeated)
		if baseline == nil {
			report(tb, label+q.Name, "%10s first, %9s repeated", ms(first), ms(repeated))
			continue
		}
		theirs := middle(all[i].baseline)
		ratio, again := theirs.Seconds()/first.Seconds(), theirs.Seconds()/repeated.Seconds()
		report(tb, label+q.Name, "%10s first, %9s repeated, against %9s: %.1f and %.1f times as fast", ms(first), ms(repeated), ms(theirs), ratio, again)
		firstLogs, repeatedLogs, worst = firstLogs+math.Log(ratio), repeatedLogs+math.Log(again), min(worst, ratio)
	}
	if count := float64(len(twins)); baseline != nil {
		report(tb, label+"all questions", "%.1f times as fast first and %.1f repeated, in geometric mean; at worst %.1f", math.Exp(firstLogs/count), math.Exp(repeatedLogs/count), worst)
	}
}
