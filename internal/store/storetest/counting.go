package storetest

import (
	"testing"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/trace"
)

// A countingCase is a small trace that trace tools are known to add up wrongly.
type countingCase struct {
	name   string
	root   *node
	damage func(root *node, sent store.Batch) store.Batch // changes what is sent
	want   figures
	warned bool
}

func countingCases() []countingCase {
	const ms = time.Millisecond
	return []countingCase{
		{name: "a clean round", root: round("a", agent("a", chat(100, 10), tool("t").failed("tool_error"), chat(200, 20))),
			want: figures{Spans: 5, Calls: 2, Tools: 1, Errors: 1, Usage: usage(300, 30)}},
		{name: "an agent repeats its calls' totals", root: agent("a", chat(100, 10), chat(200, 20)).tokens(300, 30),
			want: figures{Spans: 3, Calls: 2, Usage: usage(300, 30)}},
		{name: "totals repeated at two levels", root: agent("a", step("step", chat(100, 10)).tokens(100, 10)).tokens(100, 10),
			want: figures{Spans: 3, Calls: 1, Usage: usage(100, 10)}},
		{name: "an agent's running total of earlier traces", root: agent("a", chat(100, 10)).tokens(9000, 900),
			want: figures{Spans: 2, Calls: 1, Usage: usage(100, 10)}},
		{name: "an agent is the only record", root: agent("a").tokens(300, 30),
			want: figures{Spans: 1, Usage: usage(300, 30)}},
		{name: "a remote agent beside a call", root: agent("a", chat(100, 10), tool("t", agent("b").tokens(50, 5))).tokens(150, 15),
			want: figures{Spans: 4, Calls: 1, Tools: 1, Usage: usage(150, 15)}},

		{name: "one call nested in itself", root: chat(113, 11, chat(113, 11).from("inner")).from("outer"),
			want: figures{Spans: 2, Calls: 1, Usage: usage(113, 11)}, warned: true},
		{name: "nested with a step between", root: agent("a", chat(113, 11, step("retry", chat(113, 11)))),
			want: figures{Spans: 4, Calls: 1, Usage: usage(113, 11)}, warned: true},
		{name: "the inner call borrows usage", root: agent("a", chat(113, 11, chat(0, 0).withoutTokens())),
			want: figures{Spans: 3, Calls: 1, Usage: usage(113, 11)}, warned: true},
		{name: "two attempts in one wrapper", root: agent("a", chat(200, 20, chat(100, 10), chat(200, 20))),
			want: figures{Spans: 4, Calls: 2, Usage: usage(300, 30)}, warned: true},
		{name: "a call under a tool is its own", root: chat(100, 10, tool("t", chat(100, 10))),
			want: figures{Spans: 3, Calls: 2, Tools: 1, Usage: usage(200, 20)}},
		{name: "twins with one response id",
			root: agent("a", chat(113, 12).from("outer").with(keyResponseID, "r1").during(ms, 90*ms),
				chat(113, 11).from("inner").with(keyResponseID, "r1").during(2*ms, 80*ms)),
			want: figures{Spans: 3, Calls: 1, Usage: usage(113, 11)}, warned: true},
		{name: "twins without a response id",
			root: agent("a", chat(113, 11).from("outer").with(keyAnswerModel, "small").during(ms, 90*ms),
				chat(113, 11).from("inner").with(keyAnswerModel, "small").during(2*ms, 80*ms)),
			want: figures{Spans: 3, Calls: 1, Usage: usage(113, 11)}, warned: true},
		{name: "equal parallel calls are two",
			root: agent("a", chat(113, 11).with(keyAnswerModel, "small").during(ms, 90*ms),
				chat(113, 11).with(keyAnswerModel, "small").during(2*ms, 80*ms)),
			want: figures{Spans: 3, Calls: 2, Usage: usage(226, 22)}},
		{name: "one response id for two calls far apart",
			root: agent("a", chat(100, 10).with(keyResponseID, "r").during(ms, 90*ms), chat(100, 10).with(keyResponseID, "r").during(9000*ms, 90*ms)),
			want: figures{Spans: 3, Calls: 2, Usage: usage(200, 20)}},
		{name: "one response id for two unequal calls at once",
			root: agent("a", chat(100, 10).with(keyResponseID, "r").during(ms, 90*ms), chat(200, 20).with(keyResponseID, "r").during(2*ms, 80*ms)),
			want: figures{Spans: 3, Calls: 2, Usage: usage(300, 30)}},
		{name: "a gateway whose clock is ahead",
			root: agent("a", chat(100, 10).with(keyResponseID, "r").during(ms, 90*ms),
				step("proxy", chat(100, 10).with(keyResponseID, "r").during(3000*ms, 80*ms)).resource("service.name", "gateway")),
			want: figures{Spans: 4, Calls: 1, Usage: usage(100, 10)}, warned: true},
		{name: "a gateway with its own name for the model",
			root: agent("a", chat(100, 10).model("smart").during(ms, 90*ms), chat(100, 10).during(5*ms, 80*ms).resource("service.name", "gateway")),
			want: figures{Spans: 3, Calls: 1, Usage: usage(100, 10), Cost: estimated(0.0012)}, warned: true},
		{name: "twins of which one has no usage",
			root: agent("a", chat(113, 11).from("outer").during(ms, 90*ms), chat(0, 0).withoutTokens().from("inner").during(2*ms, 80*ms)),
			want: figures{Spans: 3, Calls: 1, Usage: usage(113, 11)}, warned: true},
		{name: "a short call without usage during a long one",
			root: agent("a", chat(113, 11).from("one").during(ms, 900*ms), chat(0, 0).withoutTokens().from("other").during(2*ms, 80*ms)),
			want: figures{Spans: 3, Calls: 2, Usage: trace.Usage{Input: 113, Output: 11, UnknownCalls: 1}}},
		{name: "a stream's usage in a span of its own",
			root: agent("a", chat(0, 0).withoutTokens().during(ms, 50*ms), chat(100, 10).during(90*ms, 0)),
			want: figures{Spans: 3, Calls: 1, Usage: usage(100, 10)}, warned: true},
		{name: "a judge inside a call", root: chat(100, 10, step("judge", chat(200, 20)).with(keyOperation, "evaluate")),
			want: figures{Spans: 3, Calls: 2, Usage: usage(300, 30)}},

		{name: "a tool, its MCP client and its server",
			root: agent("a", tool("shop_t", mcpCall("t", mcpCall("t").failed("boom").resource("service.name", "server")))),
			want: figures{Spans: 4, Tools: 1, Errors: 1}, warned: true},
		{name: "an MCP client beside its tool",
			root: agent("a", tool("t").during(ms, 90*ms), mcpCall("t").during(2*ms, 80*ms), mcpCall("t").during(200*ms, 80*ms)),
			want: figures{Spans: 4, Tools: 2}, warned: true},
		{name: "two instrumentors of one tool", root: agent("a", tool("t", tool("t").from("inner"))), want: figures{Spans: 3, Tools: 1}, warned: true},
		{name: "a tool that calls another, and itself", root: agent("a", tool("t", mcpCall("u"), tool("t"))), want: figures{Spans: 4, Tools: 3}},
		{name: "a pause for approval", root: agent("a", tool("t").failed("ApprovalRequired")), want: figures{Spans: 2, Tools: 1}},

		{name: "tokens under a key that no dialect reads", root: step("app", step("ask").with("acme.prompt_tokens", 100)).with("acme.prompt_tokens", 100),
			want: figures{Spans: 2, Usage: trace.Usage{UnknownCalls: 1}, Cost: &trace.Cost{UnpricedCalls: 1}}, warned: true},
		{name: "an application's own total of counted calls", root: agent("a", chat(100, 10)).with("app.input_tokens", 100),
			want: figures{Spans: 2, Calls: 1, Usage: usage(100, 10)}},
		{name: "a tier with a rate and one without",
			root: agent("a", chat(100, 10).with("openai.response.service_tier", "priority"), chat(100, 10).with("openai.response.service_tier", "scale")),
			want: figures{Spans: 3, Calls: 2, Usage: usage(200, 20), Cost: &trace.Cost{Estimated: 0.0024, HasEstimated: true, UnpricedCalls: 1}}},
		{name: "audio without a rate", root: chat(100, 10).with("gen_ai.usage.audio.input_tokens", 50),
			want: figures{Spans: 1, Calls: 1, Usage: usage(100, 10), Cost: &trace.Cost{UnpricedCalls: 1}}},

		{name: "cache is within input", root: chat(1000, 10).with(keyCacheRead, 900, keyCacheWrite, 50),
			want: figures{Spans: 1, Calls: 1, Usage: trace.Usage{Input: 1000, Output: 10, CacheRead: 900, CacheWrite: 50},
				Cost: estimated(0.0005 + 0.0009 + 0.000625 + 0.0002)}},
		{name: "cache larger than input was left out of it", root: chat(50, 10).with(keyCacheRead, 900),
			want: figures{Spans: 1, Calls: 1, Usage: trace.Usage{Input: 950, Output: 10, CacheRead: 900}}},
		{name: "cache write under two keys", root: chat(300, 10).with(keyCacheWrite, 25, "gen_ai.usage.cache_creation.input_tokens", 25),
			want: figures{Spans: 1, Calls: 1, Usage: trace.Usage{Input: 300, Output: 10, CacheWrite: 25}}},
		{name: "reasoning is within output", root: chat(100, 1000).with(keyReasoning, 700),
			want: figures{Spans: 1, Calls: 1, Usage: trace.Usage{Input: 100, Output: 1000, Reasoning: 700}, Cost: estimated(0.021)}},
		{name: "counts as text and as doubles", root: chat(0, 0).with(keyInput, "25", keyOutput, 25.0),
			want: figures{Spans: 1, Calls: 1, Usage: usage(25, 25)}},
		{name: "counts under the older keys",
			root: chat(0, 0).from("old").withoutTokens().with("gen_ai.usage.prompt_tokens", "25", "gen_ai.usage.completion_tokens", 5),
			want: figures{Spans: 1, Calls: 1, Usage: usage(25, 5)}},
		{name: "sums beyond 32 bits", root: agent("a", chat(2_000_000_000, 1), chat(2_000_000_000, 1), chat(3_000_000_000, 1)),
			want: figures{Spans: 4, Calls: 3, Usage: usage(7_000_000_000, 3)}},
		{name: "a failed call without counts", root: agent("a", chat(0, 0).withoutTokens().failed("timeout"), chat(100, 10)),
			want: figures{Spans: 3, Calls: 2, Errors: 1, Usage: trace.Usage{Input: 100, Output: 10, UnknownCalls: 1}}, warned: true},
		{name: "negative and unreadable counts", root: agent("a", chat(-5, 10), chat(100, 0).with(keyOutput, "many")),
			want: figures{Spans: 3, Calls: 2, Usage: trace.Usage{Input: 100, Output: 10, UnknownCalls: 2}}, warned: true},

		{name: "a batch sent twice", root: round("a", agent("a", chat(100, 10))),
			damage: func(_ *node, sent store.Batch) store.Batch {
				return store.Batch{Records: append(sent.Records, sent.Records...)}
			},
			want: figures{Spans: 3, Calls: 1, Usage: usage(100, 10)}},
		{name: "the copy that ends last wins", root: agent("a", chat(100, 10)),
			damage: func(root *node, _ store.Batch) store.Batch {
				early := copyOf(root.children[0]).tokens(100, 4).with("app.partial", true)
				early.record.End = early.record.End.Add(-50 * ms)
				return only(early, root.children[0], early, root)
			},
			want: figures{Spans: 2, Calls: 1, Usage: usage(100, 10)}},
		{name: "then the copy with most attributes", root: agent("a", chat(100, 10).with("app.note", "x", "app.more", "y")),
			damage: func(root *node, _ store.Batch) store.Batch {
				poorer := copyOf(root.children[0]).tokens(999, 99).with("app.note", nil, "app.more", nil, keyReasoning, 1)
				return only(poorer, root.children[0], poorer, root)
			},
			want: figures{Spans: 2, Calls: 1, Usage: usage(100, 10)}},

		{name: "a parent never sent", root: agent("a", step("lost", chat(100, 10)).lost()),
			want: figures{Spans: 2, Calls: 1, Usage: usage(100, 10)}, warned: true},
		{name: "no root yet", root: round("a", chat(100, 10), chat(200, 20)).lost(),
			want: figures{Spans: 2, Calls: 2, Usage: usage(300, 30)}, warned: true},
		{name: "two roots", root: agent("a", chat(100, 10), chat(200, 20)),
			damage: func(_ *node, sent store.Batch) store.Batch { sent.Records[1].ParentID = ""; return sent },
			want:   figures{Spans: 3, Calls: 2, Usage: usage(300, 30)}, warned: true},
		{name: "a cycle", root: agent("a", tool("t", chat(100, 10))),
			damage: func(_ *node, sent store.Batch) store.Batch {
				sent.Records[2].ParentID = sent.Records[1].SpanID
				return sent
			},
			want: figures{Spans: 3, Calls: 1, Tools: 1, Usage: usage(100, 10)}, warned: true},
		{name: "a span that is its own parent", root: agent("a", chat(100, 10)),
			damage: func(_ *node, sent store.Batch) store.Batch {
				sent.Records[0].ParentID = sent.Records[0].SpanID
				return sent
			},
			want: figures{Spans: 2, Calls: 1, Usage: usage(100, 10)}, warned: true},
		{name: "no end time", root: agent("a", chat(100, 10)),
			damage: func(_ *node, sent store.Batch) store.Batch { sent.Records[0].End = time.Unix(0, 0).UTC(); return sent },
			want:   figures{Spans: 2, Calls: 1, Usage: usage(100, 10)}, warned: true},
	}
}

func (s *suite) testCounting(t *testing.T) { s.runCountingCases(t, countingCases()) }

// runCountingCases gives each case a day to itself, so that no filter hides a stray row.
func (s *suite) runCountingCases(t *testing.T, cases []countingCase) {
	days, batches := make([]scope, len(cases)), make([]store.Batch, len(cases))
	for i, c := range cases {
		days[i] = s.freshDay()
		batches[i] = s.build(days[i].at(10*time.Hour+30*time.Minute), c.root)
		if c.damage != nil {
			batches[i] = c.damage(c.root, batches[i])
		}
	}
	s.write(t, s.space, batches...)

	for i, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			traces := s.expectFigures(t, days[i], c.want)
			if len(traces) != 1 {
				t.Fatalf("got %d traces, want one", len(traces))
			}
			if c.warned && len(traces[0].Warnings) == 0 {
				t.Error("the trace has no warning")
			}
			s.agreeOnAggregates(t, days[i].aggregate(query.Spans, query.Measures{Series: []query.Series{{Number: query.Duration}}}, query.Model))
		})
	}
}
