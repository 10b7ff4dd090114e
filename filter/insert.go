package filter

// runKeys is how many hashes are worked on at a time where scratch space is needed.
const runKeys = 512

// AddHashes adds the hashes, and grows the filter as needed. If it cannot grow
// it adds them all the same, at the cost of its error rate, and returns why.
func (f *Standard) AddHashes(hashes []uint64) error {
	for {
		hashes = hashes[f.Insert(hashes, nil):]
		if len(hashes) == 0 {
			return nil
		}
		if err := f.Grow(); err != nil {
			f.Overfill(hashes, nil)
			return err
		}
	}
}

// Insert adds hashes in order and never grows. A hash that already tests
// "maybe" changes nothing; the others are fresh, which fresh records unless it
// is nil. Insert stops before the first fresh hash that finds the newest layer
// at its Limit, and returns how many hashes it consumed. The outcome does not
// depend on how a sequence is cut into calls.
func (f *Standard) Insert(hashes []uint64, fresh []bool) int {
	done := 0
	for done < len(hashes) {
		n := f.fitting(hashes[done:])
		if n == 0 {
			break
		}
		f.Overfill(hashes[done:done+n], flagsFrom(fresh, done))
		done += n
	}
	return done
}

// fitting returns a number of leading hashes that cannot take the newest layer
// past its Limit. It is 0 only if the first one would.
func (f *Standard) fitting(hashes []uint64) int {
	room := f.newest().room()
	if room >= uint64(min(len(hashes), runKeys)) {
		return int(min(room, uint64(len(hashes))))
	}
	var absent [runKeys]bool
	hashes = hashes[:min(len(hashes), runKeys)]
	f.CheckHashes(hashes, absent[:])
	for i := range hashes {
		if absent[i] && room == 0 {
			return i
		}
		room -= uint64(bit(absent[i]))
	}
	return len(hashes)
}

// Overfill is Insert without the Limit, for when the filter may not grow.
func (f *Standard) Overfill(hashes []uint64, fresh []bool) {
	f.newest().keys += f.write(hashes, fresh)
}

// Redo sets in the newest layer the bits of each hash that no earlier layer
// holds, and changes no key count. A copy of the newest layer that was taken
// while it was being written becomes exact by redoing the hashes that the
// original consumed since the copy began.
func (f *Standard) Redo(hashes []uint64) { f.write(hashes, nil) }

// write sets the bits of the hashes that no earlier layer holds, and returns
// how many were fresh.
func (f *Standard) write(hashes []uint64, fresh []bool) (keys uint64) {
	var unwanted [runKeys]bool
	l, size := f.newest(), runKeys
	// Prefetching starts anew with each run, so longer ones are faster.
	if fresh != nil && len(f.layers) == 1 {
		size = kernelKeys
	}
	for start := 0; start < len(hashes); start += size {
		run, flags := hashes[start:min(start+size, len(hashes))], unwanted[:]
		if fresh != nil {
			flags = fresh[start:]
		}
		var added, ones uint64
		if len(f.layers) == 1 {
			added, ones = l.set(run, flags[:len(run)])
		} else {
			added, ones = f.setUnheld(run, flags[:len(run)])
		}
		keys += added
		l.ones += ones
	}
	return keys
}

// setUnheld is Layer.set on the newest layer, for those hashes of one run that
// no earlier layer holds.
func (f *Standard) setUnheld(run []uint64, fresh []bool) (keys, ones uint64) {
	var (
		unheld  [runKeys]uint64
		changed [runKeys]bool
	)
	checkLayers(f.layers[:len(f.layers)-1], run, fresh)
	n := 0
	for i, hash := range run {
		unheld[n] = hash
		n += bit(fresh[i])
	}
	keys, ones = f.newest().set(unheld[:n], changed[:n])
	n = 0
	for i, wasUnheld := range fresh {
		fresh[i] = bit(wasUnheld)&bit(changed[n]) != 0
		n += bit(wasUnheld)
	}
	return keys, ones
}

func (f *Standard) newest() *Layer { return f.layers[len(f.layers)-1] }

// flagsFrom is flags[start:], or nil for nil.
func flagsFrom(flags []bool, start int) []bool {
	if flags == nil {
		return nil
	}
	return flags[start:]
}

// bit compiles to no branch, which random answers would mispredict.
func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}
