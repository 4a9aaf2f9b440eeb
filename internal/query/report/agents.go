package report

import (
	"cmp"

	"spangraph/internal/query"
	"spangraph/internal/trace"
)

// An agent's tokens and cost lie on the calls charged to it, while its counts and durations are those
// of its runs. So its stats take two aggregates.

// RunsAndCharges splits an aggregate of spans by agent into one of the runs and one of the charges.
func RunsAndCharges(a query.Aggregate) (runs, charges query.Aggregate) {
	runs, charges = a, a
	runs.Filter = query.And(a.Filter, query.Is(query.Kind, trace.KindAgent))
	runs.Measures = query.Measures{Distinct: a.Measures.Distinct, Subtrees: a.Measures.Subtrees}
	charges.Measures = query.Measures{Usage: a.Measures.Usage, Cost: a.Measures.Cost, ByKind: a.Measures.ByKind, Labels: a.Measures.Labels}
	for _, series := range a.Measures.Series {
		if isCharge(series) {
			charges.Measures.Series = append(charges.Measures.Series, series)
		} else {
			runs.Measures.Series = append(runs.Measures.Series, series)
		}
	}
	return runs, charges
}

func isCharge(s query.Series) bool {
	return s.Number.OfFigures() != nil || s.Number == query.FirstToken || s.Number == query.OutputSpeed || s.Score != ""
}

// JoinRunsAndCharges gives the cells of a from those of its RunsAndCharges. The cell of an agent
// without runs has a count of 0, and so must not be merged.
func JoinRunsAndCharges(a query.Aggregate, runCells, chargeCells query.Cells) query.Cells {
	runs, charges := RunsAndCharges(a)
	var joined query.Cells
	ranBy := runCells.ByKey(runs.Measures)
	for key, charged := range chargeCells.ByKey(charges.Measures) { // a run is among the spans charged to its agent
		ran := ranBy[key]
		if ran == nil {
			ran = query.NewPartial(runs.Measures)
		}
		both := *ran
		both.Usage, both.Cost, both.Series = charged.Usage, charged.Cost, nil
		for _, series := range a.Measures.Series {
			side := Stats{ran, &runs.Measures}
			if isCharge(series) {
				side = Stats{charged, &charges.Measures}
			}
			both.Series = append(both.Series, *side.Distribution(series))
		}
		if both.Rare = cmp.Or(charged.Rare, ran.Rare); a.Measures.Subtrees {
			both.Subtree = ran.Subtree
		}
		joined = append(joined, query.Cell{Key: key, Partial: &both})
	}
	return joined
}
