package resolvers_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"spangraph/auth"
	"spangraph/internal/store"
	"spangraph/internal/testenv"
	"spangraph/internal/trace"
)

// habits are how one agent works. The zero values of the last few are healthy.
type habits struct {
	runs, steps       int
	model             string
	prompt, toolMs    float64
	cached            float64
	fanOut            int // further calls of the tool, beside the first
	fails, cutOff     float64
	resultTokens      int64
	repeats, noCounts bool
	toolAsksModel     bool
	refusals          int // before each call
}

var (
	agentNames = []string{"alpha", "beta", "gamma"}
	usual      = habits{runs: 150, steps: 2, model: "mini", prompt: 3000, toolMs: 200, cached: 0.8}
)

// bill is the simulation's own account of one agent's day.
type bill struct{ usd, millis float64 }

type simulation struct {
	*rand.Rand
	store.Batch
	traces int
}

func (s *simulation) around(typical float64) float64 { return typical * (0.7 + 0.6*s.Float64()) }

func (s *simulation) day(start time.Time, byAgent map[string]habits) map[string]bill {
	bills := map[string]bill{}
	for _, name := range agentNames {
		h, sum := byAgent[name], bill{}
		for range h.runs {
			s.traces++
			s.play(run{s.traces, start.Add(time.Duration(s.IntN(80_000)) * time.Second)}, name, h, &sum)
		}
		bills[name] = sum
	}
	return bills
}

func (s *simulation) play(r run, name string, h habits, sum *bill) {
	clock, spans, prompt := 0, 1, int64(s.around(h.prompt))
	add := func(parent, millis int, attributes ...attrs) *trace.Record {
		spans++
		s.Records = append(s.Records, r.span(spans, parent, "step", clock, clock+millis, attributes...))
		return &s.Records[len(s.Records)-1]
	}
	call := func(parent int) {
		for range h.refusals {
			add(parent, 0, attrs{"gen_ai.operation.name": "chat", "gen_ai.request.model": h.model}).Status = trace.StatusError
		}
		output, millis, cached := int64(s.around(100)), int(s.around(500)), int64(float64(prompt)*h.cached)
		record := add(parent, millis, chat(h.model, prompt, output), attrs{"gen_ai.usage.cache_read.input_tokens": cached})
		if s.Float64() < h.cutOff {
			record.Attributes["gen_ai.response.finish_reasons"] = []any{"length"}
		}
		if h.noCounts {
			record.Attributes = attrs{"gen_ai.operation.name": "chat", "gen_ai.request.model": h.model}
		}
		rate := map[string]float64{"mini": 1, "maxi": 5}[h.model] / 1e6
		clock, sum.usd = clock+millis, sum.usd+rate*(float64(prompt-cached)+float64(cached)/10+4*float64(output))
	}
	for step := range h.steps {
		call(1)
		millis, arguments := int(s.around(h.toolMs)), fmt.Sprintf(`{"secret": %d}`, step)
		if h.repeats {
			arguments = `{"secret": 0}`
		}
		for i := range h.fanOut {
			add(1, millis-1-i, tool("look"))
		}
		if used := add(1, millis, tool("look"), attrs{"gen_ai.tool.call.arguments": arguments}); s.Float64() < h.fails {
			used.Status = trace.StatusError
		}
		if h.toolAsksModel {
			s.Records = append(s.Records, r.span(1000+step, spans, "step", clock, clock+millis, chat(h.model, 10, 10)))
		}
		clock, prompt = clock+millis, prompt+h.resultTokens
	}
	call(1)
	s.Records, sum.millis = append(s.Records, r.span(1, 0, "run", 0, clock, agent("AGENT", name, name))), sum.millis+float64(clock)
}

func allUsual() map[string]habits {
	return map[string]habits{"alpha": usual, "beta": usual, "gamma": usual}
}

type explanation struct {
	Baseline, Candidate, Rest float64
	Warnings                  []struct{ Message string }
	Causes                    []struct {
		Factor, Message string
		Contribution    float64
		Examples        []struct{ Agent struct{ Key string } }
		Key             struct {
			Agent       struct{ Key string }
			Tool        struct{ Name string }
			ModelFamily string
		}
	}
}

// twoDays explains the second, and checks that the parts add up.
func twoDays(t *testing.T, random *rand.Rand, measure string, today map[string]habits) (e explanation, before, after map[string]bill) {
	s := &simulation{Rand: random, Batch: store.Batch{Space: "shop"}}
	before, after = s.day(now.Add(-48*time.Hour), allUsual()), s.day(now.Add(-24*time.Hour), today)
	encoded, _ := json.Marshal(newClient(t, s.Batch).get(shop(`explainChange(measure: `+measure+`, baselineRange: {to: "now-24h"}, first: 100) { baseline candidate rest warnings { message }
		causes { factor message contribution examples { agent { key } } key { agent { key } tool { name } modelFamily } } }`), nil, "space", "explainChange"))
	if err := json.Unmarshal(encoded, &e); err != nil {
		t.Fatal(err)
	}
	sum := e.Baseline
	for _, cause := range e.Causes {
		if sum += cause.Contribution; strings.Contains(cause.Message, "NaN") || len(cause.Examples) == 0 || cause.Examples[0].Agent.Key != cause.Key.Agent.Key {
			t.Errorf("a cause is %+v", cause)
		}
	}
	if math.Abs(sum-e.Candidate) > 1e-8*e.Candidate || e.Rest != 0 {
		t.Errorf("the parts add up to %v, with a rest of %v, and not to %v", sum, e.Rest, e.Candidate)
	}
	return e, before, after
}

type incident struct {
	factor, where string
	plant         func(*habits)
}

var incidents = map[string][]incident{
	"COST": {
		{"MODEL_MIX", "maxi", func(h *habits) { h.model = "maxi" }},
		{"CALLS_PER_RUN", "mini", func(h *habits) { h.steps = 7 }},
		{"CACHE_SHARE", "mini", func(h *habits) { h.cached = 0 }},
		{"TRAFFIC", "", func(h *habits) { h.runs *= 2 }},
		{"TRAFFIC", "", func(h *habits) { h.runs = 0 }},
		{"TOKENS_PER_CALL", "mini", func(h *habits) { h.prompt *= 3 }},
	},
	"LATENCY": {
		{"TIME_PER_CALL", "look", func(h *habits) { h.toolMs *= 8 }},
		{"CALLS_PER_RUN", "", func(h *habits) { h.steps = 5 }},
	},
}

func TestPlantedIncidentsComeFirst(t *testing.T) {
	for round := range uint64(16) {
		random, measure := rand.New(rand.NewPCG(testenv.Seed(t), round)), []string{"COST", "COST", "LATENCY"}[round%3]
		today, planted := allUsual(), map[string]incident{}
		for _, i := range random.Perm(3)[:1+random.IntN(3)] {
			name, h := agentNames[i], usual
			planted[name] = incidents[measure][random.IntN(len(incidents[measure]))]
			planted[name].plant(&h)
			today[name] = h
		}
		e, before, after := twoDays(t, random, measure, today)
		for _, cause := range e.Causes[:len(planted)] {
			name := cause.Key.Agent.Key
			want := after[name].usd - before[name].usd
			if measure == "LATENCY" {
				want = (after[name].millis - before[name].millis) / float64(3*usual.runs)
			}
			if i := planted[name]; cause.Factor != i.factor || cause.Key.ModelFamily+cause.Key.Tool.Name != i.where || math.Abs(cause.Contribution/want-1) > 0.1 {
				t.Errorf("round %d: got %+v, want %s in %q of %v", round, cause, i.factor, i.where, want)
			}
		}
	}
}

func TestTwoSamplesOfTheSameTrafficHaveNoLargeCause(t *testing.T) {
	today := allUsual()
	wide := usual
	wide.fanOut = 4 // which takes no longer
	today["beta"] = wide
	for _, measure := range []string{"COST", "TOKENS", "LATENCY"} {
		if e, _, _ := twoDays(t, rand.New(rand.NewPCG(testenv.Seed(t), 0)), measure, today); math.Abs(e.Causes[0].Contribution) > 0.03*e.Baseline {
			t.Errorf("%s of %v: %+v", measure, e.Baseline, e.Causes[0])
		}
	}
}

// Twice the traffic on a model that is five times as dear adds 9 parts: each factor's own, and half of the 4 that need both.
func TestTwoFactorsInOneAgentShareTheirProduct(t *testing.T) {
	today, both := allUsual(), usual
	both.runs, both.model = 2*usual.runs, "maxi"
	today["alpha"] = both
	e, before, _ := twoDays(t, rand.New(rand.NewPCG(1, 0)), "COST", today)
	for i, want := range []struct {
		factor string
		parts  float64
	}{{"MODEL_MIX", 6}, {"TRAFFIC", 3}} {
		if got := e.Causes[i]; got.Factor != want.factor || math.Abs(got.Contribution/before["alpha"].usd/want.parts-1) > 0.05 {
			t.Errorf("got %+v, want %v times %v", got, want, before["alpha"].usd)
		}
	}
}

func TestAModelWithoutAPriceIsNoSaving(t *testing.T) {
	today, moved := allUsual(), usual
	moved.model = "house"
	today["alpha"] = moved
	e, _, _ := twoDays(t, rand.New(rand.NewPCG(1, 0)), "COST", today)
	if !strings.Contains(e.Causes[0].Message, "leaves out 450 of the calls to house, with no known price") || !strings.Contains(fmt.Sprint(e.Warnings), "to house and 450 of the candidate's") {
		t.Errorf("got %+v and %v", e.Causes[0], e.Warnings)
	}
}

func TestCallsWithoutTokensAreNoSaving(t *testing.T) {
	today, silent := allUsual(), usual
	silent.noCounts = true
	today["alpha"] = silent
	for _, measure := range []string{"COST", "TOKENS"} {
		e, _, _ := twoDays(t, rand.New(rand.NewPCG(1, 0)), measure, today)
		if !strings.Contains(e.Causes[0].Message, "leaves out 450 of the calls to mini, with no readable token counts") || len(e.Warnings) != 1 {
			t.Errorf("%s: got %+v and %v", measure, e.Causes[0], e.Warnings)
		}
	}
}

func TestRefusedCallsAreNoCauseOfCost(t *testing.T) {
	today, limited := allUsual(), usual
	limited.refusals = 2
	today["alpha"] = limited
	e, _, _ := twoDays(t, rand.New(rand.NewPCG(1, 0)), "COST", today)
	const want = "[{0 of the baseline's calls and 900 of the candidate's failed without token counts, and are left out.}]"
	if math.Abs(e.Causes[0].Contribution) > 0.03*e.Baseline || strings.Contains(fmt.Sprint(e.Causes), "not known") || fmt.Sprint(e.Warnings) != want {
		t.Errorf("got %+v and %v", e.Causes, e.Warnings)
	}
}

func TestMoreRunsThatTakeAsLongAreNoCauseOfLatency(t *testing.T) {
	today, busy := allUsual(), usual
	busy.runs *= 4
	today["alpha"] = busy
	if e, _, _ := twoDays(t, rand.New(rand.NewPCG(1, 0)), "LATENCY", today); math.Abs(e.Causes[0].Contribution) > 0.03*e.Baseline {
		t.Errorf("of %v: %+v", e.Baseline, e.Causes[0])
	}
}

func TestInsights(t *testing.T) {
	// Amounts are for 150 runs of 3 calls of about 3,000 tokens, and 2 uses of a tool of about 200 ms.
	for want, c := range map[string]struct {
		plant       func(*habits)
		usd, millis float64
	}{
		"":                    {plant: func(h *habits) { h.fails, h.cutOff = 0.02, 0.005 }},
		"POOR_CACHING":        {func(h *habits) { h.cached = 0 }, 449 * 2100 * 0.9e-6, 0},
		"RELAY_CALLS":         {func(h *habits) { h.toolAsksModel = true }, 150 * 1240e-6, 150 * 500},
		"REPEATED_TOOL_CALLS": {func(h *habits) { h.repeats = true }, 0, 150 * 200},
		"FAILING_TOOL":        {func(h *habits) { h.fails = 1 }, 0, 300 * 200},
		"LARGE_TOOL_RESULTS":  {func(h *habits) { h.resultTokens = 20_000 }, 150 * 3 * 19_900 * 0.28e-6, 0},
		"CUT_OFF_REPLIES":     {func(h *habits) { h.cutOff = 1 }, 450 * 1240e-6, 450 * 500},
		"UNPRICED_MODEL":      {plant: func(h *habits) { h.model = "house" }},
		"UNREAD_USAGE":        {plant: func(h *habits) { h.noCounts = true }},
	} {
		t.Run(want, func(t *testing.T) {
			s, today, h := &simulation{Rand: rand.New(rand.NewPCG(1, 0)), Batch: store.Batch{Space: "shop"}}, allUsual(), usual
			c.plant(&h)
			today["beta"] = h
			s.day(now.Add(-24*time.Hour), today)
			client, text := newClient(t, s.Batch), shop(`insights { kind traceCount usd durationMs message key { agent { key } } examples { agent { key } } }`)
			found := client.get(text, nil, "space", "insights").([]any)
			if want == "" && len(found) == 0 {
				return
			} else if len(found) != 1 {
				t.Fatalf("got %v", found)
			}
			near := func(field string, want float64) bool {
				got, known := dig(found[0], field).(float64)
				return known == (want > 0) && math.Abs(got-want) <= want/20
			}
			agents := []any{dig(found[0], "key", "agent", "key"), dig(found[0], "examples", 2, "agent", "key")}
			if dig(found[0], "kind") != want || !near("traceCount", 150) || !near("usd", c.usd) || !near("durationMs", c.millis) ||
				!slices.Equal(agents, []any{"beta", "beta"}) || strings.Contains(fmt.Sprint(found), "secret") {
				t.Errorf("got %v, want $%v and %v ms", found[0], c.usd, c.millis)
			}
			client.grant.Scopes = []auth.Scope{auth.TracesRead}
			if left := client.get(text, nil, "space", "insights").([]any); (len(left) == 0) != (want == "REPEATED_TOOL_CALLS") {
				t.Errorf("without content:read: %v", left)
			}
		})
	}
}
