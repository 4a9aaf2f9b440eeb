package rows

import (
	"math"
	"slices"

	"spangraph/internal/query"
	"spangraph/internal/trace"
)

// measure gives the measures of each group.
func (g *grouping) measure(a *query.Aggregate, ranges []query.Range) []query.Partial {
	m := a.Measures
	partials := g.emptyPartials(m)
	g.count(partials)
	g.addFigures(partials, m)
	if m.Extent {
		g.addExtents(partials)
	}
	for i, field := range m.Distinct {
		if in := func(group uint32) *query.Set { return &partials[group].Distinct[i] }; field == query.TraceID {
			g.addTraces(a.GroupBy, ranges, in)
		} else {
			g.addDistinct(field, in)
		}
	}
	for i := range m.Series {
		g.addSeries(&m.Series[i], func(group uint32) *query.Distribution { return &partials[group].Series[i] })
	}
	for i, name := range m.Labels {
		g.addLabels(name, func(group uint32) map[string]int64 { return partials[group].Labels[i] })
	}
	if m.ByKind {
		g.addTimeByKind(partials)
	}
	return partials
}

// emptyPartials live as long as the scan, since most are only merged into those of an earlier one.
func (g *grouping) emptyPartials(m query.Measures) []query.Partial {
	count, sets, series := len(g.first), len(m.Distinct), len(m.Series)
	partials, allSets, allSeries := g.partialLists.takeZeros(count), g.setLists.takeZeros(count*sets), g.seriesLists.takeZeros(count*series)
	for i := range partials {
		partials[i].Distinct, partials[i].Series, partials[i].Rare = allSets[i*sets:][:sets], allSeries[i*series:][:series], query.NewRare(m)
	}
	return partials
}

// outlivingScan copies what emptyPartials lent.
func outlivingScan(p query.Partial) query.Partial {
	p.Distinct, p.Series = slices.Clone(p.Distinct), slices.Clone(p.Series)
	return p
}

func (g *grouping) count(partials []query.Partial) {
	statuses, texts := g.field(g.subject, query.Status, g.rows)
	failure, anyFailed := texts.Seek(string(trace.StatusError))
	sizes := g.rowLists.takeZeros(len(partials))
	for i, group := range g.of {
		if sizes[group]++; statuses[i] == failure && anyFailed {
			partials[group].Errors++
		}
	}
	for group, size := range sizes {
		partials[group].Count = int64(size)
	}
}

func (g *grouping) addFigures(partials []query.Partial, m query.Measures) {
	totals, values := g.integerLists.take(len(partials)), g.integerLists.take(len(g.rows))
	for _, count := range counts {
		if count.ofCost && !m.Cost || !count.ofCost && !m.Usage {
			continue
		}
		c := g.column(ownColumn(g.subject, count.name))
		if c.Constant() && c.Integer(0) == 0 {
			continue
		}
		clear(totals)
		for i, value := range c.Integers(g.rows, values) {
			totals[g.of[i]] += value
		}
		for group, total := range totals {
			*count.in(&partials[group].Usage, &partials[group].Cost) = total
		}
	}
	if !m.Cost {
		return
	}
	for _, amount := range amounts {
		c := g.column(ownColumn(g.subject, amount.name))
		if c.Constant() { // no row has it
			continue
		}
		sums, known := g.numberLists.takeZeros(len(partials)), make([]bool, len(partials))
		for _, i := range c.Known(g.rows, g.list(len(g.rows))) {
			sums[g.of[i]], known[g.of[i]] = sums[g.of[i]]+c.Number(g.rows[i]), true
		}
		for group := range partials {
			usd, isKnown := amount.in(&partials[group].Cost)
			*usd, *isKnown = sums[group], known[group]
		}
	}
}

func (g *grouping) addExtents(partials []query.Partial) {
	starts, ends := g.numbers(g.subject, query.Start, g.rows), g.numbers(g.subject, query.End, g.rows)
	for group, item := range g.first {
		partials[group].FirstStart = starts[item]
	}
	for i, group := range g.of {
		p := &partials[group]
		p.FirstStart, p.LastEnd = min(p.FirstStart, starts[i]), max(p.LastEnd, ends[i])
	}
}

// seriesValues gives values, of which NaN is none, and the group of each.
func (g *grouping) seriesValues(series *query.Series) (values []float64, groupOf []uint32) {
	if series.Score != "" {
		scores, places := g.scoresOn(g.subject, series.Score, g.rows)
		for i, place := range places {
			places[i] = g.of[place]
		}
		return g.values(g.column(scoreValues), scores), places
	} else if series.Number != "" {
		return g.numbers(g.subject, series.Number, g.rows), g.of
	}
	codes, texts := g.attribute(g.subject, series.Attribute, g.rows)
	values, numberOf := g.numberLists.take(len(codes)), byCode(texts, func(text string) float64 { return orNaN(query.NumberOf(query.ValueOf(text))) })
	for i, code := range codes {
		values[i] = numberOf(code)
	}
	return values, g.of
}

func (g *grouping) addSeries(series *query.Series, in func(group uint32) *query.Distribution) {
	all, groupOf := g.seriesValues(series)
	values, of := all[:0], g.list(len(all))[:0]
	for i, value := range all {
		if !math.IsNaN(value) {
			values, of = append(values, value), append(of, groupOf[i])
		}
	}
	byGroup := g.seriesLists.takeZeros(len(g.first))
	for i, value := range values {
		d := &byGroup[of[i]]
		if d.Count == 0 || value < d.Min {
			d.Min = value
		}
		if d.Count == 0 || value > d.Max {
			d.Max = value
		}
		d.Count, d.Sum = d.Count+1, d.Sum+value
	}
	means := g.numberLists.take(len(byGroup))
	for group := range byGroup {
		means[group] = byGroup[group].Mean()
	}
	for i, value := range values {
		d, distance := &byGroup[of[i]], value-means[of[i]]
		if d.Squares += distance * distance; len(series.Bounds) > 0 {
			if d.Bins == nil {
				d.Bins = make([]int64, len(series.Bounds)+1)
			}
			d.Bins[series.BinOf(value)]++
		}
	}
	if series.Percentiles && len(values) > 0 {
		g.addBuckets(values, of, byGroup)
	}
	for group := range byGroup {
		*in(uint32(group)) = byGroup[group]
	}
}
