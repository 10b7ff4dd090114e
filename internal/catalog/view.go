package catalog

import (
	"slices"
	"time"

	"github.com/bloomery-dev/bloomery/internal/generation"
	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/snapshot"
)

// Status is what decides how a filter is loaded. The zero value, with settings,
// is that of a filter that does not exist yet. A zero time stands for never.
type Status struct {
	Stats generation.Stats
	// Created holds the settings that the filter was created with.
	Created      *pb.Settings
	KeyTypeGiven bool
	MinCapacity  uint64
	// Unloaded is true if a load would be the first: the filter has never had a
	// key or awaits its load, and its journal has all its adds.
	Unloaded bool
	Baseline *storage.Baseline
	// PausedSince is how new an export must be to cover the present pause.
	PausedSince time.Time
	// AwaitingLoad is true if a load would end a pause that waits for it.
	AwaitingLoad bool
	// LostTime is the time before which acknowledged adds may have been lost, unless a load has followed.
	LostTime time.Time
	// JobSince is when the running job began.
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
		Stats:        f.generation.Stats(),
		Created:      f.created,
		KeyTypeGiven: f.keyTypeGiven,
		MinCapacity:  f.minCapacity,
		Unloaded:     f.unloaded(),
		Baseline:     f.baseline,
		PausedSince:  timeOf(f.pause.since),
		AwaitingLoad: f.pause.awaitingLoad,
	}
	if f.lacksWrites {
		s.LostTime = timeOf(f.lostTime)
	}
	if f.job != nil {
		s.JobSince = timeOf(f.job.GetStartTime())
	}
	return s
}

func (f *Filter) unloaded() bool {
	return f.loadTime == 0 && f.lostTime == 0 && f.journal.since == 0 && (f.pause.awaitingLoad || f.journal.tape.End() == 0)
}

func timeOf(nanos int64) time.Time {
	if nanos == 0 {
		return time.Time{}
	}
	return time.Unix(0, nanos)
}

// Outset is a filter's journal at the start of a load.
type Outset struct {
	// From is the number of the first hash that is to be carried over.
	From uint64
	Runs []Run
}

// Outset describes the journal for a load that starts at the given reading of the
// clock, and carries the adds of so long before. A first load carries them all.
func (c *Catalog) Outset(f *Filter, now int64, carry time.Duration) Outset {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !f.pause.awaitingLoad {
		carry = min(carry, journalAge)
	}
	o := Outset{From: f.journal.start(), Runs: f.journal.runs()}
	if !f.unloaded() && int64(carry) < now {
		o.From = f.journal.from(now - int64(carry))
	}
	return o
}

// View is a filter at one moment, for building its next generation.
type View struct {
	Status
	Carry generation.Carry
	// JournalSince is the time after which the journal has every add, and
	// CarrySince the time after which Carry has.
	JournalSince, CarrySince time.Time
	// ErrorRate is the generation's present one.
	ErrorRate float64
	// Removals has what was removed since the last load, from RemovalsStart to its
	// end. Carry reflects all of it.
	Removals      snapshot.Tape
	RemovalsStart uint64
	hold          *snapshot.Hold
}

// View returns a view that carries what the journal has from the given hash on.
// The caller releases it.
func (c *Catalog) View(f *Filter, from uint64) *View {
	c.mu.Lock()
	defer c.mu.Unlock()
	v := &View{
		Status:        f.status(),
		Carry:         generation.Carry{Journal: f.journal.tape.Clone(), From: max(from, f.journal.start()), Undercounted: f.undercounted},
		JournalSince:  timeOf(c.clock.wallTime(f.journal.since)),
		CarrySince:    timeOf(c.clock.wallTime(f.journal.sinceFrom(from))),
		Removals:      f.removals.Clone(),
		RemovalsStart: max(f.removalsStart, f.removals.Start()),
	}
	_, v.ErrorRate = f.generation.Estimate()
	blobs := slices.AppendSeq(slices.Collect(v.Carry.Journal.Blobs()), v.Removals.Blobs())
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
