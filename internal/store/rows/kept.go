package rows

import (
	"fmt"
	"math"
	"slices"

	"spangraph/internal/query"
	"spangraph/internal/store/rows/column"
)

// Keeping says what may stay in memory of an attribute that is not held.
type Keeping uint8

// The kinds of Keeping.
const (
	KeepNothing Keeping = iota
	KeepIfSmall         // for what may be content, and of any size
	KeepAll
)

// smallBytes bounds the distinct values that a segment keeps of an attribute that may be content.
const smallBytes = 1 << 20

// keptValues gives codes for the query.GroupValue of an attribute that is not held, if that may stay in memory. Else it gives no column.
func (s *scan) keptValues(a query.Attribute, spans []uint32, test query.AttributeTest) ([]uint32, *column.Column) {
	onlyFirst := s.areFirst(spans)
	c := s.keptColumn(a, onlyFirst, func() bool { return s.needsMostValues(spans, test) })
	if c == nil || c == tooLarge {
		return nil, nil
	} else if onlyFirst {
		return s.codes(c, s.tracesOf(query.Spans, spans)), c
	}
	return s.codes(c, spans), c
}

// keptColumn is what fetchColumn gives. That of an attribute that may be content is fetched only if it is worth it.
func (s *scan) keptColumn(a query.Attribute, onlyFirst bool, worthFetching func() bool) *column.Column {
	keeping, id := s.folder.config.Keeps(a.Key), columnID{query.Spans, keptFamily, fmt.Sprintln(a.On, onlyFirst, a.Key)}
	if s.origin = max(s.origin, fromKept); keeping != KeepAll {
		s.origin = fromSource
	}
	if roots := s.rootValues.Load(); roots != nil && onlyFirst && a.On == query.Own && roots.columns[a.Key] != nil {
		return roots.columns[a.Key]
	}
	switch keeping {
	case KeepAll:
		return s.kept(id, func() *column.Column { return s.fetchColumn(a, onlyFirst, math.MaxInt) })
	case KeepIfSmall:
		if c, inMemory := s.inMemory(id); inMemory || !worthFetching() {
			return c
		}
		return s.remembered(id, func() *column.Column { return s.fetchColumn(a, onlyFirst, smallBytes) })
	default:
		return nil
	}
}

// needsMostValues is false for few traces, and for a test by which the Source can pass over most spans.
func (s *scan) needsMostValues(asked []uint32, test query.AttributeTest) bool {
	_, ofPresence := test.(query.HasAttribute)
	return (test == nil || ofPresence) && len(slices.Compact(s.tracesOf(query.Spans, asked))) >= s.Traces/4
}

// tooLarge is remembered in place of a column, so that it is not fetched whole again.
var tooLarge = new(column.Column)

// fetchColumn has a row for each span, or for each trace with the value of its first span.
func (s *scan) fetchColumn(a query.Attribute, onlyFirst bool, maxBytes int) *column.Column {
	var values column.TextList
	var bytes int
	first, traceOf, size := s.column(firstSpans), s.column(tracesOfSpans), s.Spans
	if onlyFirst {
		size = s.Traces
	}
	s.valuesAtSource(s.allRows(query.Traces), onlyFirst, query.HasAttribute{Attribute: a}, func(span uint32, value any) {
		row := span
		if onlyFirst {
			row = traceOf.Code(span)
		}
		if before := len(values.Distinct); bytes <= maxBytes && (!onlyFirst || first.Code(row) == span) {
			if values.Add(row, query.GroupValue(value)); len(values.Distinct) > before {
				bytes += len(values.Distinct[before])
			}
		}
	})
	if bytes > maxBytes {
		return tooLarge
	}
	return values.Pack(size)
}

// keptRoots has the attributes of a segment's traces that were read ahead, by key. They are what runs are compared by.
type keptRoots struct {
	columns map[string]*column.Column
	weight  int64
	failed  bool
}

// readRoots reads those that may stay in memory, while together they are small. What fails is left for
// RetryAhead or the question that needs it, so that it does not hold up the text.
func (s *scan) readRoots(source AheadSource) *keptRoots {
	const mostKeys = 32
	config, roots := &s.folder.config, &keptRoots{columns: map[string]*column.Column{}}
	keys, err := source.RootKeys(s.ctx, s.span(), func(key string) bool { return !config.Holds(key) && config.Keeps(key) != KeepNothing })
	for _, key := range keys[:min(len(keys), mostKeys)] {
		own := s.scanUnused(s.ctx, source)
		c := own.fetchColumn(query.Attribute{Key: key, On: query.Own}, true, smallBytes-int(roots.weight))
		if failure := own.done(); failure != nil {
			err = failure
		} else if c != tooLarge {
			roots.columns[key], roots.weight = c, roots.weight+int64(c.Bytes())
		}
	}
	if roots.failed = err != nil; roots.failed {
		config.Logger.Debug("attributes could not be read ahead", "error", err)
	}
	return roots
}
