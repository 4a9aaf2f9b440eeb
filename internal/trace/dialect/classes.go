package dialect

import (
	"maps"
	"slices"
	"strings"
	"unicode"
)

// Class says what an attribute is known to hold.
type Class uint8

// The classes.
const (
	ClassUnknown   Class = iota
	ClassStructure       // what ran, where, for how long and with how many tokens; never what was said or to whom
	ClassContent
	ClassIdentity
	ClassMixed // known to hold content or identity somewhere, and so never safe to show
)

// classes sorts the keys of some dialects.
type classes struct {
	content                      ContentKeys
	structure, identity, figures keyList
	mixed                        keyList
}

// keyList holds keys, some of which have a * for any text.
type keyList struct {
	exact    map[string]bool
	patterns [][2]string
}

func (l *keyList) add(keys ...string) {
	if l.exact == nil {
		l.exact = map[string]bool{}
	}
	for _, key := range keys {
		if before, after, isPattern := strings.Cut(key, "*"); isPattern {
			l.patterns = append(l.patterns, [2]string{before, after})
		} else {
			l.exact[key] = true
		}
	}
}

func (l *keyList) has(key string) bool {
	return l.exact[key] || slices.ContainsFunc(l.patterns, func(ends [2]string) bool {
		return strings.HasPrefix(key, ends[0]) && strings.HasSuffix(key[len(ends[0]):], ends[1])
	})
}

// IsBare reports whether a key is one plain word, such as "input", which any program may use for anything.
func IsBare(key string) bool {
	return !strings.ContainsFunc(key, func(c rune) bool { return !unicode.IsLetter(c) })
}

// add takes in a dialect's keys. Away from the emitter's own spans, a bare key could mean anything.
func (c *classes) add(d *Dialect, onOwnSpans bool) {
	c.figures.add(d.readKeys(false)...)
	note := func(class Class, keys ...string) {
		for _, key := range keys {
			switch bare := !onOwnSpans && IsBare(key); {
			case bare && class != ClassStructure:
				c.mixed.add(key)
			case bare:
			case class == ClassStructure:
				c.structure.add(key)
			case class == ClassIdentity:
				c.identity.add(key)
			}
		}
	}
	note(ClassStructure, d.Structure...)
	note(ClassIdentity, d.Identity...)
	for _, kinds := range d.Kinds {
		if name := strings.TrimSuffix(kinds.Key, "#"); name != "" && name == attributeOf(name) {
			note(ClassStructure, name)
		}
	}
	for _, table := range []map[Field][]string{d.Keys, d.Fallbacks} {
		for field, keys := range table {
			for _, key := range keys {
				if name := strings.TrimSuffix(key, "#"); name == attributeOf(name) && field.class() != ClassUnknown {
					note(field.class(), name)
				}
			}
		}
	}
	c.content.add(d.Content)
	for _, key := range d.Content {
		if note(ClassContent, key.Key); key.Use == EventField { // an application's own "message" could say anything
			c.mixed.add(key.Key)
		}
	}
}

func (c *classes) affects(key string) bool {
	return c.figures.has(key) || SpelledLikeInputTokens(key) || affectsScores(key)
}

func (c *classes) of(key string) Class {
	if class := annotationClass(key); class != ClassUnknown {
		return class
	}
	content, _ := c.content.Find(key)
	switch {
	case c.mixed.has(key), content != nil && (c.mixed.has(content.Key) || c.identity.has(key)):
		return ClassMixed
	case content != nil:
		return ClassContent
	case c.identity.has(key):
		return ClassIdentity
	case c.structure.has(key):
		return ClassStructure
	}
	return ClassUnknown
}

// ClassOf says what a key holds on any span, and on resources.
func (s *Set) ClassOf(key string) Class { return s.classes.of(key) }

// ClassOf says what a key holds on these spans and their events.
func (t *Table) ClassOf(key string) Class {
	if IsBare(key) {
		return t.classes.of(key)
	}
	return t.set.ClassOf(key)
}

// Content gives the keys that hold content on any span.
func (s *Set) Content() *ContentKeys { return &s.classes.content }

// SecretKeys lists the keys that are known to hold content or identity, without those below them.
func (s *Set) SecretKeys() []string {
	return slices.AppendSeq(slices.Collect(maps.Keys(s.classes.content.byName)), maps.Keys(s.classes.identity.exact))
}

// readKeys lists the attributes that reading a span looks at.
func (d *Dialect) readKeys(withDetails bool) []string {
	names := slices.Clone(d.Reads)
	add := func(key string) {
		if d.Name != "" { // the owner's cost attributes have no paths
			key = attributeOf(key)
		}
		if key != "" {
			names = append(names, key)
		}
	}
	for _, mark := range d.Marks {
		add(mark.Key)
	}
	for _, kinds := range d.Kinds {
		add(kinds.Key)
	}
	for field := range fieldCount {
		for _, key := range slices.Concat(d.Keys[field], d.Fallbacks[field]) {
			if withDetails || !field.isDetail(key) {
				add(key)
			}
		}
	}
	return names
}

// UnreadContent lists patterns, in which * stands for any text, of keys that hold content and that no fact is read from.
// A pattern also covers the keys below those that it matches.
func (s *Set) UnreadContent() (patterns []string) {
	needed := slices.AppendSeq(slices.Collect(maps.Keys(s.ids)), maps.Keys(s.classes.structure.exact))
	for _, d := range s.withStandard() {
		for _, key := range d.Content {
			holdsNeeded := slices.ContainsFunc(needed, func(other string) bool { return strings.HasPrefix(other+".", key.Key+".") })
			if IsBare(key.Key) || key.Use == EventField {
				continue
			}
			if !holdsNeeded {
				patterns = append(patterns, key.Key)
			} else if key.Spread == Indexed {
				patterns = append(patterns, key.Key+".*.content")
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(patterns)))
}

// DetailKeys gives the attributes that no figure depends on, and that hold these fields within a document. With
// each come words of which the document must then hold one.
func (s *Set) DetailKeys(fields ...Field) map[string][]string {
	words := map[string][]string{}
	for _, d := range s.withStandard() {
		for _, field := range fields {
			for _, key := range slices.Concat(d.Keys[field], d.Fallbacks[field]) {
				if name := attributeOf(key); !s.Affects(name) {
					words[name] = append(words[name], key[strings.LastIndexAny(key, ".#")+1:])
				}
			}
		}
	}
	return words
}

// DetailEvents lists the names of the events that a call's finish reason or first token is read from.
func (s *Set) DetailEvents() []string {
	names := []string{ChoiceEvent}
	for _, d := range s.withStandard() {
		names = append(names, d.FirstTokenEvents...)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
