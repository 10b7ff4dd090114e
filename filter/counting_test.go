package filter

import (
	"slices"
	"testing"
)

func TestAdd300TimesAndRemove299Times(t *testing.T) {
	f, a, b := newCounting(t, 10, 0.01), []byte("A"), []byte("B")
	must(t, f.AddMany(append(slices.Repeat([][]byte{a}, 300), b)))
	for range 299 {
		must(t, f.Remove(a))
	}
	if !f.Check(a) || !f.Check(b) || f.Keys() != 2 {
		t.Errorf("A is %t and B is %t, with %d keys", f.Check(a), f.Check(b), f.Keys())
	}
}

func TestFillTo8TimesCapacityAndRemove(t *testing.T) {
	const capacity = 20_000
	f, hashes := newCounting(t, capacity, 0.01), randomHashes(1, 8*capacity)
	f.AddHashes(hashes)
	f.RemoveHashes(hashes[4*capacity:])
	wantAllMaybe(t, f, hashes[:4*capacity])
	wantRateAtMost(t, f, hashes[4*capacity:], 1.05*f.ErrorRate())

	// Back at its capacity, only the counters that filled up are left to raise the rate.
	f.RemoveHashes(hashes[capacity : 4*capacity])
	wantAllMaybe(t, f, hashes[:capacity])
	wantRateAtMost(t, f, hashes[capacity:], 0.0105)
}

func TestRemovingAbsentStrangersLosesNoMember(t *testing.T) {
	f, members := newCounting(t, 10_000, 0.01), randomHashes(1, 10_000)
	f.AddHashes(members)
	before, counters := reload(t, f.Layer()), slices.Clone(f.counters.bytes)
	f.RemoveHashes(slices.DeleteFunc(randomHashes(2, 100_000), f.layer.holds))
	wantSameLayers(t, []*Layer{f.Layer()}, []*Layer{before})
	if !slices.Equal(f.counters.bytes, counters) {
		t.Error("counters changed")
	}
}

func TestRemoveUndoesAdd(t *testing.T) {
	for _, rate := range testRates {
		kept, removed := randomHashes(1, 2000), randomHashes(2, 1500)
		removed = append(removed, kept[:500]...)
		f, want := newCounting(t, 4000, rate), newCounting(t, 4000, rate)
		want.AddHashes(kept)
		f.AddHashes(removed)
		f.AddHashes(kept)
		f.RemoveHashes(removed)
		wantSameLayers(t, []*Layer{f.Layer(), reload(t, f.Layer())}, []*Layer{want.Layer(), want.Layer()})
		wantAllMaybe(t, StandardFrom(f.Config(), reload(t, f.Layer())), kept)

		f.RemoveHashes(kept)
		if f.Keys() != 0 || f.Fill() != 0 || f.ErrorRate() != 0 || slices.Max(f.counters.bytes) != 0 {
			t.Errorf("rate %g: %d keys and fill %g are left", rate, f.Keys(), f.Fill())
		}
	}
}

func TestRemovingFalsePositivesNeverUnderflows(t *testing.T) {
	for stream := range uint64(50) {
		f := newCounting(t, 1, 0.01)
		f.AddHashes(randomHashes(stream, 120))
		before := slices.Clone(f.counters.bytes)
		f.RemoveHashes(randomHashes(1000, 5000))
		for i := range lineBits {
			was, is := before[i/2]>>(i%2*counterBits)&counterFull, f.counters.bytes[i/2]>>(i%2*counterBits)&counterFull
			if set := f.Layer().Bytes()[i/8]>>(i%8)&1 == 1; is > was || set != (is > 0) {
				t.Fatalf("counter %d went from %d to %d, and its bit is %t", i, was, is, set)
			}
		}
		wantSameLayers(t, []*Layer{f.Layer()}, []*Layer{reload(t, f.Layer())})
	}
}
