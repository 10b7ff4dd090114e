// Package guard judges a load by what it would do to a filter's keys. It does no
// I/O. docs/promise.md gives the rules and their limits.
package guard

import (
	"slices"

	"github.com/bloomery-dev/bloomery/internal/catalog"
)

const (
	// fewKeys is the most new keys that are carried over when an export lacks them.
	// So few may be inserts that were rolled back; more suggest an old export.
	fewKeys = catalog.SampleSize/2 - 1
	// maskBits sizes the bit set that spares most hashes a look into the map.
	maskBits = 1 << 18
)

// Evidence is what an export's hashes tell about it. It is for one goroutine.
type Evidence struct {
	// digest does not depend on the order of the rows.
	digest uint64
	runs   []catalog.Run
	// held says of each sampled key whether the export has it.
	held map[uint64]bool
	mask *[maskBits / 64]uint64
}

// NewEvidence looks for the sampled keys of a journal's runs.
func NewEvidence(runs []catalog.Run) *Evidence {
	e := &Evidence{runs: runs, held: map[uint64]bool{}, mask: new([maskBits / 64]uint64)}
	for _, run := range runs {
		for _, hash := range run.Newest {
			e.held[hash] = false
			e.mask[hash%maskBits/64] |= 1 << (hash % 64)
		}
	}
	return e
}

// Add takes hashes of the export.
func (e *Evidence) Add(hashes []uint64) {
	digest, mask := e.digest, e.mask
	for _, hash := range hashes {
		digest += hash
		if mask[hash%maskBits/64]>>(hash%64)&1 != 0 {
			if _, sampled := e.held[hash]; sampled {
				e.held[hash] = true
			}
		}
	}
	e.digest = digest
}

// reach says how far into a filter's adds an export goes.
type reach struct {
	// left samples the new keys that the journal does not carry.
	left catalog.Sample
	// beyond has those of them that the export lacks, and that were added after its newest key.
	beyond []uint64
	// end is where the run with the export's newest key ends, and share is how
	// many of the last sampled keys up to that one the export holds.
	end   uint64
	share float64
}

// reach takes the number of the first hash that the journal carries, and of the
// first that is known to be later than the export. It may hold such a key all the
// same, if that was removed and added again.
func (e *Evidence) reach(from, later uint64) (r reach) {
	var sampled []uint64
	var left, newest int // lengths of sampled
	for i, run := range e.runs {
		for _, hash := range run.Newest {
			if sampled = append(sampled, hash); e.held[hash] && run.Start < later {
				newest, r.end = len(sampled), run.End
			}
		}
		if i == 0 || run.Start < from {
			r.left.Join(run.Sample)
			left = len(sampled)
		}
	}
	r.beyond = slices.DeleteFunc(slices.Clone(sampled[min(newest, left):left]), func(hash uint64) bool { return e.held[hash] })
	last := sampled[max(0, newest-catalog.SampleSize):newest]
	r.share = float64(len(e.heldOf(last))) / float64(max(1, len(last)))
	return r
}

// fallsShort reports whether the export ends well before the journal begins.
func (r *reach) fallsShort() bool { return len(r.beyond) > fewKeys }

func (e *Evidence) heldOf(hashes []uint64) (held []uint64) {
	for _, hash := range hashes {
		if e.held[hash] {
			held = append(held, hash)
		}
	}
	return held
}
