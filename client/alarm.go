package client

import (
	"sync/atomic"
	"time"
)

// alarms gives calls a timeout without a timer each: those that start at about
// the same time share one alarm.
type alarms struct {
	after time.Duration
	// ring is called after an alarm has rung.
	ring    func()
	current atomic.Pointer[alarm]
}

type alarm struct {
	// set is when the first call took the alarm.
	set  time.Time
	rang atomic.Bool
}

// hasRung is false for a nil alarm.
func (a *alarm) hasRung() bool { return a != nil && a.rang.Load() }

// take returns an alarm that rings no sooner than a.after from now, and about
// 2% later at most.
func (a *alarms) take() *alarm {
	if shared := a.current.Load(); shared != nil {
		return shared
	}
	fresh := &alarm{set: time.Now()}
	a.current.Store(fresh)
	time.AfterFunc(a.after/50, func() {
		a.current.CompareAndSwap(fresh, nil)
		time.AfterFunc(a.after, func() {
			fresh.rang.Store(true)
			a.ring()
		})
	})
	return fresh
}
