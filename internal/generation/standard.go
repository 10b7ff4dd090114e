package generation

import (
	"errors"
	"hash"
	"runtime"

	"github.com/bloomery-dev/bloomery/filter"
	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
	"github.com/bloomery-dev/bloomery/snapshot"
)

// minRedoBytes is the redo below which no layer is worth copying.
const minRedoBytes = 64 << 10

// Standard is a generation of a standard filter.
//
// A layer is stored as a copy of its array plus the range of the journal that it
// has been given since the copy began. Setting a bit twice is harmless, so the
// copy can be taken while adds go on, and opening gives exactly the live bits.
type Standard struct {
	shared[*filter.Standard]
	stored []storedLayer
}

type storedLayer struct {
	bits             *storage.Blob
	redoFrom, redoTo uint64
	// damaged is set once the layer is known not to open from this form.
	damaged bool
}

func newStandard(store *snapshot.Store, number uint64, bits *filter.Standard) *Standard {
	return &Standard{
		shared: shared[*filter.Standard]{store: store, number: number, arrays: bits},
		stored: make([]storedLayer, len(bits.Layers())),
	}
}

func openStandard(store *snapshot.Store, record *storage.Generation, journal *snapshot.Tape) (Generation, error) {
	if len(record.GetLayers()) == 0 {
		bits, err := filter.NewStandard(configOf(record))
		if err != nil {
			return nil, err
		}
		return newStandard(store, record.GetNumber(), bits), nil
	}
	g := &Standard{shared: shared[*filter.Standard]{store: store, number: record.GetNumber()}}
	for _, layer := range record.GetLayers() {
		if err := g.openLayer(configOf(record), layer, journal); err != nil {
			if g.arrays != nil {
				g.Close()
			}
			return nil, err
		}
	}
	return g, nil
}

func (g *Standard) openLayer(config filter.Config, record *storage.Layer, journal *snapshot.Tape) error {
	shape, err := wire.Shape(record.GetLayer())
	if err != nil {
		return &snapshot.DamageError{Blob: record.GetBits(), Cause: err}
	}
	layer, err := filter.NewLayer(shape, record.GetLayer().GetSalt())
	if err != nil {
		return err
	}
	if g.arrays == nil {
		g.arrays = filter.StandardFrom(config, layer)
	} else {
		g.arrays.Append(layer)
	}
	g.stored = append(g.stored, storedLayer{bits: record.GetBits(), redoFrom: record.GetRedoFrom(), redoTo: record.GetRedoTo()})
	if record.GetBits() != nil {
		if err := g.store.ReadInto(record.GetBits(), layer.Bytes()); err != nil {
			return err
		}
	}
	err = journal.Scan(g.store, record.GetRedoFrom(), record.GetRedoTo(), func(hashes []uint64) error {
		g.arrays.Redo(hashes)
		return nil
	})
	layer.Restored(record.GetLayer().GetKeys())
	return err
}

// Image implements Generation.
func (g *Standard) Image() ([]*pb.Layer, CopyFunc) { return g.image((*filter.Standard).Layers) }

// Stats implements Generation.
func (g *Standard) Stats() Stats { return g.stats(len(g.stored)) }

// Add implements Generation. Without room it overfills the newest layer: a
// higher error rate is better than a refused key.
func (g *Standard) Add(at uint64, hashes []uint64, fresh []bool, room uint64) error {
	if newest := &g.stored[len(g.stored)-1]; newest.redoFrom == newest.redoTo {
		newest.redoFrom, newest.redoTo = at, at
	}
	overfill := false
	for done := 0; done < len(hashes); {
		end := min(len(hashes), done+run)
		g.write(func() {
			if overfill {
				g.arrays.Overfill(hashes[done:end], part(fresh, done, end))
				done = end
			} else {
				done += g.arrays.Insert(hashes[done:end], part(fresh, done, end))
			}
		})
		g.stored[len(g.stored)-1].redoTo = at + uint64(done)
		if done < end {
			overfill = !g.grow(at+uint64(done), &room)
		}
	}
	return nil
}

func (g *Standard) grow(at uint64, room *uint64) bool {
	shape, err := g.arrays.NextShape()
	if err != nil || shape.Bytes() > *room {
		return false
	}
	if g.write(func() { err = g.arrays.Grow() }); err != nil {
		return false
	}
	*room -= shape.Bytes()
	g.stored = append(g.stored, storedLayer{redoFrom: at, redoTo: at})
	return true
}

// RedoFrom returns the oldest hash of the journal that the stored form needs, or end.
func (g *Standard) RedoFrom(end uint64) uint64 {
	for _, layer := range g.stored {
		if layer.redoFrom < layer.redoTo {
			end = min(end, layer.redoFrom)
		}
	}
	return end
}

// Capture implements Generation. It has nothing to save: see Copy.
func (g *Standard) Capture(record *storage.Generation) []snapshot.Save {
	g.describe(record)
	for i, layer := range g.arrays.Layers() {
		stored := g.stored[i]
		record.Layers = append(record.Layers, &storage.Layer{
			Layer: wire.LayerProto(layer), Bits: stored.bits, RedoFrom: stored.redoFrom, RedoTo: stored.redoTo,
		})
	}
	return nil
}

// Damaged reports whether blob is the copy of a layer, and has Copy renew it.
func (g *Standard) Damaged(blob *storage.Blob) bool {
	for i, layer := range g.stored {
		if layer.bits != nil && snapshot.SameBlob(layer.bits, blob) {
			g.stored[i].damaged = true
			return true
		}
	}
	return false
}

// Renew has Copy write every layer again.
func (g *Standard) Renew() {
	for i := range g.stored {
		g.stored[i].damaged = true
	}
}

// Copy returns a Save for each layer that is due for a new copy: its redo is
// half its size, or begins before the hash numbered before. Their adopt
// functions may be called as soon as the batch is flushed.
func (g *Standard) Copy(before uint64) (saves []snapshot.Save) {
	for i, layer := range g.arrays.Layers() {
		stored := g.stored[i]
		redo := 8 * (stored.redoTo - stored.redoFrom)
		if stored.damaged || redo > 0 && stored.redoFrom < before || redo > max(minRedoBytes, layer.Shape().Bytes()/2) {
			saves = append(saves, g.copyLayer(i))
		}
	}
	return saves
}

func (g *Standard) copyLayer(i int) snapshot.Save {
	through := g.stored[i].redoTo
	layers, copyPart := g.Image()
	return func(batch *snapshot.Batch) (func(), error) {
		// bbolt leaves as much garbage as it writes, and each collection delays some
		// checks. These bytes are never used, and make collections rarer meanwhile.
		defer runtime.KeepAlive(make([]byte, min(filter.Shape{Lines: layers[i].GetLines()}.Bytes()/12, 96<<20)))
		w := batch.Create()
		err := EachChunk(layers, i, copyPart, func(chunk []byte) error {
			_, err := w.Write(chunk)
			return err
		})
		if errors.Is(err, ErrClosed) {
			return func() {}, nil
		} else if err != nil {
			return nil, err
		}
		blob, err := w.Close()
		return func() {
			stored := &g.stored[i]
			stored.bits, stored.redoFrom, stored.damaged = blob, max(stored.redoFrom, through), false
		}, err
	}
}

// Digest implements Generation.
func (g *Standard) Digest(h hash.Hash) error {
	for _, layer := range g.arrays.Layers() {
		h.Write(layer.Bytes())
	}
	return nil
}
