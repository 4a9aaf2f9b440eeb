package embedded

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"slices"

	"spangraph/internal/store/embedded/chunk"
)

// spaceRow is a row of the table spaces.
type spaceRow struct {
	number                    int64
	id                        string
	spans, changes, deletions int64
}

func findSpaces(t *transaction, condition string, args ...any) (found []spaceRow) {
	var row spaceRow
	t.each("SELECT number, id, spans, changes, deletions FROM spaces WHERE "+condition, args,
		[]any{&row.number, &row.id, &row.spans, &row.changes, &row.deletions}, func() { found = append(found, row) })
	return found
}

func ensureSpace(t *transaction, id string) *spaceRow {
	if found := findSpaces(t, "id = ?", id); len(found) > 0 {
		return &found[0]
	}
	return &spaceRow{number: t.exec("INSERT INTO spaces (id) VALUES (?)", id), id: id}
}

func (r *spaceRow) save(t *transaction) {
	t.exec("UPDATE spaces SET spans = ?, changes = ?, deletions = ? WHERE number = ?", r.spans, r.changes, r.deletions, r.number)
}

// traceRow is a row of the table traces. Its number is 0 until it is stored.
type traceRow struct {
	number                 int64
	id                     string
	changed, spans, latest int64
	cut, bare              bool
	unread                 unread
}

func findTraces(t *transaction, condition string, args ...any) (found []traceRow) {
	var row traceRow
	var id []byte
	t.each("SELECT number, id, changed, spans, latest, cut, unread, bare FROM traces WHERE "+condition, args,
		[]any{&row.number, &id, &row.changed, &row.spans, &row.latest, &row.cut, &row.unread, &row.bare}, func() {
			row.id = chunk.UnpackID(id)
			found = append(found, row)
		})
	return found
}

func findTrace(t *transaction, space int64, id string) traceRow {
	if found := findTraces(t, "space = ? AND id = ?", space, chunk.PackID(id)); len(found) > 0 {
		return found[0]
	}
	return traceRow{id: id, bare: true}
}

// findNamed gives those of some traces that exist, in the order of their arrival.
func findNamed(t *transaction, space int64, ids []string) []traceRow {
	packed := make([]string, len(ids))
	for i, id := range ids {
		packed[i] = hex.EncodeToString(chunk.PackID(id))
	}
	text, _ := json.Marshal(packed) // texts always can be
	found := findTraces(t, "space = ? AND id IN (SELECT unhex(value) FROM json_each(?))", space, string(text))
	slices.SortFunc(found, func(a, b traceRow) int { return cmp.Compare(a.number, b.number) })
	return found
}

func (r *traceRow) save(t *transaction, space int64) {
	if r.number == 0 {
		r.number = t.exec("INSERT INTO traces (space, id, changed, spans, latest, cut, unread, bare) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
			space, chunk.PackID(r.id), r.changed, r.spans, r.latest, r.cut, r.unread, r.bare)
	} else {
		t.exec("UPDATE traces SET changed = ?, spans = ?, latest = ?, cut = ?, unread = ?, bare = ? WHERE number = ?", r.changed, r.spans, r.latest, r.cut, r.unread, r.bare, r.number)
	}
}

func numbersOf(found []traceRow) []int64 {
	numbers := make([]int64, len(found))
	for i, row := range found {
		numbers[i] = row.number
	}
	return numbers
}

func idsOf(found []traceRow) []string {
	ids := make([]string, len(found))
	for i, row := range found {
		ids[i] = row.id
	}
	return ids
}

func setting[T any](t *transaction, name string) T {
	return value[T](t, "SELECT value FROM settings WHERE name = ?", name)
}

func setSetting(t *transaction, name string, value any) {
	t.exec("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, value)
}
