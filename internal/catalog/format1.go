package catalog

import (
	"time"

	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
)

// This file fills in what format 1 did not store.

// exportLead is how long before a load of format 1 its export is taken to have begun.
const exportLead = 6 * time.Hour

func isFormat1(command *storage.Command) bool { return command.GetClock() == 0 }

// upgrade completes a filter whose last load, if it had one, read so many rows.
func (f *Filter) upgrade(rows uint64) {
	stats := f.generation.Stats()
	f.minCapacity = min(f.created.GetCapacity(), stats.Capacity)
	f.undercounted = f.undercounted || f.pause.operator != ""
	f.baseline = &storage.Baseline{Keys: rows}
	// Rows may have repeated. Without a load, nothing tells which keys the journal still has.
	if stats.Keys > 0 && (rows > stats.Keys || f.loadTime == 0 && !f.pause.awaitingLoad) {
		f.baseline.Keys = stats.Keys
	}
	if f.loadTime != 0 {
		f.baseline.Time = f.loadTime - int64(exportLead)
	}
	// An import that created the filter would have left a job or a failure.
	if f.pause.awaitingLoad && f.job == nil && len(f.loads) == 0 {
		f.pause.since = f.createTime
	}
	f.keyTypeGiven = f.created.GetKeyType() != pb.KeyType_KEY_TYPE_TEXT
}
