// Package pressure collects garbage sooner while much data is in flight. Go lets the heap grow to
// twice what is in use, and a request at the limits is copied several times on its way to the disk.
package pressure

import (
	"runtime/debug"
	"sync"
)

const (
	highBytes     = 48 << 20
	highGCPercent = 10
)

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
