package fetch

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"spangraph/internal/trace/content"
)

// Go's regular expressions read the patterns as Lucene's do, but for a backslash before a character beyond ASCII.
var escapedBeyondASCII = regexp.MustCompile(`\[\\([^\x00-\x7f])|([^\\])\\([^\x00-\x7f])`)

func FuzzThePatternFindsTheNeedleInAnyCaseAndEscaping(f *testing.F) {
	for _, seed := range []string{"Café", "Straße", "ΟΔΟΣ", "ﬁn", `a"b\c/d`, "<&>\n", "日本語", "🙂", "].*[", strings.Repeat("ss", 100)} {
		f.Add(seed, uint16(1))
		f.Add("a satisfied customer in the "+seed+" office", uint16(400))
	}
	f.Fuzz(func(t *testing.T, needle string, fields uint16) {
		if !utf8.ValidString(needle) || strings.Contains(needle, "\x1f") {
			return
		}
		pattern := patternFor(content.Fold(needle), patternLength(int(fields)))
		if len(pattern) > 1000 || fields >= 40 && len(pattern) > 130 {
			t.Fatalf("the pattern has %d characters, for %d fields", len(pattern), fields)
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

func TestOfALongNeedleTheStretchWithMostCharactersIsSought(t *testing.T) {
	if got, want := patternFor("satisfies 20481 ß", 19), ".*[2][0][4][8][1].*"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
