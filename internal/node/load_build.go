package node

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/bloomery-dev/bloomery/internal/catalog"
	"github.com/bloomery-dev/bloomery/internal/generation"
	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
	"github.com/bloomery-dev/bloomery/snapshot"
)

// build is a rebuild or a first load: it makes the next generation beside the
// one that serves, stores it on a majority, and commits it with one entry.
type build struct {
	*load
	builder generation.Builder
	room    claim
	blobs   *snapshot.Hold
	batch   *snapshot.Batch
	first   bool
}

func (l *load) newBuild(ctx context.Context, status catalog.Status) (sink, error) {
	if !status.JobSince.IsZero() {
		return nil, catalog.Busy(l.start.GetFilter(), status.JobSince)
	}
	if err := l.ledgerElsewhere(ctx); err != nil {
		return nil, err
	}
	b := &build{load: l, room: claim{memory: &l.memory}, blobs: l.store.HoldGroup(l.id), batch: l.store.NewBatch(l.id), first: status.Unloaded}
	if b.first && status.Stats.Keys == 0 {
		b.room.credit = status.Stats.Bytes
	}
	var err error
	b.builder, err = generation.NewBuilder(generation.Plan{
		Kind:      l.settings.GetKind(),
		Number:    status.Stats.Number + 1,
		Capacity:  l.settings.GetCapacity(),
		ErrorRate: l.settings.GetErrorRate(),
		FirstLoad: b.first,
		Store:     l.store,
		Batch:     b.batch,
		SpoolDir:  l.config.Dir,
		Reserve:   b.room.set,
	})
	if err == nil && !l.start.GetDryRun() {
		_, err = l.propose(ctx, &storage.Command{FilterId: l.filter.ID(), Change: &storage.Command_Begin{Begin: &storage.Job{
			Id: l.id, NodeId: l.Node.id, StartTime: l.began.UnixNano(), FirstLoad: b.first, Generation: status.Stats.Number,
		}}})
	}
	if err != nil {
		b.free()
		return nil, err
	}
	return b, nil
}

func (b *build) Add(hashes []uint64) error { return b.builder.Add(hashes) }

func (b *build) free() {
	if b.builder != nil {
		b.builder.Close()
	}
	b.room.release()
	b.blobs.Release()
}

func (b *build) close(cause error) {
	b.free()
	b.wantSnapshot()
	if b.start.GetDryRun() {
		return
	}
	if cause == nil {
		b.config.Logger.Info("filter loaded", "filter", b.start.GetFilter(), "keys_read", b.report.GetKeysRead(),
			"keys_carried", b.report.GetKeysCarried(), "took", b.stamp().GetTook().AsDuration())
		return
	}
	reason := wire.Status(cause).Message()
	b.config.Logger.Warn("a load failed", "filter", b.start.GetFilter(), "error", reason)
	b.abort(b.filter.ID(), b.id, strings.ToValidUTF8(reason[:min(len(reason), maxReasonBytes)], ""))
}

func (b *build) finish(ctx context.Context, finish *pb.LoadFinish) error {
	// What was added before the last key arrived is carried over, and counted.
	if err := b.log.Sync(ctx); err != nil {
		return err
	}
	for {
		view := b.view()
		built, err := b.make(ctx, view, finish)
		view.Release()
		if err == nil {
			return b.commit(ctx, view, built)
		}
		if !b.mend(err) {
			return err
		}
	}
}

func (b *build) view() *catalog.View {
	if b.filter == nil {
		return new(catalog.View)
	}
	var since time.Time
	if carry := b.start.GetCarry(); carry != nil && !b.first {
		since = b.began.Add(-carry.AsDuration())
	}
	return b.catalog.View(b.filter, since)
}

func (b *build) make(ctx context.Context, view *catalog.View, finish *pb.LoadFinish) (generation.Generation, error) {
	// If another node's snapshot has replaced the filter, the view is of a husk.
	if b.filter != nil && b.catalog.Lookup(b.start.GetFilter()) != b.filter {
		return nil, catalog.ErrJobEnded
	}
	if err := b.guard(view.Status, finish); err != nil {
		return nil, err
	}
	// The ledger may have been lost since the start.
	if err := b.ledgerElsewhere(ctx); err != nil {
		return nil, err
	}
	built, err := b.builder.Build(ctx, view.Carry)
	if err != nil {
		return nil, err
	}
	b.report.KeysCarried, b.report.After = built.Carried, built.Generation.Stats().Size()
	return built.Generation, nil
}

func (b *build) commit(ctx context.Context, view *catalog.View, built generation.Generation) error {
	if b.start.GetDryRun() {
		built.Close()
		return nil
	}
	record, err := generation.Store(built, b.batch)
	if err != nil {
		built.Close()
		return err
	}
	if err := b.catalog.Prepare(b.id, built); err != nil {
		return err
	}
	if err := errors.Join(ctx.Err(), b.stage(ctx, b.id, b.settings, record)); err != nil {
		return err
	}
	// A caller that leaves now must not make the outcome unknown.
	_, err = b.propose(context.WithoutCancel(ctx), &storage.Command{
		FilterId:    b.filter.ID(),
		MemoryLimit: b.room.bytes,
		Change: &storage.Command_Commit{Commit: &storage.Commit{
			JobId: b.id, Generation: record, JournalEnd: view.Carry.Journal.End(), RemovalsEnd: view.RemovalsEnd, Report: b.stamp(),
		}},
	})
	return err
}
