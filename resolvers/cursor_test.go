package resolvers

import (
	"math"
	"testing"
	"time"

	"spangraph/internal/fault"
	"spangraph/internal/query"
)

func FuzzCursorsRoundTrip(f *testing.F) {
	f.Add(int64(1_778_500_800_000_000_001), 0.1, false, "5b1f0c7e", "7c1d")
	f.Add(int64(0), -1e300, true, "\x01a\x00\xff", "")
	f.Fuzz(func(t *testing.T, nanoseconds int64, value float64, null bool, first, second string) {
		want := cursor{listID{1, 2}, time.Unix(0, nanoseconds).UTC(), query.Position{Value: value, Null: null, TraceID: first, SpanID: second}}
		got, err := decodeCursor(want.encode())
		if math.IsNaN(value) || math.IsInf(value, 0) {
			if err == nil {
				t.Fatal("a value that no row has was accepted")
			}
		} else if err != nil || got != want {
			t.Fatalf("got %+v and %v, want %+v", got, err, want)
		}
	})
}

func FuzzAnyTextIsACursorOrBadInput(f *testing.F) {
	whole := cursor{position: query.Position{TraceID: "abcdef"}}.encode()
	for _, seed := range []string{"", "=", "é", whole, whole[:len(whole)-4], "B" + whole[1:], cursor{position: query.Position{Value: math.NaN()}}.encode()} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c, err := decodeCursor(text)
		if err != nil && fault.Of(err).Code != fault.BadUserInput {
			t.Fatal(err)
		}
		if again, _ := decodeCursor(c.encode()); err == nil && again != c {
			t.Fatalf("%+v reads back as %+v", c, again)
		}
	})
}
