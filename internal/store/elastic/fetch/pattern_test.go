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
