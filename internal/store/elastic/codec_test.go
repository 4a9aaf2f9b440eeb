package elastic

import (
	"fmt"
	"math/rand"
	"reflect"
	"slices"
	"testing"
	"testing/quick"

	"spangraph/internal/query"
)

// The values are filled by reflection, so a new field that the codec lacks fails here.
func TestAHarvestSurvivesTheCache(t *testing.T) {
	empty := &census{window: query.AllTime}
	b, _ := empty.basisOf(query.Range{From: query.AllTime.From.Add(day), To: query.AllTime.From.Add(2 * day)})
	random := rand.New(rand.NewSource(1))
	for range 10 {
		value, _ := quick.Value(reflect.TypeFor[query.Partial](), random)
		leaders, _ := quick.Value(reflect.TypeFor[[]leader](), random)
		written := harvest{query.Cells{{Step: 7, Group: query.GroupOf("a", "\xff")}: new(value.Interface().(query.Partial))}, leaders.Interface().([]leader)}
		encoded := encodeEntry(b, written, (*codec).harvest)
		read, ok := decodeEntry(encoded, empty, (*codec).harvest)
		if !slices.Equal(read.leaders, written.leaders) {
			t.Fatalf("got %+v, want %+v", read.leaders, written.leaders)
		}
		for key, want := range written.cells {
			if got := read.cells[key]; !ok || got == nil || !equalButForEmpties(got, want) {
				t.Fatalf("got %+v, want %+v", got, want)
			}
		}
		if _, ok := decodeEntry(encoded[:random.Intn(len(encoded))], empty, (*codec).harvest); ok {
			t.Error("a cut entry was read")
		}
	}
}

// Printing does not tell an empty list or map from none.
func equalButForEmpties(a, b *query.Partial) bool { return fmt.Sprint(*a) == fmt.Sprint(*b) }
