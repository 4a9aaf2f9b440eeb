package column_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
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

func TestCountsComeBackExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for size := range 2000 {
		values, rows, bound, least := make([]int64, size%300), make([]uint32, size%300), int64(1)<<random.IntN(63), -int64(random.IntN(10)/9)
		for i := range values {
			if rows[i] = uint32(i); random.IntN(4) <= size%4 {
				values[i] = least + random.Int64N(bound)
			}
		}
		packed := column.OfCounts(values)
		for _, c := range []*column.Column{packed, column.Parse(packed.Append(nil))} {
			singly := make([]int64, len(rows))
			for _, row := range rows {
				singly[row] = c.Integer(row)
			}
			if !slices.Equal(singly, values) || !slices.Equal(c.Integers(rows, make([]int64, len(rows))), values) {
				t.Fatalf("got %v, want %v", singly, values)
			}
		}
	}
}

func TestTextsComeBackExactlyAndAreFound(t *testing.T) {
	const low, high = "00f067aa0ba902b74bf92f3577b34da6", "f0f067aa0ba902b74bf92f3577b34da6"
	for _, texts := range [][]string{{}, {high, "", low, high}, {high, low, strings.ToUpper(low)}, {high, low[:31]}, {low, high + "0"}, {"b", low}} {
		var list column.TextList
		for row, text := range texts {
			list.Add(uint32(row), text)
		}
		packed := list.Pack(len(texts))
		for _, c := range []*column.Column{packed, column.Parse(packed.Append(nil))} {
			for row, text := range texts {
				if code, found := c.Seek(text); c.Text(uint32(row)) != text || !found || code != c.Code(uint32(row)) {
					t.Errorf("%q of %q came back as %q, and was sought at %d", text, texts, c.Text(uint32(row)), code)
				}
			}
			if _, found := c.Seek("00f0"); found {
				t.Errorf("%q has the beginning of an id", texts)
			}
		}
	}
}

func TestRowsAreChosenByTheirText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var list column.TextList
		texts, distinct, gaps := make([]string, 1+random.IntN(300)), 1+random.IntN(8<<random.IntN(4)), random.IntN(2) == 0
		for row := range texts {
			texts[row] = strings.Repeat("t", random.IntN(distinct))
			list.Add(uint32(row), texts[row])
		}
		c, isChosen := list.Pack(len(texts)), func(text string) bool { return len(text)%3 == distinct%3 }
		chosen := make([]bool, c.Len())
		for code := range chosen {
			chosen[code] = isChosen(c.At(uint32(code)))
		}
		var rows, want []uint32
		for row, end := random.IntN(len(texts)), len(texts)-random.IntN(2)*random.IntN(len(texts)); row < end; row++ {
			if gaps && random.IntN(100) == 0 {
				continue
			} else if rows = append(rows, uint32(row)); isChosen(texts[row]) {
				want = append(want, uint32(row))
			}
		}
		if got := c.Chosen(rows, chosen, make([]uint32, len(rows))); !slices.Equal(got, want) {
			t.Fatalf("of %v with %d texts: got %v, want %v", rows, distinct, got, want)
		}
	}
}
