package node

import (
	"sync"
	"sync/atomic"

	"github.com/dustin/go-humanize"

	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
)

// Requests in flight may use what filters and loads leave, within these bounds.
// Filters and loads leave at least a sixteenth of the limit.
const (
	minRequestMemory = 8 << 20
	maxRequestMemory = 512 << 20
	requestShare     = 16
	// What a call and each of its keys take beside the keys' own bytes.
	callCost = 8 << 10
	keyCost  = 56
)

var errOverloaded = wire.Errorf(pb.Reason_REASON_OVERLOADED,
	"the server has too much work in flight, and did nothing: retry after a pause, with fewer or smaller calls at once")

// memory shares out --max-memory.
type memory struct {
	limit   uint64
	filters func() uint64

	mu       sync.Mutex // held while claimed changes
	claimed  atomic.Uint64
	inFlight atomic.Int64
}

func (m *memory) filterLimit() uint64 { return m.limit - m.limit/requestShare }

// growthLimit is the most that the filters may take now.
func (m *memory) growthLimit() uint64 {
	return m.filterLimit() - min(m.filterLimit(), m.claimed.Load())
}

func (m *memory) free() uint64 { return m.growthLimit() - min(m.growthLimit(), m.filters()) }

// admit counts a request as in flight, unless there are too many. One alone is
// always admitted. Call done with the same cost.
func (m *memory) admit(cost int64) error {
	total := m.inFlight.Add(cost)
	if total <= minRequestMemory || total == cost || uint64(total) <= min(maxRequestMemory, m.free()+m.limit/requestShare) {
		return nil
	}
	m.done(cost)
	return errOverloaded
}

func (m *memory) done(cost int64) { m.inFlight.Add(-cost) }

func costOf(keys [][]byte) (cost int64) {
	for _, key := range keys {
		cost += int64(len(key)) + keyCost
	}
	return cost
}

// claim is memory set aside for a generation that is not in the catalog yet.
type claim struct {
	memory *memory
	bytes  uint64
	// credit is counted already: an empty generation that this one will replace,
	// whose pages have never been touched.
	credit uint64
}

// set changes the claim's size, or refuses before anything is allocated.
func (c *claim) set(bytes uint64) error {
	m := c.memory
	m.mu.Lock()
	defer m.mu.Unlock()
	wanted := bytes - min(bytes, c.credit)
	if wanted > c.bytes && wanted-c.bytes > m.free() {
		return wire.Errorf(pb.Reason_REASON_MEMORY_LIMIT,
			"this needs %s of memory, and %s of --max-memory (%s) is free for filters: "+
				"lower the capacity, allow a higher error rate, drop a filter, or raise --max-memory",
			humanize.IBytes(bytes), humanize.IBytes(m.free()+c.bytes+c.credit), humanize.IBytes(m.limit))
	}
	m.claimed.Add(wanted - c.bytes)
	c.bytes = wanted
	return nil
}

func (c *claim) release() { _ = c.set(0) } // Shrinking cannot fail.
