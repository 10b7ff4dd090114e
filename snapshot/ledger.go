package snapshot

import (
	"iter"
	"slices"

	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
)

// Ledger is a multiset of hashes: sorted runs in the store, each under half the
// size of the one before, plus the changes since the last snapshot in memory.
// The zero value is empty. It is not safe for concurrent use, but a clone may be
// merged beside it.
type Ledger struct {
	runs   []run
	frozen []changes // shared with clones, and never changed
	recent changes
}

type changes map[uint64]int64

type run struct{ plus, minus *sorted }

func (r run) size() uint64 { return r.plus.blob.GetSize() + r.minus.blob.GetSize() }

// OpenLedger reads and checks the ledger of a record.
func (s *Store) OpenLedger(record *storage.Ledger) (*Ledger, error) {
	ledger := new(Ledger)
	for _, stored := range record.GetRuns() {
		plus, err := s.openSorted(stored.GetPlus())
		if err != nil {
			return nil, err
		}
		minus, err := s.openSorted(stored.GetMinus())
		if err != nil {
			return nil, err
		}
		ledger.runs = append(ledger.runs, run{plus, minus})
	}
	return ledger, nil
}

// Count returns how often the ledger holds hash.
func (l *Ledger) Count(r *Reader, hash uint64) (int64, error) {
	count := l.recent[hash]
	for _, frozen := range l.frozen {
		count += frozen[hash]
	}
	for _, run := range l.runs {
		plus, err := run.plus.count(r, hash)
		if err != nil {
			return 0, err
		}
		minus, err := run.minus.count(r, hash)
		if err != nil {
			return 0, err
		}
		count += plus - minus
	}
	return count, nil
}

// Change adds to the count of hash. The caller keeps counts from going negative.
func (l *Ledger) Change(hash uint64, by int64) {
	if l.recent == nil {
		l.recent = changes{}
	}
	l.recent[hash] += by
}

// Clone returns the ledger as it is now, for reading. Hold its Blobs meanwhile.
func (l *Ledger) Clone() *Ledger {
	if len(l.recent) > 0 {
		l.frozen, l.recent = append(l.frozen, l.recent), nil
	}
	return &Ledger{runs: l.runs, frozen: slices.Clone(l.frozen)}
}

// Blobs yields the ledger's blobs.
func (l *Ledger) Blobs() iter.Seq[*storage.Blob] {
	return Blobs(&storage.Filter{Generation: &storage.Generation{Ledger: &storage.Ledger{Runs: l.record()}}})
}

func (l *Ledger) record() (runs []*storage.Run) {
	for _, run := range l.runs {
		runs = append(runs, &storage.Run{Plus: run.plus.blob, Minus: run.minus.blob})
	}
	return runs
}

// MergeInto makes the ledger's counts a column of merge.
func (l *Ledger) MergeInto(merge *Merge, store *Store, column int) {
	for _, run := range l.runs {
		merge.Add(store.hashesOf(run.plus.blob, 0), column, 1)
		merge.Add(store.hashesOf(run.minus.blob, 0), column, -1)
	}
	var plus, minus []uint64
	visited := 0
	for _, changes := range append(slices.Clip(l.frozen), l.recent) {
		for hash, by := range changes {
			for ; by > 0; by-- {
				plus = append(plus, hash)
			}
			for ; by < 0; by++ {
				minus = append(minus, hash)
			}
			if visited++; visited%4096 == 0 {
				store.yield()
			}
		}
	}
	for i, hashes := range [][]uint64{plus, minus} {
		ascending := make([]uint64, len(hashes))
		SortHashes(ascending, hashes, store.Yield)
		merge.Add(SliceSource(ascending), column, int64(1-2*i))
	}
}

// Capture describes the ledger as it is now in record.
func (l *Ledger) Capture(record *storage.Ledger) Save {
	view := l.Clone()
	return func(batch *Batch) (func(), error) {
		saved := &Ledger{runs: view.runs}
		if len(view.frozen) > 0 {
			size, kept := uint64(0), len(view.runs)
			for _, frozen := range view.frozen {
				for _, by := range frozen {
					size += 8 * uint64(max(by, -by))
				}
			}
			for ; kept > 0 && view.runs[kept-1].size() <= 2*size; kept-- {
				size += view.runs[kept-1].size()
			}
			var merge Merge
			(&Ledger{runs: view.runs[kept:], frozen: view.frozen}).MergeInto(&merge, batch.store, 0)
			w := batch.NewLedger()
			if err := merge.Each(func(hash uint64, counts Counts) error { return w.Add(hash, counts[0]) }); err != nil {
				return nil, err
			}
			merged, err := w.Close()
			if err != nil {
				return nil, err
			}
			saved.runs = slices.Concat(view.runs[:kept], merged.runs)
		}
		record.Runs = saved.record()
		return func() { l.runs, l.frozen = saved.runs, slices.Clone(l.frozen[len(view.frozen):]) }, nil
	}
}

// LedgerWriter writes a ledger of one run.
type LedgerWriter struct{ plus, minus sortedWriter }

// NewLedger starts a ledger.
func (b *Batch) NewLedger() *LedgerWriter {
	return &LedgerWriter{plus: sortedWriter{blob: b.Create()}, minus: sortedWriter{blob: b.Create()}}
}

// Add records a count. Hashes must ascend.
func (w *LedgerWriter) Add(hash uint64, count int64) error {
	if count < 0 {
		return w.minus.add(hash, -count)
	}
	return w.plus.add(hash, count)
}

// Close returns the ledger, which can be read once the batch is flushed.
func (w *LedgerWriter) Close() (*Ledger, error) {
	plus, err := w.plus.close()
	if err != nil {
		return nil, err
	}
	minus, err := w.minus.close()
	if err != nil {
		return nil, err
	}
	if written := (run{plus, minus}); written.size() > 0 {
		return &Ledger{runs: []run{written}}, nil
	}
	return new(Ledger), nil
}
