package elastic

import (
	"fmt"
	"math/rand"
	"reflect"
	"testing"
	"testing/quick"

	"spangraph/internal/query"
)

// The values are filled by reflection, so a new field that the codec lacks fails here.
func TestCellsSurviveTheCache(t *testing.T) {
	empty := &census{window: query.AllTime}
	b, _ := empty.basisOf(query.Range{From: query.AllTime.From.Add(day), To: query.AllTime.From.Add(2 * day)})
	random := rand.New(rand.NewSource(1))
	for range 10 {
		value, _ := quick.Value(reflect.TypeFor[query.Partial](), random)
		written := query.Cells{{Step: 7, Group: query.GroupOf("a", "\xff")}: new(value.Interface().(query.Partial))}
		encoded := encodeEntry(b, written, (*codec).cells)
		read, ok := decodeEntry(encoded, empty, (*codec).cells)
		for key, want := range written {
			if got := read[key]; !ok || got == nil || !equalButForEmpties(got, want) {
				t.Fatalf("got %+v, want %+v", got, want)
			}
		}
		if _, ok := decodeEntry(encoded[:random.Intn(len(encoded))], empty, (*codec).cells); ok {
			t.Error("a cut entry was read")
		}
	}
}

// Printing does not tell an empty list or map from none.
func equalButForEmpties(a, b *query.Partial) bool { return fmt.Sprint(*a) == fmt.Sprint(*b) }
