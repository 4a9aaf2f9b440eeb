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
			for n := range 1 + large.runs {
				for _, c := range both {
					times[key{name, c, n == 0}] = append(times[key{name, c, n == 0}], questions[name](c))
				}
			}
		}
	}
	for _, name := range names {
		for i, when := range []string{"first", "repeated"} {
			compare(tb, large.label+name+", "+when+", against a tenth", middle(times[key{name, large, i == 0}]), middle(times[key{name, small, i == 0}]))
		}
	}
	compareFetching(small, large)
	compareReadingAhead(small, large)
}

// compareFetching times questions on attributes that are not held, on servers that keep none.
func compareFetching(small, large *cluster) {
	for work, ask := range map[string]func(*cluster) func(){"roots": (*cluster).byRootAttribute, "model calls": (*cluster).byCallAttribute} {
		turn := func(c *cluster) func() time.Duration {
			return func() time.Duration { return median(1, func() func() { return ask(c) }) }
		}
		ours, tenth := medians(large.runs/2+2, turn(large), turn(small))
		compare(large.tb, large.label+"fetching an attribute of "+work+", against a tenth", ours, tenth)
	}
	report(large.tb, large.label+"peak memory of that", "%d MB", large.server.PeakMemory()/1e6)
}

// compareReadingAhead times the first question on an attribute of roots, with default settings.
func compareReadingAhead(small, large *cluster) {
	times := map[*cluster][]time.Duration{small: nil, large: nil}
	for range large.runs/2 + 1 {
		for c := range times {
			c.start(c.program, "--cache-dir", c.folder)
			c.waitUntilComplete()
		}
		for c := range times {
			times[c] = append(times[c], once(c.byRootAttribute))
		}
	}
	compare(large.tb, large.label+"an attribute that was read ahead, against a tenth", middle(times[large]), middle(times[small]))
	report(large.tb, large.label+"peak memory of that", "%d MB", large.server.PeakMemory()/1e6)
}
