package snapshot

import (
	"math"
	"math/bits"
	"slices"

	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
)

const (
	blockHashes = blockSize / 8
	fenceBlocks = 8
	fenceHashes = fenceBlocks * blockHashes
)

// sorted is a blob of ascending hashes. Its fences, every 512th hash, take an
// eighth of a bit per hash. Hashes are spread evenly, so a search can guess the
// block between two fences, and usually reads just that one.
type sorted struct {
	blob   *storage.Blob
	fences []uint64

	// The rest is what count remembers.
	block   []uint64
	number  int
	places  [][]byte
	mapping uintptr
}

// openSorted reads and checks the whole blob.
func (s *Store) openSorted(blob *storage.Blob) (*sorted, error) {
	result := &sorted{blob: blob}
	for source := s.hashesOf(blob, 0); ; {
		hashes, err := source()
		if err != nil || len(hashes) == 0 {
			return result, err
		}
		for i := 0; i < len(hashes); i += fenceHashes {
			result.fences = append(result.fences, hashes[i])
		}
	}
}

func (s *sorted) len() int { return int(s.blob.GetSize() / 8) }

// count returns how often the blob holds hash. It is for one goroutine.
func (s *sorted) count(r *Reader, hash uint64) (int64, error) {
	if len(s.fences) == 0 || hash < s.fences[0] {
		return 0, nil
	}
	from, err := s.rank(r, hash)
	if err != nil {
		return 0, err
	}
	for i, other := range s.block[from-s.number*blockHashes:] {
		if other != hash {
			return int64(i), nil
		}
	}
	to := s.len()
	if hash < math.MaxUint64 {
		to, err = s.rank(r, hash+1)
	}
	return int64(to - from), err
}

// rank returns how many hashes are below hash, and leaves in s.block a block that
// has that position, or ends at it.
func (s *sorted) rank(r *Reader, hash uint64) (int, error) {
	if n := len(s.block); n == 0 || hash <= s.block[0] || hash > s.block[n-1] {
		if err := s.seek(r, hash); err != nil {
			return 0, err
		}
	}
	below := 0
	for _, other := range s.block {
		_, less := bits.Sub64(other, hash, 0)
		below += int(less)
	}
	return s.number*blockHashes + below, nil
}

// seek reads a block that has the position of hash, or ends at it.
func (s *sorted) seek(r *Reader, hash uint64) error {
	fence := max(0, firstNotBelow(s.fences, hash)-1)
	low, high := s.fences[fence], uint64(math.MaxUint64)
	if fence+1 < len(s.fences) {
		high = s.fences[fence+1]
	}
	first := fence * fenceBlocks
	last := min(first+fenceBlocks, blocksIn(8*s.len())) - 1
	guess := first + int(float64(hash-low)/(float64(high-low)+1)*float64(last-first+1))
	for number := min(guess, last); ; {
		if err := s.read(r, number); err != nil {
			return err
		}
		switch {
		case number > first && s.block[0] >= hash:
			number, last = number-1, number-1
		case number < last && s.block[len(s.block)-1] < hash:
			number, first = number+1, number+1
		default:
			return nil
		}
	}
}

// firstNotBelow is a binary search that begins where an even spread puts hash.
func firstNotBelow(hashes []uint64, hash uint64) int {
	guess, _ := bits.Mul64(hash, uint64(len(hashes)))
	from, to := int(guess), int(guess)
	for step := 8; from > 0 && hashes[from-1] >= hash; step *= 4 {
		from = max(0, from-step)
	}
	for step := 8; to < len(hashes) && hashes[to] < hash; step *= 4 {
		to = min(len(hashes), to+step)
	}
	at, _ := slices.BinarySearch(hashes[from:to], hash)
	return from + at
}

func (s *sorted) read(r *Reader, number int) error {
	if len(s.block) > 0 && s.number == number {
		return nil
	}
	if s.mapping != r.mapping {
		s.places, s.mapping = make([][]byte, s.blob.GetSize()/ChunkSize+1), r.mapping
	}
	offset, size := uint64(number)*blockSize, min(blockHashes, s.len()-number*blockHashes)
	s.block, s.number = slices.Grow(s.block[:0], size)[:size], number
	err := r.readBlocks(s.blob, offset, wire.HashBytes(s.block), &s.places[offset/ChunkSize])
	if err != nil {
		s.block = s.block[:0]
	}
	return err
}

// sortedWriter writes a sorted blob.
type sortedWriter struct {
	blob   *BlobWriter
	span   []uint64
	fences []uint64
}

func (w *sortedWriter) add(hash uint64, count int64) error {
	for range count {
		if w.span = append(w.span, hash); len(w.span) == fenceHashes {
			if err := w.endSpan(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *sortedWriter) endSpan() error {
	span := w.span
	if len(span) == 0 {
		return nil
	}
	w.span, w.fences = span[:0], append(w.fences, span[0])
	w.blob.batch.store.yield()
	return w.blob.WriteHashes(span)
}

func (w *sortedWriter) close() (*sorted, error) {
	if err := w.endSpan(); err != nil {
		return nil, err
	}
	blob, err := w.blob.Close()
	return &sorted{blob: blob, fences: w.fences}, err
}
