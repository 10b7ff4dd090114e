package node

import (
	"context"
	"errors"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bloomery-dev/bloomery/internal/bell"
	"github.com/bloomery-dev/bloomery/internal/cluster"
	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
)

// When a snapshot is taken, by the backlog: what it would free of the log or of memory.
const (
	// snapshotBacklog is raised where the manifest, which each snapshot writes
	// twice, is large. Writers wait at four times as much.
	snapshotBacklog = 16 << 20
	manifestCost    = 1 << 10 // for each filter
	// idleBacklog is worth a snapshot once writes have paused for idleTime.
	idleBacklog = 256 << 10
	idleTime    = 2 * time.Second
	// snapshotAge is when any change is worth one.
	snapshotAge = 5 * time.Minute
	// roomWait is how long a writer waits for a snapshot to make room.
	roomWait = 20 * time.Second
)

type snapshots struct {
	due, copyDue bell.Bell
	// wanted asks for a snapshot whatever the backlog, to name or to free blobs.
	wanted atomic.Bool
	// index is that of the last snapshot.
	index   atomic.Uint64
	failure atomic.Pointer[error]

	copier  sync.WaitGroup
	copying sync.Mutex
}

func (n *Node) backlog() uint64 { return max(n.log.Backlog(), n.catalog.Unsaved()) }

func (n *Node) backlogLimit() uint64 {
	return max(snapshotBacklog, manifestCost*uint64(n.catalog.Len()))
}

func (n *Node) unsaved() bool {
	return n.snapshots.wanted.Load() || n.log.Applied() != n.snapshots.index.Load()
}

func (n *Node) wantSnapshot() {
	n.snapshots.wanted.Store(true)
	n.snapshots.due.Ring()
}

// awaitRoom holds a writer back while snapshots lag, which bounds the log.
func (n *Node) awaitRoom(ctx context.Context) error {
	var giveUp time.Time
	for n.backlog() > 4*n.backlogLimit() {
		if failure := n.snapshots.failure.Load(); failure != nil {
			return *failure
		}
		if giveUp.IsZero() {
			giveUp = time.Now().Add(roomWait)
		} else if time.Now().After(giveUp) {
			return errOverloaded
		}
		select {
		case <-time.After(2 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (n *Node) runSnapshots() {
	ticker := time.NewTicker(idleTime / 4)
	defer ticker.Stop()
	applied, changed, taken, littered := n.log.Applied(), time.Now(), time.Now(), true
	n.snapshots.copyDue.Ring()
	for {
		due := n.snapshots.due
		if n.snapshots.failure.Load() != nil {
			due = nil // Try again only at the ticker's pace.
		}
		select {
		case <-n.ctx.Done():
			return
		case <-ticker.C:
		case <-due:
		}
		if now := n.log.Applied(); now != applied {
			applied, changed = now, time.Now()
		}
		idle, backlog := time.Since(changed) > idleTime, n.backlog()
		switch {
		case n.unsaved() && (n.snapshots.wanted.Load() || backlog > n.backlogLimit() || idle && backlog > idleBacklog || time.Since(taken) > snapshotAge):
			_ = n.snapshot() // It records and logs its failure.
			taken, littered = time.Now(), true
			n.snapshots.copyDue.Ring()
		case idle && littered:
			debug.FreeOSMemory()
			littered = false
		}
	}
}

// runCopies renews the stored copies of layers. That can take long, so it runs
// beside the snapshots that keep the log short.
func (n *Node) runCopies() {
	for {
		select {
		case <-n.ctx.Done():
			return
		case <-n.snapshots.copyDue:
		}
		if n.snapshots.failure.Load() != nil {
			continue
		}
		if err := n.copyLayers(false); err != nil {
			n.config.Logger.Error("could not store a filter's bits; its journal stands in", "error", err)
			n.wantSnapshot() // That frees what was written.
			select {
			case <-n.ctx.Done():
			case <-time.After(time.Minute):
			}
		}
	}
}

func (n *Node) copyLayers(all bool) error {
	n.snapshots.copying.Lock()
	defer n.snapshots.copying.Unlock()
	copied, err := n.catalog.Copy(all)
	if copied && err == nil {
		n.wantSnapshot()
	}
	return err
}

// Snapshot stores every changed filter whole, and returns when.
func (n *Node) Snapshot() (time.Time, error) {
	if !n.serving.Load() {
		return time.Time{}, errNotServing
	}
	if err := n.copyLayers(true); err != nil {
		n.wantSnapshot()
		return time.Time{}, cluster.StorageError(err)
	}
	return n.config.Now(), n.snapshot()
}

func (n *Node) snapshot() error { return n.snapshotThen(func(*storage.Manifest) {}) }

// snapshotThen takes a snapshot, and calls committed before any sweep can follow it.
func (n *Node) snapshotThen(committed func(*storage.Manifest)) error {
	err := n.checkpoint(committed)
	for err != nil && n.mend(err) {
		err = n.checkpoint(committed)
	}
	if n.log.Settled() {
		err = errors.Join(err, n.log.Between(n.store.Sweep))
	}
	if err == nil {
		n.snapshots.failure.Store(nil)
		return nil
	}
	n.snapshots.wanted.Store(true)
	failure := cluster.StorageError(errors.New(oneLine(err)))
	if n.snapshots.failure.Swap(&failure) == nil {
		n.config.Logger.Error("snapshots fail; writes will too once the log is full", "error", err)
	}
	return failure
}

func (n *Node) checkpoint(committed func(*storage.Manifest)) error {
	return n.log.Checkpoint(func(position *storage.Position) func() error {
		n.snapshots.wanted.Store(false)
		manifest := &storage.Manifest{NodeId: n.id, Time: n.config.Now().UnixNano(), Position: position}
		pending := n.catalog.Capture(manifest)
		return func() error {
			err := pending.Write(func() error { return n.store.Commit(manifest) })
			if err == nil {
				n.snapshots.index.Store(position.GetIndex())
				committed(manifest)
			}
			return err
		}
	})
}

// mend reports whether err was damage in the store that nothing relies on any more.
func (n *Node) mend(err error) bool {
	if !n.catalog.Mend(err) {
		return false
	}
	defer n.wantSnapshot()
	return n.copyLayers(false) == nil
}
