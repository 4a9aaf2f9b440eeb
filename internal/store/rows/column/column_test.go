package column_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"spangraph/internal/store/rows/column"
)

func TestNumbersComeBackExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, next := range map[string]func() float64{
		"counts":       func() float64 { return float64(random.IntN(1000) - 5) },
		"milliseconds": func() float64 { return float64(random.IntN(1e9)) / 1e6 },
		"any":          random.NormFloat64,
	} {
		for size := range 200 {
			values, rows := make([]float64, size), make([]uint32, size)
			for i := range values {
				if values[i], rows[i] = math.NaN(), uint32(i); random.IntN(4) <= size%4 {
					values[i] = next()
				}
			}
			packed := column.OfNumbers(values)
			for _, c := range []*column.Column{packed, column.Parse(packed.Append(nil))} {
				singly := make([]float64, size)
				for _, row := range rows {
					singly[row] = c.Number(row)
				}
				if want := fmt.Sprint(values); fmt.Sprint(singly) != want || fmt.Sprint(c.Values(rows, make([]float64, size))) != want {
					t.Fatalf("%s: got %v, want %v", name, singly, values)
				}
			}
		}
	}
}
