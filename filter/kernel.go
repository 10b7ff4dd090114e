package filter

import (
	"runtime"
	"unsafe"

	"github.com/bloomery-dev/bloomery/internal/prefetch"
)

// The plain Go kernel. It defines what the assembler one has to do.

const (
	// lookahead is how many keys before its turn a key's lines are prefetched.
	lookahead = 64
	// kernelKeys bounds one stay in assembler, where a goroutine cannot be preempted.
	kernelKeys = 4096
	// cachedLines is the size below which a layer is likely to be cached, and is not prefetched.
	cachedLines = 2 << 20 / lineBytes
)

// upcoming returns the hashes to prefetch before working on hashes[i].
func upcoming(hashes []uint64, i int) []uint64 {
	end := min(i+lookahead+1, len(hashes))
	if i == 0 {
		return hashes[1:end]
	}
	return hashes[min(i+lookahead, end):end]
}

func (l *Layer) line(n uint64) *[lineWords]uint64 {
	return (*[lineWords]uint64)(l.words[n*lineWords:])
}

// prefetchAll starts loading the lines of hashes.
func (l *Layer) prefetchAll(hashes []uint64) {
	if l.shape.Lines < cachedLines {
		return
	}
	for _, hash := range hashes {
		for n := range l.shape.LinesPerKey {
			line, _ := l.pick(hash, n)
			prefetch.Lines(unsafe.Pointer(l.line(line)), 1)
		}
	}
}

// holds reports whether all the bits of hash are set.
func (l *Layer) holds(hash uint64) bool {
	all := uint64(1)
	for n := range l.shape.LinesPerKey {
		index, positions := l.pick(hash, n)
		line := l.line(index)
		for range l.shape.BitsPerLine {
			all &= line[positions/64%lineWords] >> (positions % 64)
			positions >>= positionBits
		}
	}
	return all != 0
}

// probeGo sets absent[i] to whether hashes[i] has a clear bit.
func (l *Layer) probeGo(hashes []uint64, absent []bool) {
	for i, hash := range hashes {
		l.prefetchAll(upcoming(hashes, i))
		absent[i] = !l.holds(hash)
	}
	runtime.KeepAlive(l)
}

// setGo sets the bits of each hash in turn, and fresh[i] to whether hashes[i]
// had a clear one. It returns the number of fresh hashes and of bits that it changed.
func (l *Layer) setGo(hashes []uint64, fresh []bool) (keys, ones uint64) {
	for i, hash := range hashes {
		l.prefetchAll(upcoming(hashes, i))
		var changed uint64
		for n := range l.shape.LinesPerKey {
			index, positions := l.pick(hash, n)
			line := l.line(index)
			for range l.shape.BitsPerLine {
				word := &line[positions/64%lineWords]
				changed += ^*word >> (positions % 64) & 1
				*word |= 1 << (positions % 64)
				positions >>= positionBits
			}
		}
		fresh[i] = changed != 0
		keys += min(changed, 1)
		ones += changed
	}
	runtime.KeepAlive(l)
	return keys, ones
}
