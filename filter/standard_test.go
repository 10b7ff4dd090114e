package filter

import (
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
)

// withRepeats returns n hashes, about a third of them seen before.
func withRepeats(random *rand.Rand, n int) []uint64 {
	hashes := randomHashes(random.Uint64(), n)
	for i := 1; i < n; i++ {
		if random.IntN(3) == 0 {
			hashes[i] = hashes[i-1-random.IntN(1+random.IntN(i))]
		}
	}
	return hashes
}

func TestInsertDoesNotDependOnHowCallsAreCut(t *testing.T) {
	random := rand.New(rand.NewPCG(testSeed, 0))
	for _, rate := range testRates {
		for _, longest := range []int{1, 10, 5000} {
			hashes := withRepeats(random, 10_000)

			// The contract, one hash at a time.
			model, want := newStandard(t, 700, rate), make([]bool, len(hashes))
			for i := range hashes {
				if want[i] = countMaybe(model, hashes[i:i+1]) == 0; !want[i] {
					continue
				}
				if l := model.newest(); l.Keys() == l.Shape().Limit {
					must(t, model.Grow())
				}
				model.Overfill(hashes[i:i+1], nil)
			}

			f, fresh := newStandard(t, 700, rate), slices.Repeat([]bool{true}, len(hashes))
			for done := 0; done < len(hashes); {
				end := min(done+1+random.IntN(longest), len(hashes))
				if done += f.Insert(hashes[done:end], fresh[done:end]); done < end {
					must(t, f.Grow())
				}
			}
			wantSameLayers(t, f.Layers(), model.Layers())
			if !slices.Equal(fresh, want) {
				t.Errorf("rate %g, calls of up to %d: the fresh flags differ", rate, longest)
			}
		}
	}
}

func TestFullFilterConsumesKnownHashes(t *testing.T) {
	f, hashes := newStandard(t, 1000, 1e-6), randomHashes(1, 2000)
	full := f.Insert(hashes, nil)
	if got := f.Insert(hashes, nil); got != full || f.Keys() != f.newest().Shape().Limit {
		t.Errorf("consumed %d and then %d, for %d keys", full, got, f.Keys())
	}
}

func TestRedoCompletesACopyTakenDuringWrites(t *testing.T) {
	random := rand.New(rand.NewPCG(testSeed, 1))
	for _, rate := range testRates {
		for _, layers := range []int{1, 3} {
			live, hashes := newStandard(t, 5000, rate), withRepeats(random, 30_000)
			for len(live.Layers()) < layers {
				hashes = hashes[live.Insert(hashes, nil):]
				must(t, live.Grow())
			}
			l := live.newest()
			torn, given := newLayer(t, l.Shape(), l.Salt()), 0
			for at := 0; at < len(l.Bytes()); at += 1000 {
				copy(torn.Bytes()[at:], l.Bytes()[at:min(at+1000, len(l.Bytes()))])
				given += live.Insert(hashes[given:given+100], nil)
			}
			torn.Restored(l.Keys())

			stored := append(slices.Clone(live.Layers()[:layers-1]), torn)
			f := StandardFrom(live.Config(), stored[0])
			for _, l := range stored[1:] {
				f.Append(l)
			}
			if slices.Equal(torn.words, l.words) {
				t.Fatal("the copy missed no write")
			}
			f.Redo(hashes[:given])
			wantSameLayers(t, f.Layers(), live.Layers())
		}
	}
}

func TestReloadedFilterGoesOnAsTheOriginal(t *testing.T) {
	original, hashes := newStandard(t, 1000, 0.01), randomHashes(1, 20_000)
	must(t, original.AddHashes(hashes[:3000]))
	f := StandardFrom(original.Config(), reload(t, original.Layers()[0]))
	for _, l := range original.Layers()[1:] {
		f.Append(reload(t, l))
	}
	next, err := f.NextShape()
	must(t, err)
	grown := len(f.Layers())
	must(t, original.AddHashes(hashes))
	must(t, f.AddHashes(hashes))
	wantSameLayers(t, f.Layers(), original.Layers())
	if got := f.Layers()[grown].Shape(); got != next {
		t.Errorf("grew by %v, but announced %v", got, next)
	}
}

func TestNoKeyIsLostWhenGrowingFails(t *testing.T) {
	f, hashes := newStandard(t, 100, 0.01), randomHashes(1, 1000)
	f.config.ErrorRate = 0 // no layer can be planned
	if err := f.AddHashes(hashes); err == nil {
		t.Error("the failure is not reported")
	}
	wantAllMaybe(t, f, hashes)
	if len(f.Layers()) != 1 || f.ErrorRate() < 0.1 {
		t.Errorf("%d layers at rate %g", len(f.Layers()), f.ErrorRate())
	}
}

func TestManyReadersAtOnce(t *testing.T) {
	f, members := newStandard(t, 1000, 0.01), randomHashes(1, 5000)
	must(t, f.AddHashes(members))
	var readers sync.WaitGroup
	for range 8 {
		readers.Go(func() {
			if n := countMaybe(f, members); n != len(members) || f.ErrorRate() > 0.01 {
				t.Errorf("%d members are maybe, at rate %g", n, f.ErrorRate())
			}
		})
	}
	readers.Wait()
}
