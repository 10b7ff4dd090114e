package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	peerpb "github.com/bloomery-dev/bloomery/proto/bloomery/peer/v1"
	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
)

// How often a node looks for the parts of the state that it lacks. A try stops
// it applying entries, so it waits twice as long after each one that fails.
const (
	minCureWait = time.Second
	maxCureWait = 5 * time.Minute
)

func (l *Log[R]) runCure() {
	for wait := minCureWait; sleep(l.ctx, wait); {
		if err := l.cure(); err != nil {
			wait = min(2*wait, maxCureWait)
			l.config.Logger.Warn("could not take another node's snapshot", "error", err, "next_try_in", wait)
		} else {
			wait = minCureWait
		}
	}
}

// cure looks for a node that has all that this one has, and more. That node gets
// the leadership, since a leader's snapshot is what others are given, and is asked
// for its snapshot if that would help.
func (l *Log[R]) cure() (err error) {
	missing, curable := l.machine.Missing()
	if len(missing) == 0 || !l.HasLeader() {
		return nil
	}
	for _, member := range others(l.membership.Load(), l.config.ID) {
		theirs, answered := l.missingAt(l.ctx, member)
		if !answered || !within(theirs, missing) || within(missing, theirs) {
			continue
		}
		if l.Leading() && member.GetVoter() {
			l.call(func() { l.loop.raft.TransferLeader(member.GetId()) })
			sleep(l.ctx, 2*tick)
		}
		if !within(curable, theirs) {
			if err = l.pull(member.GetId()); err == nil {
				break
			}
		}
	}
	return err
}

// within reports whether every one of some is among all.
func within(some, all []uint64) bool {
	all = slices.Sorted(slices.Values(all))
	return !slices.ContainsFunc(some, func(id uint64) bool {
		_, found := slices.BinarySearch(all, id)
		return !found
	})
}

func (l *Log[R]) missingAt(ctx context.Context, member *storage.Member) (missing []uint64, answered bool) {
	status, err := l.peers.status(ctx, member.GetAddress())
	return status.GetMissing(), err == nil && status.GetId() == member.GetId() && status.GetAppliedIndex() > 0
}

// Elsewhere reports whether another node answers that has one of these parts of
// the state. If none does, silent names those that did not answer, and so may.
func (l *Log[R]) Elsewhere(ctx context.Context, parts ...uint64) (held bool, silent []string) {
	for _, member := range others(l.membership.Load(), l.config.ID) {
		if theirs, answered := l.missingAt(ctx, member); !answered {
			silent = append(silent, member.GetName())
		} else if !within(parts, theirs) {
			return true, nil
		}
	}
	return false, silent
}

// pull replaces this node's state with another node's. Raft is not told: the
// applier skips the entries that the snapshot covers when they come.
func (l *Log[R]) pull(id uint64) error {
	client, header, err := l.peers.reach(id)
	if err != nil {
		return err
	}
	ctx, progress, stop := watch(l.ctx)
	defer stop()
	var snapshot Snapshot
	defer func() {
		if snapshot != nil {
			snapshot.Release()
		}
	}()
	return l.install(func() (Snapshot, error) {
		stream, err := client.Pull(ctx, &peerpb.PullRequest{Header: header})
		if err != nil {
			return nil, err
		}
		snapshot, err = l.machine.ReadSnapshot(wire.NewReader(func() ([]byte, error) {
			response, err := stream.Recv()
			progress()
			return response.GetData(), err
		}))
		if err != nil {
			return nil, err
		}
		if missing, _ := l.machine.Missing(); !within(snapshot.Missing(), missing) {
			return nil, errors.New("it lacks a filter that this node holds")
		}
		return snapshot, nil
	})
}
