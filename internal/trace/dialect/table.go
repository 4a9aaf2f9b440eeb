package dialect

import (
	"slices"
	"strings"

	"spangraph/internal/trace"
)

// maxKeys bounds the keys that a set reads, so that those of a span fit in a few words.
const maxKeys = 768

type keyID uint16

type keySet [maxKeys / 64]uint64

func (s *keySet) add(id keyID)      { s[id/64] |= 1 << (id % 64) }
func (s *keySet) has(id keyID) bool { return s[id/64]&(1<<(id%64)) != 0 }

// source is a key of a dialect, taken apart.
type source struct {
	id         keyID
	inDocument bool
	name, path string
}

func attributeOf(key string) string {
	name, _, _ := strings.Cut(key, "#")
	return name
}

// attributeOf takes the owner's cost attributes as they are, since they have no paths.
func (s *Set) attributeOf(d *Dialect, key string) string {
	if d == s.settings {
		return key
	}
	return attributeOf(key)
}

func (s *Set) sourceOf(key string) source {
	if id, known := s.ids[key]; known {
		return source{id: id, name: key}
	}
	name, path, inDocument := strings.Cut(key, "#")
	return source{s.ids[name], inDocument, name, path}
}

// Table joins the dialects that a span matches with plain OpenTelemetry. A span can match several, as
// when a span processor adds one convention's keys to another's. It is a trace.Dialect.
type Table struct {
	set      *Set
	dialects []*Dialect // the first gives the name; the last is plain OpenTelemetry
	fields   [fieldCount][]source
	kinds    []kindSource
	classes  classes

	Habits           Habits
	Placeholders     []string
	cacheApartAt     []string
	firstTokenEvents []string
}

type kindSource struct {
	source
	Kinds
}

// Of gives the table that read a span.
func Of(span *trace.Span) *Table { return span.Dialect.(*Table) }

func (s *Set) newTable(matched []*Dialect) *Table {
	t := &Table{set: s, dialects: append(matched, openTelemetry)}
	for _, d := range slices.Concat([]*Dialect{s.settings}, t.dialects) {
		t.addKeys(d.Keys)
		for _, kinds := range d.Kinds {
			t.kinds = append(t.kinds, kindSource{s.sourceOf(kinds.Key), kinds})
		}
		t.classes.add(d, true)
		t.Habits |= d.Habits
		t.Placeholders, t.cacheApartAt = append(t.Placeholders, d.Placeholders...), append(t.cacheApartAt, d.CacheApartAt...)
		t.firstTokenEvents = append(t.firstTokenEvents, d.FirstTokenEvents...)
	}
	for _, d := range t.dialects {
		t.addKeys(d.Fallbacks)
	}
	for _, d := range s.dialects {
		t.classes.content.addNamespaced(d.Content)
	}
	return t
}

func (t *Table) addKeys(keys map[Field][]string) {
	for field, names := range keys {
		for _, name := range names {
			t.fields[field] = append(t.fields[field], t.set.sourceOf(name))
		}
	}
}

// Name implements trace.Dialect.
func (t *Table) Name() string { return t.dialects[0].Name }

// Content gives the keys that hold content on these spans.
func (t *Table) Content() *ContentKeys { return &t.classes.content }

// Keys lists, in order of precedence, the attributes that hold nothing but these fields.
func (t *Table) Keys(fields ...Field) (names []string) {
	for _, field := range fields {
		for _, from := range t.fields[field] {
			if !from.inDocument {
				names = append(names, from.name)
			}
		}
	}
	return names
}

// Affects is Set.Affects for these spans alone.
func (t *Table) Affects(key string) bool {
	return t.classes.affects(key)
}

// Reads reports whether any fact of some span can depend on an attribute.
func (t *Table) Reads(key string) bool {
	_, known := t.set.ids[key]
	return known || t.Affects(key)
}
