package slicecache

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
	random := rand.New(rand.NewSource(1))
	for range 10 {
		value, _ := quick.Value(reflect.TypeFor[query.Partial](), random)
		key, want := query.Key{Step: 7, Group: query.GroupOf("a", "\xff")}, new(value.Interface().(query.Partial))
		encoded := encode(query.Cells{key: want})
		if read, ok := decode(encoded); !ok || read[key] == nil || !equalButForEmpties(read[key], want) {
			t.Fatalf("got %+v, want %+v", read[key], want)
		}
		if _, ok := decode(encoded[:random.Intn(len(encoded))]); ok {
			t.Error("a cut entry was read")
		}
	}
}

// Printing does not tell an empty list or map from none.
func equalButForEmpties(a, b *query.Partial) bool { return fmt.Sprint(*a) == fmt.Sprint(*b) }
