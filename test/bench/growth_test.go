package bench

import (
	"maps"
	"slices"
	"time"
)

// compareGrowth asks two clusters each question in turn, so that a machine whose speed drifts treats them alike.
func compareGrowth(small, large *cluster) {
	both, tb := []*cluster{small, large}, large.tb
	for _, c := range both {
		c.startEmpty()
		c.waitUntilComplete()
	}
	questions := map[string]func(*cluster) time.Duration{"Dashboard": func(c *cluster) time.Duration { return once(c.askDashboard) }}
	for _, q := range readTwins(tb) {
		questions[q.Name] = func(c *cluster) time.Duration { return q.ask(tb, c.client(), c.windows.next()) }
	}
	for _, name := range []string{"TracePage", "SessionPage", "LongestTraces", "LatencySeries"} {
		questions[name] = func(c *cluster) time.Duration {
			r := newReads(tb, c.server, c.space, c.ledger, &c.windows)
			return once(func() func() { return r.ask(name) })
		}
	}
	const notHeld = "an attribute that is not held" // each time is a first time
	questions[notHeld] = func(c *cluster) time.Duration { return once(c.byAttributeNotHeld) }

	type key struct {
		question string
		of       *cluster
		first    bool
	}
	names, times := slices.Sorted(maps.Keys(questions)), map[key][]time.Duration{}
	for range large.runs {
		for _, c := range both {
			c.restart()
			c.waitUntilHeld()
		}
		time.Sleep(time.Duration(large.runs) * 200 * time.Millisecond) // which lets the start-ups end
		for _, name := range names {
			for n := 0; n == 0 || n <= large.runs && name != notHeld; n++ {
				for _, c := range both {
					times[key{name, c, n == 0}] = append(times[key{name, c, n == 0}], questions[name](c))
				}
			}
		}
	}
	for _, name := range names {
		for i, when := range []string{"first", "repeated"} {
			if ours := times[key{name, large, i == 0}]; ours != nil {
				compare(tb, large.label+name+", "+when+", against a tenth", middle(ours), middle(times[key{name, small, i == 0}]))
			}
		}
	}
}
