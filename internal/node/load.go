package node

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"syscall"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/bloomery-dev/bloomery/filter"
	"github.com/bloomery-dev/bloomery/internal/catalog"
	"github.com/bloomery-dev/bloomery/internal/cluster"
	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
	"github.com/bloomery-dev/bloomery/snapshot"
)

// LoadStream is the caller's side of an import or a rebuild.
type LoadStream interface {
	// Next returns the next step, which is valid until the next call. It must
	// return once Load has.
	Next() (*pb.LoadStep, error)
	Reply(*pb.LoadReply) error
}

// load is one import or rebuild.
type load struct {
	*Node
	id     uint64
	start  *pb.LoadStart
	began  time.Time
	report *pb.LoadReport
	// filter is nil in a dry run for a filter that does not exist.
	filter   *catalog.Filter
	hasher   filter.Hasher
	settings *pb.Settings
}

// sink is where a load's hashes go.
type sink interface {
	Add(hashes []uint64) error
	// finish makes them part of the filter, and completes the report.
	finish(ctx context.Context, finish *pb.LoadFinish) error
	// close frees everything. cause is nil after a finish that succeeded.
	close(cause error)
}

func aborted(format string, args ...any) error {
	return wire.Errorf(pb.Reason_REASON_LOAD_ABORTED, format, args...)
}

// Load runs an import or a rebuild to its end. Unless it returns nil, the
// filter answers as before, or stays paused if this was its first load. Only a
// plain import that the log fails after its last key may have added some keys.
func (n *Node) Load(ctx context.Context, rebuild bool, stream LoadStream) (err error) {
	l := &load{Node: n, id: snapshot.NewGroup(), began: n.config.Now()}
	if err := n.jobs.start(l.id); err != nil {
		return err
	}
	defer n.jobs.end(l.id)
	step, err := l.next(ctx, stream)
	if err != nil {
		return err
	}
	if l.start = step.GetStart().CloneVT(); l.start == nil {
		return invalid("the first message of a load must be its start")
	}
	l.start.Filter = strings.Clone(l.start.GetFilter())
	sink, err := l.open(ctx, rebuild)
	if err != nil {
		return err
	}
	err = diskError(l.run(ctx, stream, sink))
	if sink.close(err); err != nil {
		return err
	}
	return stream.Reply(&pb.LoadReply{Reply: &pb.LoadReply_Report{Report: l.stamp()}})
}

// diskError gives an error of the system's the reason and advice that it needs.
func diskError(err error) error {
	if _, system := errors.AsType[syscall.Errno](err); system {
		return cluster.StorageError(err)
	}
	return err
}

func (l *load) stamp() *pb.LoadReport {
	l.report.Took = durationpb.New(l.config.Now().Sub(l.began))
	return l.report
}

// open finds or creates the filter, and decides what kind of load this is.
func (l *load) open(ctx context.Context, rebuild bool) (sink, error) {
	if err := checkGuards(l.start); err != nil {
		return nil, err
	}
	status, err := l.find(ctx)
	if err != nil {
		return nil, err
	}
	present := status.Created.CloneVT()
	present.Capacity, present.ErrorRate = status.Stats.Capacity, &status.Stats.ErrorRate
	defaults := present.CloneVT()
	l.report = &pb.LoadReport{StartTime: timestamppb.New(l.began), Before: status.Stats.Size(), DryRun: l.start.GetDryRun()}
	switch {
	case status.Unloaded:
		l.report.Kind, defaults.Capacity = pb.LoadKind_LOAD_KIND_FIRST_LOAD, status.Created.GetCapacity()
	case rebuild:
		l.report.Kind, defaults.Capacity = pb.LoadKind_LOAD_KIND_REBUILD, 0
	default:
		l.report.Kind = pb.LoadKind_LOAD_KIND_IMPORT
	}
	if l.settings, _, err = complete(l.start.GetSettings(), defaults); err != nil {
		return nil, err
	}
	if l.settings.GetKind() != present.GetKind() || l.settings.GetKeyType() != present.GetKeyType() {
		return nil, catalog.Conflicting(l.start.GetFilter(), present)
	}
	if l.report.GetKind() == pb.LoadKind_LOAD_KIND_IMPORT {
		return l.newImport(), nil
	}
	return l.newBuild(ctx, status)
}

func (l *load) find(ctx context.Context) (status catalog.Status, err error) {
	l.filter, err = l.current(ctx, l.start.GetFilter())
	switch {
	case notFound(err) && l.start.GetDryRun():
		status.Unloaded = true
		status.Created, _, err = complete(l.start.GetSettings(), nil)
		status.Stats.ErrorRate = status.Created.GetErrorRate()
		l.hasher = filter.Hasher{KeyType: wire.KeyType(status.Created.GetKeyType()), Seed: filter.NewSeed()}
		return status, err
	case notFound(err):
		pause := &storage.Pause{AwaitingLoad: true}
		if l.start.GetPaused() {
			pause.Operator = pausedByOperator
		}
		l.filter, _, err = l.create(ctx, l.start.GetFilter(), l.start.GetSettings(), pause)
	}
	if err != nil {
		return status, err
	}
	l.hasher = l.filter.Hasher()
	return l.catalog.Status(l.filter), nil
}

func (l *load) run(ctx context.Context, stream LoadStream, sink sink) error {
	err := stream.Reply(&pb.LoadReply{Reply: &pb.LoadReply_Ready{Ready: &pb.LoadReady{
		Kind: l.report.GetKind(), KeyType: wire.KeyTypeProto(l.hasher.KeyType), Seed: l.hasher.Seed,
	}}})
	var hashes []uint64
	for err == nil {
		var step *pb.LoadStep
		if step, err = l.next(ctx, stream); err != nil {
			break
		}
		if f := l.catalog.Lookup(l.start.GetFilter()); l.filter != nil && (f == nil || f.ID() != l.filter.ID()) {
			return aborted("the filter was dropped during the load")
		}
		if finish := step.GetFinish(); finish != nil {
			if finish.GetKeys() != l.report.GetKeysRead() {
				return aborted("%d keys arrived and the finish counts %d: nothing changed; run it again", l.report.GetKeysRead(), finish.GetKeys())
			}
			return sink.finish(ctx, finish)
		}
		if hashes, err = l.hashesOf(step.GetKeys(), hashes[:0]); err == nil {
			err = sink.Add(hashes)
			l.report.KeysRead += uint64(len(hashes))
			l.catalog.Progress(l.id, l.report.GetKeysRead())
		}
	}
	return err
}

func (l *load) hashesOf(message *pb.LoadKeys, hashes []uint64) ([]uint64, error) {
	if message == nil || len(message.GetHashes())%8 != 0 {
		return nil, invalid("after its start, a load takes keys, or hashes of eight bytes each, and then its finish")
	}
	keys := append(wire.AppendKeys(nil, message.GetKeys()...), message.GetRawKeys()...)
	hashes = slices.Grow(hashes, len(keys))[:len(keys)]
	if done, err := l.hasher.HashAll(keys, hashes); err != nil {
		return nil, invalidKey(l.report.GetKeysRead()+uint64(done), err)
	}
	return wire.AppendHashes(hashes, message.GetHashes()), nil
}

// next waits for a step, but not for ever.
func (l *load) next(ctx context.Context, stream LoadStream) (*pb.LoadStep, error) {
	type received struct {
		step *pb.LoadStep
		err  error
	}
	arrived := make(chan received, 1)
	go func() {
		step, err := stream.Next()
		arrived <- received{step, err}
	}()
	stall := time.NewTimer(l.config.LoadStall)
	defer stall.Stop()
	select {
	case r := <-arrived:
		if r.err == nil || !errors.Is(r.err, io.EOF) && ctx.Err() == nil {
			return r.step, r.err
		}
	case <-stall.C:
		return nil, aborted("no keys arrived for %v: nothing changed; see why the source stalls", l.config.LoadStall)
	case <-ctx.Done():
	}
	return nil, aborted("the client gave up or its connection ended before the finish, and nothing changed: its own output has the cause")
}
