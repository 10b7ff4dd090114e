package generation

import (
	"errors"
	"hash"
	"iter"
	"slices"

	"github.com/bloomery-dev/bloomery/filter"
	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
	"github.com/bloomery-dev/bloomery/snapshot"
)

// Counting is a generation of a counting filter. The ledger is the truth, and is
// all that is stored. The counters count each distinct key of the ledger once.
type Counting struct {
	shared[*filter.Counting]
	ledger *snapshot.Ledger
	// dropped has the counts of the keys that the last rebuild left out. Removes
	// take from it first, so that a late one cannot erase a key added again.
	dropped *snapshot.Ledger
}

func openCounting(store *snapshot.Store, record *storage.Generation) (Generation, error) {
	ledger, err := store.OpenLedger(record.GetLedger())
	if err != nil {
		return nil, err
	}
	dropped, err := store.OpenLedger(record.GetDropped())
	if err != nil {
		return nil, err
	}
	return newCounting(store, record.GetNumber(), configOf(record), ledger, dropped)
}

func newCounting(store *snapshot.Store, number uint64, config filter.Config, ledger, dropped *snapshot.Ledger) (Generation, error) {
	g := &Counting{shared: shared[*filter.Counting]{store: store, number: number}, ledger: ledger, dropped: dropped}
	var err error
	if g.arrays, err = g.count(config); err != nil {
		return nil, err
	}
	return g, nil
}

// count returns new arrays that hold the ledger's keys.
func (g *Counting) count(config filter.Config) (*filter.Counting, error) {
	counters, err := filter.NewCounting(config)
	if err != nil {
		return nil, err
	}
	var hashes []uint64
	err = g.eachKey(func(hash uint64, _ int64) {
		if hashes = append(hashes, hash); len(hashes) == run {
			counters.AddHashes(hashes)
			hashes = hashes[:0]
			g.store.Yield()
		}
	})
	if err != nil {
		counters.Close()
		return nil, err
	}
	counters.AddHashes(hashes)
	return counters, nil
}

func (g *Counting) eachKey(visit func(hash uint64, count int64)) error {
	var merge snapshot.Merge
	g.ledger.MergeInto(&merge, g.store, 0)
	return merge.Each(func(hash uint64, counts snapshot.Counts) error {
		if counts[0] > 0 {
			visit(hash, counts[0])
		}
		return nil
	})
}

// Image implements Generation.
func (g *Counting) Image() ([]*pb.Layer, CopyFunc) {
	return g.image(func(f *filter.Counting) []*filter.Layer { return []*filter.Layer{f.Layer()} })
}

// Stats implements Generation.
func (g *Counting) Stats() Stats { return g.stats(1) }

// Ledger returns the ledger as it is now, for a rebuild to read.
func (g *Counting) Ledger() *snapshot.Ledger { return g.ledger.Clone() }

// Add implements Generation. Past its capacity the filter is counted again at
// twice the size, if there is room for both at once.
func (g *Counting) Add(_ uint64, hashes []uint64, fresh []bool, room uint64) error {
	err := g.store.Read(func(r *snapshot.Reader) error {
		for from := 0; from < len(hashes); from += run {
			to := min(len(hashes), from+run)
			if err := g.addRun(r, hashes[from:to], part(fresh, from, to)); err != nil {
				return err
			}
		}
		return nil
	})
	config := g.arrays.Config()
	if err != nil || g.arrays.Keys() <= config.Capacity {
		return err
	}
	config.Capacity = max(2*config.Capacity, withHeadroom(g.arrays.Keys()))
	if size, err := Bytes(pb.Kind_KIND_COUNTING, config.Capacity, config.ErrorRate); err != nil || size > room {
		return nil
	}
	larger, err := g.count(config)
	if _, damaged := errors.AsType[*snapshot.DamageError](err); damaged {
		return err
	} else if err != nil {
		return nil // The system has no room either.
	}
	smaller := g.arrays
	g.write(func() { g.arrays = larger })
	smaller.Close()
	return nil
}

func (g *Counting) addRun(r *snapshot.Reader, hashes []uint64, fresh []bool) error {
	var absent [run]bool
	g.arrays.CheckHashes(hashes, absent[:len(hashes)])
	added := make([]uint64, 0, len(hashes))
	err := g.ledger.Update(r, hashes, absent[:], func(i int, count int64) int64 {
		if count == 0 {
			added = append(added, hashes[i])
		}
		if fresh != nil {
			fresh[i] = count == 0
		}
		return 1
	})
	g.write(func() { g.arrays.AddHashes(added) })
	return err
}

// Remove takes back one add of each hash that the filter holds. removed, which
// may be nil, gets a flag for each hash.
func (g *Counting) Remove(hashes []uint64, removed []bool) error {
	late, gone := make([]bool, len(hashes)), make([]uint64, 0, len(hashes))
	err := g.store.Read(func(r *snapshot.Reader) error {
		err := g.dropped.Update(r, hashes, nil, func(i int, count int64) int64 {
			late[i] = count > 0
			return -min(count, 1)
		})
		if err != nil {
			return err
		}
		return g.ledger.Update(r, hashes, nil, func(i int, count int64) int64 {
			if late[i] || count <= 0 {
				return 0
			}
			if count == 1 {
				gone = append(gone, hashes[i])
			}
			if removed != nil {
				removed[i] = true
			}
			return -1
		})
	})
	for hashes := range slices.Chunk(gone, run) {
		g.write(func() { g.arrays.RemoveHashes(hashes) })
	}
	return err
}

// Capture implements Generation.
func (g *Counting) Capture(record *storage.Generation) []snapshot.Save {
	g.describe(record)
	record.Ledger, record.Dropped = new(storage.Ledger), new(storage.Ledger)
	return []snapshot.Save{g.ledger.Capture(record.Ledger), g.dropped.Capture(record.Dropped)}
}

// Digest implements Generation. It covers the ledger: the bits of a counter
// that once stuck differ from those of a node that has restarted since.
func (g *Counting) Digest(h hash.Hash) error {
	pair := make([]uint64, 2)
	return g.eachKey(func(hash uint64, count int64) {
		pair[0], pair[1] = hash, uint64(count)
		h.Write(wire.HashBytes(pair))
	})
}

// Blobs yields the blobs of both ledgers.
func (g *Counting) Blobs() iter.Seq[*storage.Blob] {
	return slices.Values(slices.AppendSeq(slices.Collect(g.ledger.Blobs()), g.dropped.Blobs()))
}
