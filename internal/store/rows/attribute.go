package rows

import (
	"slices"
	"strings"

	"spangraph/internal/query"
	"spangraph/internal/store/rows/column"
)

// attribute gives a code for each row's query.GroupValue.
func (s *scan) attribute(subject query.Subject, a query.Attribute, rows []uint32) ([]uint32, dictionary) {
	return s.attributeFor(subject, a, rows, nil)
}

// Values that come from the Source can be large, so a test keeps only its verdict on them. Neither is JSON.
const passed, failed = "passed", "failed"

func (s *scan) withAttribute(subject query.Subject, test query.AttributeTest, rows []uint32) []uint32 {
	codes, values := s.attributeFor(subject, test.Of(), rows, test)
	passes := byCode(values, func(text string) bool { return text == passed || text != failed && test.Passes(query.ValueOf(text)) })
	return s.keep(rows, func(i int) bool { return passes(codes[i]) })
}

// attributeFor is attribute for a test, unless that is nil.
func (s *scan) attributeFor(subject query.Subject, a query.Attribute, rows []uint32, test query.AttributeTest) ([]uint32, dictionary) {
	if a.On == query.Inherited {
		return s.inherited(subject, a.Key, rows, test)
	} else if subject == query.Traces || a.On == query.Root {
		rows = s.codes(s.column(firstSpans), s.tracesOf(subject, rows))
	}
	if a.On == query.Root {
		a.On = query.Own
	}
	return s.spanValues(a, rows, test)
}

// spanValues reads an attribute of some ascending spans, which may repeat, or of their resources.
func (s *scan) spanValues(a query.Attribute, spans []uint32, test query.AttributeTest) ([]uint32, dictionary) {
	codes, held, unknown := s.heldValues(a, spans, test)
	if len(unknown) == 0 {
		return codes, held
	}
	wanted, textOf := query.AttributeTest(query.HasAttribute{Attribute: a}), query.GroupValue
	if test != nil {
		textOf = func(value any) string { return map[bool]string{true: passed, false: failed}[test.Passes(value)] }
		if test.Of() == a {
			wanted = test
		}
	}
	var loaded column.TextList
	s.valuesAtSource(slices.Compact(s.tracesOf(query.Spans, unknown)), s.areFirst(unknown), wanted, func(span uint32, value any) {
		if _, asked := slices.BinarySearch(unknown, span); asked && len(query.Elements(value)) > 0 {
			loaded.Add(span, textOf(value))
		}
	})
	for i, span := range loaded.Rows {
		for at, _ := slices.BinarySearch(spans, span); at < len(spans) && spans[at] == span; at++ {
			codes[at] = uint32(held.Len()) + loaded.Places[i]
		}
	}
	return codes, extended{held, textList(loaded.Distinct)}
}

// heldValues also lists the spans for which only the Source knows the value.
func (s *scan) heldValues(a query.Attribute, spans []uint32, test query.AttributeTest) (codes []uint32, values dictionary, unknown []uint32) {
	config := &s.folder.config
	switch {
	case config.Partial && !config.Holds(a.Key):
		if codes, c := s.keptValues(a, spans, test); c != nil {
			return codes, c, nil
		}
		return s.codes(noColumn, spans), noColumn, spans
	case a.On == query.Resource:
		c := s.column(resources)
		values, omitted := valuesInResources(c, a.Key)
		codes = s.codes(c, spans)
		return codes, values, s.rowsWithCodes(spans, codes, omitted)
	}
	c, omitted := s.column(attributeColumn(a.Key)), s.column(omittedKeys)
	if lacking := listsWithKey(omitted, a.Key); lacking != nil {
		unknown = s.rowsWithCodes(spans, s.codes(omitted, spans), lacking)
	}
	return s.codes(c, spans), c, unknown
}

// mayLack reports whether the Source may have to be asked for an attribute.
func (s *scan) mayLack(a query.Attribute) bool {
	switch {
	case !s.folder.config.Holds(a.Key):
		return true
	case a.On == query.Inherited:
		return s.mayLack(query.Attribute{Key: a.Key, On: query.Own}) || s.mayLack(query.Attribute{Key: a.Key, On: query.Resource})
	case a.On == query.Resource:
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

// extended is a dictionary with more texts at its end.
type extended struct {
	dictionary
	more dictionary
}

func (e extended) Len() int { return e.dictionary.Len() + e.more.Len() }

func (e extended) At(code uint32) string {
	if first := uint32(e.dictionary.Len()); code >= first {
		return e.more.At(code - first)
	}
	return e.dictionary.At(code)
}
