// Package pressure keeps the process's memory low: it paces the garbage collector, and has heavy requests take turns.
package pressure

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// By default the collector lets the heap grow to twice what is in use. That is too much for a large heap, and for a
// small one so little that every other request waits for a collection.
const (
	headroomBytes = 96 << 20
	leastPercent  = 20
	// baseHeapBytes is what the runtime multiplies by the percentage to get its least goal.
	baseHeapBytes = 4 << 20
)

// PaceCollector sets the collector's percentage after each collection from now on, unless $GOGC has set it.
func PaceCollector() {
	if os.Getenv("GOGC") == "" {
		pace(struct{}{})
	}
}

func pace(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(percentFor(live[0].Value.Uint64()))
	runtime.AddCleanup(new([64]byte), pace, struct{}{})
}

func percentFor(liveBytes uint64) int {
	return int(max(100*headroomBytes/max(liveBytes, 4*baseHeapBytes), leastPercent))
}
