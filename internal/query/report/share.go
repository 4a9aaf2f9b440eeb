package report

import (
	"fmt"
	"slices"

	"spangraph/internal/query"
)

// Plan answers several aggregates from fewer. Those over the same rows are computed once if they have
// the same groups, or if one can be added up from the cells of another.
type Plan struct {
	// Aggregates are the ones to compute.
	Aggregates []query.Aggregate

	asked   []query.Aggregate
	sources []int // for each of asked, its place in Aggregates; -1 if it has no spaces
}

// NewPlan plans the aggregates.
func NewPlan(asked []query.Aggregate) *Plan {
	plan := &Plan{asked: asked, sources: make([]int, len(asked))}
	finestFirst := make([]int, len(asked))
	for i := range asked {
		finestFirst[i] = i
	}
	slices.SortStableFunc(finestFirst, func(a, b int) int { return splits(asked[b].GroupBy) - splits(asked[a].GroupBy) })

	byRows := map[string][]int{}
	for _, i := range finestFirst {
		a := asked[i]
		if len(a.Spaces) == 0 {
			plan.sources[i] = -1
			continue
		}
		rows := fmt.Sprintf("%s %q %d %d %#v %#v", a.Subject, a.Spaces, a.Range.From.UnixMilli(), a.Range.To.UnixMilli(), a.Filter, a.Spans)
		if plan.sources[i] = plan.share(a, byRows[rows]); plan.sources[i] < 0 {
			plan.sources[i] = len(plan.Aggregates)
			plan.Aggregates, byRows[rows] = append(plan.Aggregates, a), append(byRows[rows], plan.sources[i])
		}
	}
	return plan
}

// share finds the aggregate among the candidates that can answer a, or gives -1. It adds measures
// only to one with the same groups, where they cost no more than they would in a itself.
func (p *Plan) share(a query.Aggregate, candidates []int) int {
	for _, i := range candidates {
		source := &p.Aggregates[i]
		if !refines(source.GroupBy, a.GroupBy) {
			continue
		}
		if refines(a.GroupBy, source.GroupBy) {
			source.Measures = Union(source.Measures, a.Measures)
		} else if a.Measures.Subtrees || slices.Contains(a.Measures.Distinct, query.TraceID) {
			continue
		}
		if holds(source.Measures, a.Measures) {
			return i
		}
	}
	return -1
}

// Answers derives the cells of each aggregate that was asked from those of p.Aggregates. Answers may
// share partials.
func (p *Plan) Answers(computed []query.Cells) []query.Cells {
	answers := make([]query.Cells, len(p.asked))
	for i, source := range p.sources {
		if source >= 0 {
			answers[i] = derive(computed[source], &p.Aggregates[source], &p.asked[i])
		}
	}
	return answers
}

func splits(g query.Grouping) int { return len(g.Fields) + len(g.Attributes) + int(min(g.Step, 1)) }

// refines reports whether each cell of fine lies within one cell of coarse.
func refines(fine, coarse query.Grouping) bool {
	return !slices.Contains(columns(fine, coarse), -1) && (coarse.Step == 0 || fine.Step == coarse.Step)
}

// columns gives the place of each of to's values among from's.
func columns(from, to query.Grouping) []int {
	var places []int
	for _, field := range to.Fields {
		places = append(places, slices.Index(from.Fields, field))
	}
	for _, attribute := range to.Attributes {
		place := slices.Index(from.Attributes, attribute)
		if place >= 0 {
			place += len(from.Fields)
		}
		places = append(places, place)
	}
	return places
}

func holds(all, part query.Measures) bool {
	return (all.Usage || !part.Usage) && (all.Cost || !part.Cost) && (all.Extent || !part.Extent) && (all.ByKind || !part.ByKind) &&
		!slices.ContainsFunc(part.Labels, func(name string) bool { return !slices.Contains(all.Labels, name) }) &&
		!slices.ContainsFunc(part.Distinct, func(f query.Field) bool { return !slices.Contains(all.Distinct, f) }) &&
		!slices.ContainsFunc(part.Series, func(s query.Series) bool { return indexOfSeries(all.Series, s) < 0 })
}

func derive(cells query.Cells, from, to *query.Aggregate) query.Cells {
	if fmt.Sprintf("%#v%#v", from.GroupBy, from.Measures) == fmt.Sprintf("%#v%#v", to.GroupBy, to.Measures) {
		return cells
	}
	places := columns(from.GroupBy, to.GroupBy)
	picked, regrouped := make([]string, len(places)), map[query.Group]query.Group{}
	derived := make(query.Cells, len(cells))
	for at, cell := range cells {
		group, known := regrouped[cell.Group]
		if !known {
			for i, place := range places {
				picked[i] = cell.Group.Value(place)
			}
			group = query.GroupOf(picked...)
			if from.GroupBy.Step > 0 { // else no group comes often
				regrouped[cell.Group] = group
			}
		}
		key := query.Key{Step: cell.Step, Group: group}
		if to.GroupBy.Step == 0 {
			key.Step = 0
		}
		derived[at] = query.Cell{Key: key, Partial: narrow(Stats{cell.Partial, &from.Measures}, to.Measures)}
	}
	return derived
}

// narrow gives a view of stats that has the sets and series of fewer measures.
func narrow(stats Stats, to query.Measures) *query.Partial {
	if len(stats.Distinct)+len(stats.Series) == 0 && stats.Rare == nil {
		return stats.Partial
	}
	view := *stats.Partial
	view.Distinct, view.Series = nil, nil
	for _, field := range to.Distinct {
		view.Distinct = append(view.Distinct, stats.Distinct[slices.Index(stats.Measures.Distinct, field)])
	}
	for _, series := range to.Series {
		view.Series = append(view.Series, *stats.Distribution(series))
	}
	if view.Rare = query.NewRare(to); view.Rare != nil {
		view.Subtree, view.Outermost, view.ByKind = stats.Subtree, stats.Outermost, stats.ByKind
		for i, name := range to.Labels {
			view.Labels[i] = stats.LabelCounts(name)
		}
	}
	return &view
}
