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
		key, want := query.Key{Step: 7, Group: query.GroupOf("a", "\xff")}, new(query.Partial)
		for field, value := range reflect.ValueOf(want).Elem().Fields() {
			if field.Name != "Distinct" { // whose fields are hidden
				filled, _ := quick.Value(field.Type, random)
				value.Set(filled)
			}
		}
		want.Distinct = []query.Set{query.SetOf([]uint64{random.Uint64(), 0, 1 << 63}), {}, {Counted: 3, Firsts: 2}}
		encoded := encode(query.Cells{{Key: key, Partial: want}})
		if read, ok := decode(encoded); !ok || len(read) != 1 || read[0].Key != key || !equalButForEmpties(read[0].Partial, want) {
			t.Fatalf("got %+v, want %+v", read, want)
		}
		if _, ok := decode(encoded[:random.Intn(len(encoded))]); ok {
			t.Error("a cut entry was read")
		}
	}
}

// Printing does not tell an empty list or map from none.
func equalButForEmpties(a, b *query.Partial) bool {
	plainA, plainB := *a, *b
	plainA.Rare, plainB.Rare = nil, nil
	return fmt.Sprint(plainA, a.Rare) == fmt.Sprint(plainB, b.Rare)
}
