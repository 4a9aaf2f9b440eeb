package resolvers_test

import (
	"testing"
	"time"

	"spangraph/internal/fault"
	"spangraph/internal/store"
	"spangraph/internal/trace"
)

func TestEachUpdateIsFresh(t *testing.T) {
	c := newClient(t)
	clock := now
	c.clock = func() time.Time { return clock }
	next := c.start("", `subscription { traceUpdated(space: "shop", filter: {agentic: true}) {
		spanCount spans { totalCount } conversation { usage { totalTokens } } space { traceMetrics { to } } } }`, nil)
	send := func(space string, records ...trace.Record) { c.write(store.Batch{Space: space, Records: records}) }
	r, owner := run{1, now.AddDate(0, 0, -9)}, attrs{"gen_ai.conversation.id": "chat-1"}

	send("lab", r.span(2, 1, "chat", 0, 1, chat("small", 500, 0)))
	send("shop", run{2, now}.span(1, 0, "GET /health", 0, 1))
	send("shop", r.span(2, 1, "chat", 0, 1, chat("small", 10, 1), owner))
	c.check(next(), `1 1 11 2026-05-11T12:00:00Z`)

	clock = now.Add(time.Hour)
	send("shop", r.span(1, 0, "turn", 0, 9, owner), r.span(3, 1, "chat", 2, 3, chat("small", 20, 2)))
	c.check(next(), `3 3 33 2026-05-11T13:00:00Z`)
}

func TestASubscriptionThatFailsSaysSoAndEnds(t *testing.T) {
	c := newClient(t)
	c.store.failure = fault.New(fault.Unavailable, "down")
	next := c.start("", `subscription { traceUpdated(space: "shop") { name } }`, nil)
	c.write(crowd(1))
	c.checkRefused(next(), fault.Unavailable, "down")
	if response := next(); response != nil {
		t.Errorf("it went on with %v", response)
	}
}
