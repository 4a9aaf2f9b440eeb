package acceptance

import (
	"fmt"
	"testing"
	"time"

	"spangraph/internal/store"
	"spangraph/internal/testenv"
	"spangraph/internal/trace"
	"spangraph/test/harness"
)

// trials collects the runs of experiments, each of which has an agent of its own.
type trials struct {
	store.Batch
	start time.Time
}

// add makes a run with one call of 1,000 tokens for each dollar, or with none for $0.
func (e *trials) add(experiment, variant string, millis int, usd float64, onRoot trace.Attributes) *trace.Record {
	r := newRun(fmt.Sprint(len(e.Records)), e.start)
	root := r.add("", "AGENT", experiment, 0, millis, trace.Attributes{"app.variant": variant}, onRoot)
	if usd > 0 {
		r.add(root, "LLM", "small", 0, millis, tokens(int64(usd*1000), 0), trace.Attributes{"gen_ai.usage.cost": usd})
	}
	e.Records = append(e.Records, r.Records...)
	return &e.Records[len(e.Records)-len(r.Records)]
}

func TestCompareDoesNotMislead(t *testing.T) {
	t.Parallel()
	e := &trials{start: time.Now().Add(-time.Hour)}
	for i := range 200 {
		// One request in ten calls a model, and the candidate's calls are 64% larger.
		size := 0.0
		if i%10 == 0 {
			size = float64(20 + i/10%2*10)
		}
		e.add("web", "baseline", 10, size, nil)
		e.add("web", "candidate", 10, size*41/25, nil)

		// One of the candidate's runs in ten is very slow, and the others make up for it.
		e.add("tail", "baseline", 1000, 0, nil)
		e.add("tail", "candidate", map[bool]int{true: 5500, false: 500}[i%10 == 0], 0, nil)
	}
	for i := range 20 {
		passed := trace.Attributes{"app.check_passed": true}
		if e.add("failing", "baseline", 10, 0, passed); i < 4 {
			e.add("failing", "candidate", 10, 0, passed)
		} else {
			e.add("failing", "candidate", 10, 0, nil).Status = trace.StatusError
		}

		// The candidate is 20% dearer in both cases, and ran 2 hard ones to the baseline's 10.
		for variant, c := range map[string]struct {
			hard   int
			factor float64
		}{"baseline": {10, 1}, "candidate": {2, 1.2}} {
			if i < c.hard {
				e.add("cases", variant, 10, 100*c.factor, trace.Attributes{"app.case": "hard"})
			} else {
				e.add("cases", variant, 10, 5*c.factor, trace.Attributes{"app.case": "easy"})
			}
		}
	}

	harness.EachStore(t, nil, func(t *testing.T, backend *harness.Backend) {
		space := testenv.Space(t)
		backend.Write(t, space, e.Batch)
		got := backend.Reader(t, space).Query(t, `{ space {
			web: compare(filter: {agentKey: ["web"]}, `+variants+`) { baseline { count } costUsd { ...C } totalTokens { ...C } }
			failing: compare(filter: {agentKey: ["failing"]}, `+variants+`) { attribute(key: "app.check_passed") { ...C } errorRate { ...C } }
			cases: compare(filter: {agentKey: ["cases"]}, cases: {key: "app.case"}, `+variants+`) { costUsd { ...C } }
			tail: compare(filter: {agentKey: ["tail"]}, `+variants+`) { durationMs { ...C } durationPercentile(p: 95) { ...C } }
		} } fragment C on Change { baseline candidate relative differenceLow differenceHigh baselineCount candidateCount }`).Get("space")

		harness.Expect(t, got.Get("web.0.[baseline.count,[costUsd,totalTokens].#.[relative,baselineCount,candidateCount]]"), `[200, [[0.64, 20, 20], [0.64, 20, 20]]]`)
		harness.Expect(t, got.Get("failing.0.[attribute,errorRate].#.[baseline,candidate,baselineCount,candidateCount]"), `[[1, 1, 20, 4], [0, 0.8, 20, 20]]`)
		harness.Expect(t, got.Get("cases.0.costUsd.[baseline,candidate,relative]"), `[52.5, 63, 0.2]`)
		harness.Expect(t, got.Get("tail.0.durationMs.relative"), 0)
		for _, path := range []string{"web.0.costUsd", "web.0.totalTokens", "failing.0.errorRate", "cases.0.costUsd", "tail.0.durationPercentile"} {
			if got.Get(path+".differenceLow").Float() <= 0 {
				t.Errorf("%s is not clearly higher: %s", path, got.Get(path).Raw)
			}
		}
		if p95 := got.Get("tail.0.durationPercentile"); p95.Get("differenceLow").Float() > 4500 || p95.Get("differenceHigh").Float() < 4500 {
			t.Errorf("the p95 rose by 4,500 ms: %s", p95.Raw)
		}
	})
}
