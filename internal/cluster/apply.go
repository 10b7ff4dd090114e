package cluster

import (
	"sync"
	"sync/atomic"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/bloomery-dev/bloomery/internal/bell"
	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
)

// applier feeds the machine from a goroutine of its own, so that a slow entry
// holds up neither fsyncs nor heartbeats.
type applier struct {
	// checkpointing is held while the machine's stored state changes. It comes before mu.
	checkpointing sync.Mutex
	// mu is held while the machine's state changes or must stand still.
	mu         sync.Mutex
	index      atomic.Uint64
	term       uint64
	membership *storage.Membership

	queueMu sync.Mutex
	queue   []task
	wake    bell.Bell
}

// task is entries to apply, or a function to call after those before it.
type task struct {
	entries []*raftpb.Entry
	then    func()
}

func (a *applier) push(t task) {
	a.queueMu.Lock()
	a.queue = append(a.queue, t)
	a.queueMu.Unlock()
	a.wake.Ring()
}

func (a *applier) position() *storage.Position {
	return &storage.Position{Index: a.index.Load(), Term: a.term, Membership: a.membership}
}

func (a *applier) moveTo(position *storage.Position) {
	a.term, a.membership = position.GetTerm(), position.GetMembership()
	a.index.Store(position.GetIndex())
}

func (l *Log[R]) runApplier() {
	for {
		select {
		case <-l.ctx.Done():
			return
		case <-l.applier.wake:
		}
		l.applier.queueMu.Lock()
		tasks := l.applier.queue
		l.applier.queue = nil
		l.applier.queueMu.Unlock()
		for _, t := range tasks {
			for _, entry := range t.entries {
				l.apply(entry)
			}
			if t.then != nil {
				t.then()
			}
		}
	}
}

func (l *Log[R]) apply(entry *raftpb.Entry) {
	a := &l.applier
	a.mu.Lock()
	defer a.mu.Unlock()
	if entry.GetIndex() <= a.index.Load() {
		return // A snapshot has overtaken it.
	}
	if entry.GetTerm() > a.term {
		a.term = entry.GetTerm()
		l.proposals.retryBefore(a.term)
	}
	if entry.GetType() != raftpb.EntryNormal {
		a.membership, _ = changeIn(entry, a.membership)
	} else if id, data, ok := openEntry(entry); ok {
		l.proposals.finish(id, outcome[R]{result: l.machine.Apply(data)})
	}
	a.index.Store(entry.GetIndex())
	l.reads.reached(entry.GetIndex())
}

// Inspect calls f while no entry is being applied.
func (l *Log[R]) Inspect(f func(*storage.Position)) {
	l.applier.mu.Lock()
	defer l.applier.mu.Unlock()
	f(l.applier.position())
}

// Checkpoint calls capture as Inspect would, and then the function that capture
// returns, while entries are applied again. If that stores the captured state,
// the log up to its position is dropped. Checkpoints run one at a time.
func (l *Log[R]) Checkpoint(capture func(*storage.Position) (store func() error)) error {
	l.applier.checkpointing.Lock()
	defer l.applier.checkpointing.Unlock()
	var index uint64
	var store func() error
	l.Inspect(func(position *storage.Position) { index, store = position.GetIndex(), capture(position) })
	if err := store(); err != nil {
		return err
	}
	l.checkpointed.Store(index)
	l.nudge()
	return nil
}

// Between calls f while no checkpoint or snapshot changes the stored state.
func (l *Log[R]) Between(f func() error) error {
	l.applier.checkpointing.Lock()
	defer l.applier.checkpointing.Unlock()
	return f()
}

// install replaces the machine's state with the snapshot that get returns, if
// that is newer. No entry is applied from before get until the end.
func (l *Log[R]) install(get func() (Snapshot, error)) (err error) {
	return l.Between(func() error {
		l.applier.mu.Lock()
		defer l.applier.mu.Unlock()
		snapshot, err := get()
		if err != nil {
			return err
		}
		position := snapshot.Position()
		if position.GetIndex() < l.Applied() {
			return nil
		}
		if err := snapshot.Install(); err != nil {
			return err
		}
		l.applier.moveTo(position)
		l.checkpointed.Store(position.GetIndex())
		l.proposals.failAll(errUnconfirmed)
		l.reads.reached(position.GetIndex())
		l.config.Logger.Info("took another node's snapshot", "index", position.GetIndex())
		return nil
	})
}
