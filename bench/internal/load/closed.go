package load

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bloomery-dev/bloomery/bench/internal/harness"
)

// Shape is a number of callers, each of which sends a batch of keys and waits for its answer.
type Shape struct{ Callers, Batch int }

// String gives the shape as in 64x1.
func (s Shape) String() string { return fmt.Sprintf("%dx%d", s.Callers, s.Batch) }

// Loop is a closed loop of callers on a pool.
type Loop struct {
	Target  Target
	Pool    *Pool
	Callers int
	// Once ends a round at the end of the pool, where it would start over.
	Once bool
	// Next is the call that the next round begins with.
	Next int
}

// Calls that are quicker than clockCost allows are timed one in every quickStride.
const (
	clockCost   = 2 * time.Microsecond
	quickStride = 64
)

// Run keeps the callers busy for a while. It fails at the first error or wrong answer.
func (l *Loop) Run(ctx context.Context, length time.Duration) (_ harness.Figures, err error) {
	defer l.Target.blame(&err)
	var next atomic.Int64
	var stop atomic.Bool
	next.Store(int64(l.Next))
	end := math.MaxInt
	if l.Once {
		end = l.Pool.Calls()
	}
	group, ctx := errgroup.WithContext(ctx)
	defer context.AfterFunc(ctx, func() { stop.Store(true) })()
	callers := make([]*caller, l.Callers)
	cpu, allocations, start := l.cpu(), mallocs(), time.Now()
	defer time.AfterFunc(length, func() { stop.Store(true) }).Stop()
	for i := range callers {
		c := newCaller(&l.Target, l.Pool)
		callers[i] = c
		group.Go(func() error {
			// As in a gateway, each caller has a context of its own that can end.
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			for timed := true; !stop.Load(); timed = timed || c.calls%quickStride == 0 {
				call, began := int(next.Add(1))-1, time.Duration(0)
				if call >= end {
					break
				}
				if timed {
					began = time.Since(start)
				}
				if err := c.do(ctx, call); err != nil {
					return err
				}
				if timed {
					took := time.Since(start) - began
					c.latencies, timed = append(c.latencies, took), took > clockCost
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	took := time.Since(start)
	cpu, allocations = l.cpu()-cpu, mallocs()-allocations
	calls, figures, err := conclude(&l.Target, l.Pool, callers)
	if err != nil {
		return nil, err
	}
	l.Next += calls
	keys := float64(calls * l.Pool.Batch)
	figures[harness.Speed] = keys / took.Seconds()
	figures[harness.Allocations] = math.Round(100*float64(allocations)/float64(calls)) / 100
	if cpu > 0 {
		figures[harness.CPU] = cpu.Seconds() / keys
	}
	return figures, nil
}

// Finish makes all the remaining calls of the pool once.
func (l *Loop) Finish(ctx context.Context) (harness.Figures, error) {
	l.Once = true
	return l.Run(ctx, math.MaxInt64)
}

func (l *Loop) cpu() time.Duration {
	if l.Target.CPU == nil {
		return 0
	}
	return l.Target.CPU()
}

func mallocs() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.Mallocs
}
