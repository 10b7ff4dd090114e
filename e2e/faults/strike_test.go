//go:build e2e && linux

package faults

import (
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/bloomery-dev/bloomery/e2e/faults/faultfs"
	"github.com/bloomery-dev/bloomery/e2e/faults/workload"
)

// failure is what happens at a step. A lasting one fails every later step too.
type failure struct {
	name    string
	err     error
	lasting bool
}

// killed ends the process in place of the step.
var killed = failure{"SIGKILL", syscall.EINTR, true}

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
					if f == killed {
						r.server.Signal(syscall.SIGKILL)
					}
					return f.err
				}
				return nil
			})
		}
		if i > 8*len(stages) {
			r.t.Fatal("the server never took the step")
		}
		stage := i % len(stages)
		if i == 0 || stage != firstStart {
			stages[stage].run(r, struck.Load)
		}
		// On a failing disk a server may refuse to start, or stop with an error.
		if r.server.exited() && (!struck.Load() || f != killed && (stage == serving || stage == longLog || r.server.Wait() > 1)) {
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

// succeed starts the next process, and stops it as soon as it has acknowledged a
// write. It has then relied on whatever the killed one had left unsynced.
func (r *diskRig) succeed() {
	r.kill(r.server)
	r.Stop()
	r.disk.Inject(nil)
	r.start(r.server)
	r.audit(r.server)
	if err := r.CreateOne(r.server.Node); err != nil {
		r.t.Fatal(err)
	}
}
