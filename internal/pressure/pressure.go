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
		pace(debug.SetMemoryLimit(-1))
	}
}

// pace keeps below the limit that $GOMEMLIMIT has set.
func pace(ownLimit int64) {
	live, free := read("/gc/heap/live:bytes"), read("/memory/classes/heap/free:bytes")
	held := read("/memory/classes/total:bytes") - read("/memory/classes/heap/released:bytes")
	debug.SetGCPercent(percentFor(live))
	debug.SetMemoryLimit(min(ownLimit, limitFor(live, held, free)))
	runtime.AddCleanup(new([64]byte), pace, ownLimit)
}

func read(metric string) int64 {
	sample := []metrics.Sample{{Name: metric}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

// limitFor leaves twice the room that the percentage does. It matters in a burst, when pace runs late and the
// percentage of a small heap would multiply a large one.
func limitFor(live, held, free int64) int64 {
	return held + max(2*max(headroomBytes, live*leastPercent/100)-free, 0)
}

func percentFor(liveBytes int64) int {
	return int(max(100*headroomBytes/max(liveBytes, 4*baseHeapBytes), leastPercent))
}
