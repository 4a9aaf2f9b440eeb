package report

import (
	"slices"

	"spangraph/internal/query"
	"spangraph/internal/trace"
)

// Stats is a partial with the measures that say what its sets and series are. It is never changed.
type Stats struct {
	*query.Partial
	Measures *query.Measures
}

// Empty gives the stats of no rows.
func Empty(measures *query.Measures) Stats { return Stats{query.NewPartial(*measures), measures} }

// DistinctCount gives the number of different values of a field that is among the measures.
func (s Stats) DistinctCount(field query.Field) int64 {
	return s.Distinct[slices.Index(s.Measures.Distinct, field)].Len()
}

// LabelCounts gives the counts of scores with a name that is among the measures.
func (s Stats) LabelCounts(name string) map[string]int64 {
	return s.Labels[slices.Index(s.Measures.Labels, name)]
}

// Distribution gives a series that is among the measures.
func (s Stats) Distribution(series query.Series) *query.Distribution {
	return &s.Series[indexOfSeries(s.Measures.Series, series)]
}

// indexOfSeries finds a series that holds all that wanted asks for.
func indexOfSeries(all []query.Series, wanted query.Series) int {
	return slices.IndexFunc(all, func(s query.Series) bool {
		return sameValues(s, wanted) && (s.Percentiles || !wanted.Percentiles) &&
			(len(wanted.Bounds) == 0 || slices.Equal(s.Bounds, wanted.Bounds))
	})
}

func sameValues(a, b query.Series) bool {
	return a.Number == b.Number && a.Score == b.Score && a.Attribute == b.Attribute
}

// Union gives measures that hold all of the parts, with as few series as can be.
func Union(parts ...query.Measures) query.Measures {
	var all query.Measures
	for _, part := range parts {
		all.Usage, all.Cost, all.Extent = all.Usage || part.Usage, all.Cost || part.Cost, all.Extent || part.Extent
		all.Subtrees, all.ByKind = all.Subtrees || part.Subtrees, all.ByKind || part.ByKind
		all.Labels = query.With(all.Labels, part.Labels...)
		all.Distinct = append(all.Distinct, part.Distinct...)
		for _, series := range part.Series {
			all.Series = withSeries(all.Series, series)
		}
	}
	slices.Sort(all.Distinct)
	all.Distinct = slices.Compact(all.Distinct)
	return all
}

func withSeries(all []query.Series, series query.Series) []query.Series {
	for i := range all {
		known := &all[i]
		if !sameValues(*known, series) {
			continue
		}
		if len(known.Bounds) == 0 {
			known.Bounds = series.Bounds
		}
		if len(series.Bounds) == 0 || slices.Equal(known.Bounds, series.Bounds) {
			known.Percentiles = known.Percentiles || series.Percentiles
			return all
		}
	}
	return append(all, series)
}

// sum merges partials. It hands back a lone one as it is.
func sum(partials []*query.Partial, measures *query.Measures) Stats {
	if len(partials) == 1 {
		return Stats{partials[0], measures}
	}
	total := Empty(measures)
	for _, partial := range partials {
		total.Merge(partial)
	}
	return total
}

// Total gives the stats of all cells together.
func Total(cells query.Cells, measures *query.Measures) Stats {
	total := Empty(measures)
	for _, cell := range cells {
		total.Merge(cell.Partial)
	}
	if measures.Subtrees {
		total.Subtree = total.Outermost
	}
	for i, set := range total.Distinct {
		total.Distinct[i].Counted = set.Firsts
	}
	return total
}

// WithScores gives stats that also count some scores.
func (s Stats) WithScores(scores []trace.Score) Stats {
	more := Empty(s.Measures)
	more.Merge(s.Partial)
	for i := range scores {
		more.AddScore(&scores[i], s.Measures)
	}
	return more
}
