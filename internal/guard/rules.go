package guard

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/bloomery-dev/bloomery/internal/generation"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
)

const (
	defaultMaxShrink = 0.05
	// maxReplaced is the share of a table that may give way to keys that were never added.
	maxReplaced = 0.5
	// How long before an export the journal must be whole. A key is added before
	// its row commits, and a file is finished long after its read began.
	knownTimeMargin   = 10 * time.Minute
	guessedTimeMargin = 6 * time.Hour
	// resolution is that of the coarsest times that an export comes with.
	resolution = time.Second
)

// Refused returns the error of a guard.
func Refused(format string, args ...any) error {
	return wire.Errorf(pb.Reason_REASON_LOAD_REFUSED, format, args...)
}

// Judge refuses a generation that may lack keys of the table, unless the load is forced.
func (c *Case) Judge(built generation.Built) error {
	if c.start.GetForce() {
		return nil
	}
	// These concern rows that the filter never had.
	err := cmp.Or(CoversPause(c.view.PausedSince, c.taken), c.meetsJournal("adds were lost until", c.view.LostTime, c.taken))
	if err != nil || c.view.Unloaded {
		return err
	}
	if built.Lossless {
		return c.holdsTable(built.Distinct)
	}
	// A table that has not changed gives the same export every night, so that the
	// time at which it was first seen cannot be held against the journal.
	return cmp.Or(
		c.meetsJournal("the journal is whole since", c.view.JournalSince, c.stated),
		c.meetsJournal("with this --carry the journal is whole only since", c.view.CarrySince, c.stated),
		c.followsLastExport(), c.holdsTable(built.Distinct), c.reachesJournal())
}

// CoversPause refuses an export that is older than a filter's pause.
func CoversPause(pausedSince, taken time.Time) error {
	if !pausedSince.After(taken.Add(resolution)) {
		return nil
	}
	return Refused("the export is too old, and nothing changed: it is from %s, and the filter is paused until it has the rows that were written before %s. "+
		"Export again, or pass --force if the export has every key", when(taken), when(pausedSince))
}

// meetsJournal refuses an export that leaves a gap before the time from which all adds are known.
func (c *Case) meetsJournal(cause string, since, exported time.Time) error {
	margin := guessedTimeMargin
	advice := fmt.Sprintf(", or after %s and give its time with --as-of", when(since.Add(knownTimeMargin+resolution)))
	if c.known {
		margin, advice = knownTimeMargin, ""
	}
	if !since.After(exported.Add(-margin)) {
		return nil
	}
	return Refused("the export is too old for the journal, so keys added in between could be lost, and nothing changed: "+
		"it is from %s, and %s %s, which must be %v earlier. Export again after %s%s; or pass --force if the export has every key",
		when(exported), cause, when(since), margin, when(since.Add(margin+resolution)), advice)
}

// followsLastExport refuses to go back behind keys that came from an export, which the journal lacks.
func (c *Case) followsLastExport() error {
	last := time.Unix(0, c.view.Baseline.GetTime())
	if c.repeats == 0 || !last.After(c.taken.Add(resolution)) {
		return nil
	}
	seen := ""
	if !c.taken.Equal(c.stated) {
		seen = " (the same keys were loaded then; if the table is the same again, give --as-of)"
	}
	return Refused("the export is too old, and nothing changed: it is from %s%s, and the filter has keys from an export of %s, which would be lost. "+
		"Export again, or pass --force if this one has every key", when(c.taken), seen, when(last))
}

// holdsTable refuses an export with too few distinct keys, or too few that the filter knows.
func (c *Case) holdsTable(distinct uint64) error {
	expected, basis := c.expected()
	maxShrink := defaultMaxShrink
	if c.start.MaxShrink != nil {
		maxShrink = c.start.GetMaxShrink()
	}
	short := func(keys uint64) float64 { return float64(expected-min(keys, expected)) / float64(max(1, expected)) }
	if short(distinct) > maxShrink {
		return Refused("the export has %s distinct keys in %s rows, %.3g%% fewer than the %s %s, and nothing changed: "+
			"check that it is new and whole, and has the right column; if the table did shrink, pass --max-shrink %g%% (now %g%%) or --force",
			number(distinct), number(c.finish.GetKeys()), 100*short(distinct), number(expected), basis, math.Ceil(100*short(distinct)), 100*maxShrink)
	}

	// The filter lets its share of strangers through, which then look like its own.
	known := distinct - min(distinct, uint64(float64(c.missed)/max(0.01, 1-c.view.ErrorRate)))
	allowed, hint := max(maxShrink, maxReplaced), "check --table and --column"
	if moved := c.moved(); moved != "" {
		allowed, hint = maxShrink, moved
	}
	if short(known) > allowed {
		return Refused("only about %s of the export's %s distinct keys are in the filter, so %.3g%% of the %s %s would be lost, and nothing changed: "+
			"%s; if the table's keys did change that much, pass --max-shrink %g%% or --force",
			number(known), number(distinct), 100*short(known), number(expected), basis, hint, math.Ceil(100*short(known)))
	}
	return nil
}

// expected returns how many keys the table should have, and how that is known.
func (c *Case) expected() (keys uint64, basis string) {
	keys, basis = c.view.Baseline.GetKeys(), "of the last export"
	switch added := c.reach.left.Unconfirmed - min(c.reach.left.Unconfirmed, uint64(len(c.Strays()))); {
	case added == 0:
	case keys == 0 || added > keys && c.holdsNewest():
		keys, basis = added, "that were added and have left the journal"
	case !c.holdsNewest():
		// Otherwise it is rather old rows that are gone, in the table's turnover.
		keys, basis = keys+added, "of the last export and of the later adds that have left the journal"
	}
	// A ledger has followed the removes.
	if c.view.Carry.Ledger != nil && c.view.Stats.Keys < keys {
		return c.view.Stats.Keys, "in the filter"
	}
	return keys, basis
}

func (c *Case) holdsNewest() bool { return !c.reach.fallsShort() && c.reach.share >= 0.75 }

// moved describes a change of the table or the column since the last export.
func (c *Case) moved() string {
	for _, name := range [][3]string{
		{"table", c.view.Baseline.GetTable(), c.finish.GetTable()},
		{"column", c.view.Baseline.GetColumn(), c.finish.GetColumn()},
	} {
		if name[1] != "" && name[2] != "" && !strings.EqualFold(name[1], name[2]) {
			return fmt.Sprintf("the last export was of the %s %q, and this one is of %q", name[0], name[1], name[2])
		}
	}
	return ""
}

// reachesJournal refuses an export whose keys show that it is older than it seems.
func (c *Case) reachesJournal() error {
	if c.trustsTime() || !c.reach.fallsShort() {
		return nil
	}
	seen, override := "", "give its time with --as-of"
	if c.repeats >= 0 {
		seen = "; the same keys were loaded before"
	}
	if c.repeats >= 0 && c.reach.left.Unconfirmed > 0 {
		override = "pass --force"
	}
	return Refused("the export is too old or cut off, and nothing changed: it lacks the last %d new keys that left the journal at %s, and has none of those added later%s. "+
		"See whether the job that writes it still runs, and export again; if it is new and those rows are gone, %s",
		len(c.reach.beyond), when(c.view.CarrySince), seen, override)
}

func when(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func number(n uint64) string { return humanize.Comma(int64(n)) }
