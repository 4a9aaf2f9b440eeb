package timing

import (
	"slices"

	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
)

// LargeResultTokens is the least that a tool must add to the prompt for its result to count as large.
const LargeResultTokens = 5000

// LargeResult is what a tool's result added to its agent's prompt.
type LargeResult struct {
	Tokens int64
	// Carried is the share of the later calls' known cost that went on sending it.
	Carried float64
}

// LargeResults finds, from token counts alone, the tools after which the prompt grew by much more than the model's
// own reply, and stayed so until the run ended. Tools that ran side by side share the growth.
func LargeResults(t *trace.Trace) map[*trace.Span]LargeResult {
	if t.ToolCallCount == 0 || !slices.ContainsFunc(t.Spans, func(s *trace.Span) bool { return s.Usage != nil && s.Usage.Input > LargeResultTokens }) {
		return nil
	}
	// A loop is the calls and tools that lie in one run of an agent, and in none of its tools.
	loopOf, loops := make(stepList, len(t.Spans)), map[*trace.Span][]*trace.Span{}
	for i, span := range t.Spans {
		loop := loopOf.of(span.Parent)
		if loopOf[i] = loop; span.Kind == trace.KindAgent || span.Kind == trace.KindTool || span.Kind.IsCheck() || span.Traits&trace.Aside != 0 {
			loopOf[i] = span
		}
		loops[loop] = append(loops[loop], span)
	}
	found := map[*trace.Span]LargeResult{}
	for _, spans := range loops {
		calls := slices.DeleteFunc(content.OfKind(spans, trace.KindModel), func(s *trace.Span) bool { return s.Usage == nil || s.Usage.Input == 0 })
		noteGrowth(calls, content.OfKind(spans, trace.KindTool), found)
	}
	return found
}

// noteGrowth goes backwards, so that it knows the later calls.
func noteGrowth(calls, tools []*trace.Span, into map[*trace.Span]LargeResult) {
	var leastInput int64
	var usdPerToken float64
	for i := len(calls) - 1; i > 0; i-- {
		call, before := calls[i], calls[i-1]
		if leastInput == 0 || call.Usage.Input < leastInput {
			leastInput = call.Usage.Input
		}
		usd, _ := call.Cost.USD()
		usdPerToken += usd * trace.UsualRates.InputShare(*call.Usage) / float64(call.Usage.Input)

		var between []*trace.Span
		for ; len(tools) > 0 && !tools[len(tools)-1].Start.Before(before.Start); tools = tools[:len(tools)-1] {
			if tool := tools[len(tools)-1]; !tool.Start.After(call.Start) {
				between = append(between, tool)
			}
		}
		for _, tool := range between {
			if tokens := (leastInput - before.Usage.Total()) / int64(len(between)); tokens >= LargeResultTokens {
				into[tool] = LargeResult{tokens, float64(tokens) * usdPerToken}
			}
		}
	}
}
