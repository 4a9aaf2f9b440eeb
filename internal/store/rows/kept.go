package rows

import (
	"fmt"
	"math"
	"slices"

	"spangraph/internal/query"
	"spangraph/internal/store/rows/column"
)

// smallBytes bounds the distinct values that a segment keeps of an attribute that may be content.
const smallBytes = 1 << 20

// keptValues gives the query.GroupValue of an attribute that is not held, if that may stay in memory. Else it gives nil.
// It has that of every span, or of every trace's first span if only such are asked for.
func (s *scan) keptValues(a query.Attribute, asked []uint32, test query.AttributeTest) *column.Column {
	config, onlyFirst := &s.folder.config, s.areFirst(asked)
	id := columnID{query.Spans, keptFamily, fmt.Sprintln(a.On, onlyFirst, a.Key)}
	var ahead *column.Column
	if text := s.searchText.Load(); text != nil && onlyFirst && a.On == query.Own {
		ahead = text.roots[a.Key]
	}
	fetch := func(maxBytes int) func() *column.Column {
		return func() *column.Column {
			if ahead != nil {
				return ahead
			}
			return s.fetchColumn(a, onlyFirst, maxBytes)
		}
	}
	if config.Keeps != nil && config.Keeps(a.Key) {
		return s.kept(id, fetch(math.MaxInt))
	} else if config.KeepsIfSmall == nil || !config.KeepsIfSmall(a.Key) {
		return nil
	}
	s.origin = fromSource
	c, inMemory := s.folder.cacheOf(id).get(cachedColumn{s.id, id})
	if !inMemory && (ahead != nil || s.needsMostValues(asked, test)) {
		c = s.remembered(id, fetch(smallBytes))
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

// rootColumns reads ahead the attributes of traces that may stay in memory, by key, while together they are small. They
// are what runs are compared by. One that fails is left for the question that needs it, so that it does not hold up the text.
func (s *scan) rootColumns(source TextSource) map[string]*column.Column {
	const mostKeys = 32
	config := &s.folder.config
	keys, _ := source.RootKeys(s.ctx, s.span(), func(key string) bool {
		return !config.Holds(key) && (config.Keeps != nil && config.Keeps(key) || config.KeepsIfSmall != nil && config.KeepsIfSmall(key))
	})
	columns, room := map[string]*column.Column{}, smallBytes
	for _, key := range keys[:min(len(keys), mostKeys)] {
		own := s.part.scanUnused(s.ctx, source)
		if c := own.fetchColumn(query.Attribute{Key: key, On: query.Own}, true, room); own.done() == nil && c != tooLarge {
			columns[key], room = c, room-c.Bytes()
		}
	}
	return columns
}
