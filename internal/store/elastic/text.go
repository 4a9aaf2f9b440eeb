package elastic

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"

	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
)

// maxPattern is the longest regular expression that Elasticsearch takes.
const maxPattern = 1000

// textWitness matches the documents in whose content the needle may occur. Long values are not
// indexed, so each field is read from _source through a runtime field of the same name.
func (v *view) textWitness(ctx context.Context, needle string) (w witness, err error) {
	pattern := patternFor(content.Fold(needle))
	if w.spans, w.spanRuntime, err = v.textClause(ctx, v.traces, pattern); err != nil {
		return w, err
	}
	w.events, w.eventRuntime, err = v.textClause(ctx, v.logs, pattern)
	return w, err
}

func (v *view) textClause(ctx context.Context, in streams, pattern string) (clause, runtime object, err error) {
	m, fields, err := v.allFields(ctx, in)
	if err != nil {
		return nil, nil, err
	}
	fields = slices.DeleteFunc(fields, func(field string) bool {
		return !isSearched(field, func(key string) bool { return content.IsSearchedKey(v.dialects.Content(), key) })
	})
	const maxClauses = 400 // Elasticsearch may allow as few as 1,024 in a query
	if len(fields) > maxClauses {
		return allOf(), nil, nil
	}
	// The rest of an application's own log records is withheld from more tokens than content is. If it
	// were searched, the work of loading a trace would tell that the needle is there.
	var anywhere, inMessages, isMessage []object
	runtime = object{}
	for _, field := range fields {
		clause := m.holding(field) // an object, whose leaves have no known paths
		if m.faithful(field) {
			runtime[field] = object{"type": "keyword"}
			clause = object{"regexp": object{field: object{"value": pattern, "flags": "NONE"}}}
		}
		if isSearched(field, content.IsMessageField) {
			inMessages = append(inMessages, clause)
		} else {
			anywhere = append(anywhere, clause)
		}
	}
	if len(inMessages) > 0 {
		for _, field := range []string{eventNameField, attributePrefix + trace.EventNameKey} {
			runtime[field] = object{"type": "keyword"}
			isMessage = append(isMessage, terms(field, content.MessageEvents()...))
		}
		anywhere = append(anywhere, allOf(anyOf(isMessage...), anyOf(inMessages...)))
	}
	return anyOf(anywhere...), runtime, nil
}

// isSearched reports whether the field is the body of a log record, or under a key that passes the test.
// Elasticsearch splits an object that was sent to a text field into leaves.
func isSearched(field string, test func(key string) bool) bool {
	key, isAttribute := strings.CutPrefix(field, attributePrefix)
	for ; isAttribute && key != ""; key = key[:max(strings.LastIndexByte(key, '.'), 0)] {
		if test(key) {
			return true
		}
	}
	return !isAttribute
}

// patternFor matches any text that holds the folded needle in any case, as it is or escaped as JSON
// any number of times. Of a long needle it matches the beginning.
func patternFor(folded string) string {
	const anything = ".*"
	pattern, previous := anything, rune(-1)
	for _, r := range folded {
		spellings := spellingsOf(r)
		if folds().pairs[[2]rune{previous, r}] { // one letter, such as ß, can stand for both
			spellings += "?"
		}
		if len(pattern)+len(spellings)+len(anything) > maxPattern {
			break
		}
		pattern, previous = pattern+spellings, r
	}
	return pattern + anything
}

var shortEscapes = map[rune]string{'"': `\"`, '/': "/", '\n': "n", '\r': "r", '\t': "t", '\b': "b", '\f': "f"}

func spellingsOf(folded rune) string {
	var class strings.Builder
	var escapes []string
	for _, r := range append([]rune{folded}, folds().sources[folded]...) {
		alphanumeric := unicode.IsLetter(r) || unicode.IsDigit(r)
		if !alphanumeric {
			class.WriteByte('\\')
		}
		class.WriteRune(r)
		if alphanumeric && r <= unicode.MaxASCII { // no encoder escapes these
			continue
		}
		var units []string
		for _, unit := range utf16.Encode([]rune{r}) {
			units = append(units, "u"+anyCaseHex.Replace(fmt.Sprintf("%04x", unit)))
		}
		escapes = append(escapes, strings.Join(units, `\\+`))
	}
	if short := shortEscapes[folded]; short != "" {
		escapes = append(escapes, short)
	}
	literal := "[" + class.String() + "]"
	if folded == '\\' {
		literal += "+"
	}
	if len(escapes) == 0 {
		return literal
	}
	return "(" + literal + `|\\+(` + strings.Join(escapes, "|") + "))"
}

var anyCaseHex = strings.NewReplacer("a", "[aA]", "b", "[bB]", "c", "[cC]", "d", "[dD]", "e", "[eE]", "f", "[fF]")

// foldTable is case folding in reverse.
type foldTable struct {
	sources map[rune][]rune  // the other characters whose folded form holds this one
	pairs   map[[2]rune]bool // neighbours within the folded form of one character
}

var folds = sync.OnceValue(func() foldTable {
	table := foldTable{sources: map[rune][]rune{}, pairs: map[[2]rune]bool{}}
	const lastCased = 0x1FFFF
	for r := range rune(lastCased) {
		if unicode.SimpleFold(r) == r && !unicode.In(r, unicode.Lower, unicode.Upper, unicode.Title) {
			continue
		}
		folded := []rune(content.Fold(string(r)))
		for i, part := range folded {
			if part != r && !slices.Contains(table.sources[part], r) {
				table.sources[part] = append(table.sources[part], r)
			}
			if i > 0 {
				table.pairs[[2]rune{folded[i-1], part}] = true
			}
		}
	}
	return table
})
