package node

import (
	"sync/atomic"
	"time"
)

const (
	// workSlice is how long background work runs between two pauses.
	workSlice = 200 * time.Microsecond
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

func (p *pacer) yield() {
	now := int64(time.Since(epoch))
	if now < p.sliceEnds.Load() {
		return
	}
	if p.checked.Swap(false) {
		p.busyUntil.Store(now + int64(checksLinger))
	}
	if now < p.busyUntil.Load() {
		time.Sleep(20 * time.Microsecond)
	}
	p.sliceEnds.Store(int64(time.Since(epoch) + workSlice))
}
