// Package explain splits the change between two sets of traces into causes that add up. It does no I/O.
//
// A figure is a sum of products, one for each agent, place in the agent and model. Each product's change is split
// among its factors by their Shapley values: a factor's effect, averaged over all orders in which they could have changed.
package explain

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/query/report"
	"spangraph/internal/trace"
)

// Measure is what is explained. The values are the API's.
type Measure string

// The measures.
const (
	Cost    Measure = "COST"
	Tokens  Measure = "TOKENS"
	Latency Measure = "LATENCY"
)

// Factor is one way in which a measure can change. The values are the API's.
type Factor string

// The factors.
const (
	Traffic       Factor = "TRAFFIC"
	CallsPerRun   Factor = "CALLS_PER_RUN"
	ModelMix      Factor = "MODEL_MIX"
	TokensPerCall Factor = "TOKENS_PER_CALL"
	CacheShare    Factor = "CACHE_SHARE"
	Price         Factor = "PRICE"
	TimePerCall   Factor = "TIME_PER_CALL"
)

// Place is where a cause lies. Empty text means anywhere, except that an empty agent is the work of none.
type Place struct{ Agent, Tool, Family string }

// Cause is one part of a change.
type Cause struct {
	Factor
	Place
	Contribution float64
	Message      string
	Side         int // in Question.Sides, of the traces that show it best
}

// Explanation lists all causes, the largest first.
type Explanation struct {
	Baseline, Candidate float64
	Causes              []Cause
	Warnings            []trace.Warning
}

// Question asks why a measure differs between two aggregates of traces, which have no grouping and no measures.
type Question struct {
	Measure
	Sides  [2]query.Aggregate // the baseline and the candidate
	Pricer trace.Pricer
	Now    time.Time
}

var (
	duration = query.Series{Number: query.Duration}
	critical = query.Series{Number: query.CriticalTime}

	// charged leaves out the calls that failed without figures, so that retries look neither like a loop nor like shorter prompts.
	charged = query.Any{
		query.Has(query.CallTokens), query.Has(query.Cost),
		query.All{query.Has(query.TotalTokens), query.Not{Filter: query.Is(query.Status, trace.StatusError)}},
	}
)

// Aggregates lists what Answer needs: for each side its total, its agents' traces, and their work.
func (q *Question) Aggregates() (aggregates []query.Aggregate) {
	for _, total := range q.Sides {
		runs, work := total, total
		runs.GroupBy.Fields = []query.Field{query.Agent}
		work.GroupBy.Fields = []query.Field{query.Agent, query.WithinTool, query.ModelFamily, query.Kind}
		if q.Measure == Latency {
			total.Measures.Series, work.Measures.Series = []query.Series{duration}, []query.Series{duration, critical}
			runs.Spans, work.Spans = query.Has(query.OpensAgent), query.All{}
		} else {
			total.Measures = query.Measures{Usage: true, Cost: true}
			runs.Spans, work.Spans, work.Measures = query.Has(query.OpensCharges), charged, total.Measures
		}
		aggregates = append(aggregates, total, runs, work)
	}
	return aggregates
}

// Answer takes the cells of Aggregates.
func (q *Question) Answer(cells []query.Cells) Explanation {
	aggregates := q.Aggregates()
	var sides [2]*side
	for i := range sides {
		sides[i] = q.newSide(aggregates[3*i:], cells[3*i:])
	}
	e := Explanation{Baseline: q.figure(sides[0].total), Candidate: q.figure(sides[1].total), Warnings: q.warnings(sides)}
	if q.Measure == Latency && (sides[0].total.Count == 0 || sides[1].total.Count == 0) {
		return e
	}

	groups := map[causeKey][]part{}
	for _, u := range unitsOf(sides) {
		for factor, contribution := range q.split(u, sides) {
			key := causeKey{factor: factor, agent: u.agent}
			if factor == TimePerCall {
				key.class = u.class
				if u.class == toolWork {
					key.tool = u.tool
				}
			}
			groups[key] = append(groups[key], part{u, contribution})
		}
	}
	if q.Measure == Latency {
		joinTraffic(groups)
	}
	noise := 1e-9 * max(e.Baseline, e.Candidate)
	for key, parts := range groups {
		if cause := q.causeOf(key, parts, sides); math.Abs(cause.Contribution) > noise {
			e.Causes = append(e.Causes, cause)
		}
	}
	slices.SortFunc(e.Causes, func(a, b Cause) int {
		return cmp.Or(cmp.Compare(math.Abs(b.Contribution), math.Abs(a.Contribution)), cmp.Compare(a.Message, b.Message))
	})
	return e
}

func (q *Question) figure(total report.Stats) float64 {
	switch {
	case q.Measure == Tokens:
		return float64(total.Usage.Total())
	case q.Measure == Cost:
		usd, _ := total.Cost.USD()
		return query.Round(usd)
	case total.Count == 0:
		return 0
	}
	return query.Round(total.Distribution(duration).Mean())
}

// causeKey is equal for the parts that make one cause.
type causeKey struct {
	factor      Factor
	agent, tool string
	class       class
}

// part is what one factor contributed in one unit.
type part struct {
	unit
	contribution float64
}

// joinTraffic makes one cause of the agents' shares, named for the agent that it moved most. What one agent gains
// others lose, so apart they would be large causes even where the mean stays as it was.
func joinTraffic(groups map[causeKey][]part) {
	var joined []part
	var lead causeKey
	most := -1.0
	for _, key := range slices.SortedFunc(maps.Keys(groups), func(a, b causeKey) int { return cmp.Compare(a.agent, b.agent) }) {
		if key.factor != Traffic {
			continue
		} else if size := math.Abs(contributionOf(groups[key])); size > most {
			lead, most = key, size
		}
		joined = append(joined, groups[key]...)
		delete(groups, key)
	}
	if joined != nil {
		groups[lead] = joined
	}
}

func contributionOf(parts []part) (sum float64) {
	for _, p := range parts {
		sum += p.contribution
	}
	return sum
}

func (q *Question) causeOf(key causeKey, parts []part, sides [2]*side) Cause {
	cause := Cause{Factor: key.factor, Place: Place{Agent: key.agent}, Contribution: query.Round(contributionOf(parts))}
	if key.factor != Traffic {
		cause.Tool, parts = mostlyIn(parts, func(p part) string { return p.tool })
	}
	switch key.factor {
	case Traffic:
	case ModelMix:
		cause.Family, _ = shifted(parts, sides)
	case CallsPerRun:
		if !slices.ContainsFunc(parts, func(p part) bool { return p.family != parts[0].family }) {
			cause.Family = parts[0].family
		}
	default:
		cause.Family, parts = mostlyIn(parts, func(p part) string { return p.family })
	}
	// The key of a change of model names the one that gained.
	if sums := sumOf(parts, sides); sums[0].calls == 0 || sums[1].calls > 0 && (cause.Contribution > 0 || key.factor == ModelMix) {
		cause.Side = 1
	}
	if key.factor == Traffic && q.Measure == Latency { // its parts are those of all agents
		if cause.Side = 0; sides[1].share(key.agent) > sides[0].share(key.agent) {
			cause.Side = 1
		}
	}
	cause.Message = q.describe(cause, key.class, parts, sides)
	return cause
}

// mostlyIn gives the one value, if any, whose parts make most of the sum, and those parts. Else it gives all.
func mostlyIn(parts []part, of func(part) string) (string, []part) {
	const most = 0.8
	var sum float64
	sums := map[string]float64{}
	for _, p := range parts {
		sum, sums[of(p)] = sum+p.contribution, sums[of(p)]+p.contribution
	}
	large := slices.DeleteFunc(slices.Collect(maps.Keys(sums)), func(value string) bool { return math.Abs(sums[value]) < (1-most)*math.Abs(sum) })
	if len(large) != 1 || sums[large[0]]/sum < most {
		return "", parts
	}
	return large[0], slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return of(p) != large[0] })
}
