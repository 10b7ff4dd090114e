package catalog

import (
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/bloomery-dev/bloomery/filter"
	"github.com/bloomery-dev/bloomery/internal/generation"
	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
)

// Result is the outcome of a command.
type Result struct {
	Err error
	// Filter is the one that a create made or found.
	Filter *Filter
	// Writes has the outcome of each of the command's writes.
	Writes []WriteResult
}

// Apply carries out a command, which it may keep. The same commands bring every
// node to the same state, but for what a node has lost or has no room for.
func (c *Catalog) Apply(command *storage.Command) Result {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clock.advance(command)
	if command.GetChange() == nil {
		return Result{Writes: c.write(command)}
	}
	if create := command.GetCreate(); create != nil {
		f, err := c.create(command, create)
		return Result{Filter: f, Err: err}
	}
	f := c.byID[command.GetFilterId()]
	if f == nil {
		return Result{Err: errReplaced}
	}
	if command.GetDrop() != nil {
		c.changeNames(func() { delete(c.byName, f.name) })
		c.close(f, "the filter was dropped")
		return Result{}
	}
	err := c.change(f, command)
	f.publish()
	c.changed(f)
	return Result{Err: err}
}

// clockSkew is by how much an export may seem older than the pause that it followed.
const clockSkew = time.Minute

func (c *Catalog) change(f *Filter, command *storage.Command) error {
	switch change := command.GetChange().(type) {
	case *storage.Command_Pause:
		// Rows may now be written without an add.
		f.pause.operator, f.undercounted = change.Pause, true
		f.pause.since = max(f.pause.since, command.GetTime()-int64(clockSkew))
	case *storage.Command_Resume:
		if f.job != nil && f.job.GetFirstLoad() {
			return wire.Errorf(pb.Reason_REASON_LOAD_RUNNING, "filter %q is in its first load: it resumes by itself when that commits", f.name)
		}
		f.pause, f.resumeTime = pause{}, command.GetTime()
	case *storage.Command_Imported:
		if f.pause.awaitingLoad && f.job == nil {
			f.pause.loaded()
		}
		f.imported = true
		f.remember(change.Imported.GetReport())
	case *storage.Command_Begin:
		return c.begin(f, change.Begin)
	case *storage.Command_Commit:
		return c.commit(f, command, change.Commit)
	case *storage.Command_Abort:
		c.abort(f, command.GetTime(), change.Abort)
	}
	return nil
}

func (c *Catalog) create(command *storage.Command, create *storage.Create) (*Filter, error) {
	old := c.byName[create.GetName()]
	if old != nil && (old.id != create.GetReplaces() || !old.unloaded() || old.journal.tape.End() > 0 || old.job != nil) {
		return old, old.conflict(create.GetSettings())
	}
	if c.byID[command.GetFilterId()] != nil {
		return nil, wire.Errorf(pb.Reason_REASON_UNAVAILABLE, "the filter's random id is taken: try again")
	}
	if old == nil && len(c.byID) >= MaxFilters {
		return nil, wire.Errorf(pb.Reason_REASON_TOO_MANY_FILTERS, "there are %d filters, which is the limit: drop some first", MaxFilters)
	}
	settings := create.GetSettings()
	f := &Filter{
		name:       create.GetName(),
		id:         command.GetFilterId(),
		hasher:     filter.Hasher{KeyType: wire.KeyType(settings.GetKeyType()), Seed: create.GetSeed()},
		created:    settings,
		createTime: command.GetTime(),
		pause:      pauseOf(create.GetPause()),
		baseline:   new(storage.Baseline),

		keyTypeGiven: create.GetKeyTypeGiven(),
		minCapacity:  settings.GetCapacity(),
	}
	record := &storage.Generation{Number: 1, Capacity: max(1, settings.GetCapacity()), ErrorRate: settings.GetErrorRate(), Salt: create.GetSalt()}
	var err error
	if record.MemoryBytes, err = generation.Bytes(f.Kind(), record.Capacity, record.ErrorRate); err != nil {
		return nil, err
	}
	if old != nil {
		f.createTime, f.pause, f.loads = old.createTime, old.pause, old.loads
		f.pause.awaitingLoad = true
		c.close(old, "the filter is getting its first load")
	}
	f.generation = c.open(f, record, 0)
	if isFormat1(command) {
		f.upgrade(0)
	}
	c.add(f)
	c.changeNames(func() { c.byName[f.name] = f })
	return f, nil
}

func (c *Catalog) add(f *Filter) {
	c.byID[f.id] = f
	f.publish()
	c.changed(f)
}

// Conflict returns an error unless settings, with defaults filled in, are those
// that the filter has now or was created with.
func (c *Catalog) Conflict(f *Filter, settings *pb.Settings) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return f.conflict(settings)
}

func (f *Filter) conflict(wanted *pb.Settings) error {
	present := f.settings(f.generation.Stats())
	for _, has := range []*pb.Settings{f.created, present} {
		if wanted.GetKind() == has.GetKind() && wanted.GetKeyType() == has.GetKeyType() &&
			wanted.GetCapacity() == has.GetCapacity() && wanted.GetErrorRate() == has.GetErrorRate() {
			return nil
		}
	}
	return Conflicting(f.name, present)
}

// Conflicting is the error for a request that disagrees with a filter's settings.
func Conflicting(name string, has *pb.Settings) error {
	return wire.Errorf(pb.Reason_REASON_FILTER_CONFLICT,
		"filter %q exists with other settings (%s, key type %s, capacity %d, error rate %g): "+
			"`bloomery rebuild` changes the capacity and error rate; for another kind or key type, drop it or use another name",
		name, wire.Name(has.GetKind()), wire.KeyType(has.GetKeyType()), has.GetCapacity(), has.GetErrorRate())
}

// errNoRoom marks a generation that is left out for want of memory.
var errNoRoom = errors.New("it does not fit within this node's --max-memory")

// fits returns an error for a generation that this node should leave to the
// others. freed is memory that will be given up for it.
func (c *Catalog) fits(record *storage.Generation, freed uint64) error {
	if c.Replicated() && record.GetMemoryBytes() > c.room(c.MemoryLimit)+freed {
		return fmt.Errorf("%w (it needs %s)", errNoRoom, humanize.IBytes(record.GetMemoryBytes()))
	}
	return nil
}

// open returns the generation of a record, or a lost one.
func (c *Catalog) open(f *Filter, record *storage.Generation, freed uint64) generation.Generation {
	if err := c.fits(record, freed); err != nil {
		return c.lost(f, record, err)
	}
	g, err := generation.Open(c.Store, f.Kind(), record, &f.journal.tape)
	if err != nil {
		return c.lost(f, record, err)
	}
	return g
}
