package node

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/bloomery-dev/bloomery/internal/catalog"
	"github.com/bloomery-dev/bloomery/internal/cluster"
	"github.com/bloomery-dev/bloomery/internal/generation"
	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
	"github.com/bloomery-dev/bloomery/snapshot"
)

// machine is the node as its log sees it.
type machine struct{ *Node }

func (m machine) Apply(data []byte) catalog.Result {
	command := new(storage.Command)
	if err := command.UnmarshalVT(data); err != nil {
		m.distrust("an entry of the log could not be read")
		return catalog.Result{Err: err}
	}
	result := m.catalog.Apply(command)
	m.clock.follow(m.catalog.Clock())
	if command.GetDrop() != nil || command.GetCommit() != nil || command.GetAbort() != nil {
		m.wantSnapshot()
	} else if m.log != nil && m.backlog() > m.backlogLimit() {
		m.snapshots.due.Ring()
	}
	return result
}

func (m machine) Checkpoint() error { return m.snapshot() }

func (m machine) Missing() (missing, curable []uint64) { return m.catalog.Missing() }

func (m machine) WriteSnapshot(w io.Writer) error {
	return m.writeArchive(w, func(*storage.Manifest) error { return nil })
}

// writeArchive takes a snapshot and, if accept has no objection, writes it to w.
func (m machine) writeArchive(w io.Writer, accept func(*storage.Manifest) error) error {
	var manifest *storage.Manifest
	var hold *snapshot.Hold
	err := m.snapshotThen(func(committed *storage.Manifest) {
		manifest, hold = committed, m.store.HoldBlobs(snapshot.Blobs(committed.GetFilters()...))
	})
	if hold == nil {
		return err
	}
	defer hold.Release()
	if err := accept(manifest); err != nil {
		return err
	}
	if err = m.store.WriteArchive(w, manifest); m.mend(err) {
		return wire.Errorf(pb.Reason_REASON_STORAGE, "%v; the server no longer relies on that part: see its log, and try again", err)
	}
	return err
}

func (m machine) ReadSnapshot(r io.Reader) (cluster.Snapshot, error) {
	manifest, hold, err := m.store.ReadArchive(r)
	if err != nil {
		m.wantSnapshot()
		return nil, err
	}
	return received{m.Node, manifest, hold}, nil
}

// received is another node's snapshot.
type received struct {
	node     *Node
	manifest *storage.Manifest
	*snapshot.Hold
}

func (r received) Position() *storage.Position { return r.manifest.GetPosition() }

func (r received) Missing() []uint64 { return catalog.MissingIn(r.manifest) }

func (r received) Install() error {
	n := r.node
	r.manifest.NodeId = n.id
	if err := n.store.Commit(r.manifest); err != nil {
		return err
	}
	// A filter that does not fit is logged and answers "maybe"; the rest serve.
	_ = n.catalog.Load(r.manifest)
	n.clock.follow(n.catalog.Clock())
	n.snapshots.index.Store(r.Position().GetIndex())
	n.wantSnapshot()
	return nil
}

// stage gives a built generation to the other nodes.
func (n *Node) stage(ctx context.Context, jobID uint64, settings *pb.Settings, record *storage.Generation) error {
	staged := &storage.Manifest{Filters: []*storage.Filter{{Created: settings, Job: &storage.Job{Id: jobID}, Generation: record}}}
	return n.log.Stage(ctx, func(w io.Writer) error { return n.store.WriteArchive(w, staged) })
}

// ReadStaged stores the generation of another node's job. With room to spare it
// loads it too, so that the commit does not hold up the log.
func (m machine) ReadStaged(ctx context.Context, r io.Reader) error {
	// From its beginning on, the catalog holds the job's blobs.
	if err := m.log.Sync(ctx); err != nil {
		return err
	}
	staged, hold, err := m.store.ReadArchive(r)
	if err != nil {
		return err
	}
	defer hold.Release()
	if len(staged.GetFilters()) != 1 {
		return errors.New("staged data must be of one filter")
	}
	f := staged.GetFilters()[0]
	room := &claim{memory: &m.memory}
	if room.set(f.GetGeneration().GetMemoryBytes()) != nil {
		return nil
	}
	g, err := generation.Open(m.store, f.GetCreated().GetKind(), f.GetGeneration(), new(snapshot.Tape))
	if err == nil {
		err = m.catalog.Prepare(f.GetJob().GetId(), g)
	}
	if err != nil {
		room.release()
		return fmt.Errorf("loading a staged generation: %w", err)
	}
	m.jobs.keep(f.GetJob().GetId(), room)
	return nil
}
