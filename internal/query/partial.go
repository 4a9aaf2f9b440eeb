package query

import (
	"slices"

	"spangraph/internal/trace"
	"spangraph/internal/trace/timing"
)

// Partial holds the measures of some rows. Partials of disjoint rows merge into that of their union.
type Partial struct {
	Count  int64
	Errors int64 // rows with status ERROR
	Usage  trace.Usage
	Cost   trace.Cost

	// The extent: the least start and the greatest end, in milliseconds since 1970.
	FirstStart float64
	LastEnd    float64

	Distinct []Set          // one for each of Measures.Distinct
	Series   []Distribution // one for each of Measures.Series
	*Rare                   // nil unless the measures have any of it
}

// Rare is the measures that few aggregates have, and that would double the size of the others' cells.
type Rare struct {
	// Subtree leaves out the spans that lie below another of their group, and Outermost those below any that is counted.
	Subtree, Outermost Spend
	ByKind             [len(trace.Kinds)]float64
	Labels             []map[string]int64 // one for each of Measures.Labels; scores without a label count under the empty one
}

// Spend is the tokens and the cost of some spans.
type Spend struct {
	Usage trace.Usage
	Cost  trace.Cost
}

// Add takes in that of other spans.
func (s *Spend) Add(other Spend) {
	s.Usage.Add(other.Usage)
	s.Cost.Add(other.Cost)
}

// NewRare gives nil for measures that have none of it.
func NewRare(measures Measures) *Rare {
	if !measures.Subtrees && !measures.ByKind && len(measures.Labels) == 0 {
		return nil
	}
	rare := new(Rare)
	for range measures.Labels {
		rare.Labels = append(rare.Labels, map[string]int64{})
	}
	return rare
}

func (r *Rare) merge(other *Rare) {
	r.Subtree.Add(other.Subtree)
	r.Outermost.Add(other.Outermost)
	for i, millis := range other.ByKind {
		r.ByKind[i] += millis
	}
	for i, counts := range other.Labels {
		for label, count := range counts {
			r.Labels[i][label] += count
		}
	}
}

// KindPlace is a kind's place in Rare.ByKind.
func KindPlace(kind trace.Kind) int { return slices.Index(trace.Kinds[:], kind) }

// NewPartial gives the measures of no rows.
func NewPartial(measures Measures) *Partial {
	return &Partial{Distinct: make([]Set, len(measures.Distinct)), Series: make([]Distribution, len(measures.Series)), Rare: NewRare(measures)}
}

// Add counts a row in all measures but Subtrees.
func (p *Partial) Add(row Row, measures *Measures) {
	if measures.Extent {
		start, _ := row.Number(Start)
		end, _ := row.Number(End)
		p.extend(start, end)
	}
	p.Count++
	if row.failed() {
		p.Errors++
	}
	usage, cost := row.Figures()
	if measures.Usage && usage != nil {
		p.Usage.Add(*usage)
	}
	if measures.Cost && cost != nil {
		p.Cost.Add(*cost)
	}
	for i, field := range measures.Distinct {
		if value := row.Field(field); value != "" {
			p.Distinct[i].Merge(SetOf([]uint64{DistinctHash(row.Trace.Space, field, value)}))
		}
	}
	for i, series := range measures.Series {
		if value, ok := series.valueOf(row); ok {
			p.Series[i].Add(value, series)
		}
	}
	for _, score := range row.Scores("") {
		p.AddScore(score, measures)
	}
	if measures.ByKind && row.Span != nil {
		millis, _ := row.Number(CriticalTime)
		p.ByKind[KindPlace(row.Span.Kind)] += millis
	} else if measures.ByKind {
		for _, spent := range timing.ByKind(row.Trace) {
			p.ByKind[KindPlace(spent.Kind)] += Milliseconds(spent.Duration)
		}
	}
}

// AddScore counts one in the measures that are about its name.
func (p *Partial) AddScore(score *trace.Score, measures *Measures) {
	for i, series := range measures.Series {
		if series.Score == score.Name && score.Value != nil {
			p.Series[i].Add(*score.Value, series)
		}
	}
	for i, name := range measures.Labels {
		switch name {
		case "":
			p.Labels[i][score.Name]++
		case score.Name:
			p.Labels[i][score.Label]++
		}
	}
}

func (s Series) valueOf(row Row) (float64, bool) {
	if s.Score != "" {
		return 0, false
	} else if s.Number != "" {
		return row.Number(s.Number)
	}
	return NumberOf(row.Attribute(s.Attribute))
}

func (p *Partial) extend(start, end float64) {
	if p.Count == 0 || start < p.FirstStart {
		p.FirstStart = start
	}
	p.LastEnd = max(p.LastEnd, end)
}

// Merge adds other, which has the same measures. It keeps no hold on other.
func (p *Partial) Merge(other *Partial) {
	if other.Count == 0 {
		return
	}
	p.extend(other.FirstStart, other.LastEnd)
	p.Count += other.Count
	p.Errors += other.Errors
	p.Usage.Add(other.Usage)
	p.Cost.Add(other.Cost)
	for i, set := range other.Distinct {
		p.Distinct[i].Merge(set)
	}
	for i := range other.Series {
		p.Series[i].Merge(&other.Series[i])
	}
	if p.Rare != nil {
		p.merge(other.Rare)
	}
}
