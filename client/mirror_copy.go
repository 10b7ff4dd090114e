package client

import (
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"
	"weak"

	"github.com/bloomery-dev/bloomery/filter"
	"github.com/bloomery-dev/bloomery/proto/wire"
)

// filterCopy is a downloaded filter. Its bits never change. A nil one holds no key.
type filterCopy struct {
	// bits is only for checking hashes: it has no settings, and no counts of keys or set bits.
	bits           *filter.Standard
	hasher         filter.Hasher
	id, generation uint64
	// mark is the filter's state from just before the download.
	mark writeMark

	_ [64]byte // Keeps writes to stale off the lines that hits read.
	// stale counts the keys that the copy lacked and the server held.
	stale atomic.Uint64
}

// holds reports whether the key is readable and all its bits are set.
func (f *filterCopy) holds(key string) bool {
	if f == nil {
		return false
	}
	keys := [1][]byte{unsafe.Slice(unsafe.StringData(key), len(key))}
	var hash [1]uint64
	if _, err := f.hasher.HashAll(keys[:], hash[:]); err != nil {
		return false
	}
	var missed [1]bool
	f.bits.CheckHashes(hash[:], missed[:])
	return !missed[0]
}

// findMisses sets missed[i] to the opposite of holds(keys[i]), in runs that let the
// filter prefetch.
func (f *filterCopy) findMisses(keys []string, missed []bool) {
	if f == nil {
		clear(missed)
		invert(missed)
		return
	}
	const run = 128
	var views [run][]byte
	var hashes [run]uint64
	for at := 0; at < len(keys); {
		n, err := f.hasher.HashAll(wire.AppendKeys(views[:0], keys[at:min(at+run, len(keys))]...), hashes[:])
		if n > 0 {
			f.bits.CheckHashes(hashes[:n], missed[at:])
		}
		at += n
		if err != nil {
			missed[at] = true
			at++
		}
	}
}

const (
	// A copy of less than largeCopy bytes is left to the garbage collector's own pace.
	largeCopy = 1 << 20
	// collectAfter is how long a retired copy waits for a collection to come by itself.
	collectAfter = time.Second
)

// retire sees to it that a copy which is no longer published is freed. Readers
// announce nothing, so only the garbage collector can tell when the last has gone.
// Large arrays lie outside the heap and never prompt it, so retire does.
func (f *filterCopy) retire() {
	if f == nil || f.bits.Bytes() < largeCopy {
		return
	}
	layer := weak.Make(f.bits.Layers()[0])
	go func() {
		// A miss holds its copy until the server answers, which ctx may allow to be long.
		for wait := collectAfter; ; wait *= 2 {
			time.Sleep(wait)
			if layer.Value() == nil {
				return
			}
			runtime.GC()
		}
	}()
}
