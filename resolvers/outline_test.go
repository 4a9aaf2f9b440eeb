package resolvers_test

import (
	"reflect"
	"testing"
)

func TestAListOfSpansSaysWhatTheirTracesDo(t *testing.T) {
	c := newClient(t, shopSpace())
	for _, field := range []string{
		"id", "... on Node { id }", "spanId", "traceId", "parentSpanId", "startTime", "endTime", "durationMs", "name", "kind", "service", "status",
		"errorType", "usage { totalTokens cacheReadTokens }", "cost { usd reportedUsd unpricedCalls }", "agent { key }", "user { key }",
		"conversation { id }", "toolCall { __typename tool { name } }", "modelCall { model }", "modelCall { modelFamily }",
		"modelCall { requestModel }", "modelCall { provider }",
	} {
		t.Run(field, func(t *testing.T) {
			c := c.in(t)
			listed := c.get(shop("spans { nodes { "+field+" } }"), nil, "space", "spans", "nodes").([]any)
			c.expectCalls("FindSpans")
			loaded := c.get(shop("spans { nodes { depth "+field+" } }"), nil, "space", "spans", "nodes").([]any)
			for _, span := range loaded {
				delete(span.(vars), "depth")
			}
			if len(listed) != 15 || !reflect.DeepEqual(listed, loaded) {
				t.Errorf("the list has\n%v\nand the traces\n%v", listed, loaded)
			}
		})
	}
}
