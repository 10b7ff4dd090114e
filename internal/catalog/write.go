package catalog

import (
	"github.com/bloomery-dev/bloomery/internal/generation"
	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
)

// Roughly the memory that a hash takes until the next snapshot.
const (
	tapeCost   = 8
	ledgerCost = 40
)

// WriteResult is the outcome of an add or a remove.
type WriteResult struct {
	// Flags says for each hash whether it was fresh, or was removed.
	Flags []bool
	Err   error
}

func (c *Catalog) write(command *storage.Command) []WriteResult {
	results := make([]WriteResult, len(command.GetWrites()))
	for i, write := range command.GetWrites() {
		f, result := c.byID[write.GetFilterId()], &results[i]
		if f == nil {
			result.Err = errReplaced
			continue
		}
		result.Flags = make([]bool, len(write.GetHashes()))
		if write.Request != nil {
			result.Err = c.remove(f, write, result.Flags)
			// Format 1 numbered only the removes that came during a job.
			if f.job != nil || !isFormat1(command) {
				f.recordRemovals(write.GetHashes(), *result)
			}
		} else if len(write.GetHashes()) > 0 {
			c.insert(f, command, write.GetHashes(), result.Flags)
		}
		c.changed(f)
	}
	return results
}

// insert cannot fail: whatever happens to the bits, the journal has the hashes.
func (c *Catalog) insert(f *Filter, command *storage.Command, hashes []uint64, fresh []bool) {
	at := f.journal.tape.End()
	f.journal.append(c.clock.reading, hashes)
	if err := f.generation.Add(at, hashes, fresh, c.room(command.GetMemoryLimit())); err != nil {
		c.lose(f, err)
	}
	f.journal.note(hashes, fresh)
	f.trimJournal(c.clock.reading)
	cost := tapeCost
	if f.Kind() == pb.Kind_KIND_COUNTING {
		cost += ledgerCost
	}
	c.unsaved.Add(int64(cost * len(hashes)))
}

// trimJournal leaves alone a journal that a job has pinned, and keeps the old
// adds of a filter whose first load is still to come.
func (f *Filter) trimJournal(now int64) {
	if f.job != nil {
		return
	}
	if !f.pause.awaitingLoad {
		f.journal.trimOld(now)
	}
	if f.journal.tape.End()-f.journal.start() > journalMinHashes {
		f.journal.trimExcess(f.generation.Stats().Capacity)
	}
}

func (c *Catalog) remove(f *Filter, write *storage.Write, removed []bool) error {
	c.unsaved.Add(int64((2*ledgerCost + tapeCost) * len(write.GetHashes())))
	admitted, err := f.requests.admit(c.Store, c.clock.reading, write.GetRequest(), write.GetHashes())
	if err != nil {
		f.requests = requests{}
		c.lose(f, err)
	}
	counting, ok := f.generation.(*generation.Counting)
	if !ok {
		return f.Removable()
	}
	hashes, flags := make([]uint64, len(admitted)), make([]bool, len(admitted))
	for i, position := range admitted {
		hashes[i] = write.GetHashes()[position]
	}
	if err := counting.Remove(hashes, flags); err != nil {
		c.lose(f, err)
		return f.Removable()
	}
	for i, position := range admitted {
		removed[position] = flags[i]
	}
	return nil
}

// These stand in a filter's removals for a key that was not removed, and for one
// of which this node cannot tell. A real hash that equals one is left as a "maybe".
const (
	notRemoved = iota
	unknownRemoval
)

// recordRemovals keeps a remove for the commit of a running job, and so that the
// next rebuild does not take its keys for missed adds. Each key takes one place
// whatever became of it, so that every node numbers them alike.
func (f *Filter) recordRemovals(hashes []uint64, result WriteResult) {
	places := make([]uint64, len(hashes))
	for i, hash := range hashes {
		if result.Err != nil {
			places[i] = unknownRemoval
		} else if result.Flags[i] {
			places[i] = hash
		}
	}
	f.removals.Append(places)
}

// Removable returns why keys cannot be removed from the filter, or nil.
func (f *Filter) Removable() error {
	if f.Kind() != pb.Kind_KIND_COUNTING {
		return wire.Errorf(pb.Reason_REASON_NOT_COUNTING,
			"filter %q is a standard filter, which cannot remove keys: rebuild it without them, or use a filter created with --counting", f.name)
	}
	return f.Intact()
}

// Intact returns an error if this node has no bits for the filter.
func (f *Filter) Intact() error {
	if lost := f.Lost(); lost != "" {
		return wire.Errorf(pb.Reason_REASON_FILTER_DAMAGED, "filter %q: %s", f.name, lost)
	}
	return nil
}
