package generation

import (
	"context"
	"math/rand/v2"

	"github.com/bloomery-dev/bloomery/filter"
	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/snapshot"
)

// Plan says what to build.
type Plan struct {
	Kind   pb.Kind
	Number uint64
	// Capacity zero sizes the generation for its keys, plus headroom.
	Capacity  uint64
	ErrorRate float64
	// FirstLoad adds the export's counts to the present ones.
	FirstLoad bool

	Store *snapshot.Store
	// Batch takes the generation's blobs.
	Batch    *snapshot.Batch
	SpoolDir string
	// Reserve claims the given memory for the build, in place of its last claim.
	Reserve func(bytes uint64) error
}

// Carry is what the old generation passes on.
type Carry struct {
	// Journal's hashes from From to its end are carried over.
	Journal snapshot.Tape
	From    uint64
	// Ledger has a counting filter's present counts. If it was lost, this is
	// nil and the journal's counts stand in.
	Ledger *snapshot.Ledger
	// Undercounted says that adds may be missing from Ledger.
	Undercounted bool
}

// Built is a new generation, which the caller must close or hand on.
type Built struct {
	Generation Generation
	// Carried counts the journal's keys that the export lacked.
	Carried uint64
}

// Builder makes a generation from the hashes of an export. It is for one goroutine.
type Builder interface {
	Add(hashes []uint64) error
	// Build follows the last Add. After a *snapshot.DamageError it may be called
	// again, with a carry that lacks the damaged part.
	Build(ctx context.Context, carry Carry) (Built, error)
	Close()
}

// NewBuilder returns a builder, or refuses a plan that cannot be met.
func NewBuilder(plan Plan) (Builder, error) {
	if err := plan.reserve(max(plan.Capacity, 1)); err != nil {
		return nil, err
	}
	if plan.Kind == pb.Kind_KIND_COUNTING {
		return &countingBuilder{plan: plan, export: plan.newSorter()}, nil
	}
	return newStandardBuilder(plan)
}

func (p Plan) reserve(capacity uint64) error {
	size, err := Bytes(p.Kind, capacity, p.ErrorRate)
	if err != nil {
		return err
	}
	return p.Reserve(size)
}

// config has a new salt, so that no false positive outlives a rebuild.
func (p Plan) config(capacity uint64) filter.Config {
	return filter.Config{Capacity: capacity, ErrorRate: p.ErrorRate, Salt: rand.Uint64()}
}

// newSorter returns a sorter that claims its memory. That is free again before
// the generation takes its own, so the larger of the two claims covers both.
func (p Plan) newSorter() *sorter {
	planned, _ := Bytes(p.Kind, max(p.Capacity, 1), p.ErrorRate) // NewBuilder has checked the plan.
	return &sorter{spool: NewSpool(p.SpoolDir), yield: p.Store.Yield, reserve: func(bytes uint64) error { return p.Reserve(max(bytes, planned)) }}
}

func withHeadroom(keys uint64) uint64 { return max(1, keys+(keys+3)/4) }

// Store writes what a built generation has only in memory, and returns its record.
func Store(g Generation, batch *snapshot.Batch) (*storage.Generation, error) {
	if standard, ok := g.(*Standard); ok {
		for i := range standard.stored {
			adopt, err := standard.copyLayer(i)(batch)
			if err != nil {
				return nil, err
			}
			adopt()
		}
	}
	if err := batch.Flush(); err != nil {
		return nil, err
	}
	record := new(storage.Generation)
	for _, save := range g.Capture(record) {
		if _, err := save(batch); err != nil {
			return nil, err
		}
	}
	return record, nil
}
