package catalog

import (
	"slices"
	"time"

	"github.com/bloomery-dev/bloomery/internal/generation"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/snapshot"
)

// Status is what decides how a filter is loaded. The zero value, with settings,
// is that of a filter that does not exist yet.
type Status struct {
	Stats generation.Stats
	// Created holds the settings that the filter was created with.
	Created *pb.Settings
	// Unloaded is true if a load would be the first: the filter has never had a
	// key or awaits its load, and its journal has all its adds.
	Unloaded bool
	// LoadKeys is the size of the last load.
	LoadKeys uint64
	// JournalSince is the time after which the journal is whole; zero for always.
	JournalSince time.Time
	// JobSince is when the running job began; zero if there is none.
	JobSince time.Time
}

// Status returns a filter's status.
func (c *Catalog) Status(f *Filter) Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	return f.status()
}

func (f *Filter) status() Status {
	s := Status{
		Stats:    f.generation.Stats(),
		Created:  f.created,
		Unloaded: f.loadTime == 0 && f.journal.since == 0 && (f.pause.awaitingLoad || f.journal.tape.End() == 0),
		LoadKeys: f.loadKeys,
	}
	if f.journal.since != 0 {
		s.JournalSince = time.Unix(0, f.journal.since)
	}
	if f.job != nil {
		s.JobSince = time.Unix(0, f.job.GetStartTime())
	}
	return s
}

// View is a filter at one moment, for building its next generation.
type View struct {
	Status
	Carry generation.Carry
	// RemovalsEnd is how many removals Carry reflects.
	RemovalsEnd uint64
	hold        *snapshot.Hold
}

// View returns a view that carries the adds since the given time, or the whole
// journal for the zero time. The caller releases it.
func (c *Catalog) View(f *Filter, since time.Time) *View {
	c.mu.Lock()
	defer c.mu.Unlock()
	v := &View{
		Status:      f.status(),
		Carry:       generation.Carry{Journal: f.journal.tape.Clone(), From: f.journal.start(), Undercounted: f.undercounted},
		RemovalsEnd: f.removals.End(),
	}
	if !since.IsZero() {
		v.Carry.From = f.journal.from(since.UnixNano())
	}
	blobs := slices.Collect(v.Carry.Journal.Blobs())
	if counting, ok := f.generation.(*generation.Counting); ok {
		v.Carry.Ledger = counting.Ledger()
		blobs = slices.AppendSeq(blobs, v.Carry.Ledger.Blobs())
	}
	v.hold = c.Store.HoldBlobs(slices.Values(blobs))
	return v
}

// Release lets go of the view's blobs.
func (v *View) Release() {
	if v.hold != nil {
		v.hold.Release()
	}
}
