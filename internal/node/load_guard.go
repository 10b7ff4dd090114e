package node

import (
	"context"
	"strings"
	"time"

	"github.com/bloomery-dev/bloomery/internal/catalog"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
)

const (
	defaultMaxShrink = 0.05
	// How long before an export the journal must be whole. A key is added before
	// its row commits, and a file is finished long after its read began.
	knownTimeMargin   = 10 * time.Minute
	guessedTimeMargin = 6 * time.Hour
)

func checkGuards(start *pb.LoadStart) error {
	if share := start.GetMaxShrink(); !(share >= 0 && share <= 1) {
		return invalid("--max-shrink must be from 0 to 100%%, not %g%%", 100*share)
	}
	if carry := start.GetCarry(); carry != nil && (!carry.IsValid() || carry.AsDuration() < 0) {
		return invalid("--carry must be a duration of zero or more")
	}
	return nil
}

// ledgerElsewhere refuses to rebuild a counting filter without its ledger while
// another node may have it. Counts guessed from the journal would undo removes.
func (l *load) ledgerElsewhere(ctx context.Context) error {
	if l.filter == nil || l.filter.Kind() != pb.Kind_KIND_COUNTING {
		return nil
	}
	lost := l.filter.Intact()
	if lost == nil {
		return nil
	}
	held, silent := l.log.Elsewhere(ctx, l.filter.ID())
	if held {
		return l.passOn(lost, pb.Reason_REASON_UNAVAILABLE)
	}
	if len(silent) > 0 {
		return wire.Errorf(pb.Reason_REASON_UNAVAILABLE, "filter %q is lost on every node that answers, but may be whole on %s: "+
			"bring that back, or take it out with `bloomery cluster remove`, and rebuild again", l.start.GetFilter(), strings.Join(silent, " or "))
	}
	return nil
}

func refused(format string, args ...any) error {
	return wire.Errorf(pb.Reason_REASON_LOAD_REFUSED, format, args...)
}

// guard refuses an export that would leave the filter short of keys.
func (b *build) guard(status catalog.Status, finish *pb.LoadFinish) error {
	keys := b.report.GetKeysRead()
	if keys == 0 {
		return refused("the source has no keys, and nothing changed: check the export and its --table and --column")
	}
	if b.first && !status.JournalSince.IsZero() {
		return refused("the journal turned out to be damaged, so a first load could not keep every add: run it again")
	}
	if b.start.GetForce() {
		return nil
	}

	maxShrink := defaultMaxShrink
	if b.start.MaxShrink != nil {
		maxShrink = b.start.GetMaxShrink()
	}
	if shrink := float64(status.LoadKeys-min(keys, status.LoadKeys)) / float64(max(status.LoadKeys, 1)); shrink > maxShrink {
		return refused("the source has %d keys, %.3g%% fewer than the %d of the previous load, and nothing changed: "+
			"check that the export is whole; if the table did shrink, raise --max-shrink (now %g%%) or pass --force",
			keys, 100*shrink, status.LoadKeys, 100*maxShrink)
	}

	exported, margin := b.began, guessedTimeMargin
	if t := finish.GetExportTime(); t != nil && t.AsTime().Before(exported) {
		exported = t.AsTime()
	}
	if finish.GetExportTimeKnown() && finish.GetExportTime() != nil {
		margin = knownTimeMargin
	}
	if status.JournalSince.After(exported.Add(-margin)) {
		return refused("the export is too old for the journal, so keys added in between could be lost, and nothing changed: "+
			"the journal is whole since %s, and must be from %v before the export's time, %s. "+
			"Export again later, give the exact time with --as-of (the margin is then %v), or pass --force if the export has every key",
			status.JournalSince.UTC().Format(time.RFC3339), margin, exported.UTC().Format(time.RFC3339), knownTimeMargin)
	}
	return nil
}
