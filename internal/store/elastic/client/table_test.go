package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"testing"
)

const twoColumns = `"columns": [{"name": "a", "type": "keyword"}, {"type": "long", "name": "b"}]`

func TestATableKeepsTheTypesOfItsCells(t *testing.T) {
	got, err := readTable([]byte(`{"took": 1, "is_partial": false, ` + twoColumns +
		`, "values": [["", "x\n\u00e9\ud83d\ude00", "x", "x", null, ["y", "x"]], [9007199254740993, -1, 0.5, 1.0E21, true, [1, -2.5, 18446744073709551615]]]}` + "\n"))
	if err != nil || got.Rows != 6 {
		t.Fatalf("got %#v, %v", got, err)
	}
	expectCells(t, got, "a", "", "x\né😀", "x", "x", nil, []any{"y", "x"})
	expectCells(t, got, "b", int64(9007199254740993), int64(-1), 0.5, 1e21, true, []any{int64(1), -2.5, 18446744073709551615.0})
}

func expectCells(t *testing.T, table *Table, column string, want ...any) {
	t.Helper()
	for row, cell := range want {
		if got := table.Cell(column, row); !reflect.DeepEqual(got, cell) {
			t.Errorf("%s in row %d: got %#v, want %#v", column, row, got, cell)
		}
	}
}

func TestAColumnOfMoreTextsThanAreShared(t *testing.T) {
	var texts []any
	for n := range 3 * fewTexts {
		texts = append(texts, fmt.Sprint("é", n), nil, fmt.Sprint("é", n), "é0")
	}
	texts = append(texts, "", "")
	encoded, _ := json.Marshal(texts)
	got, err := readTable(fmt.Appendf(nil, `{%s, "values": [%s, %[2]s]}`, twoColumns, encoded))
	if err != nil {
		t.Fatal(err)
	}
	expectCells(t, got, "a", texts...)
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
