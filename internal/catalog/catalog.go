// Package catalog is the named filters: a state machine that applies the
// commands of the log and answers checks.
package catalog

import (
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
	"github.com/bloomery-dev/bloomery/snapshot"
)

const (
	// MaxFilters is the most filters that a catalog holds.
	MaxFilters = 100_000
	// FilterOverhead is the memory that a filter is charged beside its arrays.
	FilterOverhead = 2 << 10
)

// Config is what a catalog needs from its node.
type Config struct {
	Store  *snapshot.Store
	Logger *slog.Logger
	// MemoryLimit is this node's bound on the filters. Growth stops at it.
	MemoryLimit uint64
	// Replicated reports whether another node holds what is being applied now.
	// Only then is a generation that passes MemoryLimit left out.
	Replicated func() bool
}

// Catalog is safe for concurrent use. Lookups and checks never wait for a command.
type Catalog struct {
	Config

	// mu is held while state changes or is captured.
	mu    sync.Mutex
	byID  map[uint64]*Filter
	jobs  map[uint64]*job
	clock clock
	// unnamed holds blobs that are in use but that no manifest names yet.
	unnamed      []*snapshot.Hold
	snapshotTime int64

	names  sync.RWMutex
	byName map[string]*Filter
	sorted []string // nil when stale

	bytes   atomic.Int64
	unsaved atomic.Int64
}

// New returns an empty catalog.
func New(config Config) *Catalog {
	return &Catalog{Config: config, byID: map[uint64]*Filter{}, jobs: map[uint64]*job{}, byName: map[string]*Filter{}}
}

// Close frees every filter. Later checks are unproven.
func (c *Catalog) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closeAll("the node is stopping")
}

func (c *Catalog) closeAll(why string) {
	for _, f := range c.byID {
		c.close(f, why)
	}
}

func (c *Catalog) close(f *Filter, why string) {
	c.endJob(f)
	f.serving.Store(&serving{unproven: why})
	f.generation.Close()
	c.bytes.Add(-f.charged)
	delete(c.byID, f.id)
}

// Lookup returns the filter of that name, or nil.
func (c *Catalog) Lookup(name string) *Filter {
	c.names.RLock()
	defer c.names.RUnlock()
	return c.byName[name]
}

// Len returns the number of filters.
func (c *Catalog) Len() int {
	c.names.RLock()
	defer c.names.RUnlock()
	return len(c.byName)
}

// Bytes returns the memory that the filters are charged.
func (c *Catalog) Bytes() uint64 { return uint64(c.bytes.Load()) }

// Unsaved estimates the memory that the next snapshot will free.
func (c *Catalog) Unsaved() uint64 { return uint64(c.unsaved.Load()) }

// After returns up to limit filters whose names follow the given one, in order.
func (c *Catalog) After(name string, limit int) (filters []*Filter) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sorted == nil {
		c.sorted = slices.Sorted(maps.Keys(c.byName))
	}
	from, found := slices.BinarySearch(c.sorted, name)
	if found {
		from++
	}
	for _, name := range c.sorted[from:min(len(c.sorted), from+limit)] {
		filters = append(filters, c.byName[name])
	}
	return filters
}

// changeNames calls change under the lock that lookups take.
func (c *Catalog) changeNames(change func()) {
	c.names.Lock()
	defer c.names.Unlock()
	change()
	c.sorted = nil
}

// changed must follow every change to a filter.
func (c *Catalog) changed(f *Filter) {
	f.version++
	stats := f.generation.Stats()
	charge := int64(stats.Bytes + FilterOverhead)
	c.bytes.Add(charge - f.charged)
	f.charged = charge
	f.holdsKeys.Store(stats.Keys > 0)
	f.hasRows.Store(f.loadTime != 0 || f.imported)
}

// room returns by how much the filters may grow under a command's limit.
func (c *Catalog) room(limit uint64) uint64 {
	limit = min(limit, c.MemoryLimit)
	return limit - min(limit, c.Bytes())
}

// NotFound is the error for a name that no filter has.
func NotFound(name string) error {
	return wire.Errorf(pb.Reason_REASON_FILTER_NOT_FOUND,
		"there is no filter named %q: create it with `bloomery create` or `bloomery import`", name)
}

// errReplaced is the result of a command whose filter was dropped on its way.
var errReplaced = wire.Errorf(pb.Reason_REASON_FILTER_NOT_FOUND, "the filter was dropped meanwhile")
