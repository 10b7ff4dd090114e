package catalog

import (
	"time"

	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/snapshot"
)

// This file fills in what format 1 did not store.

// exportLead is how long before a load of format 1 its export is taken to have begun.
const exportLead = 6 * time.Hour

func isFormat1(command *storage.Command) bool { return command.GetClock() == 0 }

// upgradeStored completes a filter that was loaded from a record.
func (c *Catalog) upgradeStored(f *Filter, record *storage.Filter) {
	// Lost writes moved the journal's start, and left this mark until the next load.
	if record.GetUndercounted() {
		f.lostTime, f.lacksWrites = f.journal.since, true
	}
	f.upgrade(record.GetLoadKeys())
	f.journal.sampleAll(c.Store)
}

// upgrade completes a filter whose last load, if it had one, read so many rows.
func (f *Filter) upgrade(rows uint64) {
	stats := f.generation.Stats()
	// A load that chose the capacity itself never left two thirds of it empty.
	f.minCapacity = stats.Capacity
	if stats.Capacity <= 3*stats.Keys {
		f.minCapacity = min(f.created.GetCapacity(), stats.Capacity)
	}
	f.undercounted = f.undercounted || f.pause.operator != ""
	// Rows may have repeated, and adds may have left the journal since.
	if journal := f.journal.tape.End() - f.journal.start(); stats.Keys > 0 {
		rows = max(min(rows, stats.Keys), stats.Keys-min(stats.Keys, journal))
	}
	f.baseline = &storage.Baseline{Keys: rows}
	if f.loadTime != 0 {
		f.baseline.Time = f.loadTime - int64(exportLead)
	}
	// An import that created the filter would have left a job or a failure.
	if f.pause.awaitingLoad && f.job == nil && len(f.loads) == 0 {
		f.pause.since = f.createTime
	}
	f.keyTypeGiven = f.created.GetKeyType() != pb.KeyType_KEY_TYPE_TEXT || !f.unloaded()
}

// sampleAll gives each span a sample, as if all its keys had been new.
func (j *journal) sampleAll(store *snapshot.Store) {
	for i := range j.spans {
		sample, end := &j.spans[i].sample, j.startOf(i+1)
		sample.Count = end - j.spans[i].start
		// A rebuild finds a damaged journal for itself.
		_ = j.tape.Scan(store, end-min(sample.Count, SampleSize), end, func(hashes []uint64) error {
			sample.Newest = append(sample.Newest, hashes...)
			return nil
		})
	}
}
