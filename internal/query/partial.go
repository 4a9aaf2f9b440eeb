package query

import (
	"maps"

	"github.com/cespare/xxhash/v2"

	"spangraph/internal/trace"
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
}

// Set holds 64-bit hashes of distinct values.
type Set map[uint64]struct{}

// NewPartial gives the measures of no rows.
func NewPartial(measures Measures) *Partial {
	partial := &Partial{Distinct: make([]Set, len(measures.Distinct)), Series: make([]Distribution, len(measures.Series))}
	for i := range partial.Distinct {
		partial.Distinct[i] = Set{}
	}
	return partial
}

func (p *Partial) add(row Row, measures *Measures) {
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
			p.Distinct[i][DistinctHash(row.Trace.Space, field, value)] = struct{}{}
		}
	}
	for i, series := range measures.Series {
		if value, ok := series.valueOf(row); ok {
			p.Series[i].Add(value, series)
		}
	}
}

// DistinctHash gives a value's place in a Set. It tells spaces apart, since an id means nothing outside its space. Only a user is the
// same person everywhere.
func DistinctHash(space string, field Field, value string) uint64 {
	if field == User {
		space = ""
	}
	return xxhash.Sum64String(value) + 31*xxhash.Sum64String(space)
}

func (s Series) valueOf(row Row) (float64, bool) {
	if s.Number != "" {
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
		maps.Copy(p.Distinct[i], set)
	}
	for i := range other.Series {
		p.Series[i].Merge(&other.Series[i])
	}
}
