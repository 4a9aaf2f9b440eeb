package query

import (
	"encoding/json"
	"testing"
)

func FuzzTheGroupValueOfTextIsItsJSON(f *testing.F) {
	for _, seed := range []string{"", "plain text ~", `"`, `\`, "<", ">", "&", "\n", "\x7f", "é", "\u2028", "\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if want, _ := json.Marshal(text); GroupValue(text) != string(want) {
			t.Errorf("got %s, want %s", GroupValue(text), want)
		}
	})
}
