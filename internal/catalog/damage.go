package catalog

import (
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/bloomery-dev/bloomery/internal/generation"
	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
	"github.com/bloomery-dev/bloomery/snapshot"
)

// lost returns a stand-in for a generation that cannot be had, and logs why.
func (c *Catalog) lost(f *Filter, record *storage.Generation, cause error) *generation.Lost {
	reason := fmt.Sprintf("its bits are lost, because %v: rebuild it", cause)
	if errors.Is(cause, errNoRoom) {
		reason = fmt.Sprintf("this node does not hold it, because %v: raise that limit, or rebuild it if no other node has it", cause)
	}
	if damage, ok := errors.AsType[*snapshot.DamageError](cause); ok {
		c.dropFromJournal(f, damage.Blob)
		if f.job != nil && damage.Blob.GetGroup() == f.job.GetId() && c.Replicated() {
			reason = "this node missed its last load, and is fetching it from another; if none has it, rebuild it"
		}
	}
	c.Logger.Error("filter paused", "filter", f.name, "reason", reason)
	return generation.NewLost(record, reason)
}

// lose gives up a filter's generation.
func (c *Catalog) lose(f *Filter, cause error) {
	if _, already := f.generation.(*generation.Lost); !already {
		record := new(storage.Generation)
		f.generation.Capture(record)
		f.replace(c.lost(f, record, cause))
	}
}

// dropFromJournal trims the journal through a segment, if it has that one.
func (c *Catalog) dropFromJournal(f *Filter, blob *storage.Blob) bool {
	end, ok := f.journal.tape.EndOf(blob)
	if ok {
		f.journal.trimTo(end)
		c.Logger.Error("the older part of a journal is damaged, and was dropped",
			"filter", f.name, "whole_since", timeOf(c.clock.wallTime(f.journal.since)))
	}
	return ok
}

// Mend stops relying on the blob of a *snapshot.DamageError, and reports whether
// err was one. What is still in memory is written again by the next Copy and
// Capture; a filter that has the data nowhere else is lost.
func (c *Catalog) Mend(err error) bool {
	damage, ok := errors.AsType[*snapshot.DamageError](err)
	if !ok {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range c.byID {
		if c.mend(f, damage) {
			c.changed(f)
			return true
		}
	}
	return false
}

func (c *Catalog) mend(f *Filter, damage *snapshot.DamageError) bool {
	has := func(blobs iter.Seq[*storage.Blob]) bool {
		for blob := range blobs {
			if snapshot.SameBlob(blob, damage.Blob) {
				return true
			}
		}
		return false
	}
	standard, _ := f.generation.(*generation.Standard)
	counting, _ := f.generation.(*generation.Counting)
	switch {
	case c.dropFromJournal(f, damage.Blob):
	case standard != nil && standard.Damaged(damage.Blob):
		c.Logger.Error("the stored copy of a layer is damaged, and will be written again", "filter", f.name)
	case has(f.removals.Blobs()):
		f.removals.Forget()
	case counting != nil && has(counting.Blobs()):
		c.lose(f, damage)
	case f.requests.current != nil && (has(f.requests.current.Blobs()) || has(f.requests.previous.Blobs())):
		f.requests = requests{}
		c.lose(f, damage)
	default:
		return false
	}
	return true
}

// Distrust pauses every filter, because acknowledged writes may be missing.
// Their journals count as whole only from now on, and their jobs end.
func (c *Catalog) Distrust(reason string, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range c.byID {
		c.endJob(f)
		f.pause.doubt, f.undercounted = reason, true
		f.lostTime, f.lacksWrites = max(f.lostTime, now.UnixNano()), true
		f.publish()
		c.changed(f)
	}
	c.Logger.Error("every filter is paused", "filters", len(c.byID), "reason", reason)
}

// Missing returns the ids of the filters that this node has no bits for, and of
// those among them that it has room for. It never waits for a command.
func (c *Catalog) Missing() (missing, fitting []uint64) {
	c.names.RLock()
	defer c.names.RUnlock()
	for _, f := range c.byName {
		if lost, ok := f.serving.Load().generation.(*generation.Lost); ok {
			if missing = append(missing, f.id); lost.Needs <= c.room(c.MemoryLimit) {
				fitting = append(fitting, f.id)
			}
		}
	}
	return missing, fitting
}

// MissingIn returns the ids of the filters that a manifest has no bits for.
func MissingIn(manifest *storage.Manifest) (missing []uint64) {
	for _, f := range manifest.GetFilters() {
		if f.GetGeneration().GetLost() != "" {
			missing = append(missing, f.GetId())
		}
	}
	return missing
}
