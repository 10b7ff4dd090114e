// Package disklog keeps a Raft log on disk in etcd's WAL, and tells a torn last
// write from damage. docs/format.md specifies the files.
//
// A WAL is never appended to after a restart or a failed write. Its entries are
// copied to a new one, so there is nothing to repair and no fsync to retry.
package disklog

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/bloomery-dev/bloomery/snapshot"
)

const (
	logDir     = "log"
	retiredDir = "retired"
	// A WAL keeps two segments allocated, which at etcd's own size is 128 MB.
	segmentBytes = 16 << 20
)

var setSegmentSize = sync.OnceFunc(func() { wal.SegmentSizeBytes = segmentBytes })

// Log is an open log, for one goroutine. After an error it can only be abandoned.
type Log struct {
	dir  string
	wal  *wal.WAL
	mark *markFile
}

// Create replaces the log in a data folder with one that holds the given state
// and the entries after a snapshot. A crash leaves the old log or the new one.
func Create(dataDir string, state *raftpb.HardState, snapshotIndex uint64, entries []*raftpb.Entry) (_ *Log, err error) {
	setSegmentSize()
	root := filepath.Join(dataDir, logDir)
	old, err := tidy(root)
	if err != nil {
		return nil, err
	}
	l := &Log{dir: walDir(root, old+1)}
	defer func() {
		if cause := recover(); cause != nil { // etcd panics when it cannot clean up.
			err = fmt.Errorf("creating the log: %v", cause)
		}
		if err != nil {
			l.Abandon()
		}
	}()
	if l.mark, err = openMark(dataDir); err != nil {
		return nil, err
	}
	if l.wal, err = wal.Create(nil, l.dir, nil); err != nil {
		return nil, err
	}
	last := snapshotIndex + uint64(len(entries))
	err = inTurn(
		func() error { return l.wal.Save(state, entries) },
		l.wal.Sync,
		func() error { return snapshot.SyncDir(l.dir) },
		func() error { return snapshot.SyncDir(dataDir) },
		func() error { return l.mark.lower(last) },
		func() error { return retire(root, old) },
		func() error { return l.mark.write(mark{last, state.GetTerm(), state.GetVote()}) },
		l.mark.sync,
	)
	return l, err
}

func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// tidy removes all but the WAL that counts, and returns its number, or zero.
func tidy(root string) (uint64, error) {
	if err := os.MkdirAll(root, 0o700); err != nil {
		return 0, err
	}
	number, others, err := current(root)
	// A retired WAL must not get its name back, in a power cut, once it is emptied.
	if err == nil && len(others) > 0 {
		err = snapshot.SyncDir(root)
	}
	if err != nil {
		return 0, err
	}
	for _, name := range others {
		err = errors.Join(err, os.RemoveAll(filepath.Join(root, name)))
	}
	return number, err
}

// current finds the WAL that counts, which is the oldest: a newer one is whole
// only once the older one has been retired.
func current(root string) (number uint64, others []string, err error) {
	found, err := os.ReadDir(root)
	for _, entry := range found {
		var n uint64
		if _, err := fmt.Sscanf(entry.Name(), "%x", &n); err == nil && number == 0 && entry.Name() == walDir("", n) {
			number = n
		} else {
			others = append(others, entry.Name())
		}
	}
	return number, others, err
}

func walDir(root string, number uint64) string {
	return filepath.Join(root, fmt.Sprintf("%016x", number))
}

func retire(root string, number uint64) error {
	if number == 0 {
		return nil
	}
	retired := filepath.Join(root, retiredDir)
	return inTurn(
		func() error { return os.Rename(walDir(root, number), retired) },
		func() error { return snapshot.SyncDir(root) },
		func() error { return os.RemoveAll(retired) },
	)
}

// Save stores a state, which may be nil, and entries, which replace any from
// their first index on. Entries, terms and votes are on disk when it returns.
func (l *Log) Save(state *raftpb.HardState, entries []*raftpb.Entry) error {
	if len(entries) > 0 {
		if err := l.mark.lower(entries[0].GetIndex() - 1); err != nil {
			return err
		}
	}
	if err := l.wal.Save(state, entries); err != nil {
		return err
	}
	next := l.mark.mark
	if len(entries) > 0 {
		next.index = entries[len(entries)-1].GetIndex()
	}
	if state != nil {
		next.term, next.vote = state.GetTerm(), state.GetVote()
	}
	if next == l.mark.mark {
		return nil
	}
	return l.mark.write(next)
}

// SyncMark makes the mark survive a power cut. Call it about once a second.
func (l *Log) SyncMark() error { return l.mark.sync() }

// Trim lets go of the segments that a snapshot at index has made needless. It
// returns the removal of their files, which can be slow and may run elsewhere.
func (l *Log) Trim(index uint64) (remove func(), err error) {
	if err := l.wal.ReleaseLockTo(index); err != nil {
		return nil, err
	}
	segments, err := listSegments(l.dir)
	if err != nil {
		return nil, err
	}
	// This is the choice that ReleaseLockTo makes.
	later := slices.IndexFunc(segments, func(s segment) bool { return s.firstIndex >= index })
	if later < 0 {
		later = len(segments)
	}
	return func() {
		for _, s := range segments[:max(later-1, 0)] {
			_ = os.Remove(s.path) // The next Trim tries again.
		}
	}, nil
}

// Close syncs and closes the log.
func (l *Log) Close() error {
	return errors.Join(l.wal.Close(), l.mark.sync(), l.mark.file.Close())
}

// Abandon closes a log that has failed, without another fsync.
func (l *Log) Abandon() {
	if l.wal != nil {
		l.wal.SetUnsafeNoFsync()
		_ = l.wal.Close()
	}
	if l.mark != nil {
		_ = l.mark.file.Close()
	}
	l.wal, l.mark = nil, nil
	// etcd leaves files open when it fails, and with them their room on the disk.
	runtime.GC()
}
