package dialect

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"spangraph/internal/trace"
)

// maxMatches bounds the dialects that read one span, and so the tables that senders can have built.
const maxMatches = 3

// Set is an ordered list of dialects. It is a trace.Dialects, and safe for concurrent use.
type Set struct {
	dialects []*Dialect
	settings *Dialect // what the owner's flags add to every span
	version  string

	ids       map[string]keyID  // of every key that some dialect reads
	byKey     [][]placedMark    // the marks that have a key, by its id
	byScope   [256][]placedMark // the others that have a scope, by its first byte
	byName    []placedMark
	tokenLike keySet
	classes   classes

	mutex  sync.RWMutex
	tables map[matches]*Table
}

type placedMark struct {
	Mark
	place int
}

// matches are the places in the list of the dialects that a span matches, plus one, ascending. The rest is 0.
type matches [maxMatches]int

func (m *matches) add(place int) {
	for i, next := 0, place+1; i < maxMatches && next != 0 && m[i] != next; i++ {
		if m[i] == 0 || next < m[i] {
			m[i], next = next, m[i]
		}
	}
}

// Builtin has the built-in dialects alone.
var Builtin = New(nil, nil)

// New puts an owner's dialects before the built-in ones. Under the cost attributes an application reports
// its own charge in US dollars, on any span.
func New(own []*Dialect, costAttributes []string) *Set {
	s := &Set{
		dialects: slices.Concat(own, builtin), settings: &Dialect{Keys: map[Field][]string{Cost: costAttributes}},
		ids: map[string]keyID{}, tables: map[matches]*Table{},
	}
	for _, d := range s.withStandard() {
		for _, name := range d.readKeys(true) {
			if _, known := s.ids[name]; !known {
				s.ids[name] = keyID(len(s.ids))
			}
			if SpelledLikeInputTokens(name) {
				s.tokenLike.add(s.ids[name])
			}
		}
		s.classes.add(d, false)
	}
	s.byKey = make([][]placedMark, len(s.ids))
	for place, d := range s.dialects {
		for _, mark := range d.Marks {
			list := &s.byName
			if mark.Key != "" {
				list = &s.byKey[s.ids[mark.Key]]
			} else if mark.Scope != "" && mark.Scope != "*" {
				list = &s.byScope[mark.Scope[0]]
			}
			*list = append(*list, placedMark{mark, place})
		}
	}
	digest := sha256.New()
	for _, d := range append(slices.Clip(own), s.settings) {
		_, _ = fmt.Fprintf(digest, "%#v", *d) // a hash never fails to write
	}
	s.version = fmt.Sprintf("%x", digest.Sum(nil)[:8])
	return s
}

// In gives the set that the rules read by.
func In(rules trace.Rules) *Set { return rules.Dialects.(*Set) }

func (s *Set) withStandard() []*Dialect {
	return slices.Concat(s.dialects, []*Dialect{s.settings, openTelemetry})
}

// All lists the dialects in order. The last is plain OpenTelemetry, which takes the spans that match no other.
func (s *Set) All() []*Dialect { return append(slices.Clip(s.dialects), openTelemetry) }

// Version implements trace.Dialects.
func (s *Set) Version() string { return s.version }

// Read implements trace.Dialects.
func (s *Set) Read(record *trace.Record, events []trace.Event, into *trace.Facts) {
	r := s.begin(record)
	r.Facts, r.events = into, events
	r.read()
	r.release()
}

var readings = sync.Pool{New: func() any { return &Reading{places: new([maxKeys]keyID)} }}

func (r *Reading) release() {
	clear(r.values)
	*r = Reading{places: r.places, values: r.values[:0]}
	readings.Put(r)
}

// TableFor gives the table that reads a span.
func (s *Set) TableFor(record *trace.Record) *Table {
	r := s.begin(record)
	defer r.release()
	return r.table
}

// begin goes through the attributes once, so that no rule hashes a key which the span lacks.
func (s *Set) begin(record *trace.Record) *Reading {
	var found matches
	r := readings.Get().(*Reading)
	r.Record = record
	for name, value := range record.Attributes {
		id, known := s.ids[name]
		if known {
			r.present.add(id)
			r.places[id], r.values = keyID(len(r.values)), append(r.values, value)
			for i := range s.byKey[id] {
				if mark := &s.byKey[id][i]; value != nil && (mark.Value == "" || trace.AsText(single(value)) == mark.Value) && mark.fits(record) {
					found.add(mark.place)
				}
			}
		}
		if !known && !r.annotated {
			_, _, field := Annotation(name)
			r.annotated = field != ""
		}
		if tokenLike := known && s.tokenLike.has(id) || !known && SpelledLikeInputTokens(name); tokenLike && isCount(value) &&
			(r.tokenKey == "" || name < r.tokenKey) {
			r.tokenKey = name
		}
	}
	if scope := record.Scope.Name; scope != "" {
		found.addFitting(s.byScope[scope[0]], record)
	}
	found.addFitting(s.byName, record)
	r.table = s.tableOf(found)
	return r
}

func (m *matches) addFitting(marks []placedMark, record *trace.Record) {
	for i := range marks {
		if marks[i].fits(record) {
			m.add(marks[i].place)
		}
	}
}

func (m *Mark) fits(record *trace.Record) bool {
	return (m.Scope == "" || matchesPattern(m.Scope, record.Scope.Name)) && (m.Name == "" || matchesPattern(m.Name, record.Name))
}

func matchesPattern(pattern, text string) bool {
	if last := len(pattern) - 1; pattern[last] == '*' {
		return strings.HasPrefix(text, pattern[:last])
	}
	return text == pattern
}

func (s *Set) tableOf(found matches) *Table {
	s.mutex.RLock()
	table := s.tables[found]
	s.mutex.RUnlock()
	if table != nil {
		return table
	}
	var dialects []*Dialect
	for _, place := range found {
		if place > 0 {
			dialects = append(dialects, s.dialects[place-1])
		}
	}
	table = s.newTable(dialects)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.tables[found] = table
	return table
}

// Plain is the table of the spans that are plain OpenTelemetry.
func (s *Set) Plain() *Table { return s.tableOf(matches{}) }

// ForeignMarks lists the marks of all dialects but Agent Builder's, whose keys are OpenTelemetry's.
func (s *Set) ForeignMarks() (marks []Mark) {
	for _, d := range s.dialects {
		if d != agentBuilder {
			marks = append(marks, d.Marks...)
		}
	}
	return marks
}

// Sources lists, sorted, the attributes that some dialect reads the fields from: those that are nothing but the
// field, and those that hold it somewhere within.
func (s *Set) Sources(fields ...Field) (whole, within []string) {
	for _, d := range s.withStandard() {
		for _, field := range fields {
			for _, key := range slices.Concat(d.Keys[field], d.Fallbacks[field], d.Takes[field]) {
				if name := s.attributeOf(d, key); name == key {
					whole = append(whole, name)
				} else {
					within = append(within, name)
				}
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(whole))), slices.Compact(slices.Sorted(slices.Values(within)))
}

// FigureKeys lists the keys for which Affects holds, but for those that are only spelled like a count.
func (s *Set) FigureKeys() []string { return slices.Sorted(maps.Keys(s.classes.figures.exact)) }

// Affects reports whether the figures of some span can depend on an attribute. They are the same when
// records hold only those.
func (s *Set) Affects(key string) bool {
	return s.classes.affects(key)
}

// TellsOfCaching is false for an emitter whose calls look uncached whether they are or not.
func (s *Set) TellsOfCaching(name string) bool {
	return !slices.ContainsFunc(s.dialects, func(d *Dialect) bool { return d.Name == name && slices.Contains(d.Lacks, factCache) })
}
