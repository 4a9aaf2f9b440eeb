package pyliteral

import "testing"

func TestToJSON(t *testing.T) {
	for literal, want := range map[string]string{
		`{'a': None, 'b': [True, False, -1.5e-07]}`: `{"a": null, "b": [true, false, -1.5e-07]}`,
		`["it's", 'say "hi"', 'both \' and "']`:     `["it's", "say \"hi\"", "both ' and \""]`,
		`['caf\xe9\n', 'None', 'a\\b', 'ü']`:        `["café\n", "None", "a\\b", "ü"]`,
		`('one',)`:                                  `["one"]`,
		`{'usage': Usage(tokens=1)}`:                "",
		`{'cut': 'of`:                               "",
		`'text'`:                                    "",
		``:                                          "",
	} {
		if got, ok := ToJSON(literal); ok != (want != "") || ok && got != want {
			t.Errorf("%s: got %s, %t; want %s", literal, got, ok, want)
		}
	}
}
