package filter

import (
	"bytes"
	"errors"
	"slices"
	"testing"
)

// Under -race this also has checkptr watch murmur3's pointer casts.
func TestHashIgnoresAlignment(t *testing.T) {
	h := Hasher{Seed: testSeed}
	text := bytes.Repeat([]byte("0123456789abc"), 10)
	for size := range len(text) + 1 {
		want, err := h.Hash(text[:size])
		must(t, err)
		for offset := range 16 {
			buffer := make([]byte, offset+size)
			copy(buffer[offset:], text)
			if got, _ := h.Hash(buffer[offset:]); got != want {
				t.Fatalf("%d bytes at offset %d hash differently", size, offset)
			}
		}
	}
}

func TestHashAllStopsAtTheFirstBadKey(t *testing.T) {
	longest := bytes.Repeat([]byte("1"), MaxKeyBytes)
	keys := [][]byte{[]byte("1"), longest, append(longest, '1'), []byte("2")}
	for _, keyType := range []KeyType{Text, TextCI, Integer} {
		h, hashes := Hasher{keyType, testSeed}, make([]uint64, len(keys))
		n, err := h.HashAll(keys, hashes)
		if n != 2 || !errors.Is(err, ErrKeyTooLong) {
			t.Errorf("%s: stopped at %d with %v", keyType, n, err)
		}
		if want, _ := h.Hash(longest); hashes[1] != want {
			t.Errorf("%s: Hash and HashAll differ", keyType)
		}
	}
}

func TestUsualKeysCostNoAllocation(t *testing.T) {
	for keyType, key := range map[KeyType]string{Text: "product:42", TextCI: "Zoë Müller", Integer: "-0042", UUID: sampleUUID} {
		f, err := NewStandard(Config{Capacity: 10, ErrorRate: 0.01, KeyType: keyType})
		must(t, err)
		must(t, f.Grow())
		allocations := testing.AllocsPerRun(10, func() {
			var onStack [64]byte
			key := onStack[:copy(onStack[:], key)]
			if f.Add(key) != nil || !f.Check(key) {
				t.Error("the key was not added")
			}
		})
		if allocations != 0 {
			t.Errorf("%s: %g allocations", keyType, allocations)
		}
	}
}

func TestSeedZeroPicksARandomSeed(t *testing.T) {
	var seeds []uint32
	for range 3 {
		f, err := NewCounting(Config{Capacity: 1, ErrorRate: 0.1})
		must(t, err)
		if seed := f.Config().Seed; seed <= 16 || seed != f.Hasher().Seed {
			t.Fatalf("seed %d, and %d in the hasher", seed, f.Hasher().Seed)
		}
		seeds = append(seeds, f.Config().Seed)
	}
	if len(slices.Compact(seeds)) == 1 {
		t.Error("every filter has the same seed")
	}
}

type keyFilter interface {
	Add(key []byte) error
	AddMany(keys [][]byte) error
	Check(key []byte) bool
	CheckMany(keys [][]byte) []bool
}

func bothKinds(t *testing.T, keyType KeyType) []keyFilter {
	config := Config{Capacity: 100, ErrorRate: 1e-6, KeyType: keyType, Seed: testSeed}
	standard, err := NewStandard(config)
	must(t, err)
	counting, err := NewCounting(config)
	must(t, err)
	return []keyFilter{standard, counting}
}

func TestKeysWithLineBreaksNULAndInvalidUTF8AreExactBytes(t *testing.T) {
	keys := bytes.Split([]byte("|a|a\n|a\r|a\r\n|a |a b|a\x00|\x00|\x00\x00|a\xff|a\xfe|A"), []byte("|"))
	for _, f := range bothKinds(t, Text) {
		want := make([]bool, len(keys))
		for i, key := range keys {
			must(t, f.Add(key))
			want[i] = true
			if got := f.CheckMany(keys); !slices.Equal(got, want) {
				t.Fatalf("%T after %q: %v", f, key, got)
			}
		}
	}
}

func TestUnreadableKeyIsRefusedByAddAndMaybeToCheck(t *testing.T) {
	keys := bytes.Fields(bytes.Repeat([]byte("x 1 y z 2 w "), runKeys))
	want := slices.Repeat([]bool{true, false, true, true, true, true}, runKeys)
	for _, f := range bothKinds(t, Integer) {
		must(t, f.Add([]byte("+02")))
		for _, err := range []error{f.Add(keys[0]), f.AddMany(keys[1:])} {
			if !errors.Is(err, ErrKeyUnreadable) {
				t.Errorf("%T: adding gives %v", f, err)
			}
		}
		if !f.Check(keys[0]) || f.Check(keys[1]) || !slices.Equal(f.CheckMany(keys), want) {
			t.Errorf("%T answers %v", f, f.CheckMany(keys[:6]))
		}
	}
}
