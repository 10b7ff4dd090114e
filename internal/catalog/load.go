package catalog

import (
	"errors"

	"github.com/bloomery-dev/bloomery/filter"
	"github.com/bloomery-dev/bloomery/internal/generation"
	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
	"github.com/bloomery-dev/bloomery/snapshot"
)

// Load replaces the state with a committed manifest's. A filter whose blobs are
// damaged is lost, and the others load. Checks are unproven meanwhile. The error
// is that of the first filter that was lost for another cause, such as memory.
func (c *Catalog) Load(manifest *storage.Manifest) (failure error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	spared := c.spare(manifest)
	c.closeAll("the node is catching up")
	c.unsaved.Store(0)
	c.snapshotTime = manifest.GetTime()
	c.clock = clock{manifest.GetClock().GetReading(), manifest.GetClock().GetTime()}
	byName := make(map[string]*Filter, len(manifest.GetFilters()))
	for _, record := range manifest.GetFilters() {
		f, err := c.load(record)
		if _, damaged := errors.AsType[*snapshot.DamageError](err); failure == nil && !damaged {
			failure = err
		}
		if held, ok := spared[f.id]; ok {
			c.graft(f, held)
		}
		byName[f.name] = f
	}
	c.changeNames(func() { c.byName = byName })
	return failure
}

func (c *Catalog) load(record *storage.Filter) (*Filter, error) {
	f := &Filter{
		name:       record.GetName(),
		id:         record.GetId(),
		hasher:     filter.Hasher{KeyType: wire.KeyType(record.GetCreated().GetKeyType()), Seed: record.GetSeed()},
		created:    record.GetCreated(),
		createTime: record.GetCreateTime(),
		pause:      pauseOf(record.GetPause()),
		journal:    openJournal(record.GetJournal()),
		removals:   snapshot.OpenTape(record.GetRemovals()),
		loads:      record.GetLoads(),
		loadTime:   record.GetLoadTime(),
		saved:      record,

		undercounted:  record.GetUndercounted(),
		resumeTime:    record.GetResumeTime(),
		lostTime:      record.GetLostTime(),
		lacksWrites:   record.GetLacksWrites(),
		baseline:      record.GetBaseline(),
		minCapacity:   record.GetMinCapacity(),
		keyTypeGiven:  record.GetKeyTypeGiven(),
		removalsStart: record.GetRemovalsStart(),
		imported:      record.GetImported(),
	}
	if record.GetJob() != nil {
		c.startJob(f, record.GetJob())
	}
	var err error
	if f.requests, err = openRequests(c.Store, record.GetRequests()); err == nil {
		err = c.fits(record.GetGeneration(), 0)
	}
	if err == nil {
		f.generation, err = generation.Open(c.Store, f.Kind(), record.GetGeneration(), &f.journal.tape)
	}
	if err != nil {
		f.generation = c.lost(f, record.GetGeneration(), err)
	}
	c.add(f)
	if f.baseline == nil {
		c.upgradeStored(f, record)
	} else if err == nil {
		f.savedVersion = f.version
	}
	return f, err
}

// held is a generation that has the journal's hashes up to journalEnd.
type held struct {
	generation generation.Generation
	journalEnd uint64
}

// spare takes out the generations that this node has and that another node's
// manifest lacks: they may be the only copies.
func (c *Catalog) spare(manifest *storage.Manifest) map[uint64]held {
	spared := map[uint64]held{}
	for _, record := range manifest.GetFilters() {
		f, theirs := c.byID[record.GetId()], record.GetGeneration()
		if f == nil || theirs.GetLost() == "" || f.Lost() != "" || f.generation.Stats().Number != theirs.GetNumber() {
			continue
		}
		spared[f.id] = held{f.generation, f.journal.tape.End()}
		c.unnamed = append(c.unnamed, c.Store.HoldBlobs(snapshot.Blobs(f.saved)))
		f.generation = generation.NewLost(theirs, theirs.GetLost())
	}
	return spared
}

// graft gives a loaded filter its spared generation, with the adds since. The
// removes since are unknown, and leave their keys "maybe".
func (c *Catalog) graft(f *Filter, h held) {
	if err := c.addFrom(f, h.generation, h.journalEnd, c.room(c.MemoryLimit)); err != nil {
		h.generation.Close()
		return
	}
	if standard, ok := h.generation.(*generation.Standard); ok {
		standard.Renew() // The other node's journal may lack what its stored form had to redo.
	}
	f.replace(h.generation)
	c.changed(f)
}
