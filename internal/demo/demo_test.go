package demo

import (
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"spangraph/internal/pricing"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
	"spangraph/internal/trace/timing"
)

var (
	now     = time.Date(2026, 10, 7, 15, 30, 0, 0, time.UTC)
	records = sync.OnceValue(func() []trace.Record { return Week(now)[0].Records })
)

func resolved(t *testing.T) []*trace.Trace {
	t.Helper()
	prices, err := pricing.Load("")
	if err != nil {
		t.Fatal(err)
	}
	byTrace := map[string][]trace.Record{}
	for _, r := range records() {
		byTrace[r.TraceID] = append(byTrace[r.TraceID], r)
	}
	var traces []*trace.Trace
	for _, spans := range byTrace {
		traces = append(traces, trace.Rules{Dialects: dialect.Builtin, Pricer: prices}.Resolve("default", spans, nil))
	}
	return traces
}

func TestTheSameTimeGivesTheSameWeek(t *testing.T) {
	again := Week(now)
	if len(again) != 1 || again[0].Space != "default" || !reflect.DeepEqual(again[0].Records, records()) {
		t.Error("the weeks differ")
	}
}

func TestAnyTimeHasAFullWeekAndRecentTraffic(t *testing.T) {
	sundayNight := time.Date(2027, 1, 3, 3, 10, 0, 999, time.FixedZone("", 5*3600+45*60))
	for _, now := range []time.Time{now, sundayNight} {
		spans := Week(now)[0].Records
		if len(spans) < 15_000 || len(spans) > 25_000 {
			t.Errorf("%v: %d spans", now, len(spans))
		}
		var lastHour int
		var byDay [7]int
		var byHour [24]int
		for _, r := range spans {
			if r.End.After(now) || !r.End.After(r.Start) || r.Start.Before(now.AddDate(0, 0, -7)) || r.Start.Location() != time.UTC {
				t.Fatalf("%v: a span runs from %v to %v", now, r.Start, r.End)
			}
			if r.ParentID != "" {
				continue
			}
			byDay[now.Sub(r.Start)/(24*time.Hour)]++
			byHour[r.Start.In(now.Location()).Hour()]++
			if now.Sub(r.Start) < time.Hour {
				lastHour++
			}
		}
		if lastHour < 5 || slices.Min(byDay[:]) < 100 || byHour[10] < 3*byHour[2] {
			t.Errorf("%v: traces in the last hour %d, by day %v, by hour %v", now, lastHour, byDay, byHour)
		}
	}
}

func TestTheScriptFitsTogether(t *testing.T) {
	s := readScript()
	var check func(agent string, steps [][]use)
	check = func(agent string, steps [][]use) {
		if _, ok := s.Models[s.Agents[agent].Model]; !ok {
			t.Errorf("agent %q has no model", agent)
		}
		for _, u := range slices.Concat(steps...) {
			tool := s.Tools[u.Tool]
			if !slices.Contains(s.Agents[agent].Tools, u.Tool) || len(u.With) != len(tool.Parameters) {
				t.Errorf("agent %q cannot call %s with %q", agent, u.Tool, u.With)
			}
			if helper := tool.Agent + tool.Prompt; helper != "" {
				check(helper, u.Steps)
			}
		}
	}
	for _, story := range s.stories {
		for _, turn := range story.Turns {
			check(story.Agent, turn.Steps)
		}
		columns := map[int]bool{}
		for _, values := range story.Cast {
			columns[len(values)] = true
		}
		if len(columns) > 1 {
			t.Errorf("the cast of %q is ragged", story.Title)
		}
	}
}

func TestContentIsFilledInAndWellFormed(t *testing.T) {
	placeholder := regexp.MustCompile(`<[a-z]+>`)
	documents := []string{
		"gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.system_instructions",
		"gen_ai.tool.definitions", "gen_ai.tool.call.arguments", "gen_ai.tool.call.result",
	}
	for _, r := range records() {
		for key, value := range r.Attributes {
			text, _ := value.(string)
			if placeholder.MatchString(text) || slices.Contains(documents, key) && !json.Valid([]byte(text)) {
				t.Fatalf("%s of %s: %s", key, r.Name, text)
			}
		}
	}
}

func TestTheWeekShowsEveryFeature(t *testing.T) {
	seen := map[string]int{}
	var usage trace.Usage
	traces := resolved(t)
	for _, tr := range traces {
		usage.Add(tr.Usage)
		seen["trace "+string(tr.Status)]++
		for _, finding := range timing.Findings(tr) {
			seen[string(finding.Kind)]++
		}
		if tr.ErrorCount == 0 && len(tr.Warnings) > 0 {
			t.Fatalf("a sound trace has warnings: %+v", tr.Warnings)
		}
		if tr.Service == "kibana" && (tr.Title == "" || !strings.HasPrefix(tr.Root.User.Name, "user-")) {
			t.Fatalf("a round has title %q and user %+v", tr.Title, tr.Root.User)
		}
		for _, s := range tr.Spans {
			seen[string(s.Kind)]++
			if s.Parent != nil && (s.Record.Start.Before(s.Parent.Record.Start) || s.Record.End.After(s.Parent.Record.End)) {
				t.Fatalf("%s sticks out of %s", s.Record.Name, s.Parent.Record.Name)
			}
			if s.Kind == trace.KindAgent && s.Agent.Key != tr.AgentKey {
				seen["sub-agent"]++
			}
			if s.Status == trace.StatusError && len(s.Events) == 0 {
				t.Fatalf("%s failed without an exception", s.Record.Name)
			}
			if s.Kind.IsCall() && s.Status != trace.StatusError && s.Cost.HasEstimated == (s.Call.Model() == "house-model-7b") {
				t.Fatalf("%s costs %+v", s.Call.Model(), s.Cost)
			}
		}
	}
	t.Log(len(records()), len(traces), seen, usage)
	for _, feature := range []string{
		"ROUND", "AGENT", "MODEL", "EMBEDDING", "TOOL", "sub-agent", "trace ERROR", "RELAY_CALL", "REPEATED_TOOL_CALL", "FAILED_TOOL_CALL",
	} {
		if seen[feature] < 20 {
			t.Errorf("%s appears %d times", feature, seen[feature])
		}
	}
	if seen["trace ERROR"] > len(traces)/20 {
		t.Errorf("%d of %d traces failed", seen["trace ERROR"], len(traces))
	}
	if usage.CacheRead == 0 || usage.CacheWrite == 0 || usage.Reasoning == 0 {
		t.Errorf("usage: %+v", usage)
	}
}

func TestTheCandidateIsCheaperInEveryCase(t *testing.T) {
	type arm struct {
		runs, passed int
		usd          float64
	}
	arms := map[[2]any]arm{}
	for _, tr := range resolved(t) {
		attributes := tr.Root.Record.Attributes
		if attributes["app.runset"] != "shop-model-swap" {
			continue
		}
		key := [2]any{attributes["app.case"], attributes["app.variant"]}
		a := arms[key]
		a.runs++
		a.usd += tr.Cost.Estimated
		if attributes["app.check_passed"] == true {
			a.passed++
		}
		arms[key] = a
	}
	for _, name := range []string{"budget-tent", "compare-jackets", "shoe-stock", "winter-kit", "gift-idea"} {
		baseline, candidate := arms[[2]any{name, "baseline"}], arms[[2]any{name, "candidate"}]
		if baseline.runs != 16 || candidate.runs != 16 || candidate.usd > baseline.usd/2 {
			t.Errorf("%s: baseline %+v, candidate %+v", name, baseline, candidate)
		}
		if name == "compare-jackets" && candidate.passed >= baseline.passed {
			t.Errorf("the hard case costs no quality: baseline %+v, candidate %+v", baseline, candidate)
		}
	}
}

func BenchmarkWeek(b *testing.B) {
	for b.Loop() {
		Week(now)
	}
}
