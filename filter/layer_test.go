package filter

import (
	"math"
	"runtime"
	"slices"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

var hugeLines = []uint64{1<<32/lineBits - 1, 1 << 32 / lineBits, 1<<32/lineBits + 1, 1 << 34 / lineBits}

func TestPositionsCoverArraysOver2To32BitsEvenly(t *testing.T) {
	const buckets = 64
	hashes := randomHashes(1, 100_000)
	for _, lines := range append(slices.Clone(hugeLines), 3<<32, maxLines) {
		l := &Layer{shape: Shape{Lines: lines}}
		var coarse, fine, inLine [buckets]float64
		for i, hash := range hashes {
			line, positions := l.pick(hash, uint8(i%maxLinesPerKey))
			coarse[line*buckets/lines]++
			fine[line%buckets]++
			inLine[positions>>(i%maxBitsPerLine*positionBits)%lineBits/(lineBits/buckets)]++
		}
		want := float64(len(hashes)) / buckets
		for _, got := range slices.Concat(coarse[:], fine[:], inLine[:]) {
			if math.Abs(got-want) > samplingError(want) {
				t.Errorf("%d lines: a bucket has %g picks, want %g", lines, got, want)
			}
		}
	}
}

// The arrays are mapped, and only the pages of a few keys are touched.
func TestArraysOver2To32BitsAnswerRightly(t *testing.T) {
	members := randomHashes(1, 12)
	for _, lines := range hugeLines {
		l := newLayer(t, Shape{Lines: lines, LinesPerKey: 1, BitsPerLine: 7, Limit: 100}, 0)
		f := StandardFrom(Config{}, l)
		f.Insert(members, nil)
		wantAllMaybe(t, f, members)
		for _, hash := range members {
			if !l.holds(hash) {
				t.Errorf("%d lines: the kernels disagree", lines)
			}
		}
		if n := countMaybe(f, randomHashes(2, 20)); n != 0 {
			t.Errorf("%d lines: %d strangers are maybe", lines, n)
		}
		f.Close()
	}
}

func TestLayersAreZeroedAndAligned(t *testing.T) {
	for _, lines := range []uint64{1, 2, 3, 11, 1000, mapFrom/lineBytes - 1, mapFrom / lineBytes} {
		b := newLayer(t, Shape{lines, 1, 1, 1}, 0).Bytes()
		if uint64(len(b)) != lines*lineBytes || uintptr(unsafe.Pointer(&b[0]))%lineBytes != 0 || slices.Max(b) != 0 {
			t.Errorf("%d lines: %d bytes at %p, the highest %d", lines, len(b), b, slices.Max(b))
		}
	}
}

func TestRefusedMappingIsAnError(t *testing.T) {
	if _, err := allocate(1 << 62); err == nil {
		t.Error("4 EiB were granted")
	}
}

func TestClosedAndForgottenLayersAreUnmapped(t *testing.T) {
	shape := Shape{1 << 30 / lineBytes, 1, 1, 1}
	mapped := func(b []byte) bool { return unix.Msync(b, unix.MS_ASYNC) == nil }

	l, err := NewLayer(shape, 0)
	must(t, err)
	b := l.Bytes()
	runtime.GC()
	if !mapped(b) {
		t.Fatal("a live layer is not mapped")
	}
	if l.Close(); mapped(b) {
		t.Error("a closed layer is still mapped")
	}

	l, err = NewLayer(shape, 0)
	must(t, err)
	b = l.Bytes()
	for deadline := time.Now().Add(10 * time.Second); mapped(b); runtime.GC() {
		if time.Now().After(deadline) {
			t.Fatal("a forgotten layer is still mapped")
		}
	}
}

func TestUseAfterClosePanicsAndDoesNotFault(t *testing.T) {
	f := newStandard(t, 1e6, 0.01)
	f.Close()
	f.Close()
	for name, use := range map[string]func(){
		"check": func() { f.Check(nil) },
		"add":   func() { _ = f.Add(nil) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("no panic")
				}
			}()
			use()
		})
	}
}
