package node

import (
	"sync/atomic"
	"time"
)

const (
	// workSlice is how long background work runs between two pauses.
	workSlice = 200 * time.Microsecond
	minPause  = 20 * time.Microsecond
	maxPause  = 500 * time.Microsecond
	// checksLinger is how long after a check more of them are expected.
	checksLinger = 50 * time.Millisecond
)

// pacer makes background work park between short slices while checks are coming
// in. Go notices network traffic late while every processor is busy.
type pacer struct {
	checked atomic.Bool
	// Both are times since epoch.
	sliceEnds, busyUntil atomic.Int64
}

var epoch = time.Now()

func (p *pacer) sawCheck() {
	if !p.checked.Load() {
		p.checked.Store(true)
	}
}

func (p *pacer) yield() (busy bool) {
	now := int64(time.Since(epoch))
	if now < p.sliceEnds.Load() {
		return now < p.busyUntil.Load()
	}
	if p.checked.Swap(false) {
		p.busyUntil.Store(now + int64(checksLinger))
	}
	if busy = now < p.busyUntil.Load(); busy {
		// After a step that overran its slice, more checks have gathered.
		time.Sleep(min(minPause+time.Duration(now-p.sliceEnds.Load()), maxPause))
	}
	p.sliceEnds.Store(int64(time.Since(epoch) + workSlice))
	return busy
}
