package harness

import (
	"testing"

	"github.com/tidwall/gjson"
)

func TestDifferences(t *testing.T) {
	for _, c := range []struct {
		got, want string
		count     int
	}{
		{`{"a": 1, "b": [null, "x"]}`, `{"b": [null, "x"], "a": 1}`, 0},
		{`0.004040000028908253`, `0.00404`, 0},
		{`0.00405`, `0.00404`, 1},
		{`900000001`, `900000000`, 1},
		{`0`, `null`, 1},
		{`"1"`, `1`, 1},
		{`{"a": null}`, `{"b": null}`, 2},
		{`[1, 2]`, `[1]`, 1},
		{`{"a": []}`, `{"a": true}`, 1},
	} {
		if found := differences("", gjson.Parse(c.got).Value(), gjson.Parse(c.want).Value()); len(found) != c.count {
			t.Errorf("%s against %s: got %q, want %d differences", c.got, c.want, found, c.count)
		}
	}
}
