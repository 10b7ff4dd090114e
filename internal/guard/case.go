package guard

import (
	"cmp"
	"slices"
	"time"

	"github.com/bloomery-dev/bloomery/internal/catalog"
	"github.com/bloomery-dev/bloomery/internal/generation"
	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
)

const (
	// exportsKept is how many earlier exports are recognised.
	exportsKept = 8
	// proofAfterGap is how many new keys show an export's age if no other has come
	// within the journal's reach. One or two may be old rows whose add came late.
	proofAfterGap = 4
)

// Case is one load, once its export has been read.
type Case struct {
	start    *pb.LoadStart
	finish   *pb.LoadFinish
	view     *catalog.View
	evidence *Evidence
	reach    reach
	missed   uint64

	// Date is what the sender says, and taken is that with its time moved back to
	// when the same keys were first loaded, if the time is a guess.
	Date
	taken Date
	// repeats is the position of the same export among the earlier ones, or -1.
	repeats int
	// journalEnd is where the journal ended when the export was first seen.
	journalEnd uint64
}

// NewCase takes a load, the filter as it is now, and how many of the export's
// keys the filter calls absent.
func NewCase(start *pb.LoadStart, finish *pb.LoadFinish, date Date, view *catalog.View, evidence *Evidence, missed uint64) *Case {
	c := &Case{start: start, finish: finish, view: view, evidence: evidence, missed: missed, Date: date, taken: date}
	c.repeats = slices.IndexFunc(view.Baseline.GetExports(), func(e *storage.Export) bool { return e.GetDigest() == evidence.digest })
	if !date.known {
		c.taken = c.firstSeen()
	}
	c.journalEnd = view.Carry.Journal.End()
	if c.repeats == 0 {
		c.journalEnd = view.Baseline.GetJournalEnd()
	}
	proof := 1
	if view.Baseline.GetJournalEnd() < view.Carry.From {
		proof = proofAfterGap
	}
	c.reach = evidence.reach(view.Carry.From, c.journalEnd, proof)
	return c
}

// firstSeen returns the earliest date that the export's keys have had.
func (c *Case) firstSeen() Date {
	date := c.Date
	if c.repeats >= 0 {
		if first := time.Unix(0, c.view.Baseline.GetExports()[c.repeats].GetTime()); first.Before(date.time) {
			date.time, date.repeated = first, true
		}
	}
	return date
}

// Strays returns the few keys that have left the journal and may be later than
// the export. They are to be carried over, until exports hold later keys.
func (c *Case) Strays() []uint64 {
	if c.start.GetForce() || c.live || c.reach.fallsShort() {
		return nil
	}
	return c.reach.beyond
}

// Record puts into a commit what the next load will be judged by.
func (c *Case) Record(commit *storage.Commit, built generation.Built) {
	old, taken := c.view.Baseline, c.taken.time.UnixNano()
	commit.Baseline = &storage.Baseline{
		Keys:       built.Distinct,
		Table:      cmp.Or(c.finish.GetTable(), old.GetTable()),
		Column:     cmp.Or(c.finish.GetColumn(), old.GetColumn()),
		Time:       min(old.GetTime(), taken),
		Exports:    []*storage.Export{{Digest: c.evidence.digest, Time: taken}},
		KeysMissed: c.missed,
		JournalEnd: c.journalEnd,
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
	commit.ExportTime = c.taken.onServer().UnixNano()
	strays := c.Strays()
	commit.LeftKeys = slices.DeleteFunc(slices.Clone(c.reach.left.Newest), func(hash uint64) bool {
		return !c.evidence.held[hash] && !slices.Contains(strays, hash)
	})
}
