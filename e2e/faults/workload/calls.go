//go:build e2e

package workload

import (
	"context"
	"fmt"
	"strings"
	"time"

	"google.golang.org/grpc/codes"

	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
)

// Op is a kind of call.
type Op int

// Upload is a load before its finish; Import and Rebuild are from then on.
const (
	Check Op = iota
	Add
	Remove
	Upload
	Import
	Rebuild
	Snapshot
	Create
	Drop
	opCount
)

func (op Op) String() string {
	return [opCount]string{"check", "add", "remove", "upload", "import", "rebuild", "snapshot", "create", "drop"}[op]
}

// Tally counts the calls of one kind.
type Tally struct {
	Running, Succeeded, Failed int
	// Struck failed, and were in flight at a Strike.
	Struck int
	// Refused failed as STORAGE.
	Refused int
}

// Tally returns the counts so far.
func (h *History) Tally(op Op) (tally Tally) {
	h.locked(func() { tally = h.tallies[op] })
	return tally
}

// Absents returns how many keys have been answered "absent", rightly or not.
func (h *History) Absents() (count int) {
	h.locked(func() { count = h.absents })
	return count
}

// Strike marks the calls in flight, right before a fault.
func (h *History) Strike() { h.locked(func() { h.strikes++ }) }

// Summary describes the calls so far in one line.
func (h *History) Summary() string {
	var parts []string
	for op := range opCount {
		tally := h.Tally(op)
		parts = append(parts, fmt.Sprintf("%v %d/%d", op, tally.Succeeded, tally.Failed))
	}
	return fmt.Sprintf(`succeeded/failed: %s; %d keys were "absent"`, strings.Join(parts, ", "), h.Absents())
}

// callTimeout outlasts every pause that a test inflicts.
const callTimeout = 30 * time.Second

// call makes a call about a filter, which may be nil, and vets its error.
func (w *Workload) call(op Op, f *filter, do func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	tally, strikes := &w.tallies[op], 0
	w.locked(func() { tally.Running, strikes = tally.Running+1, w.strikes })
	err := do(ctx)
	w.locked(func() {
		if tally.Running--; err == nil {
			tally.Succeeded++
			return
		}
		if tally.Failed++; w.strikes != strikes {
			tally.Struck++
		}
		if wire.ReasonOf(err) == pb.Reason_REASON_STORAGE {
			tally.Refused++
		}
	})
	if err != nil {
		w.vet(op, f, err)
	}
	return err
}

// vet accepts only an error that the test's faults explain, and that tells the
// caller what to do.
func (w *Workload) vet(op Op, f *filter, err error) {
	var explained bool
	switch reason := wire.ReasonOf(err); reason {
	case pb.Reason_REASON_FILTER_NOT_FOUND:
		if explained = f != nil; explained && !f.dropping.Load() {
			w.violate(ErrFalseNotFound, "%v: %v", op, err)
		}
	case pb.Reason_REASON_UNAVAILABLE, pb.Reason_REASON_UNCONFIRMED, pb.Reason_REASON_LOAD_RUNNING, pb.Reason_REASON_LOAD_ABORTED:
		explained = true
	case pb.Reason_REASON_STORAGE:
		explained = w.config.BadDisk && op != Check
	case pb.Reason_REASON_UNSPECIFIED:
		// The connection broke. The Go client retries the start of a load until its time is up.
		code := wire.Status(err).Code()
		explained = code == codes.Unavailable || code == codes.Canceled || code == codes.DeadlineExceeded && op == Upload && !w.alone()
	}
	if !explained {
		w.violate(ErrUnclear, "%v: %v: %v", op, wire.ReasonOf(err), err)
	}
}
