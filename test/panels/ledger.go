package panels

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"spangraph/internal/corpus"
)

// samples holds the values behind each point of a panel.
type samples map[point][]float64

func (s samples) panel(reduce func([]float64) float64) panel {
	points := panel{}
	for key, values := range s {
		points[key] = reduce(values)
	}
	return points
}

func count(values []float64) float64 { return float64(len(values)) }

func sum(values []float64) (total float64) {
	for _, value := range values {
		total += value
	}
	return total
}

func mean(values []float64) float64 { return sum(values) / count(values) }

func p95(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[(95*len(values)+99)/100-1]
}

// OfLedger gives the dashboard of what started in a range of whole milliseconds.
func OfLedger(ledger []corpus.Round, from, to time.Time) (d Dashboard) {
	series := map[string]samples{}
	note := func(name, label string, overTime bool, of corpus.Timing, value float64) {
		if of.Start.Before(from) || !of.Start.Before(to) {
			return
		}
		key := pointAt(label, time.Time{})
		if overTime {
			key = pointAt(label, of.Start)
		}
		if series[name] == nil {
			series[name] = samples{}
		}
		series[name][key] = append(series[name][key], value)
	}
	for _, round := range ledger {
		note("rounds", "", false, round.Timing, round.Duration.Seconds())
		note("rounds over time", "", true, round.Timing, round.Duration.Seconds())
		for _, call := range round.Calls {
			note("input", "", false, call.Timing, float64(call.Input))
			note("output", "", false, call.Timing, float64(call.Output))
			note("tokens", call.Model, true, call.Timing, float64(call.Input+call.Output))
			note("models", call.Model, false, call.Timing, 1)
			note("providers", call.Provider, false, call.Timing, 1)
		}
		for _, run := range round.Runs {
			note("runs", "", false, run.Timing, run.Duration.Seconds())
			note("runs over time", run.Agent, true, run.Timing, run.Duration.Seconds())
		}
		for _, use := range round.Tools {
			status, succeeded := "OK", 1.0
			if use.Failed {
				status, succeeded = "ERROR", 0
			}
			note("tools", "", false, use.Timing, use.Duration.Seconds())
			note("successes", "", false, use.Timing, succeeded)
			note("failures", "", false, use.Timing, 1-succeeded)
			note("tools over time", "execute_tool "+use.Tool, true, use.Timing, 1)
			note("statuses", status, true, use.Timing, 1)
			note("names", "execute_tool "+use.Tool, false, use.Timing, 1)
		}
	}

	d[1], d[2], d[3] = series["input"].panel(sum), series["output"].panel(sum), series["input"].panel(count)
	d[4], d[5], d[6] = series["tokens"].panel(sum), series["models"].panel(count), series["providers"].panel(count)
	for first, name := range map[int]string{7: "rounds", 13: "runs"} {
		all, overTime := series[name], series[name+" over time"]
		copy(d[first:], []panel{all.panel(count), all.panel(mean), all.panel(p95), all.panel(slices.Max), overTime.panel(count), overTime.panel(mean)})
	}
	d[19], d[20], d[21], d[22] = series["tools"].panel(count), series["failures"].panel(sum), series["successes"].panel(mean), series["tools"].panel(mean)
	d[23], d[24] = series["tools over time"].panel(count), series["statuses"].panel(count)
	top := series["names"].panel(count)
	byCount := func(a, b point) int { return cmp.Or(cmp.Compare(top[b], top[a]), cmp.Compare(a.label, b.label)) }
	for _, name := range slices.SortedFunc(maps.Keys(top), byCount)[15:] {
		delete(top, name)
	}
	d[25], d[26] = top, top
	return d
}
