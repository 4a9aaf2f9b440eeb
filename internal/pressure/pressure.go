// Package pressure paces the garbage collector, which lets the heap grow to twice what is in use. That is
// too much while a request at the limits is copied on its way to the disk, and too little for an idle server.
package pressure

import (
	"runtime/debug"
	"sync"
)

const (
	highBytes     = 48 << 20
	highGCPercent = 10
)

// ballast is never touched, so it takes no memory itself. Without it, every other page of traces waits for a collection.
var ballast = make([]byte, 16<<20)

// The state belongs to the process, as the collector does.
var (
	mutex          sync.Mutex
	inFlight       int64
	usualGCPercent int
)

// Add counts bytes as in flight, until they are added again as a negative number.
func Add(bytes int64) {
	mutex.Lock()
	defer mutex.Unlock()
	wasHigh := inFlight >= highBytes
	inFlight += bytes
	switch isHigh := inFlight >= highBytes; {
	case isHigh && !wasHigh:
		usualGCPercent = debug.SetGCPercent(highGCPercent)
	case wasHigh && !isHigh:
		debug.SetGCPercent(usualGCPercent)
	}
}
