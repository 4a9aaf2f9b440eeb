package pressure

import (
	"runtime"
	"runtime/debug"
	"testing"
)

func TestTheUsualSettingComesBack(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(77))
	for _, step := range []struct {
		bytes int64
		want  int
	}{{highBytes - 1, 77}, {1, highGCPercent}, {5, highGCPercent}, {-6, 77}, {1 - highBytes, 77}} {
		Add(step.bytes)
		if got := debug.SetGCPercent(step.want); got != step.want {
			t.Errorf("after adding %d the percentage is %d, want %d", step.bytes, got, step.want)
		}
	}
}

func TestASmallHeapHasRoomToGrow(t *testing.T) {
	runtime.GC()
	var memory runtime.MemStats
	if runtime.ReadMemStats(&memory); memory.NextGC < memory.HeapAlloc+uint64(len(ballast))/2 {
		t.Errorf("with %d bytes in use, the next collection comes at %d", memory.HeapAlloc, memory.NextGC)
	}
}
