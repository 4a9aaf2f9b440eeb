package pressure

import (
	"context"
	"errors"
	"testing"
	"time"
)

func TestTheHeapHasTheSameRoomAtAnySize(t *testing.T) {
	for liveMiB, want := range map[uint64]int{0: 600, 16: 600, 96: 100, 320: 30, 4000: 20} {
		if got := percentFor(liveMiB << 20); got != want {
			t.Errorf("with %d MiB in use: %d%%, want %d%%", liveMiB, got, want)
		}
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
