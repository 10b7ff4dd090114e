package catalog

import (
	"math"
	"slices"

	"github.com/bloomery-dev/bloomery/internal/generation"
	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
	"github.com/bloomery-dev/bloomery/snapshot"
)

// minRemovals is how many removals are kept between two loads, unless the capacity is more.
const minRemovals = 4 << 20

// Pending is state that has been captured and is to be written.
type Pending struct {
	catalog *Catalog
	hold    *snapshot.Hold
	group   uint64
	saves   []snapshot.Save
	adopts  []func()
}

func (c *Catalog) newPending() *Pending {
	group := snapshot.NewGroup()
	return &Pending{catalog: c, group: group, hold: c.Store.HoldGroup(group)}
}

// Write writes the blobs, while commands go on. Then commit makes them part of
// the stored state, and the catalog lets go of the memory that they stand for.
func (p *Pending) Write(commit func() error) error {
	defer p.hold.Release()
	batch := p.catalog.Store.NewBatch(p.group)
	adopts := make([]func(), 0, len(p.saves)+len(p.adopts))
	for _, save := range p.saves {
		adopt, err := save(batch)
		if err != nil {
			return err
		}
		adopts = append(adopts, adopt)
	}
	if err := batch.Flush(); err != nil {
		return err
	}
	if err := commit(); err != nil {
		return err
	}
	p.catalog.mu.Lock()
	defer p.catalog.mu.Unlock()
	for _, adopt := range append(adopts, p.adopts...) {
		adopt()
	}
	return nil
}

// Capture puts the state as it is now into manifest, which is complete once
// Write calls commit. One capture may be pending at a time.
func (c *Catalog) Capture(manifest *storage.Manifest) *Pending {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.newPending()
	manifest.Clock = &storage.Clock{Reading: c.clock.reading, Time: c.clock.wall}
	for _, f := range c.byID {
		record, version := f.saved, f.version
		if record == nil || f.savedVersion != version {
			record = f.capture(p)
			p.adopts = append(p.adopts, func() { f.saved, f.savedVersion = record, version })
		}
		manifest.Filters = append(manifest.Filters, record)
	}
	unsaved, named := c.unsaved.Load(), len(c.unnamed)
	p.adopts = append(p.adopts, func() {
		c.snapshotTime = manifest.GetTime()
		c.unsaved.Add(-unsaved)
		for _, hold := range c.unnamed[:named] {
			hold.Release()
		}
		c.unnamed = slices.Delete(c.unnamed, 0, named)
	})
	return p
}

func (f *Filter) capture(p *Pending) *storage.Filter {
	record := &storage.Filter{
		Name:       f.name,
		Id:         f.id,
		Seed:       f.hasher.Seed,
		Created:    f.created,
		CreateTime: f.createTime,
		Generation: new(storage.Generation),
		Pause:      &storage.Pause{Operator: f.pause.operator, AwaitingLoad: f.pause.awaitingLoad, Doubt: f.pause.doubt, Since: f.pause.since},
		Journal:    new(storage.Journal),
		Removals:   new(storage.Tape),
		Loads:      f.loads,
		LoadTime:   f.loadTime,

		Undercounted:  f.undercounted,
		ResumeTime:    f.resumeTime,
		LostTime:      f.lostTime,
		LacksWrites:   f.lacksWrites,
		Baseline:      f.baseline,
		MinCapacity:   f.minCapacity,
		KeyTypeGiven:  f.keyTypeGiven,
		RemovalsStart: f.removalsStart,
		Imported:      f.imported,
	}
	keepAdds := f.journal.tape.End()
	keepRemovals := max(f.removalsStart, f.removals.End()-min(f.removals.End(), max(minRemovals, f.generation.Stats().Capacity)))
	if standard, ok := f.generation.(*generation.Standard); ok {
		keepAdds = standard.RedoFrom(keepAdds)
	}
	if f.job != nil {
		record.Job, keepRemovals = f.job.Job, 0
	}
	var saves []snapshot.Save
	record.Requests, saves = f.requests.capture()
	p.saves = append(append(p.saves, saves...), f.generation.Capture(record.Generation)...)
	p.saves = append(p.saves, f.journal.capture(record.Journal, keepAdds), f.removals.Capture(record.Removals, keepRemovals))
	return record
}

// Copy writes new copies of the layers that are due for one, or of all that
// have changed, and reports whether there were any. It runs beside commands and
// captures; the next capture names the copies. One call may run at a time.
func (c *Catalog) Copy(all bool) (bool, error) {
	p := c.dueCopies(all)
	return len(p.saves) > 0, p.Write(func() error { return nil })
}

func (c *Catalog) dueCopies(all bool) *Pending {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.newPending()
	for _, f := range c.byID {
		standard, ok := f.generation.(*generation.Standard)
		if !ok {
			continue
		}
		// A layer must not keep on disk what the journal has trimmed.
		before := f.journal.start()
		if all {
			before = math.MaxUint64
		}
		if saves := standard.Copy(before); len(saves) > 0 {
			p.saves = append(p.saves, saves...)
			p.adopts = append(p.adopts, func() {
				// Load may have given the generation to another Filter meanwhile.
				if owner := c.byID[f.id]; owner != nil {
					owner.version++
				}
			})
		}
	}
	if len(p.saves) > 0 {
		p.adopts = append(p.adopts, func() { c.unnamed = append(c.unnamed, c.Store.HoldGroup(p.group)) })
	}
	return p
}
