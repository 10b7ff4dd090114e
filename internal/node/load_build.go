package node

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/bloomery-dev/bloomery/internal/catalog"
	"github.com/bloomery-dev/bloomery/internal/generation"
	"github.com/bloomery-dev/bloomery/internal/guard"
	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/snapshot"
)

// build is a rebuild or a first load: it makes the next generation beside the
// one that serves, has the guards judge it, stores it on a majority, and commits
// it with one entry.
type build struct {
	*load
	first       bool
	minCapacity uint64
	// carryFrom is the number of the journal's first hash to carry over.
	carryFrom uint64

	builder generation.Builder
	room    claim
	blobs   *snapshot.Hold
	batch   *snapshot.Batch

	evidence *guard.Evidence
	// misses is nil in a first load.
	misses   *generation.Misses
	missRoom claim
}

func (l *load) newBuild(ctx context.Context, status catalog.Status) (sink, error) {
	if !status.JobSince.IsZero() {
		return nil, catalog.Busy(l.start.GetFilter(), status.JobSince)
	}
	if err := l.ledgerElsewhere(ctx); err != nil {
		return nil, err
	}
	b := &build{
		load: l, first: status.Unloaded, blobs: l.store.HoldGroup(l.id), batch: l.store.NewBatch(l.id),
		room: claim{memory: &l.memory}, missRoom: claim{memory: &l.memory},
	}
	if !l.start.GetFit() {
		b.minCapacity = cmp.Or(l.start.GetSettings().GetCapacity(), status.MinCapacity)
	}
	if b.first && status.Stats.Keys == 0 {
		b.room.credit = status.Stats.Bytes
	}
	if err := b.begin(ctx, status.Stats.Number); err != nil {
		b.close()
		return nil, err
	}
	return b, nil
}

// begin starts the job that follows the given generation.
func (b *build) begin(ctx context.Context, number uint64) (err error) {
	plan := generation.Plan{
		Kind:        b.settings.GetKind(),
		Number:      number + 1,
		Capacity:    b.settings.GetCapacity(),
		MinCapacity: b.minCapacity,
		ErrorRate:   b.settings.GetErrorRate(),
		FirstLoad:   b.first,
		Store:       b.store,
		Batch:       b.batch,
		SpoolDir:    b.config.Dir,
		Reserve:     b.room.set,
	}
	if b.builder, err = generation.NewBuilder(plan); err != nil {
		return err
	}
	if !b.start.GetDryRun() {
		if _, err := b.propose(ctx, &storage.Command{FilterId: b.filter.ID(), Change: &storage.Command_Begin{Begin: &storage.Job{
			Id: b.id, NodeId: b.Node.id, StartTime: b.began.UnixNano(), FirstLoad: b.first, Generation: number,
		}}}); err != nil {
			return err
		}
		b.job = b.id
	}
	var outset catalog.Outset
	if b.filter != nil {
		carry := time.Duration(math.MaxInt64)
		if b.start.GetCarry() != nil {
			carry = b.start.GetCarry().AsDuration()
		}
		outset = b.catalog.Outset(b.filter, b.clock.now(), carry)
	}
	b.carryFrom, b.evidence = outset.From, guard.NewEvidence(outset.Runs)
	if !b.first {
		plan.Reserve = b.missRoom.set
		b.misses = generation.NewMisses(plan, b.filter.Probe)
	}
	return nil
}

func (b *build) Add(hashes []uint64) error {
	b.evidence.Add(hashes)
	if b.misses != nil {
		if err := b.misses.Add(hashes); err != nil {
			return err
		}
	}
	return b.builder.Add(hashes)
}

func (b *build) close() {
	if b.builder != nil {
		b.builder.Close()
	}
	if b.misses != nil {
		b.misses.Close()
	}
	b.room.release()
	b.missRoom.release()
	b.blobs.Release()
	b.wantSnapshot()
}

func (b *build) finish(ctx context.Context, finish *pb.LoadFinish, date guard.Date) error {
	if finish.GetKeys() == 0 {
		return guard.Refused("the source has no keys, and nothing changed: check the export and its --table and --column")
	}
	// What was added before the last key arrived is carried over, and counted.
	if err := b.log.Sync(ctx); err != nil {
		return err
	}
	for {
		built, commit, err := b.make(ctx, finish, date)
		if err == nil {
			return b.commit(ctx, built, commit)
		}
		if !b.mend(err) {
			return err
		}
	}
}

// make returns a generation that the guards accept, and its commit without the generation's record.
func (b *build) make(ctx context.Context, finish *pb.LoadFinish, date guard.Date) (generation.Generation, *storage.Commit, error) {
	view, err := b.view(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer view.Release()
	if b.misses != nil {
		if b.report.KeysMissed, err = b.misses.Count(&view.Removals, view.RemovalsStart); err != nil {
			return nil, nil, err
		}
		b.missRoom.release()
	}
	if err := view.Removals.Scan(b.store, view.RemovalsStart, view.Removals.End(), b.evidence.AddRemoved); err != nil {
		return nil, nil, err
	}
	judged := guard.NewCase(b.start, finish, date, view, b.evidence, b.report.GetKeysMissed())
	view.Carry.Extra = judged.Strays()
	built, err := b.builder.Build(ctx, view.Carry)
	if err != nil {
		return nil, nil, err
	}
	b.report.KeysCarried, b.report.After = built.Carried, built.Generation.Stats().Size()
	if err := judged.Judge(built); err != nil {
		built.Generation.Close()
		return nil, nil, err
	}
	commit := &storage.Commit{JobId: b.id, JournalEnd: view.Carry.Journal.End(), RemovalsEnd: view.Removals.End(), MinCapacity: b.minCapacity}
	judged.Record(commit, built)
	return built.Generation, commit, nil
}

// view returns the filter as it is now, if it can still be built on.
func (b *build) view(ctx context.Context) (*catalog.View, error) {
	if b.filter == nil {
		return &catalog.View{Status: catalog.Status{Unloaded: true}}, nil
	}
	// The ledger may have been lost since the start.
	if err := b.ledgerElsewhere(ctx); err != nil {
		return nil, err
	}
	view := b.catalog.View(b.filter, b.carryFrom)
	switch {
	case b.catalog.Lookup(b.start.GetFilter()) != b.filter:
		// Another node's snapshot has replaced the filter, so the view is out of date.
		view.Release()
		return nil, catalog.ErrJobEnded
	case b.first && !view.JournalSince.IsZero():
		view.Release()
		return nil, guard.Refused("the journal turned out to be damaged, so a first load could not keep every add: run it again")
	}
	view.Unloaded = b.first // An add during a dry run does not change its kind.
	return view, nil
}

func (b *build) commit(ctx context.Context, built generation.Generation, commit *storage.Commit) (err error) {
	if b.start.GetDryRun() {
		built.Close()
		return nil
	}
	if commit.Generation, err = generation.Store(built, b.batch); err != nil {
		built.Close()
		return err
	}
	if err := b.catalog.Prepare(b.id, built); err != nil {
		return err
	}
	if err := errors.Join(ctx.Err(), b.stage(ctx, b.id, b.settings, commit.GetGeneration())); err != nil {
		return err
	}
	commit.Report = b.stamp()
	// A caller that leaves now must not make the outcome unknown.
	_, err = b.propose(context.WithoutCancel(ctx), &storage.Command{
		FilterId: b.filter.ID(), MemoryLimit: b.room.bytes, Change: &storage.Command_Commit{Commit: commit},
	})
	return err
}
