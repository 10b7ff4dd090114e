package generation

import (
	"cmp"
	"context"

	"github.com/bloomery-dev/bloomery/snapshot"
)

// The columns of a counting filter's merge.
const (
	inExport = iota
	inJournal
	inLedger
)

// countingBuilder sorts the export, and merges it with the journal and the old
// ledger into the new ledgers.
type countingBuilder struct {
	plan   Plan
	export *sorter
}

func (b *countingBuilder) Add(hashes []uint64) error { return b.export.add(hashes) }

func (b *countingBuilder) Close() { b.export.spool.Close() }

func (b *countingBuilder) Build(ctx context.Context, carry Carry) (Built, error) {
	var merge snapshot.Merge
	if err := b.export.mergeInto(&merge, inExport); err != nil {
		return Built{}, err
	}
	journal := b.plan.newSorter()
	defer journal.spool.Close()
	if err := carry.Journal.Scan(b.plan.Store, carry.From, carry.Journal.End(), journal.add); err != nil {
		return Built{}, err
	}
	if err := journal.mergeInto(&merge, inJournal); err != nil {
		return Built{}, err
	}
	present := inJournal
	if carry.Ledger != nil {
		present = inLedger
		carry.Ledger.MergeInto(&merge, b.plan.Store, inLedger)
	}

	var visited, keys, carried uint64
	kept, dropped := b.plan.Batch.NewLedger(), b.plan.Batch.NewLedger()
	err := merge.Each(func(hash uint64, counts snapshot.Counts) error {
		if visited++; visited%(64*run) == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		count := max(counts[inExport], counts[present])
		switch {
		case b.plan.FirstLoad:
			count = counts[inExport] + counts[present]
		case counts[inExport] == 0 && counts[inJournal] == 0:
			return dropped.Add(hash, count)
		case carry.Ledger == nil || carry.Undercounted:
			// The export's rows may not be the ones that were counted, and a row that
			// was deleted before it may still have its remove to come.
			count = max(1, counts[inExport]) + counts[present]
		}
		if count > 0 {
			if keys++; counts[inExport] == 0 {
				carried++
			}
		}
		return kept.Add(hash, count)
	})
	if err != nil {
		return Built{}, err
	}
	g, err := b.count(cmp.Or(b.plan.Capacity, withHeadroom(keys)), keys, kept, dropped)
	return Built{Generation: g, Carried: carried}, err
}

func (b *countingBuilder) count(capacity, keys uint64, kept, dropped *snapshot.LedgerWriter) (Generation, error) {
	if keys > capacity {
		capacity = withHeadroom(keys)
	}
	ledger, keptErr := kept.Close()
	droppedLedger, droppedErr := dropped.Close()
	if err := cmp.Or(keptErr, droppedErr, b.plan.Batch.Flush(), b.plan.reserve(capacity)); err != nil {
		return nil, err
	}
	return newCounting(b.plan.Store, b.plan.Number, b.plan.config(capacity), ledger, droppedLedger)
}
