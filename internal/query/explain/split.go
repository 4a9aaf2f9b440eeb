package explain

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/combin"

	"spangraph/internal/trace"
)

// term is one factor of a product on both sides. A side on which it has no value, as for a model that only the other uses, is NaN.
type term struct {
	factor Factor
	values [2]float64
}

// onPath is the share of some calls' time that traces waited for. It is no cause by itself.
const onPath Factor = "on the critical path"

// split gives what each factor contributed to the change of a unit's figure.
func (q *Question) split(u unit, sides [2]*side) map[Factor]float64 {
	var terms []term
	add := func(factor Factor, of func(s *side, own, site work) float64) {
		next := term{factor: factor}
		for i, s := range sides {
			next.values[i] = of(s, s.units[u], s.sites[u.site])
		}
		terms = append(terms, next)
	}
	add(Traffic, func(s *side, _, _ work) float64 {
		if q.Measure == Latency {
			return s.share(u.agent)
		}
		return s.runs[u.agent]
	})
	if q.Measure == Latency && u.class == otherWork {
		add(TimePerCall, func(s *side, own, _ work) float64 { return own.critical / s.runs[u.agent] })
		return shapley(terms)
	}
	add(CallsPerRun, func(s *side, _, site work) float64 { return site.calls / s.runs[u.agent] })
	add(ModelMix, func(_ *side, own, site work) float64 { return own.calls / site.calls })

	switch {
	case q.Measure == Latency:
		add(TimePerCall, func(_ *side, own, _ work) float64 { return own.duration / own.calls })
		add(onPath, func(_ *side, own, _ work) float64 { return own.critical / own.duration })
		return withoutParallelWork(shapley(terms))
	case q.Measure == Tokens:
		add(TokensPerCall, func(_ *side, own, site work) float64 {
			like := cmp.Or(own, site)
			return float64(like.usage.Total()) / like.calls
		})
	case !pricedByTokens(sides[0].units[u]) || !pricedByTokens(sides[1].units[u]):
		add(Price, func(_ *side, own, _ work) float64 { return own.usd / own.calls })
	default:
		// Input and output are a product each, at one set of rates on both sides, so that longer replies look like neither
		// a new price nor less caching. A model that one side lacks is taken to have had calls like those that it replaced.
		rates := trace.RatesOrUsual(q.Pricer, u.family, q.Now)
		add(Price, func(_ *side, own, _ work) float64 { return own.usd / rates.Plain(own.usage) })
		shared := len(terms)
		add(TokensPerCall, func(_ *side, own, site work) float64 {
			return rates.Plain(trace.Usage{Output: cmp.Or(own, site).usage.Output}) / cmp.Or(own, site).calls
		})
		ofOutput := shapley(slices.Clone(terms))
		terms = terms[:shared]
		add(TokensPerCall, func(_ *side, own, site work) float64 {
			return float64(cmp.Or(own, site).usage.Input) / cmp.Or(own, site).calls
		})
		add(CacheShare, func(_ *side, own, site work) float64 {
			input := cmp.Or(own, site).usage
			input.Output = 0
			return rates.Plain(input) / float64(input.Input)
		})
		parts := shapley(terms)
		for factor, contribution := range ofOutput {
			parts[factor] += contribution
		}
		return parts
	}
	return shapley(terms)
}

func pricedByTokens(w work) bool { return w.usd == 0 || w.usage.Total() > 0 }

func undefined(ratio float64) bool { return math.IsNaN(ratio) || math.IsInf(ratio, 0) }

// shapley splits the change of a product. A factor without a value on one side is taken not to have changed.
func shapley(terms []term) map[Factor]float64 {
	for i := range terms {
		switch values := &terms[i].values; {
		case undefined(values[0]) && undefined(values[1]):
			*values = [2]float64{}
		case undefined(values[0]):
			values[0] = values[1]
		case undefined(values[1]):
			values[1] = values[0]
		}
	}
	parts := make(map[Factor]float64, len(terms))
	for i, own := range terms {
		// byCount[n] adds up the products of the others, over all ways in which n of them have changed.
		byCount := []float64{1}
		for _, other := range slices.Concat(terms[:i], terms[i+1:]) {
			byCount = append(byCount, 0)
			for n := len(byCount) - 1; n > 0; n-- {
				byCount[n] = byCount[n]*other.values[0] + byCount[n-1]*other.values[1]
			}
			byCount[0] *= other.values[0]
		}
		for n, sum := range byCount {
			parts[own.factor] += (own.values[1] - own.values[0]) * sum / float64(len(terms)*combin.Binomial(len(terms)-1, n))
		}
	}
	return parts
}

// withoutParallelWork takes back the effect of further calls as far as they ran beside others. The rest of onPath goes with their time.
func withoutParallelWork(parts map[Factor]float64) map[Factor]float64 {
	waited, calls := parts[onPath], parts[CallsPerRun]
	if delete(parts, onPath); waited*calls < 0 {
		hidden := math.Copysign(min(math.Abs(waited), math.Abs(calls)), waited)
		parts[CallsPerRun], waited = calls+hidden, waited-hidden
	}
	parts[TimePerCall] += waited
	return parts
}
