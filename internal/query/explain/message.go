package explain

import (
	"cmp"
	"fmt"
	"math"
	"strings"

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
			what = "the share of all traces went " + both(report.Percent, func(_ work, s *side) float64 { return s.share(cause.Agent) }) +
				", which changed the mix of agents"
		}
	case CallsPerRun:
		what = "calls in a trace went " + both(report.Number, func(w work, s *side) float64 { return w.calls / s.runs[cause.Agent] })
	case ModelMix:
		gained, lost := shifted(parts, sides)
		what = fmt.Sprintf("calls moved from %s to %s", report.ModelName(lost), report.ModelName(gained))
	case TokensPerCall:
		var lengths []string
		for _, length := range []struct {
			name   string
			figure func(w work, _ *side) float64
		}{
			{"prompts", func(w work, _ *side) float64 { return float64(w.usage.Input) / w.calls }},
			{"replies", func(w work, _ *side) float64 { return float64(w.usage.Output) / w.calls }},
		} {
			if length.figure(sums[0], nil) != length.figure(sums[1], nil) {
				lengths = append(lengths, fmt.Sprintf("the %s went %s tokens", length.name, both(report.Number, length.figure)))
			}
		}
		what = fmt.Sprintf("in %s, %s", calls, cmp.Or(strings.Join(lengths, " and "), "tokens moved between places or models"))
	case CacheShare:
		what = fmt.Sprintf("the cached share of the input of %s went %s", calls,
			both(report.Percent, func(w work, _ *side) float64 { return float64(w.usage.CacheRead) / float64(w.usage.Input) }))
	case Price:
		what = fmt.Sprintf("the price of %s changed", calls)
		if sums[0].usage.Total()+sums[1].usage.Total() == 0 {
			what = "the reported cost of each use went " + both(report.Dollars, func(w work, _ *side) float64 { return w.usd / w.calls })
		} else if sums[0].allocated+sums[1].allocated > 0 {
			what = fmt.Sprintf("the same tokens in %s got another share of a cost that was reported further up", calls)
		}
	default:
		what = map[class]string{modelWork: "the time of " + calls, toolWork: fmt.Sprintf("the time of tool %q", cause.Tool), otherWork: "the time outside calls and tools"}[of] + " went "
		if of == otherWork {
			what += both(report.Time, func(w work, s *side) float64 { return w.critical / s.runs[cause.Agent] }) + " a trace"
		} else {
			what += both(report.Time, func(w work, _ *side) float64 { return w.duration / w.calls }) + " each"
		}
	}
	return fmt.Sprintf("For %s, %s. %s%s", where, what, q.effect(cause.Contribution), q.gapsAmong(parts, sides))
}

func (q *Question) effect(contribution float64) string {
	size := math.Abs(contribution)
	amount := map[Measure]string{Cost: report.Dollars(size), Tokens: report.Number(size) + " tokens", Latency: report.Time(size) + " a trace"}[q.Measure]
	if q.Measure == Cost && size < 0.1 {
		amount = trace.Dollars(size)
	}
	if contribution < 0 {
		return "That took off " + amount + "."
	}
	return "That added " + amount + "."
}
