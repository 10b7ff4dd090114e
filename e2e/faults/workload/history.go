//go:build e2e

package workload

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
)

// The ways in which a server can break its promise.
var (
	ErrFalseAbsent   = errors.New(`false "absent"`)
	ErrFalseNotFound = errors.New("false NOT_FOUND")
	ErrLostWrite     = errors.New("lost write")
	ErrPaused        = errors.New("paused without cause")
	ErrUnclear       = errors.New("wrong or unclear error")
)

const violationsKept = 10

// History is what has been acknowledged, and the answers that went against it.
// A fact enters it only after its acknowledgement, and leaves before the call
// that undoes it. So a fact that it holds both before a question and after the
// answer was true all the while.
type History struct {
	serial atomic.Uint64

	mu sync.Mutex
	// filters were created, and no drop of them has been acknowledged.
	filters []*filter
	// dropped must not exist.
	dropped    []string
	violations []error
	tallies    [opCount]Tally
	strikes    int
	absents    int
}

type filter struct {
	name string
	kind pb.Kind
	// createdPaused filters stay so until they are filled.
	createdPaused bool
	filled        atomic.Bool
	// dropping is set before the first attempt to drop it.
	dropping atomic.Bool
	batches  []*batch // under History.mu
}

// serving reports whether nothing gives the filter cause to be paused.
func (f *filter) serving() bool { return !f.createdPaused || f.filled.Load() }

// batch is keys that are always written together, and that no other batch has.
type batch struct {
	filter *filter
	id     uint64
	size   int
	// kept batches are never removed, and so may be exported.
	kept bool
	// audited is set once an audit has found the keys. Until then no export has
	// them: it would bring back what the server had lost.
	audited atomic.Bool
	// removing is set before the remove of the last add, and removed after it.
	removing, removed atomic.Bool
}

func (h *History) newBatch(f *filter, size int, kept bool) *batch {
	return &batch{filter: f, id: h.serial.Add(1), size: size, kept: kept}
}

// keys returns at most limit of the batch's keys, spread over all of them.
func (b *batch) keys(limit int) [][]byte {
	keys := make([][]byte, min(limit, b.size))
	arena := make([]byte, 0, 12*len(keys))
	for i := range keys {
		arena = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(arena, b.id), uint32(i*b.size/len(keys)))
		keys[i] = arena[12*i:]
	}
	return keys
}

func (h *History) locked(f func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	f()
}

func (h *History) liveFilters() (filters []*filter) {
	h.locked(func() { filters = slices.Clone(h.filters) })
	return slices.DeleteFunc(filters, func(f *filter) bool { return f.dropping.Load() })
}

// newestFilter returns nil if there is none of the kind.
func (h *History) newestFilter(kind pb.Kind) *filter {
	for _, f := range slices.Backward(h.liveFilters()) {
		if f.kind == kind {
			return f
		}
	}
	return nil
}

// anyFilter returns nil if there is none.
func (h *History) anyFilter(rng *rand.Rand) *filter {
	filters := h.liveFilters()
	if len(filters) == 0 {
		return nil
	}
	return filters[rng.IntN(len(filters))]
}

func (h *History) batchesOf(f *filter) (batches []*batch) {
	h.locked(func() { batches = slices.Clip(f.batches) })
	return batches
}

func (h *History) violate(kind error, format string, args ...any) {
	h.locked(func() {
		same := 0
		for _, earlier := range h.violations {
			if errors.Is(earlier, kind) {
				same++
			}
		}
		if same < violationsKept {
			h.violations = append(h.violations, fmt.Errorf("%w: %s", kind, fmt.Sprintf(format, args...)))
		}
	})
}

// Verdict returns the first few violations of each kind so far, or nil.
func (h *History) Verdict() (err error) {
	h.locked(func() { err = errors.Join(h.violations...) })
	return err
}
