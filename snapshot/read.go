package snapshot

import (
	"encoding/binary"
	"errors"
	"os"
	"unsafe"

	bolt "go.etcd.io/bbolt"
	"golang.org/x/sys/unix"

	"github.com/bloomery-dev/bloomery/internal/prefetch"
	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
)

var (
	errMissingChunk = errors.New("a chunk is missing or has the wrong size")
	errChecksum     = errors.New("a checksum does not match")
)

// Reader reads blobs within one transaction. Keep it briefly: pages that are
// freed meanwhile cannot be used again until it ends.
type Reader struct {
	tx *bolt.Tx
	// mapping changes when bbolt maps its file anew.
	mapping uintptr
}

// Read calls work with a Reader.
func (s *Store) Read(work func(*Reader) error) error {
	return s.db.View(func(tx *bolt.Tx) error { return work(&Reader{tx: tx, mapping: s.db.Info().Data}) })
}

// readBlocks fills dst from one chunk, starting at a block's first byte and
// ending at a block's last. Its error is a *DamageError.
//
// place remembers where the chunk lies in the mapping. A place that is out of
// date does no harm, since a block's checksum says whose it is.
func (r *Reader) readBlocks(blob *storage.Blob, offset uint64, dst []byte, place *[]byte) error {
	key := keyOf(blob)
	from, size := locate(blob, offset)
	read := func() error {
		value := *place
		if len(value) != size+4*blocksIn(size) {
			return errMissingChunk
		}
		if len(dst) > os.Getpagesize() { // A smaller value may be a copy on the heap.
			readAhead(value)
		}
		copy(dst, value[from:size])
		sums := value[size+4*(from/blockSize):]
		for i := range blocksIn(len(dst)) {
			block := dst[i*blockSize : min(len(dst), (i+1)*blockSize)]
			if checksum(key, offset/blockSize+uint64(i), block) != binary.LittleEndian.Uint32(sums[4*i:]) {
				return errChecksum
			}
		}
		return nil
	}
	if *place != nil && guard(read) == nil {
		return nil
	}
	err := guard(func() error {
		name := key
		*place = chunkValue(r.tx.Bucket(name[:]), uint32(offset/ChunkSize))
		return read()
	})
	if err != nil {
		return &DamageError{Blob: blob, Cause: err}
	}
	return nil
}

// locate returns where an offset lies in its chunk, and the size of that chunk's data.
func locate(blob *storage.Blob, offset uint64) (from, size int) {
	from = int(offset % ChunkSize)
	return from, int(min(ChunkSize, blob.GetSize()-(offset-uint64(from))))
}

// prefetchBlock starts loading a block and its checksum, if the chunk's place is known.
func prefetchBlock(blob *storage.Blob, offset uint64, place []byte) {
	if from, size := locate(blob, offset); len(place) == size+4*blocksIn(size) {
		prefetch.Bytes(place[from:min(size, from+blockSize)])
		prefetch.Bytes(place[size+4*(from/blockSize):][:1])
	}
}

// readAhead asks for mapped bytes in one read. bbolt turns the kernel's own
// read-ahead off, which would leave a cold start to read a page at a time.
func readAhead(mapped []byte) {
	start := unsafe.Pointer(unsafe.SliceData(mapped))
	lead := int(uintptr(start) % uintptr(os.Getpagesize()))
	_ = unix.Madvise(unsafe.Slice((*byte)(unsafe.Add(start, -lead)), lead+len(mapped)), unix.MADV_WILLNEED)
}

// readChunk reads the chunk at offset into the front of buffer, and returns that part.
func (s *Store) readChunk(blob *storage.Blob, offset uint64, buffer []byte) ([]byte, error) {
	chunk := buffer[:min(ChunkSize, blob.GetSize()-offset)]
	s.yield()
	return chunk, s.Read(func(r *Reader) error { return r.readBlocks(blob, offset, chunk, new([]byte)) })
}

// ReadInto reads a whole blob into dst, which must be of its size.
func (s *Store) ReadInto(blob *storage.Blob, dst []byte) error {
	if blob.GetSize() != uint64(len(dst)) {
		return &DamageError{Blob: blob, Cause: errors.New("its size is not that of its array")}
	}
	for offset := 0; offset < len(dst); offset += ChunkSize {
		if _, err := s.readChunk(blob, uint64(offset), dst[offset:]); err != nil {
			return err
		}
	}
	return nil
}

// Scan passes a blob's bytes from offset on to visit, a chunk at a time. The
// bytes are valid during the call only.
func (s *Store) Scan(blob *storage.Blob, offset uint64, visit func([]byte) error) error {
	buffer := make([]byte, min(ChunkSize, blob.GetSize()))
	for start := offset - offset%ChunkSize; start < blob.GetSize(); start += ChunkSize {
		chunk, err := s.readChunk(blob, start, buffer)
		if err == nil {
			err = visit(chunk[max(start, offset)-start:])
		}
		if err != nil {
			return err
		}
	}
	return nil
}
