package snapshot

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
)

// save runs a Save, and then meanwhile, before the adopting.
func save(t *testing.T, s *Store, save Save, meanwhile func()) {
	meanwhile()
	batch := s.NewBatch(NewGroup())
	adopt, err := save(batch)
	must(t, err)
	must(t, batch.Flush())
	meanwhile()
	adopt()
}

func TestATapeAgreesWithASlice(t *testing.T) {
	s, _ := newStore(t)
	random := rand.New(rand.NewPCG(1, 2))
	var tape Tape
	var want []uint64
	grow := func() {
		hashes := make([]uint64, random.IntN(1<<random.IntN(17)))
		for i := range hashes {
			hashes[i] = random.Uint64()
		}
		tape.Append(hashes)
		want = append(want, hashes...)
	}
	agrees := func(tape Tape, keepFrom uint64) {
		from := keepFrom + random.Uint64N(tape.End()-keepFrom+1)
		to := from + random.Uint64N(tape.End()-from+1)
		var got []uint64
		must(t, tape.Scan(s, from, to, func(hashes []uint64) error { got = append(got, hashes...); return nil }))
		if !slices.Equal(got, want[from:to]) {
			t.Fatalf("hashes %d to %d differ", from, to)
		}
	}
	var keepFrom uint64
	for range 100 {
		if grow(); random.IntN(8) == 0 {
			keepFrom += random.Uint64N(tape.End() - keepFrom + 1)
		}
		record := new(storage.Tape)
		save(t, s, tape.Capture(record, keepFrom), grow)
		agrees(tape, keepFrom)
		agrees(OpenTape(record), keepFrom)
		if len(record.GetSegments()) > 20 || keepFrom-tape.Start() > mergeBytes/4 {
			t.Fatalf("the tape has %d segments from %d on, to keep from %d", len(record.GetSegments()), tape.Start(), keepFrom)
		}
	}
	if tape.Start() == 0 || tape.Scan(s, 0, 1, func([]uint64) error { return nil }) == nil {
		t.Error("dropped hashes were not reported as missing")
	}
}

func TestALedgerAgreesWithAMap(t *testing.T) {
	s, _ := newStore(t)
	random := rand.New(rand.NewPCG(3, 4))
	pool := []uint64{0, 1, 1<<64 - 1}
	for range 3000 {
		pool = append(pool, random.Uint64())
	}
	// These share their top bits, as the tokens of one request do.
	var crowd []uint64
	for range 600 {
		crowd = append(crowd, 7<<48|random.Uint64()>>16)
	}
	pool = slices.Insert(pool, 1000, crowd...)
	ledger, want := new(Ledger), map[uint64]int64{}
	change := func() {
		hashes := make([]uint64, random.IntN(1<<random.IntN(11)))
		var lacking []bool
		for i := range hashes {
			hashes[i] = pool[random.IntN(1+random.IntN(len(pool)))]
			lacking = append(lacking, want[hashes[i]] == 0 && random.IntN(2) == 0)
		}
		must(t, s.Read(func(r *Reader) error {
			return ledger.Update(r, hashes, lacking, func(i int, count int64) int64 {
				hash, by := hashes[i], int64(1)
				if count != want[hash] {
					t.Fatalf("the count of %x is %d at its turn; want %d", hash, count, want[hash])
				}
				if random.IntN(500) == 0 {
					by = 3 * fenceHashes
				} else if random.IntN(3) == 0 {
					by = -random.Int64N(count + 1)
				}
				if want[hash] += by; want[hash] == 0 {
					delete(want, hash)
				}
				return by
			})
		}))
	}
	sieved := false
	agrees := func(ledger *Ledger, want map[uint64]int64) {
		for _, hashes := range [][]uint64{pool[:300], pool[:1], crowd, pool[2:40]} {
			must(t, s.Read(func(r *Reader) error {
				return ledger.Update(r, hashes, nil, func(i int, count int64) int64 {
					if count != want[hashes[i]] {
						t.Fatalf("the count of %x is %d; want %d", hashes[i], count, want[hashes[i]])
					}
					return 0
				})
			}))
		}
		sieved = sieved || slices.ContainsFunc(ledger.runs, func(r run) bool { return r.plus.sieve != nil })
		var merge Merge
		ledger.MergeInto(&merge, s, 1)
		got := map[uint64]int64{}
		must(t, merge.Each(func(hash uint64, counts Counts) error {
			if _, twice := got[hash]; twice {
				t.Fatalf("%x was visited twice", hash)
			} else if counts[1] != 0 {
				got[hash] = counts[1]
			}
			return nil
		}))
		if !maps.Equal(got, want) {
			t.Fatal("the merged counts differ")
		}
	}
	for range 40 {
		record, captured := new(storage.Ledger), maps.Clone(want)
		save(t, s, ledger.Capture(record), func() { change(); ledger.Clone() })
		agrees(ledger, want)
		opened, err := s.OpenLedger(record)
		must(t, err)
		if agrees(opened, captured); len(record.GetRuns()) > 10 {
			t.Fatalf("the ledger has %d runs", len(record.GetRuns()))
		}
	}
	if !sieved {
		t.Error("no run ever got a sieve")
	}
}
