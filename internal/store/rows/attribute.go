package rows

import (
	"slices"
	"strings"

	"spangraph/internal/query"
	"spangraph/internal/store/rows/column"
)

// heldValues gives a code for each row's query.GroupValue of an attribute, and the rows for which only the Source knows it.
func (s *scan) heldValues(subject query.Subject, a query.Attribute, rows []uint32) (codes []uint32, values dictionary, unknown []uint32) {
	spans := rows
	if subject == query.Traces || a.On == query.Root {
		spans = s.codes(s.column(firstSpans), s.tracesOf(subject, rows))
	}
	config := &s.folder.config
	switch {
	case config.Partial && !config.Holds(a.Key):
		if config.Keeps == nil || !config.Keeps(a.Key) {
			return s.codes(noColumn, rows), noColumn, rows
		}
		c := s.keptColumn(a)
		return s.codes(c, spans), c, nil
	case a.On == query.Resource:
		c := s.column(resources)
		values, omitted := valuesInResources(c, a.Key)
		codes = s.codes(c, spans)
		return codes, values, s.rowsWithCodes(rows, codes, omitted)
	}
	c, omitted := s.column(attributeColumn(a.Key)), s.column(omittedKeys)
	if lacking := listsWithKey(omitted, a.Key); lacking != nil {
		unknown = s.rowsWithCodes(rows, s.codes(omitted, spans), lacking)
	}
	return s.codes(c, spans), c, unknown
}

// mayLack reports whether the Source may have to be asked for an attribute.
func (s *scan) mayLack(a query.Attribute) bool {
	if !s.folder.config.Holds(a.Key) {
		return true
	} else if a.On == query.Resource {
		_, omitted := valuesInResources(s.column(resources), a.Key)
		return omitted != nil
	}
	return listsWithKey(s.column(omittedKeys), a.Key) != nil
}

func (s *scan) rowsWithCodes(rows, codes []uint32, marked []bool) []uint32 {
	if marked == nil {
		return nil
	}
	return s.keep(rows, func(i int) bool { return marked[codes[i]] })
}

func mark(marked []bool, code, codes int) []bool {
	if marked == nil {
		marked = make([]bool, codes)
	}
	marked[code] = true
	return marked
}

func listsWithKey(lists *column.Column, key string) (marked []bool) {
	for code := range lists.Len() {
		if list := lists.At(uint32(code)); strings.Contains(list, key) && slices.Contains(query.Group(list).Values(), key) {
			marked = mark(marked, code, lists.Len())
		}
	}
	return marked
}

func valuesInResources(all *column.Column, key string) (values textList, omitted []bool) {
	values = make(textList, all.Len())
	for code := range values {
		if text := all.At(uint32(code)); strings.Contains(text, key) {
			for pair := range slices.Chunk(query.Group(text).Values(), 2) {
				if pair[0] == key && pair[1] == "" {
					omitted = mark(omitted, code, len(values))
				} else if pair[0] == key {
					values[code] = pair[1]
				}
			}
		}
	}
	return values, omitted
}

func (s *scan) withAttribute(subject query.Subject, test query.AttributeTest, rows []uint32) []uint32 {
	codes, values, unknown := s.heldValues(subject, test.Of(), rows)
	passes := byCode(values, func(text string) bool { return test.Passes(query.ValueOf(text)) })
	loaded := s.matchingAtSource(subject, test, unknown)
	return s.keep(rows, func(i int) bool {
		if len(loaded) > 0 && loaded[0] == rows[i] {
			loaded = loaded[1:]
			return true
		}
		return passes(codes[i])
	})
}

// byCode works something out once for each text of a dictionary that it is asked for.
func byCode[T any](d dictionary, of func(text string) T) func(code uint32) T {
	results, known := make([]T, d.Len()), make([]bool, d.Len())
	return func(code uint32) T {
		if !known[code] {
			results[code], known[code] = of(d.At(code)), true
		}
		return results[code]
	}
}

// attribute gives a code for each row's query.GroupValue.
func (s *scan) attribute(subject query.Subject, a query.Attribute, rows []uint32) ([]uint32, dictionary) {
	codes, held, unknown := s.heldValues(subject, a, rows)
	if len(unknown) == 0 {
		return codes, held
	}
	var loaded column.TextList
	s.visitAtSource(subject, query.HasAttribute{Attribute: a}, unknown, func(row uint32, of query.Row) {
		loaded.Add(row, query.GroupValue(of.Attribute(a)))
	})
	for i, row := range loaded.Rows {
		at, _ := slices.BinarySearch(rows, row)
		codes[at] = uint32(held.Len()) + loaded.Places[i]
	}
	return codes, extended{held, loaded.Distinct}
}

// extended is a dictionary with more texts at its end.
type extended struct {
	dictionary
	more []string
}

func (e extended) Len() int { return e.dictionary.Len() + len(e.more) }

func (e extended) At(code uint32) string {
	if first := uint32(e.dictionary.Len()); code >= first {
		return e.more[code-first]
	}
	return e.dictionary.At(code)
}
