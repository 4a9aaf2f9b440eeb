// Package demo makes up a week of agent traffic at an online outdoor shop, for a first look at the API.
package demo

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"spangraph/internal/store"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

const (
	week = 7 * 24 * time.Hour

	// The week's conversations, spread over its hours by how busy each is.
	conversations = 1650

	// For a while tools fail far more often, which gives the charts something to explain.
	outageAgo    = 54 * time.Hour
	outageLength = 4 * time.Hour

	// A day ago one agent got a new prompt that begins with the time, so the provider's cache no longer matches.
	changedAgent = "incident-investigator"
	changedAgo   = 24 * time.Hour

	// The experiment tries the shop assistant on a cheaper model.
	runset         = "shop-model-swap"
	candidateModel = "gpt-5.4-mini"
	runsPerCase    = 16
)

// Week gives the same made-up week for the same time, in the default space. Its working hours are
// those of now's location. No span ends after now.
func Week(now time.Time) []store.Batch {
	w := &world{script: readScript(), dice: dice{rand.New(rand.NewPCG(7, 24))}, judges: dice{rand.New(rand.NewPCG(7, 25))}, now: now}
	w.definitions = w.toolDefinitions()
	for _, start := range w.arrivals() {
		w.converse(w.pickStory(), start)
	}
	w.experiment()
	return []store.Batch{{Space: store.DefaultSpace, Records: w.records, Logs: w.scores}}
}

// world is a week in the making.
type world struct {
	script
	dice
	now         time.Time
	definitions map[string]string // of each agent's tools, as JSON
	records     []trace.Record
	scores      []trace.Log
	judges      dice // apart, so that scoring changes nothing else
}

// arrivals gives the starts of the conversations, in order.
func (w *world) arrivals() []time.Time {
	var starts []time.Time
	// Even on a Sunday night the last hour has something to show.
	for _, minutes := range []int{52, 41, 33, 24, 16, 9, 4, 2} {
		starts = append(starts, w.now.Add(-time.Duration(minutes)*time.Minute-w.around(10*time.Second)))
	}
	for len(starts) < conversations {
		if start := w.now.Add(-time.Duration(w.Int64N(int64(week)))); w.chance(busyness(start)) {
			starts = append(starts, start)
		}
	}
	slices.SortFunc(starts, time.Time.Compare)
	return starts
}

// busyness is at most 1, with a peak on either side of lunch and quieter weekends.
func busyness(t time.Time) float64 {
	hour := float64(t.Hour()) + float64(t.Minute())/60
	peak := func(at, width float64) float64 { return math.Exp(-(hour - at) * (hour - at) / (width * width)) }
	daytime := 0.85*peak(10.5, 2.2) + 0.75*peak(15.5, 2.8)
	if day := t.Weekday(); day == time.Saturday || day == time.Sunday {
		daytime *= 0.3
	}
	return 0.1 + daytime
}

func (w *world) inOutage(t time.Time) bool {
	ago := w.now.Sub(t)
	return ago <= outageAgo && ago > outageAgo-outageLength
}

func (w *world) pickStory() story {
	total := 0
	for _, s := range w.stories {
		total += s.Weight
	}
	i := 0
	for left := w.IntN(total); left >= w.stories[i].Weight; i++ {
		left -= w.stories[i].Weight
	}
	return w.stories[i]
}

// pickUser favours a few heavy users. Shoppers are other people than the staff.
func (w *world) pickUser(shopper bool) trace.Attributes {
	skew := math.Pow(w.Float64(), 1.8)
	if shopper {
		return trace.Attributes{"user.id": fmt.Sprint("shopper-", 101+int(skew*60))}
	}
	handle := fmt.Sprint("user-", 1+int(skew*36)*7%36)
	return trace.Attributes{"user.id": "u_" + trace.Hash(handle), dialect.UserNameKey: handle}
}

// converse plays a story for as many turns as its user stays.
func (w *world) converse(s story, at time.Time) {
	c := w.newConversation(s)
	c.root = w.pickUser(c.service != "")
	c.root["app.team"], c.root["gen_ai.prompt.version"] = c.main.Team, "1"
	if c.main.uncached = s.Agent == changedAgent && w.now.Sub(at) < changedAgo; c.main.uncached {
		c.root["gen_ai.prompt.version"] = "2"
		c.main.Instructions = "It is " + at.UTC().Format(time.RFC1123) + ". " + c.main.Instructions
	}
	for _, t := range s.Turns {
		end, answered := c.round(t, at)
		c.collectFeedback(end, answered)
		if !answered || w.chance(0.25) {
			return
		}
		at = end.Add(w.around(70 * time.Second))
	}
}

// experiment runs the first turn of every case on both models, again and again over the last day.
func (w *world) experiment() {
	const period = 22 * time.Hour / runsPerCase
	for run := range runsPerCase {
		at := w.now.Add(-time.Duration(run+1) * period)
		for _, s := range w.stories {
			if s.Case == "" {
				continue
			}
			for _, variant := range []string{"baseline", "candidate"} {
				w.trial(s, variant, at)
				at = at.Add(period / 12)
			}
		}
	}
}

func (w *world) trial(s story, variant string, at time.Time) {
	c := w.newConversation(s)
	c.id = ""
	c.steady = true
	passRate := 0.96
	if variant == "candidate" {
		c.model = candidateModel
		if passRate = 0.93; s.Hard {
			passRate = 0.5
		}
	}
	t, passed := s.Turns[0], w.chance(passRate)
	if !passed {
		t.Reply = t.Wrong
	}
	c.root = trace.Attributes{"app.runset": runset, "app.case": s.Case, "app.variant": variant, "app.check_passed": passed}
	end, _ := c.round(t, at.Add(w.around(time.Second)))
	c.judge(end, passed)
}

type dice struct{ *rand.Rand }

func (d dice) chance(p float64) bool { return d.Float64() < p }

// factor is near 1, with the long right tail of latencies.
func (d dice) factor() float64 { return math.Exp(0.35 * d.NormFloat64()) }

func (d dice) around(typical time.Duration) time.Duration {
	return time.Duration(float64(typical) * d.factor()).Round(time.Microsecond)
}

// hex gives 16 digits.
func (d dice) hex() string { return fmt.Sprintf("%016x", d.Uint64()) }
