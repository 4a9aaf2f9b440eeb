package elastic

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"spangraph/internal/trace/content"
)

// quotedIdentifier is the rule of the ES|QL lexer.
var quotedIdentifier = regexp.MustCompile("(?s)^`([^`]|``)+`$")

func FuzzFieldNamesAndValuesStayText(f *testing.F) {
	for _, seed := range []string{"a", "`", "a` | DROP x | EVAL `b", `"'\`, "a,b*", "?p1", "%s", "\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		quoted := quote(attributePrefix + text)
		if !quotedIdentifier.MatchString(quoted) || strings.ReplaceAll(quoted[1:len(quoted)-1], "``", "`") != attributePrefix+text {
			t.Errorf("%q is quoted as %q", text, quoted)
		}
		s := new(statement)
		if s.pipe("WHERE %s IN (%s)", quoted, s.values(text, text)); s.stages[0] != "WHERE "+quoted+" IN (?p1, ?p2)" || s.params[1]["p2"] != text {
			t.Errorf("%q gives %q with %v", text, s.stages, s.params)
		}
	})
}

// Go's regular expressions read the patterns as Lucene's do, but for a backslash before a character beyond ASCII.
var escapedBeyondASCII = regexp.MustCompile(`\[\\([^\x00-\x7f])|([^\\])\\([^\x00-\x7f])`)

func FuzzThePatternFindsTheNeedleInAnyCaseAndEscaping(f *testing.F) {
	for _, seed := range []string{"Café", "Straße", "ΟΔΟΣ", "ﬁn", `a"b\c/d`, "<&>\n", "日本語", "🙂", "].*[", strings.Repeat("ss", 100)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, needle string) {
		if !utf8.ValidString(needle) || strings.Contains(needle, "\x1f") {
			return
		}
		pattern := patternFor(content.Fold(needle))
		if len(pattern) > maxPattern {
			t.Fatalf("the pattern has %d characters", len(pattern))
		}
		for escapedBeyondASCII.MatchString(pattern) {
			pattern = escapedBeyondASCII.ReplaceAllStringFunc(pattern, func(s string) string { return strings.Replace(s, `\`, "", 1) })
		}
		matcher := regexp.MustCompile("(?s)^" + pattern + "$")
		once, _ := json.Marshal("say " + needle)
		twice, _ := json.Marshal(string(once))
		for _, text := range []string{needle, content.Fold(needle), string(once), string(twice)} {
			if !matcher.MatchString(text) {
				t.Errorf("%s misses %q", pattern, text)
			}
		}
	})
}
