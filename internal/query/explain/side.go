package explain

import (
	"cmp"
	"maps"
	"slices"

	"spangraph/internal/query"
	"spangraph/internal/query/report"
	"spangraph/internal/trace"
)

// class is the sort of work that a unit does.
type class int

const (
	modelWork class = iota
	toolWork
	otherWork
)

// site is where an agent does one class of work: in its own loop, or in one of its tools.
type site struct {
	agent, tool string
	class       class
}

// unit is one model's work at a site, or all the work of a site without models.
type unit struct {
	site
	family string
}

// work is what some spans add up to.
type work struct {
	calls              float64
	usage              trace.Usage
	usd, allocated     float64
	unpriced           int64
	duration, critical float64
}

func (w work) plus(other work) work {
	w.usage.Add(other.usage)
	return work{w.calls + other.calls, w.usage, w.usd + other.usd, w.allocated + other.allocated, w.unpriced + other.unpriced, w.duration + other.duration, w.critical + other.critical}
}

type side struct {
	total report.Stats
	runs  map[string]float64 // the traces of each agent
	units map[unit]work
	sites map[site]work
}

// share is that of all traces in which an agent ran.
func (s *side) share(agent string) float64 { return s.runs[agent] / float64(s.total.Count) }

// newSide takes a side's three aggregates.
func (q *Question) newSide(aggregates []query.Aggregate, cells []query.Cells) *side {
	s := &side{report.Total(cells[0], &aggregates[0].Measures), map[string]float64{}, map[unit]work{}, map[site]work{}}
	for _, cell := range cells[1] {
		s.runs[cell.Group.Value(0)] += float64(cell.Count)
	}
	for _, cell := range cells[2] {
		values := cell.Group.Values()
		u, w := unit{site{values[0], values[1], otherWork}, values[2]}, work{calls: float64(cell.Count), usage: cell.Usage, allocated: cell.Cost.Allocated, unpriced: cell.Cost.UnpricedCalls}
		if kind := trace.Kind(values[3]); kind.IsCall() || q.Measure != Latency && (u.family != "" || cell.Usage.Total() > 0) {
			u.class = modelWork
		} else if u.family = ""; kind == trace.KindTool {
			u.class = toolWork
		}
		if w.usd, _ = cell.Cost.USD(); q.Measure == Latency {
			stats := report.Stats{Partial: cell.Partial, Measures: &aggregates[2].Measures}
			w.duration, w.critical = stats.Distribution(duration).Sum, stats.Distribution(critical).Sum
		}
		s.units[u], s.sites[u.site] = s.units[u].plus(w), s.sites[u.site].plus(w)
	}
	return s
}

// unitsOf lists those of either side, in an order that makes sums repeat exactly.
func unitsOf(sides [2]*side) []unit {
	all := maps.Clone(sides[0].units)
	maps.Copy(all, sides[1].units)
	return slices.SortedFunc(maps.Keys(all), func(a, b unit) int {
		return cmp.Or(cmp.Compare(a.agent, b.agent), cmp.Compare(a.tool, b.tool), cmp.Compare(a.class, b.class), cmp.Compare(a.family, b.family))
	})
}

// sumOf adds up the work of some parts on each side.
func sumOf(parts []part, sides [2]*side) (sums [2]work) {
	for _, p := range parts {
		sums = [2]work{sums[0].plus(sides[0].units[p.unit]), sums[1].plus(sides[1].units[p.unit])}
	}
	return sums
}

// shifted gives the model whose share of some parts' calls rose most, and the one whose share fell most.
func shifted(parts []part, sides [2]*side) (gained, lost string) {
	sums, shifts := sumOf(parts, sides), map[string]float64{}
	for _, p := range parts {
		shifts[p.family] += sides[1].units[p.unit].calls/max(sums[1].calls, 1) - sides[0].units[p.unit].calls/max(sums[0].calls, 1)
	}
	families := slices.SortedFunc(maps.Keys(shifts), func(a, b string) int { return cmp.Or(cmp.Compare(shifts[a], shifts[b]), cmp.Compare(a, b)) })
	return families[len(families)-1], families[0]
}
