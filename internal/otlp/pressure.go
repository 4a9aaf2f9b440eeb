package otlp

import (
	"runtime/debug"
	"sync"
)

// Go lets the heap grow to twice what is in use, and a request at the limits is copied several times
// on its way to the disk. So while much is in flight, garbage is collected sooner.
const (
	pressureBytes     = 32 << 20
	pressureGCPercent = 10
)

// inFlight belongs to the process, as the collector does.
var inFlight pressure

type pressure struct {
	mutex     sync.Mutex
	bytes     int64
	gcPercent int // to go back to
}

func (p *pressure) add(bytes int64) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	was := p.bytes >= pressureBytes
	p.bytes += bytes
	switch is := p.bytes >= pressureBytes; {
	case is && !was:
		p.gcPercent = debug.SetGCPercent(pressureGCPercent)
	case was && !is:
		debug.SetGCPercent(p.gcPercent)
	}
}
