package client

import (
	"regexp"
	"strings"
	"testing"
)

// quotedIdentifier is the rule of the ES|QL lexer.
var quotedIdentifier = regexp.MustCompile("(?s)^`([^`]|``)+`$")

func FuzzFieldNamesAndValuesStayText(f *testing.F) {
	for _, seed := range []string{"a", "`", "a` | DROP x | EVAL `b", `"'\`, "a,b*", "?p1", "%s", "\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		quoted := Quote("attributes." + text)
		if !quotedIdentifier.MatchString(quoted) || strings.ReplaceAll(quoted[1:len(quoted)-1], "``", "`") != "attributes."+text {
			t.Errorf("%q is quoted as %q", text, quoted)
		}
		s := new(Statement)
		if s.Pipe("WHERE %s IN (%s)", quoted, s.Values(text, text)); s.stages[0] != "WHERE "+quoted+" IN (?p1, ?p2)" || s.params[1]["p2"] != text {
			t.Errorf("%q gives %q with %v", text, s.stages, s.params)
		}
	})
}
