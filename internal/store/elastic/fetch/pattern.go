package fetch

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"

	"spangraph/internal/trace/content"
)

// patternLength gives the most for a pattern that is sought in some fields. Elasticsearch builds an automaton for each
// field, which grows faster than the pattern. A long phrase in a few hundred fields fills a heap of 2 GB.
func patternLength(fields int) int {
	const least, inAll, allowed = 130, 5000, 1000
	return min(max(inAll/max(fields, 1), least), allowed)
}

// patternFor matches any text that holds the folded needle in any case, as it is or escaped as JSON
// any number of times. Of a long needle it matches the longest stretch that fits.
func patternFor(folded string, maxLength int) string {
	const anything = ".*"
	var stretch, best []string
	length, previous := 2*len(anything), rune(-1)
	for _, r := range folded {
		spellings := spellingsOf(r)
		if r == ' ' {
			spellings = blanks
		}
		if folds().pairs[[2]rune{previous, r}] { // one letter, such as ß, can stand for both
			spellings += "?"
		}
		for stretch, length, previous = append(stretch, spellings), length+len(spellings), r; length > maxLength; stretch = stretch[1:] {
			length -= len(stretch[0])
		}
		if len(stretch) > len(best) {
			best = stretch
		}
	}
	return anything + strings.Join(best, "") + anything
}

// blanks matches more than any run of white space, which spelled out would leave room for few words.
const blanks = `([^a-zA-Z0-9]|\\[nrtf]|\\u[0-9a-fA-F]{4})+`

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
		if unicode.SimpleFold(r) == r && !unicode.In(r, unicode.Lower, unicode.Upper, unicode.Title, unicode.Pi, unicode.Pf, unicode.Lm) {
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
