package guard

import (
	"slices"
	"time"

	"github.com/bloomery-dev/bloomery/internal/catalog"
	"github.com/bloomery-dev/bloomery/internal/generation"
	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
)

// exportsKept is how many earlier exports are recognised.
const exportsKept = 8

// Case is one load, once its export has been read.
type Case struct {
	start    *pb.LoadStart
	finish   *pb.LoadFinish
	view     *catalog.View
	evidence *Evidence
	reach    reach
	missed   uint64

	// stated is the export's time as its sender gave it, and known says that this is no guess.
	stated time.Time
	known  bool
	// taken is earlier than stated if that is a guess and the same export was loaded before.
	taken time.Time
	// repeats is the position of the same export among the earlier ones, or -1.
	repeats int
	// journalEnd is where the journal ended when the export was first seen.
	journalEnd uint64
}

// NewCase takes a load that began at the given time, the filter as it is now,
// and how many of the export's keys the filter calls absent.
func NewCase(start *pb.LoadStart, began time.Time, finish *pb.LoadFinish, view *catalog.View, evidence *Evidence, missed uint64) *Case {
	c := &Case{start: start, finish: finish, view: view, evidence: evidence, missed: missed}
	c.stated, c.known = ExportTime(began, finish), finish.GetExportTimeKnown() && finish.GetExportTime() != nil
	exports := view.Baseline.GetExports()
	c.taken, c.repeats = c.stated, slices.IndexFunc(exports, func(e *storage.Export) bool { return e.GetDigest() == evidence.digest })
	if c.repeats >= 0 && !c.known {
		c.taken = earlier(c.stated, time.Unix(0, exports[c.repeats].GetTime()))
	}
	if c.journalEnd = view.Carry.Journal.End(); c.repeats == 0 {
		c.journalEnd = view.Baseline.GetJournalEnd()
	}
	c.reach = evidence.reach(view.Carry.From, c.journalEnd)
	return c
}

// ExportTime returns the time that a finish gives, but none after the load began.
func ExportTime(began time.Time, finish *pb.LoadFinish) time.Time {
	if finish.GetExportTime() == nil {
		return began
	}
	// An earlier time would not fit in Unix nanoseconds, or would stand for none.
	return earlier(began, time.Unix(max(1, finish.GetExportTime().GetSeconds()), int64(finish.GetExportTime().GetNanos())))
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// Strays returns the few keys that have left the journal and may be later than
// the export. They are to be carried over, until an export holds a later key.
func (c *Case) Strays() []uint64 {
	if c.start.GetForce() || c.trustsTime() || c.reach.fallsShort() {
		return nil
	}
	return c.reach.beyond
}

// trustsTime reports whether the export's stated time needs no support from its keys.
// It does if it has been loaded before, and keys that no export has held are at stake.
func (c *Case) trustsTime() bool { return c.known && (c.repeats < 0 || c.reach.left.Unconfirmed == 0) }

// Record puts into a commit what the next load will be judged by.
func (c *Case) Record(commit *storage.Commit, built generation.Built) {
	old, taken := c.view.Baseline, c.taken.UnixNano()
	commit.Baseline = &storage.Baseline{
		Keys: built.Distinct, Table: c.finish.GetTable(), Column: c.finish.GetColumn(), KeysMissed: c.missed, JournalEnd: c.journalEnd,
		Time:    min(old.GetTime(), taken),
		Exports: []*storage.Export{{Digest: c.evidence.digest, Time: taken}},
	}
	// A filter without keys or bits cannot tell which of the export's it was never given.
	if c.missed > 0 || c.view.Unloaded || c.view.Stats.Keys == 0 {
		commit.Baseline.Time = taken
	}
	for i, export := range old.GetExports() {
		if i != c.repeats && len(commit.Baseline.Exports) < exportsKept {
			commit.Baseline.Exports = append(commit.Baseline.Exports, export)
		}
	}
	if c.reach.share >= 0.5 {
		commit.ConfirmedEnd = c.reach.end
	}
	commit.LeftKeys = append(c.evidence.heldOf(c.reach.left.Newest), c.Strays()...)
}
