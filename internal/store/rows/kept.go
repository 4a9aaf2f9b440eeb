package rows

import (
	"fmt"
	"math"
	"slices"

	"spangraph/internal/query"
	"spangraph/internal/store/rows/column"
)

// keptValues gives the query.GroupValue of an attribute that is not held, if that may stay in memory. Else it gives nil.
// It has that of every span, or of every trace's first span if only such are asked for.
func (s *scan) keptValues(a query.Attribute, asked []uint32, test query.AttributeTest) *column.Column {
	config, onlyFirst := &s.folder.config, s.areFirst(asked)
	id := columnID{query.Spans, keptFamily, fmt.Sprintln(a.On, onlyFirst, a.Key)}
	if config.Keeps != nil && config.Keeps(a.Key) {
		return s.kept(id, func() *column.Column { return s.fetchColumn(a, onlyFirst, math.MaxInt) })
	} else if config.KeepsIfSmall == nil || !config.KeepsIfSmall(a.Key) {
		return nil
	}
	s.origin = fromSource
	c, inMemory := s.folder.cacheOf(id).get(cachedColumn{s.id, id})
	if !inMemory && s.needsMostValues(asked, test) {
		const smallBytes = 1 << 20
		c = s.remembered(id, func() *column.Column { return s.fetchColumn(a, onlyFirst, smallBytes) })
	}
	if c == tooLarge {
		return nil
	}
	return c
}

// needsMostValues is false for few traces, and for a test by which the Source can pass over most spans.
func (s *scan) needsMostValues(asked []uint32, test query.AttributeTest) bool {
	_, ofPresence := test.(query.HasAttribute)
	return (test == nil || ofPresence) && len(slices.Compact(s.tracesOf(query.Spans, asked))) >= s.Traces/4
}

// tooLarge is remembered in place of a column, so that it is not fetched whole again.
var tooLarge = new(column.Column)

func (s *scan) fetchColumn(a query.Attribute, onlyFirst bool, maxBytes int) *column.Column {
	var values column.TextList
	var bytes int
	s.valuesAtSource(s.allRows(query.Traces), onlyFirst, query.HasAttribute{Attribute: a}, func(span uint32, value any) {
		if before := len(values.Distinct); bytes <= maxBytes {
			if values.Add(span, query.GroupValue(value)); len(values.Distinct) > before {
				bytes += len(values.Distinct[before])
			}
		}
	})
	if bytes > maxBytes {
		return tooLarge
	}
	return values.Pack(s.Spans)
}
