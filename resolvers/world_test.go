package resolvers_test

import (
	"fmt"
	"maps"
	"strings"
	"time"

	"spangraph/internal/store"
	"spangraph/internal/trace"
)

var now = time.Date(2026, 5, 11, 12, 0, 0, 0, time.UTC)

// prices are round, so that costs can be worked out by hand.
type prices struct{}

func (prices) Rates(offer trace.Offer, _ time.Time, _ int64) (trace.Rates, bool) {
	rates, ok := map[string]trace.Rates{
		"large": {Input: 1000, Output: 10_000, CacheRead: 1000, CacheWrite: 1000}, "small": {Input: 100, Output: 1000},
		"mini": {Input: 1, Output: 4, CacheRead: 0.1, CacheWrite: 1}, "maxi": {Input: 5, Output: 20, CacheRead: 0.5, CacheWrite: 5},
	}[strings.TrimSuffix(offer.Model, "-v2")]
	return rates, ok
}
func (prices) FlatUpTo() int64 { return 1 << 40 }
func (prices) Version() string { return "round" }

type attrs = trace.Attributes

func traceID(n int) string { return fmt.Sprintf("%032x", n) }
func spanID(n int) string  { return fmt.Sprintf("%016x", n) }

// run writes the spans of one trace.
type run struct {
	id    int
	start time.Time
}

func (r run) span(id, parent int, name string, fromMs, toMs int, attributes ...attrs) trace.Record {
	record := trace.Record{
		TraceID: traceID(r.id), SpanID: spanID(id), Name: name, OtelKind: "INTERNAL", Status: trace.StatusOK,
		Start: r.start.Add(time.Duration(fromMs) * time.Millisecond), End: r.start.Add(time.Duration(toMs) * time.Millisecond),
		Attributes: attrs{}, Resource: attrs{"service.name": "kibana"},
	}
	if parent != 0 {
		record.ParentID = spanID(parent)
	}
	for _, some := range attributes {
		maps.Copy(record.Attributes, some)
	}
	return record
}

func agent(kind, id, name string) attrs {
	return attrs{"elastic.inference.span.kind": kind, "gen_ai.operation.name": "invoke_agent", "gen_ai.agent.id": id, "gen_ai.agent.name": name}
}

func chat(model string, input, output int64) attrs {
	return attrs{
		"gen_ai.operation.name": "chat", "gen_ai.request.model": model, "gen_ai.provider.name": "acme",
		"gen_ai.usage.input_tokens": input, "gen_ai.usage.output_tokens": output,
	}
}

func tool(name string) attrs {
	return attrs{"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}
}

func turn(conversation, user, title string) attrs {
	return attrs{"gen_ai.conversation.id": conversation, "user.id": user, "user.name": "name-of-" + user, "elastic.conversation.title": title}
}

var (
	hashedChat = trace.Hash("chat-1")
	clerk      = trace.HashedAgentKey("clerk")
	user17     = trace.Hash("user-17")
	user18     = trace.Hash("user-18")
)

// shopSpace holds, with tokens in and out and cost:
//
//	trace  start        ms    conversation  user     calls
//	d      9 May 10:00  500   chat-1        user-17  small 1000/100 $0.20
//	a      10:00        1000  chat-1        user-17  large 100/10 $0.20, small 50/5 $0.01 (clerk), large 200/20 $0.40
//	b      11:00        2000  chat-1        user-17  large 300/30, reported as $0.50
//	c      11:30        4000  chat-2        user-18  odd 10/1, unpriced; the root fails
//	e      11:45        10                           none; its one span lacks its parent
func shopSpace() store.Batch {
	a, b, c := run{0xa, now.Add(-2 * time.Hour)}, run{0xb, now.Add(-time.Hour)}, run{0xc, now.Add(-30 * time.Minute)}
	d, e := run{0xd, now.Add(-50 * time.Hour)}, run{0xe, now.Add(-15 * time.Minute)}

	stock := a.span(4, 2, "execute_tool stock", 400, 700, tool("stock"), attrs{
		"gen_ai.tool.call.id": "call-1", "gen_ai.tool.description": "Units on hand", "error.type": "Timeout",
		"gen_ai.tool.call.arguments": `{"item":"kettle"}`, "gen_ai.tool.call.result": `{"units":4}`,
	})
	stock.Status, stock.StatusMessage = trace.StatusError, "too slow"
	stock.Events = []trace.Event{{Name: "exception", Time: stock.End, Attributes: attrs{"exception.type": "Timeout"}}}
	stock.Links = []trace.Link{{TraceID: traceID(0xd), SpanID: spanID(1)}}
	request := c.span(1, 0, "request", 0, 4000, attrs{"gen_ai.conversation.id": "chat-2", "user.id": "user-18", "app.size": int64(30)})
	request.Status, request.OtelKind, request.Resource = trace.StatusError, "SERVER", attrs{"service.name": "web"}

	return store.Batch{Space: "shop", Records: []trace.Record{
		a.span(1, 0, "invoke_agent Shopper", 0, 1000, agent("CHAIN", "shopper", "Shopper"), turn(hashedChat, "user-17", "Kettles"),
			attrs{"app.size": "30", "app.tags": []any{"red", "big"}}),
		a.span(2, 1, "invoke_agent Shopper", 50, 950, agent("AGENT", "shopper", "Shopper")),
		a.span(3, 2, "chat large", 100, 400, chat("large", 100, 10), attrs{
			"gen_ai.response.model": "large-v2", "gen_ai.request.temperature": 0.5, "gen_ai.response.finish_reasons": []any{"tool_call"},
			"gen_ai.response.time_to_first_chunk": 0.125, "gen_ai.usage.cache_read.input_tokens": int64(20),
			"gen_ai.usage.cache_creation.input_tokens": int64(7), "gen_ai.usage.reasoning.output_tokens": int64(3),
			"gen_ai.system_instructions": `[{"type":"text","content":"Be brief"}]`,
			"gen_ai.tool.definitions":    `[{"type":"function","name":"stock","description":"Units on hand","parameters":{"type":"object"}}]`,
			"gen_ai.input.messages":      `[{"role":"user","parts":[{"type":"text","content":"Any kettles?"}]}]`,
			"gen_ai.output.messages": `[{"role":"assistant","parts":[{"type":"reasoning","content":"Look"},` +
				`{"type":"tool_call","id":"call-1","name":"stock","arguments":{"item":"kettle"}},{"type":"uri","uri":"x:y"}]}]`,
		}),
		stock,
		a.span(5, 4, "invoke_agent custom", 450, 650, agent("AGENT", clerk, "custom")),
		a.span(6, 5, "chat small", 500, 600, chat("small", 50, 5)),
		a.span(7, 2, "chat large", 700, 900, chat("large", 200, 20), attrs{
			"gen_ai.input.messages":  `[{"role":"tool","parts":[{"type":"tool_call_response","id":"call-1","response":4}]}]`,
			"gen_ai.output.messages": `[{"role":"assistant","parts":[{"type":"text","content":"Four, at the Café"}]}]`,
		}),

		b.span(1, 0, "invoke_agent Buyer", 0, 2000, agent("CHAIN", "shopper", "Buyer"), turn(hashedChat, "user-17", "Cups"), attrs{"app.size": 2.5}),
		b.span(2, 1, "invoke_agent Buyer", 1, 1901, agent("AGENT", "shopper", "Buyer")),
		b.span(3, 2, "chat large", 100, 1100, chat("large", 300, 30), attrs{"gen_ai.usage.cost": 0.5}),
		b.span(4, 2, "execute_tool stock", 1100, 1200, tool("stock")),
		b.span(5, 2, "execute_tool custom", 1200, 1700, tool("custom")),

		request,
		c.span(2, 1, "chat odd", 1000, 3000, chat("odd", 10, 1)),

		d.span(1, 0, "invoke_agent Shopper", 0, 500, agent("CHAIN", "shopper", "Shopper"), turn(hashedChat, "user-17", "First")),
		d.span(2, 1, "chat small", 100, 400, chat("small", 1000, 100)),

		e.span(2, 1, "GET /health", 0, 10),
	}}
}

// labSpace holds an experiment at 11:00: case x takes 1, 2 and 3 s as the baseline and 2, 4 and 6 s as
// the candidate, and case y has one candidate. A week earlier, one baseline of x took 8 s.
func labSpace() store.Batch {
	batch := store.Batch{Space: "lab"}
	add := func(start time.Time, name, variant string, seconds int) {
		r := run{0x100 + len(batch.Records), start}
		batch.Records = append(batch.Records,
			r.span(1, 0, "trial", 0, seconds*1000, agent("AGENT", "shopper", "Trial"),
				attrs{"app.case": name, "app.variant": variant, "app.passed": seconds < 4}),
			r.span(2, 1, "chat small", 0, 100, chat("small", 100, 0)))
	}
	for _, seconds := range []int{1, 2, 3} {
		add(now.Add(-time.Hour), "x", "baseline", seconds)
		add(now.Add(-time.Hour), "x", "candidate", 2*seconds)
	}
	add(now.Add(-time.Hour), "y", "candidate", 5)
	add(now.Add(-time.Hour).AddDate(0, 0, -7), "x", "baseline", 8)
	return batch
}

// crowd holds traces a second apart, each with its own user and agent, two to a conversation.
func crowd(traces int) store.Batch {
	batch := store.Batch{Space: "shop"}
	for i := range traces {
		r := run{i + 1, now.Add(-time.Duration(i+1) * time.Second)}
		batch.Records = append(batch.Records,
			r.span(1, 0, "round", 0, 100, agent("AGENT", fmt.Sprint("agent-", i), "Agent"), turn(fmt.Sprint("chat-", i/2), fmt.Sprint("user-", i), "Title")),
			r.span(2, 1, "chat", 0, 50, chat("small", 10, 1)),
			r.span(3, 1, "tool", 50, 100, tool(fmt.Sprint("tool-", i))))
	}
	return batch
}
