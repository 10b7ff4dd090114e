package filter

import "fmt"

// This file holds the methods that take keys rather than hashes.

// Add adds a key. Its errors are those of [Hasher.Hash] and [Standard.AddHashes].
func (f *Standard) Add(key []byte) error {
	hash, err := f.Hasher().Hash(key)
	if err != nil {
		return err
	}
	return f.AddHashes([]uint64{hash})
}

// AddMany adds all the keys, or none if one of them is bad.
func (f *Standard) AddMany(keys [][]byte) error {
	hashes, err := f.Hasher().hashEach(keys)
	if err != nil {
		return err
	}
	return f.AddHashes(hashes)
}

// Check returns true for "maybe", also for a key that the key type cannot read.
func (f *Standard) Check(key []byte) bool { return checkKey(f.Hasher(), f.layers, key) }

// CheckMany returns what Check would for each key, faster.
func (f *Standard) CheckMany(keys [][]byte) []bool { return checkKeys(f.Hasher(), f.layers, keys) }

// Add counts a key once more. Its errors are those of [Hasher.Hash].
func (f *Counting) Add(key []byte) error {
	hash, err := f.Hasher().Hash(key)
	if err == nil {
		f.AddHashes([]uint64{hash})
	}
	return err
}

// AddMany adds all the keys, or none if one of them is bad.
func (f *Counting) AddMany(keys [][]byte) error {
	hashes, err := f.Hasher().hashEach(keys)
	if err == nil {
		f.AddHashes(hashes)
	}
	return err
}

// Remove takes back one add of a key. As with [Counting.RemoveHashes], the key
// must have been added.
func (f *Counting) Remove(key []byte) error {
	hash, err := f.Hasher().Hash(key)
	if err == nil {
		f.RemoveHashes([]uint64{hash})
	}
	return err
}

// Check returns true for "maybe", also for a key that the key type cannot read.
func (f *Counting) Check(key []byte) bool { return checkKey(f.Hasher(), []*Layer{f.layer}, key) }

// CheckMany returns what Check would for each key, faster.
func (f *Counting) CheckMany(keys [][]byte) []bool {
	return checkKeys(f.Hasher(), []*Layer{f.layer}, keys)
}

func (h Hasher) hashEach(keys [][]byte) ([]uint64, error) {
	hashes := make([]uint64, len(keys))
	if n, err := h.HashAll(keys, hashes); err != nil {
		return nil, fmt.Errorf("keys[%d]: %w", n, err)
	}
	return hashes, nil
}

func checkKey(h Hasher, layers []*Layer, key []byte) bool {
	hash, err := h.Hash(key)
	if err != nil {
		return true
	}
	var absent [1]bool
	checkLayers(layers, []uint64{hash}, absent[:])
	return !absent[0]
}

func checkKeys(h Hasher, layers []*Layer, keys [][]byte) []bool {
	var hashes [runKeys]uint64
	answers := make([]bool, len(keys)) // "absent" until they are turned round
	for done := 0; done < len(keys); {
		n, err := h.HashAll(keys[done:min(done+runKeys, len(keys))], hashes[:])
		checkLayers(layers, hashes[:n], answers[done:done+n])
		done += n + bit(err != nil)
	}
	for i, absent := range answers {
		answers[i] = !absent
	}
	return answers
}
