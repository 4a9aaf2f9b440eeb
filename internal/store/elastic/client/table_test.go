package client

import (
	"errors"
	"reflect"
	"testing"
)

const twoColumns = `"columns": [{"name": "a", "type": "keyword"}, {"type": "long", "name": "b"}]`

func TestATableKeepsTheTypesOfItsCells(t *testing.T) {
	got, err := readTable([]byte(`{"took": 1, "is_partial": false, ` + twoColumns +
		`, "values": [["", "x\n\u00e9\ud83d\ude00", "x", "x", null, ["y", "x"]], [9007199254740993, -1, 0.5, 1.0E21, true, [1, 2]]]}` + "\n"))
	want := &Table{Rows: 6, Columns: map[string][]any{
		"a": {"", "x\né😀", "x", "x", nil, []any{"y", "x"}}, "b": {int64(9007199254740993), int64(-1), 0.5, 1e21, true, []any{int64(1), int64(2)}},
	}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, %v", got, err)
	}
}

func TestATableThatIsNotWholeIsAnError(t *testing.T) {
	for reply, want := range map[string]error{
		`{` + twoColumns + `, "values": [["x"], [1]], "is_partial": true}`: ErrPartial,
		`{` + twoColumns + `, "values": [["x", "y"], [1]]}`:                ErrPartial,
		`{` + twoColumns + `, "values": [["x"], [1], [2]]}`:                ErrPartial,
		`{"message": "a proxy's own"}`:                                     ErrPartial,
		`{` + twoColumns + `, "values": [["x"], [1]]`:                      errUnreadable,
		`{` + twoColumns + `, "values": [["x"], [1]]} {}`:                  errUnreadable,
		`<html>`: errUnreadable,
	} {
		if _, err := readTable([]byte(reply)); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", reply, err, want)
		}
	}
}
