package snapshot

import (
	"sort"

	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
)

const blockHashes = blockSize / 8

// sorted is a blob of ascending hashes. Its fences, the first hash of each
// block, take an eighth of a bit per hash and lead a search to one block.
type sorted struct {
	blob   *storage.Blob
	fences []uint64
}

// openSorted reads and checks the whole blob.
func (s *Store) openSorted(blob *storage.Blob) (sorted, error) {
	result := sorted{blob: blob}
	for source := s.hashesOf(blob, 0); ; {
		hashes, err := source()
		if err != nil || len(hashes) == 0 {
			return result, err
		}
		for i := 0; i < len(hashes); i += blockHashes {
			result.fences = append(result.fences, hashes[i])
		}
	}
}

// count returns how often the blob holds hash.
func (s sorted) count(r *Reader, hash uint64) (int64, error) {
	if len(s.fences) == 0 {
		return 0, nil
	}
	below, err := s.rank(r, func(other uint64) bool { return other >= hash })
	if err != nil {
		return 0, err
	}
	through, err := s.rank(r, func(other uint64) bool { return other > hash })
	return through - below, err
}

// rank returns the position of the first hash that is past.
func (s sorted) rank(r *Reader, past func(uint64) bool) (int64, error) {
	number := sort.Search(len(s.fences), func(i int) bool { return past(s.fences[i]) }) - 1
	if number < 0 {
		return 0, nil
	}
	block, err := r.block(s.blob, number)
	if err != nil {
		return 0, err
	}
	return int64(number*blockHashes + sort.Search(len(block), func(i int) bool { return past(block[i]) })), nil
}

// cachedBlock is the block of a blob that a Reader read last.
type cachedBlock struct {
	number int
	hashes []uint64
	buffer [blockHashes]uint64
}

func (r *Reader) block(blob *storage.Blob, number int) ([]uint64, error) {
	cached := r.blocks[blob]
	if cached == nil {
		if r.blocks == nil {
			r.blocks = map[*storage.Blob]*cachedBlock{}
		}
		cached = new(cachedBlock)
		r.blocks[blob] = cached
	}
	if cached.hashes == nil || cached.number != number {
		offset := uint64(number) * blockSize
		hashes := cached.buffer[:min(blockHashes, (blob.GetSize()-offset)/8)]
		cached.hashes = nil
		if err := r.readBlocks(blob, offset, wire.HashBytes(hashes)); err != nil {
			return nil, err
		}
		cached.number, cached.hashes = number, hashes
	}
	return cached.hashes, nil
}

// sortedWriter writes a sorted blob.
type sortedWriter struct {
	blob   *BlobWriter
	block  []uint64
	fences []uint64
}

func (w *sortedWriter) add(hash uint64, count int64) error {
	for range count {
		if w.block = append(w.block, hash); len(w.block) == blockHashes {
			if err := w.endBlock(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *sortedWriter) endBlock() error {
	block := w.block
	if len(block) == 0 {
		return nil
	}
	w.block, w.fences = block[:0], append(w.fences, block[0])
	w.blob.batch.store.yield()
	return w.blob.WriteHashes(block)
}

func (w *sortedWriter) close() (sorted, error) {
	if err := w.endBlock(); err != nil {
		return sorted{}, err
	}
	blob, err := w.blob.Close()
	return sorted{blob: blob, fences: w.fences}, err
}
