package pressure

import (
	"context"
	"errors"
	"testing"
	"time"
)

func TestTheHeapHasTheSameRoomAtAnySize(t *testing.T) {
	for liveMiB, want := range map[int64]int{0: 600, 16: 600, 96: 100, 320: 30, 4000: 20} {
		if got := percentFor(liveMiB << 20); got != want {
			t.Errorf("with %d MiB in use: %d%%, want %d%%", liveMiB, got, want)
		}
	}
}

func TestABurstCannotMultiplyTheHeap(t *testing.T) {
	for _, c := range []struct{ live, held, free, want int64 }{{30, 60, 0, 252}, {30, 160, 100, 252}, {30, 600, 500, 600}, {4000, 4200, 0, 5800}} {
		if got := limitFor(c.live<<20, c.held<<20, c.free<<20) >> 20; got != c.want {
			t.Errorf("%+v: got %d MiB", c, got)
		}
	}
}

func TestTryingToSpendNeverWaitsAndCountsOnlyWhatItGets(t *testing.T) {
	heavy, endHeavy := WithBudget(t.Context())
	other, endOther := WithBudget(t.Context())
	defer endOther()
	if !TrySpend(heavy, 1<<30) || TrySpend(other, 40<<20) || !TrySpend(other, 20<<20) || TrySpend(other, 20<<20) {
		t.Error("beside a heavy request, another may take up to 32 MiB")
	}
	if endHeavy(); !TrySpend(other, 1<<30) {
		t.Error("after it, any amount")
	}
}

func TestHeavyRequestsTakeTurnsAndLightOnesPass(t *testing.T) {
	spend := func(bytes int64) (end func(), err error) {
		limited, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		ctx, end := WithBudget(limited)
		return end, Spend(ctx, bytes)
	}
	endFirst, err := spend(1 << 30)
	if err != nil {
		t.Fatal(err)
	}
	for bytes, waits := range map[int64]bool{1 << 20: false, 20 << 20: false, 40 << 20: true} {
		end, err := spend(bytes)
		if end(); errors.Is(err, context.DeadlineExceeded) != waits {
			t.Errorf("%d bytes beside a heavy request: %v", bytes, err)
		}
	}
	endFirst()
	end, err := spend(1 << 30)
	if end(); err != nil {
		t.Errorf("after it: %v", err)
	}
}
