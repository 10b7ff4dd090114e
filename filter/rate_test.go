package filter

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"testing"
)

var testRates = []float64{0.5, 0.2, 0.01, 1e-3, 1e-4, 1e-6, 1e-9}

func TestRateHoldsAndNothingGrowsAtCapacity(t *testing.T) {
	strangers := randomHashes(0, 100_000)
	for _, rate := range testRates {
		for _, capacity := range []uint64{1, 2, 10, 11, 35, 50, 100, 250, 1000, 10_000, 100_000} {
			for trial := range min(100, 1+50_000/capacity) {
				members := randomHashes(1+trial, int(capacity))
				f := newStandard(t, capacity, rate)
				if f.Insert(members, nil) != len(members) {
					t.Fatalf("capacity %d at %g is full early", capacity, rate)
				}
				wantAllMaybe(t, f, members)
				f.Insert(randomHashes(1000+trial, 300+int(capacity)/2), nil) // on to the Limit
				if got := exactRate(f.layers...); got > rate || f.newest().room() > 0 {
					t.Errorf("capacity %d at %g has rate %g with room for %d", capacity, rate, got, f.newest().room())
				}
				if trial == 0 {
					wantRateAtMost(t, f, strangers, rate)
				}
			}
		}
	}
}

func TestRateHoldsForSequentialAndSimilarKeys(t *testing.T) {
	const members, strangers = 20_000, 200_000
	for name, spell := range map[string]func(dst []byte, n uint64) []byte{
		"decimal":           func(dst []byte, n uint64) []byte { return strconv.AppendUint(dst, n, 10) },
		"4 bytes":           func(dst []byte, n uint64) []byte { return binary.BigEndian.AppendUint32(dst, uint32(n)) },
		"8 bytes":           binary.BigEndian.AppendUint64,
		"8 bytes, reversed": binary.LittleEndian.AppendUint64,
		"uuid": func(dst []byte, n uint64) []byte {
			return fmt.Appendf(dst, "018f3c2e-7b1a-7000-8000-%012x", n)
		},
		"url": func(dst []byte, n uint64) []byte {
			return fmt.Appendf(dst, "https://shop.example.com/catalogue/home-and-garden/furniture/outdoor/chairs/item?id=%d&ref=list", n)
		},
	} {
		t.Run(name, func(t *testing.T) {
			var key []byte
			hashes := make([]uint64, members+strangers)
			for i := range hashes {
				key = spell(key[:0], uint64(i))
				hashes[i], _ = Hasher{Seed: testSeed}.Hash(key)
			}
			for _, rate := range testRates {
				f := newStandard(t, members, rate)
				must(t, f.AddHashes(hashes[:members]))
				wantAllMaybe(t, f, hashes[:members])
				wantRateAtMost(t, f, hashes[members:], rate)
			}
		})
	}
}

func TestRateHoldsAt100TimesCapacity(t *testing.T) {
	members, strangers := randomHashes(1, 100_000), randomHashes(2, 100_000)
	for _, rate := range testRates {
		f := newStandard(t, 1000, rate)
		must(t, f.AddHashes(members))
		wantAllMaybe(t, f, members)
		wantRateAtMost(t, f, strangers, rate)
		if got := exactRate(f.layers...); got > rate {
			t.Errorf("rate %g, and the target is %g", got, rate)
		}
	}
}

func TestGrowthToAMillionTimesCapacity(t *testing.T) {
	members := randomHashes(1, 1_000_000)
	for _, rate := range []float64{0.5, 0.01, 1e-9} {
		f := newStandard(t, 1, rate)
		must(t, f.AddHashes(members))
		wantAllMaybe(t, f, members)
		if got := exactRate(f.layers...); got > rate || len(f.layers) > 9 {
			t.Errorf("rate %g in %d layers, and the target is %g", got, len(f.layers), rate)
		}
	}
}

// The sizes are too large to fill, so this adds up what the shapes promise.
func TestGrowthStaysValidUpToTheLargestCapacity(t *testing.T) {
	for _, rate := range testRates {
		for _, capacity := range []uint64{1, 2, 10, 1e6} {
			shape, err := Plan(capacity, rate)
			must(t, err)
			f, total := StandardFrom(Config{Capacity: capacity, ErrorRate: rate}, &Layer{shape: shape, keys: shape.Limit}), 0.0
			for f.Keys() < MaxCapacity {
				total += shape.meanRate(float64(shape.Limit))
				shape, err = f.NextShape()
				must(t, err)
				f.Append(&Layer{shape: shape, keys: shape.Limit})
			}
			if total > rate || len(f.layers) > 30 {
				t.Errorf("capacity %d at %g: rate %g in %d layers", capacity, rate, total, len(f.layers))
			}
		}
	}
}

// Rates near 1e-9 cannot be sampled, but exactRate is right only if the lines
// and bits of a key are independent, and that shows in an overfilled layer.
func TestLinesAndBitsOfAKeyAreIndependent(t *testing.T) {
	const strangers = 1_000_000
	hashes := make([]uint64, 40_000+strangers)
	for i := range hashes {
		hashes[i] = uint64(i) // as alike as hashes can be
	}
	for _, members := range []int{20_000, 30_000, 40_000} {
		f := newStandard(t, 10_000, 1e-9)
		f.Overfill(hashes[:members], nil)
		want := exactRate(f.layers...) * strangers
		if got := float64(countMaybe(f, hashes[len(hashes)-strangers:])); math.Abs(got-want) > samplingError(want) {
			t.Errorf("with %d keys, %g strangers are maybe, want %g", members, got, want)
		}
	}
}

func TestSaltMovesFalsePositives(t *testing.T) {
	members, strangers := randomHashes(1, 10_000), randomHashes(2, 100_000)
	for salt := range uint64(2) {
		f, err := NewStandard(Config{Capacity: 10_000, ErrorRate: 0.1, Salt: salt})
		must(t, err)
		must(t, f.AddHashes(members))
		wantRateAtMost(t, f, strangers, 0.1)
		var found []uint64
		for _, hash := range strangers {
			if f.newest().holds(hash) {
				found = append(found, hash)
			}
		}
		strangers = found
	}
}

func TestEstimatedRateFollowsTheRealOne(t *testing.T) {
	hashes := randomHashes(1, 500_000)
	for _, rate := range testRates {
		f, added := newStandard(t, 20_000, rate), 0
		if f.ErrorRate() != 0 || f.Fill() != 0 {
			t.Errorf("an empty filter has rate %g and fill %g", f.ErrorRate(), f.Fill())
		}
		for _, keys := range []int{10_000, 20_000, 40_000, 100_000, len(hashes)} {
			f.Overfill(hashes[added:keys], nil)
			added = keys
			want := exactRate(f.layers...) + float64(f.Keys())/hashSpace
			if got := f.ErrorRate(); got > 1 || !(math.Abs(got/want-1) < 0.2) {
				t.Errorf("%d keys at %g: estimate %g, real rate %g", keys, rate, got, want)
			}
		}
	}
}

// A small layer stands in for the bits of the large one, which it equals line for line.
func TestEstimatedRateOf150MillionKeysHalfFull(t *testing.T) {
	shape, err := Plan(150e6, 1e-4)
	must(t, err)
	const scale = 1000
	small := StandardFrom(Config{}, newLayer(t, Shape{shape.Lines / scale, shape.LinesPerKey, shape.BitsPerLine, 1}, 0))
	small.Overfill(randomHashes(1, 75e6/scale), nil)
	large := StandardFrom(Config{}, &Layer{shape: shape, ones: small.newest().ones * scale, keys: 75e6})
	if got, want := large.ErrorRate(), exactRate(small.layers...); !(math.Abs(got/want-1) < 0.2) {
		t.Errorf("estimate %g, real rate %g", got, want)
	}
}
