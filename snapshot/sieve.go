package snapshot

import (
	"github.com/bloomery-dev/bloomery/filter"
	"github.com/bloomery-dev/bloomery/proto/wire"
)

// A ledger's later runs are small, and lack nearly every hash that is looked up.
// Each blob of them gets a sieve once its lookups have cost as much as making one.
const (
	sieveRate = 0.03 // under a byte a hash
	// maxSieved bounds the memory of a sieve, and how long making it holds up a write.
	minSieved, maxSieved = 4 << 10, 2 << 20
	hashesPerLookup      = 32
)

// sift is addCounts that asks the blob's sieve first.
func (s *sorted) sift(r *Reader, hashes []uint64, counts []int64, weight int64) error {
	if s.sieve == nil && s.len() >= minSieved && s.len() <= maxSieved && s.lookups > s.len()/hashesPerLookup {
		if err := s.makeSieve(r); err != nil {
			return err
		}
	}
	if s.sieve == nil {
		return s.addCounts(r, hashes, counts, weight)
	}
	absent := make([]bool, len(hashes))
	s.sieve.CheckHashes(hashes, absent)
	return among(hashes, absent, counts, func(hashes []uint64, counts []int64) error {
		return s.addCounts(r, hashes, counts, weight)
	})
}

// makeSieve leaves the blob without one if the system has no memory for it.
func (s *sorted) makeSieve(r *Reader) error {
	s.lookups = 0
	sieve, err := filter.NewStandard(filter.Config{Capacity: uint64(s.len()), ErrorRate: sieveRate})
	if err != nil {
		return nil
	}
	buffer := make([]uint64, ChunkSize/8)
	for at := 0; at < s.len(); at += len(buffer) {
		hashes := buffer[:min(len(buffer), s.len()-at)]
		if err := r.readBlocks(s.blob, 8*uint64(at), wire.HashBytes(hashes), s.place(r, 8*uint64(at))); err != nil {
			return err
		}
		if sieve.AddHashes(hashes) != nil {
			return nil
		}
	}
	s.sieve = sieve
	return nil
}

// among lets add add to the counts of those hashes that are not skipped.
func among(hashes []uint64, skip []bool, counts []int64, add func([]uint64, []int64) error) error {
	var sought []uint64
	var places []int
	for i, hash := range hashes {
		if !skip[i] {
			sought, places = append(sought, hash), append(places, i)
		}
	}
	found := make([]int64, len(sought))
	err := add(sought, found)
	for i, place := range places {
		counts[place] += found[i]
	}
	return err
}
