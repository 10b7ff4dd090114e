package filter

import (
	"slices"
	"testing"
)

func TestFastKernelEqualsPlainGo(t *testing.T) {
	hashes := randomHashes(1, 5000)
	copy(hashes[100:], hashes[95:105]) // repeats within the lookahead
	for _, lines := range []uint64{1, 3, 200, mapFrom/lineBytes + 1} {
		for picks := uint8(1); picks <= maxLinesPerKey; picks++ {
			for bits := uint8(1); bits <= maxBitsPerLine; bits++ {
				if lines > 200 && bits != picks {
					continue
				}
				compareKernels(t, Shape{Lines: lines, LinesPerKey: picks, BitsPerLine: bits, Limit: 1}, hashes)
			}
		}
	}
}

func compareKernels(t *testing.T, shape Shape, hashes []uint64) {
	fast, plain := newLayer(t, shape, hashes[0]), newLayer(t, shape, hashes[0])
	got, want := make([]bool, len(hashes)), make([]bool, len(hashes))
	start := 0
	for _, n := range []int{0, 1, 2, lookahead - 1, lookahead, lookahead + 1, runKeys} {
		run := hashes[start : start+n]
		keys, ones := fast.set(run, got[start:])
		wantKeys, wantOnes := plain.setGo(run, want[start:])
		if keys != wantKeys || ones != wantOnes || !slices.Equal(got, want) {
			t.Fatalf("%v, run of %d: %d fresh keys and %d bits, want %d and %d", shape, n, keys, ones, wantKeys, wantOnes)
		}
		start += n
	}
	wantSameLayers(t, []*Layer{fast}, []*Layer{plain})
	for _, n := range []int{0, 1, lookahead + 1, len(hashes)} {
		fast.probe(hashes[len(hashes)-n:], got)
		plain.probeGo(hashes[len(hashes)-n:], want)
		if !slices.Equal(got, want) {
			t.Fatalf("%v: the probes of %d hashes differ", shape, n)
		}
	}
}
