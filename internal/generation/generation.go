// Package generation holds the keys of one filter between two rebuilds: its
// bits in memory, their stored form, and the building of the next generation.
package generation

import (
	"errors"
	"hash"
	"slices"
	"sync"

	"github.com/bloomery-dev/bloomery/filter"
	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
	"github.com/bloomery-dev/bloomery/snapshot"
)

// run is how many hashes are handled under one hold of a lock, so that neither
// a large check nor a large add keeps the other waiting.
const run = 1024

// bulk is how many hashes a build handles between two chances to yield.
const bulk = 8 * run

// ErrClosed reports a generation that was replaced or dropped during a read.
var ErrClosed = errors.New("the generation was replaced")

// Generation is a *Standard, a *Counting or a *Lost. Check and Image may run
// beside anything. The other methods belong to one writer.
type Generation interface {
	// Check fills absent, and reports whether it could: not once closed or lost.
	Check(hashes []uint64, absent []bool) bool
	// Image describes the bit arrays and returns a function that copies a part
	// of one. Adds that run meanwhile may or may not show in the copy.
	Image() ([]*pb.Layer, CopyFunc)

	// Add inserts the hashes that the journal numbers from at on, and grows by at
	// most room bytes. fresh may be nil. After an error, keys may be missing.
	Add(at uint64, hashes []uint64, fresh []bool, room uint64) error
	Stats() Stats
	// Estimate returns the share of bits that are set, and the present error rate.
	Estimate() (fill, errorRate float64)
	// Capture describes the generation as it is now in record.
	Capture(record *storage.Generation) []snapshot.Save
	// Digest writes what nodes with the same history have in common.
	Digest(hash.Hash) error
	Close()
}

// CopyFunc fills dst from a layer's array, or returns ErrClosed.
type CopyFunc func(layer int, offset uint64, dst []byte) error

// Stats describes a generation.
type Stats struct {
	Number    uint64
	Capacity  uint64
	ErrorRate float64
	Keys      uint64
	Bytes     uint64
	Layers    int
}

// Size is the form of Stats in a load's report.
func (s Stats) Size() *pb.Size {
	return &pb.Size{Capacity: s.Capacity, ErrorRate: s.ErrorRate, Keys: s.Keys, MemoryBytes: s.Bytes}
}

// Bytes returns the memory of an empty generation, or why there can be none.
func Bytes(kind pb.Kind, capacity uint64, errorRate float64) (uint64, error) {
	shape, err := filter.Plan(capacity, errorRate)
	if err != nil {
		return 0, wire.Errorf(pb.Reason_REASON_INVALID_ARGUMENT, "%v", err)
	}
	if kind == pb.Kind_KIND_COUNTING {
		return filter.CountingBytes(shape), nil
	}
	return shape.Bytes(), nil
}

// Open returns the generation of a record; one without layers or ledger is
// empty. The journal must hold what the record's layers have to redo.
func Open(store *snapshot.Store, kind pb.Kind, record *storage.Generation, journal *snapshot.Tape) (Generation, error) {
	switch {
	case record.GetLost() != "":
		return NewLost(record, record.GetLost()), nil
	case kind == pb.Kind_KIND_COUNTING:
		return openCounting(store, record)
	default:
		return openStandard(store, record, journal)
	}
}

// configOf has no seed or key type, which are the filter's: the arrays of a
// generation take hashes only, never keys.
func configOf(record *storage.Generation) filter.Config {
	return filter.Config{Capacity: record.GetCapacity(), ErrorRate: record.GetErrorRate(), Salt: record.GetSalt()}
}

// arrays is what both kinds of filter offer.
type arrays interface {
	CheckHashes(hashes []uint64, absent []bool)
	Config() filter.Config
	Keys() uint64
	Bytes() uint64
	Fill() float64
	ErrorRate() float64
	Close()
}

// shared guards the arrays of a generation, which are unmapped only once no
// reader holds them. The writer reads them without the lock.
type shared[A arrays] struct {
	store  *snapshot.Store
	number uint64

	mu     sync.RWMutex
	arrays A
	closed bool
}

func (s *shared[A]) Check(hashes []uint64, absent []bool) bool {
	for {
		n := min(len(hashes), run)
		s.mu.RLock()
		open := !s.closed
		if open {
			s.arrays.CheckHashes(hashes[:n], absent[:n])
		}
		s.mu.RUnlock()
		if !open || n == len(hashes) {
			return open
		}
		hashes, absent = hashes[n:], absent[n:]
	}
}

func (s *shared[A]) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.arrays.Close()
}

func (s *shared[A]) write(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// image implements Image, given how to list the layers.
func (s *shared[A]) image(list func(A) []*filter.Layer) (described []*pb.Layer, copyPart CopyFunc) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var layers []*filter.Layer
	if !s.closed {
		layers = slices.Clone(list(s.arrays))
	}
	for _, layer := range layers {
		described = append(described, wire.LayerProto(layer))
	}
	return described, func(layer int, offset uint64, dst []byte) error {
		s.store.Yield()
		s.mu.RLock()
		defer s.mu.RUnlock()
		if s.closed || list(s.arrays)[0] != layers[0] {
			return ErrClosed
		}
		copy(dst, layers[layer].Bytes()[offset:])
		return nil
	}
}

func (s *shared[A]) stats(layers int) Stats {
	config := s.arrays.Config()
	return Stats{
		Number:    s.number,
		Capacity:  config.Capacity,
		ErrorRate: config.ErrorRate,
		Keys:      s.arrays.Keys(),
		Bytes:     s.arrays.Bytes(),
		Layers:    layers,
	}
}

func (s *shared[A]) Estimate() (fill, errorRate float64) {
	return s.arrays.Fill(), s.arrays.ErrorRate()
}

func (s *shared[A]) describe(record *storage.Generation) {
	config := s.arrays.Config()
	record.Number, record.MemoryBytes = s.number, s.arrays.Bytes()
	record.Capacity, record.ErrorRate, record.Salt = config.Capacity, config.ErrorRate, config.Salt
}

// EachChunk passes a layer of an image to visit, a chunk at a time.
func EachChunk(layers []*pb.Layer, layer int, copyPart CopyFunc, visit func([]byte) error) error {
	size := filter.Shape{Lines: layers[layer].GetLines()}.Bytes()
	buffer := make([]byte, min(size, snapshot.ChunkSize))
	for offset := uint64(0); offset < size; offset += snapshot.ChunkSize {
		chunk := buffer[:min(size-offset, snapshot.ChunkSize)]
		if err := copyPart(layer, offset, chunk); err != nil {
			return err
		}
		if err := visit(chunk); err != nil {
			return err
		}
	}
	return nil
}

// part returns flags[from:to], or nil for nil.
func part(flags []bool, from, to int) []bool {
	if flags == nil {
		return nil
	}
	return flags[from:to]
}
