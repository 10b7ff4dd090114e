package filter

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"
)

const testSeed = 20240229

// randomHashes returns the same n hashes for the same stream.
func randomHashes(stream uint64, n int) []uint64 {
	source := rand.NewPCG(testSeed, stream)
	hashes := make([]uint64, n)
	for i := range hashes {
		hashes[i] = source.Uint64()
	}
	return hashes
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newStandard(t testing.TB, capacity uint64, rate float64) *Standard {
	t.Helper()
	f, err := NewStandard(Config{Capacity: capacity, ErrorRate: rate, Seed: testSeed})
	must(t, err)
	t.Cleanup(f.Close)
	return f
}

func newCounting(t testing.TB, capacity uint64, rate float64) *Counting {
	t.Helper()
	f, err := NewCounting(Config{Capacity: capacity, ErrorRate: rate, Seed: testSeed})
	must(t, err)
	t.Cleanup(f.Close)
	return f
}

func newLayer(t testing.TB, shape Shape, salt uint64) *Layer {
	t.Helper()
	l, err := NewLayer(shape, salt)
	must(t, err)
	t.Cleanup(l.Close)
	return l
}

type checker interface {
	CheckHashes(hashes []uint64, absent []bool)
}

func countMaybe(f checker, hashes []uint64) (n int) {
	absent := make([]bool, len(hashes))
	f.CheckHashes(hashes, absent)
	for _, a := range absent {
		n += bit(!a)
	}
	return n
}

func wantAllMaybe(t *testing.T, f checker, members []uint64) {
	t.Helper()
	if n := countMaybe(f, members); n != len(members) {
		t.Fatalf("%d of %d members are absent", len(members)-n, len(members))
	}
}

// samplingError is four standard deviations of a count with this mean.
func samplingError(mean float64) float64 { return 4*math.Sqrt(mean) + 1 }

func wantRateAtMost(t *testing.T, f checker, strangers []uint64, rate float64) {
	t.Helper()
	allowed := rate * float64(len(strangers))
	if n := countMaybe(f, strangers); float64(n) > allowed+samplingError(allowed) {
		t.Errorf("%d of %d strangers are maybe; the target is %g", n, len(strangers), rate)
	}
}

// exactRate works out the false-positive rate from the bits of every line,
// which reaches rates that are too low to sample.
func exactRate(layers ...*Layer) (rate float64) {
	for _, l := range layers {
		var pass float64
		for line := range slices.Chunk(l.words, lineWords) {
			ones := 0
			for _, word := range line {
				ones += bits.OnesCount64(word)
			}
			pass += math.Pow(float64(ones)/lineBits, float64(l.shape.BitsPerLine))
		}
		rate += (1 - rate) * math.Pow(pass/float64(l.shape.Lines), float64(l.shape.LinesPerKey))
	}
	return rate
}

func wantSameLayers(t *testing.T, got, want []*Layer) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%d layers, want %d", len(got), len(want))
	}
	for i, g := range got {
		w := want[i]
		if g.shape != w.shape || g.salt != w.salt || g.keys != w.keys || g.ones != w.ones {
			t.Fatalf("layer %d is %v with %d keys and %d bits, want %v with %d and %d", i, g.shape, g.keys, g.ones, w.shape, w.keys, w.ones)
		}
		if !slices.Equal(g.words, w.words) {
			t.Fatalf("the bits of layer %d differ", i)
		}
	}
}

// reload copies a layer in the way that a snapshot does.
func reload(t *testing.T, l *Layer) *Layer {
	t.Helper()
	loaded := newLayer(t, l.Shape(), l.Salt())
	copy(loaded.Bytes(), l.Bytes())
	loaded.Restored(l.Keys())
	return loaded
}
