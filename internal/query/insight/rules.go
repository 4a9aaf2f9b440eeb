package insight

import (
	"fmt"

	"spangraph/internal/query"
	"spangraph/internal/query/report"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// docs/causes.md states these thresholds.
const (
	longPrompt       = 2048 // tokens; twice the least that providers cache
	leastLongPrompts = 10
	poorCacheShare   = 0.1
	usualRelays      = 0.05 // of an agent's calls to a model
	usualRepeats     = 0.02
	usualFailures    = 0.05
	usualLarge       = 0.1
	usualCutOffs     = 0.02
)

var (
	modelCalls = query.Is(query.Kind, trace.KindModel)
	toolCalls  = query.Is(query.Kind, trace.KindTool)
	failed     = query.Is(query.Status, trace.StatusError)
)

// often reports whether something happens more than is usual, beyond chance.
func often(showing report.Stats, all int64, usual float64) bool {
	least, _ := report.RateInterval(showing.Count, all)
	return showing.Count > 1 && least > usual
}

func sums(numbers ...query.Number) (measures query.Measures) {
	for _, number := range numbers {
		measures.Series = append(measures.Series, query.Series{Number: number})
	}
	return measures
}

func of(s report.Stats, number query.Number) *query.Distribution {
	return s.Distribution(query.Series{Number: number})
}

func (i *Insight) say(format string, args ...any) {
	i.Message = "For " + report.AgentName(i.Agent) + ", " + fmt.Sprintf(format, args...)
}

func share(showing report.Stats, all int64) string {
	return report.Number(float64(showing.Count)) + " of " + report.Number(float64(all))
}

func allRules(dialects *dialect.Set) []rule {
	var silentOnCaching []string
	for _, d := range dialects.All() {
		if !dialects.TellsOfCaching(d.Name) {
			silentOnCaching = append(silentOnCaching, d.Name)
		}
	}
	charged, billed := query.Has(query.TotalTokens), query.Measures{Usage: true, Cost: true}
	long := query.All{query.Compare{Number: query.InputTokens, Operator: query.AtLeast, Value: longPrompt}, query.Not{Filter: query.Is(query.Dialect, silentOnCaching...)}}
	return []rule{
		{"POOR_CACHING", query.ModelFamily, modelCalls, long, report.Union(billed, sums(query.InputTokens)), poorCaching},
		{"RELAY_CALLS", query.ModelFamily, modelCalls, query.Has(query.RelayTime), report.Union(billed, sums(query.RelayTime)), relayCalls},
		{"REPEATED_TOOL_CALLS", query.Tool, toolCalls, query.Has(query.RepeatTime), sums(query.RepeatTime), repeatedTools},
		{"FAILING_TOOL", query.Tool, toolCalls, failed, sums(query.Duration), failingTool},
		{"LARGE_TOOL_RESULTS", query.Tool, toolCalls, query.Has(query.LargeResultTokens), sums(query.LargeResultTokens, query.LargeResultCost), largeResults},
		{"CUT_OFF_REPLIES", query.ModelFamily, modelCalls, query.Is(query.FinishReason, "length"), report.Union(billed, sums(query.Duration)), cutOffReplies},
		{"UNPRICED_MODEL", query.ModelFamily, charged, query.All{query.Has(query.CallTokens), query.Not{Filter: query.Has(query.Cost)}}, billed, unpricedModel},
		{"UNREAD_USAGE", query.ModelFamily, charged, query.All{query.Has(query.UnknownCalls), query.Not{Filter: failed}}, query.Measures{}, unreadUsage},
	}
}

// poorCaching takes the shortest long prompt for the part that all of them share.
func poorCaching(q *Question, found *Insight, long report.Stats, _ int64) bool {
	usage, rates := long.Usage, trace.RatesOrUsual(q.Rules.Pricer, found.Family, q.Now)
	cached := float64(usage.CacheRead) / float64(usage.Input)
	if long.Count < leastLongPrompts || cached >= poorCacheShare || rates.CacheRead >= rates.Input {
		return false
	}
	shared, better := of(long, query.InputTokens).Min, usage
	better.CacheRead, better.CacheWrite = max(int64(shared)*(long.Count-1), usage.CacheRead), 0
	usd, _ := long.Cost.USD()
	found.USD = usd * (1 - rates.Plain(better)/rates.Plain(usage))
	found.say("%s calls to %s had prompts of %s tokens or more, and %s of their input came from the cache. "+
		"Put what they share first, unchanged, and turn on prompt caching.", report.Number(float64(long.Count)), report.ModelName(found.Family), report.Number(shared), report.Percent(cached))
	return true
}

func relayCalls(_ *Question, found *Insight, relays report.Stats, all int64) bool {
	found.USD, _ = relays.Cost.USD()
	found.Millis = of(relays, query.RelayTime).Sum
	found.say("%s calls to %s came last, after a tool that had itself called a model. If they only pass on its answer, return that directly.",
		share(relays, all), report.ModelName(found.Family))
	return float64(relays.Count) > usualRelays*float64(all)
}

func repeatedTools(_ *Question, found *Insight, repeats report.Stats, all int64) bool {
	found.Millis = of(repeats, query.RepeatTime).Sum
	found.say("%s calls of tool %q repeated an earlier one in their trace, with the same arguments. Keep its result, or look for a loop.", share(repeats, all), found.Tool)
	return often(repeats, all, usualRepeats)
}

func failingTool(_ *Question, found *Insight, failures report.Stats, all int64) bool {
	found.Millis = of(failures, query.Duration).Sum
	found.say("%s calls of tool %q failed.", share(failures, all), found.Tool)
	return often(failures, all, usualFailures)
}

func largeResults(_ *Question, found *Insight, large report.Stats, all int64) bool {
	found.USD = of(large, query.LargeResultCost).Sum
	found.say("%s calls of tool %q added about %s tokens each to every later prompt of their run. Have it return less.",
		share(large, all), found.Tool, report.Number(of(large, query.LargeResultTokens).Mean()))
	return often(large, all, usualLarge)
}

func cutOffReplies(_ *Question, found *Insight, cut report.Stats, all int64) bool {
	found.USD, _ = cut.Cost.USD()
	found.Millis = of(cut, query.Duration).Sum
	found.say("%s replies from %s were cut off at the limit on their length. Raise the limit, or ask for less.", share(cut, all), report.ModelName(found.Family))
	return often(cut, all, usualCutOffs)
}

func unpricedModel(_ *Question, found *Insight, unpriced report.Stats, _ int64) bool {
	found.say("%s calls to %s, with %s tokens, have no known price, so costs leave them out. Add the model with --prices.",
		report.Number(float64(unpriced.Count)), report.ModelName(found.Family), report.Number(float64(unpriced.Usage.Total())))
	return true
}

func unreadUsage(_ *Question, found *Insight, unread report.Stats, all int64) bool {
	found.say("%s calls to %s have token counts that are missing or could not be read. Their traces' warnings say why.", share(unread, all), report.ModelName(found.Family))
	return true
}
