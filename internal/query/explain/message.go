package explain

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"spangraph/internal/query"
	"spangraph/internal/query/report"
	"spangraph/internal/trace"
)

// describe gives a cause's sentence, with the figures of the parts that it lies in.
func (q *Question) describe(cause Cause, of class, parts []part, sides [2]*side) string {
	sums, where := sumOf(parts, sides), report.AgentName(cause.Agent)
	if cause.Tool != "" && (cause.Factor != TimePerCall || of != toolWork) {
		where += fmt.Sprintf(", in tool %q", cause.Tool)
	}
	for i := range sums {
		if sums[i].calls == 0 && (cause.Factor == TokensPerCall || cause.Factor == CacheShare) { // as split takes them to have been
			sums[i] = sides[i].sites[parts[0].site]
		}
	}
	calls := "model calls"
	if cause.Family != "" {
		calls = "calls to " + cause.Family
	}
	both := func(format func(float64) string, figure func(w work, s *side) float64) string {
		before, after := figure(sums[0], sides[0]), figure(sums[1], sides[1])
		return fmt.Sprintf("from %s to %s", format(before), format(after))
	}

	var what string
	switch cause.Factor {
	case Traffic:
		what = "the number of traces went " + both(report.Number, func(_ work, s *side) float64 { return s.runs[cause.Agent] })
		if q.Measure == Latency {
			what = "the share of all traces went " + both(report.Percent, func(_ work, s *side) float64 { return s.runs[cause.Agent] / float64(s.total.Count) })
		}
	case CallsPerRun:
		what = "calls in a trace went " + both(report.Number, func(w work, s *side) float64 { return w.calls / s.runs[cause.Agent] })
	case ModelMix:
		gained, lost := shifted(parts, sides)
		what = fmt.Sprintf("calls moved from %s to %s", report.ModelName(lost), report.ModelName(gained))
	case TokensPerCall:
		what = fmt.Sprintf("the prompts of %s went %s tokens, and their replies %s", calls,
			both(report.Number, func(w work, _ *side) float64 { return float64(w.usage.Input) / w.calls }),
			both(report.Number, func(w work, _ *side) float64 { return float64(w.usage.Output) / w.calls }))
	case CacheShare:
		what = fmt.Sprintf("the cached share of the input of %s went %s", calls,
			both(report.Percent, func(w work, _ *side) float64 { return float64(w.usage.CacheRead) / float64(w.usage.Input) }))
	case Price:
		what = fmt.Sprintf("the price of %s changed", calls)
		if sums[0].usage.Total()+sums[1].usage.Total() == 0 {
			what = "the reported cost of each use went " + both(report.Dollars, func(w work, _ *side) float64 { return w.usd / w.calls })
		}
	default:
		what = map[class]string{modelWork: "the time of " + calls, toolWork: fmt.Sprintf("the time of tool %q", cause.Tool), otherWork: "the time outside calls and tools"}[of] + " went "
		if of == otherWork {
			what += both(report.Time, func(w work, s *side) float64 { return w.critical / s.runs[cause.Agent] }) + " a trace"
		} else {
			what += both(report.Time, func(w work, _ *side) float64 { return w.duration / w.calls }) + " each"
		}
	}
	return fmt.Sprintf("For %s, %s. %s%s", where, what, q.effect(cause.Contribution), q.unpricedAmong(parts, sides))
}

func (q *Question) effect(contribution float64) string {
	size := math.Abs(contribution)
	amount := map[Measure]string{Cost: report.Dollars(size), Tokens: report.Number(size) + " tokens", Latency: report.Time(size) + " a trace"}[q.Measure]
	if contribution < 0 {
		return "That took off " + amount + "."
	}
	return "That added " + amount + "."
}

func (q *Question) unpricedAmong(parts []part, sides [2]*side) string {
	var families []string
	for _, p := range parts {
		if sides[0].units[p.unit].unpriced+sides[1].units[p.unit].unpriced > 0 && q.Measure == Cost {
			families = query.With(families, report.ModelName(p.family))
		}
	}
	if len(families) == 0 {
		return ""
	}
	return fmt.Sprintf(" Calls to %s have no known price and are left out, so the real amount is not known.", strings.Join(families, " and "))
}

// gaps says what the two figures leave out.
func (q *Question) gaps(sides [2]*side) (warnings []trace.Warning) {
	for i, name := range []string{"baseline", "candidate"} {
		if sides[i].total.Count == 0 {
			warnings = append(warnings, trace.Warning{Code: "NO_TRACES", Message: "The " + name + " has no traces."})
		}
	}
	if before, after := sides[0].total.Usage.UnknownCalls, sides[1].total.Usage.UnknownCalls; q.Measure == Tokens && before+after > 0 {
		warnings = append(warnings, trace.Warning{Code: trace.WarnUnknownUsage, Message: fmt.Sprintf(
			"The tokens of %d of the baseline's calls and %d of the candidate's could not be read, and are left out.", before, after)})
	}
	unpriced := map[string][2]int64{}
	for _, u := range unitsOf(sides) {
		unpriced[u.family] = [2]int64{unpriced[u.family][0] + sides[0].units[u].unpriced, unpriced[u.family][1] + sides[1].units[u].unpriced}
	}
	for _, family := range slices.Sorted(maps.Keys(unpriced)) {
		if counts := unpriced[family]; q.Measure == Cost && counts != [2]int64{} {
			warnings = append(warnings, trace.Warning{Code: "UNPRICED_CALLS", Message: fmt.Sprintf(
				"%d of the baseline's calls to %s and %d of the candidate's have no known price, and are left out.", counts[0], report.ModelName(family), counts[1])})
		}
	}
	return warnings
}
