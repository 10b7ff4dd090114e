package snapshot

import (
	"cmp"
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
	frozen []*Tally // shared with clones, and never changed
	recent Tally
}

// groupHashes is how many hashes have their recent changes fetched together.
const groupHashes = 64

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

// Update calls change for each hash in turn, with its position and its count, and
// adds the result to that count. The caller keeps counts from going negative.
// lacking, which may be nil, flags hashes that the ledger is known not to hold
// before the call, and so spares looking for them. An error comes before any change.
func (l *Ledger) Update(r *Reader, hashes []uint64, lacking []bool, change func(i int, count int64) (by int64)) error {
	older, err := l.olderCounts(r, hashes, lacking)
	if err != nil {
		return err
	}
	for from := 0; from < len(hashes); from += groupHashes {
		group := hashes[from:min(len(hashes), from+groupHashes)]
		l.recent.prefetch(group)
		for i, hash := range group {
			if by := change(from+i, older[from+i]+l.recent.count(hash)); by != 0 {
				l.recent.Change(hash, by)
			}
		}
	}
	return nil
}

// olderCounts returns the count of each hash, less its recent changes.
func (l *Ledger) olderCounts(r *Reader, hashes []uint64, lacking []bool) ([]int64, error) {
	counts := make([]int64, len(hashes))
	if len(l.runs)+len(l.frozen) == 0 {
		return counts, nil
	}
	if lacking == nil {
		return counts, l.addOlder(r, hashes, counts)
	}
	l.recent.prefetch(hashes)
	for i, hash := range hashes {
		if lacking[i] {
			counts[i] = -l.recent.count(hash)
		}
	}
	return counts, among(hashes, lacking, counts, func(hashes []uint64, counts []int64) error { return l.addOlder(r, hashes, counts) })
}

func (l *Ledger) addOlder(r *Reader, hashes []uint64, counts []int64) error {
	for _, frozen := range l.frozen {
		frozen.prefetch(hashes)
		for i, hash := range hashes {
			counts[i] += frozen.count(hash)
		}
	}
	for i, run := range l.runs {
		add := (*sorted).sift
		if i == 0 { // It holds most of what is looked up, so a sieve would spare little.
			add = (*sorted).addCounts
		}
		if err := cmp.Or(add(run.plus, r, hashes, counts, 1), add(run.minus, r, hashes, counts, -1)); err != nil {
			return err
		}
	}
	return nil
}

// Clone returns the ledger as it is now, for reading. Hold its Blobs meanwhile.
func (l *Ledger) Clone() *Ledger {
	if l.recent.used > 0 {
		l.frozen, l.recent = append(l.frozen, new(l.recent)), Tally{expected: l.recent.used}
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
	for _, changes := range append(slices.Clip(l.frozen), &l.recent) {
		for hash, by := range changes.all() {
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
				for _, by := range frozen.all() {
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
