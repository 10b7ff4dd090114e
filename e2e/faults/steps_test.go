//go:build e2e && linux

package faults

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/bloomery-dev/bloomery/e2e/faults/faultfs"
	"github.com/bloomery-dev/bloomery/e2e/faults/workload"
	"github.com/bloomery-dev/bloomery/internal/server/servertest"
)

// stage is a part of a server's life. Its run returns early once struck is true.
type stage struct {
	name string
	run  func(r *diskRig, struck func() bool)
}

var stages = []stage{
	{"first start", func(r *diskRig, _ func() bool) { r.tryStart(r.server) }},
	{"serving", func(r *diskRig, struck func() bool) {
		r.Start()
		done := r.progress(everyWrite...)
		r.await("every kind of write", func() bool { return struck() || done() })
	}},
	{"restart", func(r *diskRig, struck func() bool) {
		r.Stop()
		if r.terminate(r.server); !struck() {
			r.tryStart(r.server)
		}
	}},
	{"long log", func(r *diskRig, struck func() bool) {
		r.Start()
		r.Flood(true)
		defer r.Flood(false)
		first := r.server.segments()[0]
		r.await("a segment to be removed", func() bool { return struck() || !slices.Contains(r.server.segments(), first) })
	}},
}

// place is an I/O step in a stage.
type place struct {
	stage int
	step  faultfs.Step
}

// survey counts the steps of a life without faults.
func survey(t *testing.T, rng *rand.Rand, binary string) map[place]int {
	counts := map[place]int{}
	t.Run("survey", func(t *testing.T) {
		r := newDiskRig(t, rng, binary)
		for i, stage := range stages {
			r.disk.Inject(func(step faultfs.Step) error {
				counts[place{i, step}]++
				return nil
			})
			stage.run(r, func() bool { return false })
		}
		r.disk.Inject(nil)
	})
	for _, op := range []string{"create", "write", "truncate", "fallocate", "fsync", "rename", "remove"} {
		if !slices.ContainsFunc(slices.Collect(maps.Keys(counts)), func(p place) bool { return p.step.Op == op }) {
			t.Fatalf("the server made no %s: %v", op, counts)
		}
	}
	return counts
}

// failure is what happens at a step. A lasting one fails every later step too.
type failure struct {
	name    string
	err     error
	lasting bool
}

var failures = []failure{
	{"EIO once", syscall.EIO, false},
	{"ENOSPC from then on", syscall.ENOSPC, true},
	{"power cut", faultfs.ErrPowerCut, true},
	{"ENOSPC once", syscall.ENOSPC, false},
	{"EIO from then on", syscall.EIO, true},
}

// strikeAt runs a server until a step has failed, after skip like it have not.
func (r *diskRig) strikeAt(at place, skip int, f failure) {
	var struck atomic.Bool
	for i := 0; !struck.Load(); i++ {
		if i == at.stage {
			r.disk.Inject(func(step faultfs.Step) error {
				if step == at.step {
					skip--
				}
				if skip < 0 && (!struck.Swap(true) || f.lasting) {
					return f.err
				}
				return nil
			})
		}
		if i > 8*len(stages) {
			r.t.Fatal("the server never took the step")
		}
		if i == 0 || i%len(stages) > 0 {
			stages[i%len(stages)].run(r, struck.Load)
		}
		if r.server.exited() && (!struck.Load() || i%2 == 1 || r.server.Wait() > 1) {
			r.t.Fatalf("the server ended: exit status %d", r.server.Wait())
		}
	}
}

// endure shows that a server which is up when its disk fails goes on checking,
// and by itself writes again afterwards.
func (r *diskRig) endure(f failure) {
	r.Start()
	if f.lasting && !r.server.exited() {
		refused := r.Tally(workload.Add).Refused + r.Tally(workload.Create).Refused
		r.await("a write to be refused", func() bool {
			return r.Tally(workload.Add).Refused+r.Tally(workload.Create).Refused > refused
		})
		r.audit(r.server)
	}
	r.disk.Inject(nil)
	if r.server.exited() {
		if r.server.Wait() != 0 && !strings.Contains(r.server.Output(), f.err.Error()) {
			r.t.Fatalf("the server ended without naming the cause, %q", f.err)
		}
		r.start(r.server)
	}
	r.audit(r.server)
	r.await("writes to resume", r.progress(workload.Add, workload.Snapshot))
}

func TestE2EEachIOStepFails(t *testing.T) {
	rng, binary := seeded(t), servertest.Binary(t)
	counts := survey(t, rand.New(rand.NewPCG(rng.Uint64(), 0)), binary)
	places := slices.SortedFunc(maps.Keys(counts), func(a, b place) int {
		return cmp.Or(a.stage-b.stage, strings.Compare(a.step.String(), b.step.String()))
	})
	trials, turn := setting(t, "IO_FAULTS", len(places)), rng.IntN(len(failures))
	t.Logf("%d trials; %d reach every step, and %d try every failure there", trials, len(places), len(places)*len(failures))

	// A trial mostly waits for the server's next attempt, so several run at once.
	var running sync.WaitGroup
	lanes := make(chan struct{}, 3)
	for i := 0; i < trials && !t.Failed(); i++ {
		at, rng := places[i%len(places)], rand.New(rand.NewPCG(rng.Uint64(), 0))
		f := failures[(turn+i%len(places)+i/len(places))%len(failures)]
		skip := rng.IntN(counts[at])
		if at.stage > 0 && counts[at] < 10 {
			skip %= 2 // How often a rare step comes is a matter of timing.
		}
		lanes <- struct{}{}
		running.Go(func() {
			defer func() { <-lanes }()
			t.Run(fmt.Sprintf("%s,%v,%s", stages[at.stage].name, at.step, f.name), func(t *testing.T) {
				r := newDiskRig(t, rng, binary)
				if r.strikeAt(at, skip, f); !r.disk.Off() {
					r.endure(f)
				}
				r.reboot()
				r.start(r.server)
				r.audit(r.server)
				r.Start()
				r.finish()
			})
		})
	}
	running.Wait()
}
