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
	compareAttributes(small, large)
}

// compareAttributes times the first question on an attribute that is not held.
func compareAttributes(small, large *cluster) {
	for _, way := range []struct {
		name  string
		flags []string
	}{{"read ahead", nil}, {"fetched", []string{"--content-cache-size", "0"}}} {
		times := map[*cluster][]time.Duration{small: nil, large: nil}
		for range large.runs/2 + 1 {
			for c := range times {
				c.start(c.program, append(way.flags, "--cache-dir", c.folder)...)
				c.waitUntilComplete()
			}
			for c := range times {
				times[c] = append(times[c], once(c.byAttributeNotHeld))
			}
		}
		compare(large.tb, large.label+"an attribute that is not held, "+way.name+", against a tenth", middle(times[large]), middle(times[small]))
		report(large.tb, large.label+"peak memory of that", "%d MB", large.server.PeakMemory()/1e6)
	}
}
