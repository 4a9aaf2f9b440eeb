package storetest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"time"

	"spangraph/internal/store"
	"spangraph/internal/trace"
)

// A forest is random traces over the four days around a price change. Each attribute keeps one type
// and each decimal is exact in 32 bits, since Elasticsearch could not keep them otherwise.
type forest struct {
	*rand.Rand
	suite    *suite
	verdicts []store.Batch // traces that score others
	flaws    []flaw        // of the trace being made
}

const forestLength = 4 * day

var forestStart = priceCut.Add(-forestLength / 2)

func pick[T any](r *rand.Rand, items ...T) T { return items[r.IntN(len(items))] }

func (f *forest) chance(share float64) bool { return f.Float64() < share }

func (f *forest) upTo(limit time.Duration) time.Duration {
	return time.Duration(f.Int64N(int64(limit)))
}

func (f *forest) trace() store.Batch {
	f.chooseFlaws()
	name := pick(f.Rand, "support", "billing", "research")
	root := round(name, f.agent(name, 0))
	switch {
	case f.chance(0.05):
		root = step("GET /health", step("ping"))
	case f.chance(0.15):
		root = step("shop.request", f.agent(name, 0))
	case f.chance(0.2):
		root.children = append(root.children, step("generate_title", f.calls()...))
	}
	f.annotate(root)
	if f.chance(0.85) {
		root.with(keyConversation, fmt.Sprint("conv-", f.IntN(40)))
	}
	if user := fmt.Sprint("user-", f.IntN(8)); f.chance(0.5) {
		root.with(keyUserHash, userKey(user))
	} else if f.chance(0.8) {
		root.with(keyUserID, user)
	}
	if f.has(reportOnRoot) {
		root.with(costAttribute, float64(1+f.IntN(64))/16)
	}
	root.resource("service.name", pick(f.Rand, "kibana", "kibana", "shop")).resource("deployment.environment", pick(f.Rand, "staging", "live"))

	pace := 2 * time.Second
	if f.chance(0.04) {
		pace = 50 * time.Minute
	}
	f.schedule(root, 0, pace)
	batch := f.suite.build(f.start(), root)
	if f.has(otherDialect) {
		translate := pick(f.Rand, asOpenTelemetry, asOpenInference, asVercel, asBallerina)
		for i := range batch.Records {
			translate(&batch.Records[i])
		}
	}
	if f.has(damaged) {
		batch.Records = f.damage(batch.Records)
	}
	for len(batch.Records) > 0 && f.chance(0.3) {
		f.score(&batch)
	}
	return batch
}

// score adds one about the trace, in any of the ways in which they come.
func (f *forest) score(batch *store.Batch) {
	target := &batch.Records[f.IntN(len(batch.Records))]
	name, value, label := pick(f.Rand, "helpful", "correct"), float64(f.IntN(5))/4, pick(f.Rand, "", "pass", "fail")
	at := target.End.Add(pick(f.Rand, 0, f.upTo(3*day)))
	switch responseID := target.Attributes.Text(keyResponseID); {
	case responseID != "":
		batch.Logs = append(batch.Logs, evaluation(trace.Target{ResponseID: responseID}, at, name, value, label))
	case f.chance(0.2):
		target.Attributes = maps.Clone(target.Attributes)
		maps.Copy(target.Attributes, annotation(pick(f.Rand, "", "trace."), name, value, label, "judge-1"))
	case f.chance(0.25):
		verdict := f.suite.build(at, laterVerdict(target, annotation(pick(f.Rand, "", "trace."), name, value, label, pick(f.Rand, "judge-1", "judge-2"))))
		f.verdicts = append(f.verdicts, verdict)
	default:
		batch.Logs = append(batch.Logs, evaluation(trace.Target{TraceID: target.TraceID, SpanID: pick(f.Rand, target.SpanID, "")}, at, name, value, label))
	}
}

// start is often just before an hour or a day ends, or equal to that of other traces.
func (f *forest) start() time.Time {
	at := forestStart.Add(f.upTo(forestLength))
	switch f.IntN(10) {
	case 0:
		return at.Truncate(day).Add(-f.upTo(3 * time.Second))
	case 1, 2:
		return at.Truncate(time.Hour).Add(-f.upTo(3 * time.Second))
	case 3:
		return at.Truncate(12 * time.Hour)
	}
	return at
}

func (f *forest) agent(name string, depth int) *node {
	run := agent(name, f.calls()...)
	for range f.IntN(3) {
		used := f.maybeOdd(f.annotate(tool(pick(f.Rand, "orders.get", "orders.list", "docs.search"))), oddTools)
		if f.chance(0.5) {
			used.with("gen_ai.tool.call.arguments", pick(f.Rand, `{"id": 1}`, `{"id":1.0}`, `{"id": 2}`))
		}
		if depth == 0 && f.shows(subAgents) {
			used.children = []*node{f.agent(pick(f.Rand, "support", "pricing"), depth+1)}
		} else if f.chance(0.2) {
			used.children = f.calls()
		}
		run.children = append(append(run.children, used), f.calls()...)
	}
	if f.shows(repeatedTotals) {
		if run.tokens(f.IntN(5000), f.IntN(500)); f.chance(0.3) {
			run.children = nil
		}
	}
	if f.shows(severalOwners) {
		run.with(keyUserID, fmt.Sprint("user-", f.IntN(8)), keyConversation, fmt.Sprint("conv-", f.IntN(40)))
	}
	return f.maybeOdd(run, oddAgents)
}

// calls gives the spans of one model call: one, or two for a double.
func (f *forest) calls() []*node {
	input, output := 100*(1+f.IntN(30)), 10*(1+f.IntN(30))
	call := f.annotate(chat(input, output).model(pick(f.Rand, "small", "small", "large", "tiered", "dated", "house")))
	call.with(keyProvider, pick(f.Rand, "openai", "anthropic", "aws.bedrock"))
	for _, optional := range []struct {
		share float64
		key   string
		value any
	}{
		{0.2, keyAnswerModel, pick(f.Rand, "small", "large", "house")},
		{0.3, keyCacheRead, input / 2},
		{0.1, keyCacheWrite, input / 4},
		{0.1, keyReasoning, output / 2},
		{0.02, keyCost, float64(f.IntN(32)) / 64},
		{0.3, "gen_ai.response.finish_reasons", []any{pick(f.Rand, "stop", "max_tokens", "tool_calls")}},
		{0.1, "gen_ai.output.messages", `[{"role":"assistant","parts":[],"finish_reason":"length"}]` + strings.Repeat(" ", pick(f.Rand, 0, 2000))},
		{0.3, "gen_ai.response.time_to_first_chunk", float64(f.IntN(8)) / 8},
		{0.1, keyResponseID, fmt.Sprint("reply-", f.Uint64())},
		{0.05, keyInput, 20_000},
		{0.2, keyMessages, said(pick(f.Rand, "Where is the Café?", "a blue kettle", "refund my KETTLE"))},
	} {
		if f.chance(optional.share) {
			call.with(optional.key, optional.value)
		}
	}
	if f.chance(0.1) {
		call.logs = append(call.logs, pick(f.Rand,
			trace.Event{Name: "gen_ai.content.completion.chunk"}, trace.Event{Name: "gen_ai.choice", Body: map[string]any{"finish_reason": "content_filter"}}))
	}
	if f.chance(0.02) {
		return []*node{call.withoutTokens().with(keyCacheRead, nil, keyCacheWrite, nil, keyReasoning, nil)}
	}
	switch other := copyOf(call); {
	case f.shows(nestedDoubles):
		if f.chance(0.3) {
			call.withoutTokens()
		}
		other.children = []*node{pick(f.Rand, call, call, step("retry", call))}
		return []*node{other}
	case f.shows(twinsByID):
		id := fmt.Sprint("response-", f.Uint64())
		return []*node{call.with(keyResponseID, id), other.with(keyResponseID, id).from(pick(f.Rand, "twin", "inference"))}
	case f.shows(twinsByOverlap):
		call.with(keyAnswerModel, "large")
		return []*node{step("side by side", call, other.with(keyAnswerModel, "large").from("twin"))}
	}
	return []*node{f.maybeOdd(call, oddCalls)}
}

// annotate adds a status and the application's own attributes.
func (f *forest) annotate(n *node) *node {
	if f.chance(0.08) {
		n.failed(pick(f.Rand, "tool_error", "timeout"))
		if n.record.StatusMessage = pick(f.Rand, "", "over the rate limit", "Connection refused"); f.chance(0.3) {
			n.logs = append(n.logs, trace.Event{Name: "exception", Attributes: trace.Attributes{"exception.message": "A rate  limit was hit"}})
		}
		if f.chance(0.2) { // the type alone marks it as failed
			n.status(trace.StatusUnset)
		}
	} else if f.chance(0.2) {
		n.status(trace.StatusUnset)
	}
	for _, pair := range [][2]any{
		{"app.variant", pick(f.Rand, "baseline", "candidate")},
		{"app.retries", f.IntN(5) - 1},
		{"app.score", float64(f.IntN(9)) / 8},
		{"app.passed", f.chance(0.7)},
		{"app.size", pick(f.Rand, "8", "10", "2.5", "large")},
		{"app.tags", pick(f.Rand, []any{"red"}, []any{"red", "blue"}, []any{"blue", "green", "blue"})},
	} {
		if f.chance(0.4) {
			n.with(pair[0], pair[1])
		}
	}
	return n
}

// schedule times the tree to the nanosecond and returns the offset of its end. Some siblings overlap.
func (f *forest) schedule(n *node, offset, pace time.Duration) time.Duration {
	end := offset + f.upTo(pace)
	next := offset + f.upTo(pace/10)
	for _, child := range n.children {
		childEnd := f.schedule(child, next, pace)
		end = max(end, childEnd)
		if n.record.Name == "side by side" || f.chance(0.2) {
			next += (childEnd - next) / 2
		} else {
			next = childEnd
		}
	}
	n.during(offset, end-offset)
	return end
}
