package catalog

import (
	"errors"
	"testing"

	"github.com/bloomery-dev/bloomery/internal/generation"
	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
)

// pair is two nodes with counting filter 1. The second has lost its bits, and a job is running.
type pair struct {
	t              *testing.T
	whole, lacking *Catalog
}

func newPair(t *testing.T) pair {
	open := newCatalog(t)
	p := pair{t, open(), open()}
	p.apply(&storage.Command{FilterId: 1, Change: &storage.Command_Create{Create: &storage.Create{
		Name: "f", Settings: &pb.Settings{Kind: pb.Kind_KIND_COUNTING, Capacity: 100, ErrorRate: new(1e-9)},
	}}})
	p.apply(&storage.Command{Writes: []*storage.Write{{FilterId: 1, Hashes: []uint64{10, 10, 20}}}})
	p.lacking.lose(p.lacking.Lookup("f"), errors.New("it missed a load"))
	p.apply(&storage.Command{FilterId: 1, Change: &storage.Command_Begin{Begin: &storage.Job{Id: 3, Generation: 1}}})
	return p
}

func (p pair) apply(command *storage.Command) {
	p.whole.Apply(command.CloneVT())
	p.lacking.Apply(command)
}

func (p pair) remove(hashes ...uint64) {
	p.apply(&storage.Command{Writes: []*storage.Write{{FilterId: 1, Hashes: hashes, Request: &hashes[0]}}})
}

// build returns the commit of a generation that the whole node makes now.
func (p pair) build() *storage.Command {
	f, batch := p.whole.Lookup("f"), p.whole.Store.NewBatch(3)
	view := p.whole.View(f, 0)
	defer view.Release()
	builder, err := generation.NewBuilder(generation.Plan{
		Kind: f.Kind(), Number: 2, ErrorRate: 1e-9, Store: p.whole.Store, Batch: batch, SpoolDir: p.t.TempDir(), Reserve: func(uint64) error { return nil },
	})
	if err != nil {
		p.t.Fatal(err)
	}
	defer builder.Close()
	built, err := builder.Build(p.t.Context(), view.Carry)
	if err != nil {
		p.t.Fatal(err)
	}
	defer built.Generation.Close()
	record, err := generation.Store(built.Generation, batch)
	if err != nil {
		p.t.Fatal(err)
	}
	return &storage.Command{FilterId: 1, MemoryLimit: 1 << 20, Change: &storage.Command_Commit{Commit: &storage.Commit{
		JobId: 3, Generation: record, JournalEnd: view.Carry.Journal.End(), RemovalsEnd: view.Removals.End(),
	}}}
}

func TestANodeThatLacksTheBitsNumbersRemovesLikeTheOthers(t *testing.T) {
	p := newPair(t)
	p.remove(10, 99)
	if whole, lacking := p.whole.Lookup("f").removals.End(), p.lacking.Lookup("f").removals.End(); whole != lacking {
		t.Fatalf("the removals end at %d and at %d", whole, lacking)
	}
	p.apply(p.build())
	whole, wholeErr := p.whole.Digest()
	lacking, lackingErr := p.lacking.Digest()
	if whole != lacking || wholeErr != nil || lackingErr != nil {
		t.Errorf("after the commit the digests are %d, %v and %d, %v", whole, wholeErr, lacking, lackingErr)
	}
}

func TestANodeThatCouldNotFollowARemoveDoesNotUseTheNewGeneration(t *testing.T) {
	p := newPair(t)
	commit := p.build()
	p.remove(10, 99, 20)
	p.apply(commit)
	absent := make([]bool, 2)
	if p.whole.Lookup("f").Check([]uint64{10, 20}, absent); absent[0] || !absent[1] {
		t.Errorf("on the whole node, absent is %v", absent)
	}
	if p.lacking.Lookup("f").Lost() == "" {
		t.Error("the other node serves a generation that lacks the remove")
	}
}
