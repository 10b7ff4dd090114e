package filter

import (
	"fmt"
	"slices"
	"testing"
)

// The benchmarks report nanoseconds per key.

// benchKeys is so many that their lines do not stay in the processor's caches.
const benchKeys = 1 << 22

// eachSize runs bench for the usual sizes and rates.
func eachSize(b *testing.B, bench func(b *testing.B, capacity uint64, rate float64)) {
	for _, capacity := range []uint64{1e4, 1e6, 1e8} {
		for _, rate := range []float64{1e-2, 1e-4} {
			b.Run(fmt.Sprintf("keys=%g/rate=%g", float64(capacity), rate), func(b *testing.B) { bench(b, capacity, rate) })
		}
	}
}

// eachBatch times work on hashes, one at a time and a thousand at a time.
func eachBatch(b *testing.B, hashes []uint64, work func(batch []uint64)) {
	for _, size := range []int{1, 1000} {
		b.Run(fmt.Sprintf("batch=%d", size), func(b *testing.B) {
			for done, at := 0, 0; done < b.N; done, at = done+size, at+size {
				if at+size > len(hashes) {
					at = 0
				}
				work(hashes[at : at+size])
			}
		})
	}
}

// halfFill sets random bits, as a filter at its capacity has them.
func halfFill(l *Layer) {
	for i := range l.words {
		l.words[i] = splitMix(testSeed, uint64(i))
	}
	l.Restored(0)
}

func BenchmarkCheckHashes(b *testing.B) {
	hashes, absent := randomHashes(1, benchKeys), make([]bool, 1000)
	eachSize(b, func(b *testing.B, capacity uint64, rate float64) {
		f := newStandard(b, capacity, rate)
		halfFill(f.newest())
		eachBatch(b, hashes, func(batch []uint64) { f.CheckHashes(batch, absent) })
		b.Run("plain-go", func(b *testing.B) {
			eachBatch(b, hashes, func(batch []uint64) { f.newest().probeGo(batch, absent) })
		})
	})
}

func BenchmarkInsert(b *testing.B) {
	hashes, fresh := randomHashes(1, benchKeys), make([]bool, 1000)
	eachSize(b, func(b *testing.B, capacity uint64, rate float64) {
		f := newStandard(b, capacity, rate)
		halfFill(f.newest())
		eachBatch(b, hashes, func(batch []uint64) {
			f.newest().keys = 0 // never full
			f.Insert(batch, fresh)
		})
	})
}

func BenchmarkCountingAdd(b *testing.B) {
	hashes := randomHashes(1, benchKeys)
	eachSize(b, func(b *testing.B, capacity uint64, rate float64) {
		f := newCounting(b, capacity, rate)
		f.AddHashes(hashes) // maps every page
		eachBatch(b, hashes, f.AddHashes)
	})
}

func BenchmarkHashAll(b *testing.B) {
	for _, c := range []struct {
		keyType KeyType
		key     string
	}{
		{Text, "product:123456"},
		{TextCI, "Someone@Example.com"},
		{TextCI, "Zoë Müller-Straße"},
		{Integer, "123456789"},
		{UUID, "6BA7B810-9DAD-11D1-80B4-00C04FD430C8"},
	} {
		b.Run(fmt.Sprintf("%s/bytes=%d", c.keyType, len(c.key)), func(b *testing.B) {
			keys, hashes := slices.Repeat([][]byte{[]byte(c.key)}, 100), make([]uint64, 100)
			for done := 0; done < b.N; done += len(keys) {
				if _, err := (Hasher{c.keyType, testSeed}).HashAll(keys, hashes); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkPlan(b *testing.B) {
	for b.Loop() {
		if _, err := Plan(1e6, 0.01); err != nil {
			b.Fatal(err)
		}
	}
}
