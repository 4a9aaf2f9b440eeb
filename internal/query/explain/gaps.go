package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"spangraph/internal/query/report"
	"spangraph/internal/trace"
)

// gap is the calls to one model that a figure leaves out for one reason.
type gap struct {
	family string
	unread bool // their tokens, and not only their price
}

func (g gap) reason() string {
	if g.unread {
		return "no readable token counts"
	}
	return "no known price"
}

// eachGap visits the gaps of some units in order, with the number of calls on each side.
func (q *Question) eachGap(units []unit, sides [2]*side, visit func(gap, [2]int64)) {
	counts := map[gap][2]int64{}
	add := func(g gap, side int, calls int64) {
		if both := counts[g]; calls > 0 {
			both[side] += calls
			counts[g] = both
		}
	}
	for _, u := range units {
		for i, s := range sides {
			switch w := s.units[u]; q.Measure {
			case Tokens:
				add(gap{u.family, true}, i, w.usage.UnknownCalls)
			case Cost: // a call without tokens may still report its cost
				add(gap{u.family, true}, i, min(w.usage.UnknownCalls, w.unpriced))
				add(gap{u.family, false}, i, w.unpriced-w.usage.UnknownCalls)
			}
		}
	}
	for _, g := range slices.SortedFunc(maps.Keys(counts), func(a, b gap) int {
		return cmp.Or(cmp.Compare(a.family, b.family), cmp.Compare(a.reason(), b.reason()))
	}) {
		visit(g, counts[g])
	}
}

// gapsAmong gives the end of a cause's sentence.
func (q *Question) gapsAmong(parts []part, sides [2]*side) string {
	units := make([]unit, len(parts))
	for i, p := range parts {
		units[i] = p.unit
	}
	var gaps []string
	q.eachGap(units, sides, func(g gap, calls [2]int64) {
		gaps = append(gaps, fmt.Sprintf("%s of the calls to %s, with %s", report.Number(float64(calls[0]+calls[1])), report.ModelName(g.family), g.reason()))
	})
	if len(gaps) == 0 {
		return ""
	}
	return " The real amount is not known, as this leaves out " + strings.Join(gaps, ", and ") + "."
}

// warnings say what the two figures leave out.
func (q *Question) warnings(sides [2]*side) (warnings []trace.Warning) {
	var failed [2]int64
	for i, name := range []string{"baseline", "candidate"} {
		if sides[i].total.Count == 0 {
			warnings = append(warnings, trace.Warning{Code: "NO_TRACES", Message: "The " + name + " has no traces."})
		}
		failed[i] = map[Measure]int64{Cost: sides[i].total.Cost.UnpricedCalls, Tokens: sides[i].total.Usage.UnknownCalls}[q.Measure]
	}
	q.eachGap(unitsOf(sides), sides, func(g gap, calls [2]int64) {
		warning := trace.Warning{Code: "UNPRICED_CALLS", Message: fmt.Sprintf(
			"%d of the baseline's calls to %s and %d of the candidate's have %s, and are left out.", calls[0], report.ModelName(g.family), calls[1], g.reason())}
		if g.unread {
			warning.Code = trace.WarnUnknownUsage
		}
		warnings, failed = append(warnings, warning), [2]int64{failed[0] - calls[0], failed[1] - calls[1]}
	})
	if max(failed[0], failed[1]) > 0 {
		warnings = append(warnings, trace.Warning{Code: trace.WarnUnknownUsage, Message: fmt.Sprintf(
			"%d of the baseline's calls and %d of the candidate's failed without token counts, and are left out.", max(failed[0], 0), max(failed[1], 0))})
	}
	return warnings
}
