package generation

import (
	"context"
	"slices"

	"github.com/bloomery-dev/bloomery/filter"
)

// standardBuilder fills the filter as the hashes arrive if it has a capacity.
// Otherwise it spools them, to learn their number first.
type standardBuilder struct {
	plan  Plan
	spool *Spool
	bits  *filter.Standard
}

func newStandardBuilder(plan Plan) (Builder, error) {
	b := &standardBuilder{plan: plan, spool: NewSpool(plan.SpoolDir)}
	if plan.Capacity == 0 {
		return b, nil
	}
	return b, b.start(plan.Capacity)
}

func (b *standardBuilder) start(capacity uint64) (err error) {
	b.discard()
	if err := b.plan.reserve(capacity); err != nil {
		return err
	}
	b.bits, err = filter.NewStandard(b.plan.config(capacity))
	return err
}

func (b *standardBuilder) Add(hashes []uint64) error {
	if b.plan.Capacity == 0 {
		return b.spool.Add(hashes)
	}
	return b.insert(hashes)
}

func (b *standardBuilder) insert(hashes []uint64) error {
	for rest := range slices.Chunk(hashes, 8*run) {
		for rest = rest[b.bits.Insert(rest, nil):]; len(rest) > 0; rest = rest[b.bits.Insert(rest, nil):] {
			shape, err := b.bits.NextShape()
			if err == nil {
				err = b.plan.Reserve(b.bits.Bytes() + shape.Bytes())
			}
			if err == nil {
				err = b.bits.Grow()
			}
			if err != nil {
				return err
			}
		}
		b.plan.Store.Yield()
	}
	return nil
}

func (b *standardBuilder) Build(ctx context.Context, carry Carry) (Built, error) {
	capacity := withHeadroom(b.spool.count)
	carried, err := b.fill(ctx, capacity, carry)
	if err == nil && b.plan.Capacity == 0 {
		// The number of rows misleads if many repeat, or if the journal adds many
		// keys. The filter has now counted the distinct ones, less its false positives.
		limit := b.bits.Layers()[0].Shape().Limit
		wanted := withHeadroom(uint64(float64(b.bits.Keys()) * max(1, float64(capacity)/float64(limit))))
		if wanted > capacity+capacity/10 || wanted < capacity/2 {
			carried, err = b.fill(ctx, wanted, carry)
		}
	}
	if err != nil {
		return Built{}, err
	}
	bits := b.bits
	b.bits = nil
	return Built{Generation: newStandard(b.plan.Store, b.plan.Number, bits), Carried: carried}, nil
}

// fill inserts the spool, if there is one, into a filter of the given capacity,
// and then the journal.
func (b *standardBuilder) fill(ctx context.Context, capacity uint64, carry Carry) (carried uint64, err error) {
	insert := func(hashes []uint64) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return b.insert(hashes)
	}
	if b.plan.Capacity == 0 {
		if err := b.start(capacity); err != nil {
			return 0, err
		}
		if err := b.spool.Scan(insert); err != nil {
			return 0, err
		}
	}
	exported := b.bits.Keys()
	err = carry.Journal.Scan(b.plan.Store, carry.From, carry.Journal.End(), insert)
	return b.bits.Keys() - exported, err
}

func (b *standardBuilder) discard() {
	if b.bits != nil {
		b.bits.Close()
		b.bits = nil
	}
}

func (b *standardBuilder) Close() {
	b.discard()
	b.spool.Close()
}
