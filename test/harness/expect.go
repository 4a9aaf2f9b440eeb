package harness

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/tidwall/gjson"
)

// Expect checks that got equals want, which is JSON text or a value to encode. The order of keys does
// not matter. Whole numbers must be equal, and others agree to the 32 bits that Elasticsearch keeps.
func Expect(t testing.TB, got gjson.Result, want any) {
	t.Helper()
	text, isText := want.(string)
	if !isText {
		encoded, err := json.Marshal(want)
		if err != nil {
			t.Fatal(err)
		}
		text = string(encoded)
	}
	if !gjson.Valid(text) || !got.Exists() {
		t.Fatalf("cannot compare %.300q with %.300q", got.Raw, text)
	}
	found := differences("", got.Value(), gjson.Parse(text).Value())
	for _, difference := range found[:min(len(found), 5)] {
		t.Errorf("%s (one of %d differences)", difference, len(found))
	}
}

func differences(path string, got, want any) (found []string) {
	switch w := want.(type) {
	case map[string]any:
		if g, ok := got.(map[string]any); ok {
			both := maps.Clone(g)
			maps.Copy(both, w)
			for _, key := range slices.Sorted(maps.Keys(both)) {
				found = append(found, differences(path+"."+key, field(g, key), field(w, key))...)
			}
			return found
		}
	case []any:
		if g, ok := got.([]any); ok && len(g) == len(w) {
			for i := range w {
				found = append(found, differences(fmt.Sprint(path, ".", i), g[i], w[i])...)
			}
			return found
		}
	case float64:
		g, ok := got.(float64)
		if whole := g == math.Trunc(g) && w == math.Trunc(w); ok && (g == w || !whole && math.Abs(g-w) <= 1e-6*math.Abs(w)) {
			return nil
		}
	default:
		if got == want {
			return nil
		}
	}
	return []string{fmt.Sprintf("at %q got %.400s, want %.400s", path, fmt.Sprint(got), fmt.Sprint(want))}
}

// absent tells a missing key from a null.
type absent struct{}

func (absent) String() string { return "no such key" }

func field(object map[string]any, key string) any {
	if value, ok := object[key]; ok {
		return value
	}
	return absent{}
}
