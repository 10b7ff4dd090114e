package snapshot

import (
	"fmt"
	"iter"
	"slices"

	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
)

const (
	// pieceHashes is the size up to which appends share a slice in memory.
	pieceHashes = 8 << 10
	// mergeBytes is the size up to which a tape's last segments are joined.
	mergeBytes = 1 << 20
)

// Tape is an append-only sequence of hashes, numbered from zero. The older ones
// are in blobs, the newest in memory, and the oldest may have been dropped.
// The zero value is empty. It is not safe for concurrent use; its clones are apart.
type Tape struct {
	segments []*storage.Blob
	stored   uint64 // where the segments end and the pieces begin
	pieces   [][]uint64
	end      uint64
}

// OpenTape returns the tape of a record.
func OpenTape(record *storage.Tape) Tape {
	return Tape{segments: record.GetSegments(), stored: record.GetEnd(), end: record.GetEnd()}
}

// End is the number that the next hash gets.
func (t *Tape) End() uint64 { return t.end }

// Start is the number of the oldest hash that is kept.
func (t *Tape) Start() uint64 {
	start := t.stored
	for _, segment := range t.segments {
		start -= min(start, segment.GetSize()/8)
	}
	return start
}

// Append adds hashes, which the tape may keep: the caller must not change them.
func (t *Tape) Append(hashes []uint64) {
	t.end += uint64(len(hashes))
	if last := len(t.pieces) - 1; last >= 0 && len(t.pieces[last])+len(hashes) <= pieceHashes && len(hashes) < pieceHashes/16 {
		t.pieces[last] = append(t.pieces[last], hashes...)
	} else {
		t.pieces = append(t.pieces, slices.Clip(hashes))
	}
}

// Forget drops the hashes that are in blobs.
func (t *Tape) Forget() { t.segments = nil }

// Clone returns the tape as it is now, for reading. Hold its Blobs meanwhile.
func (t *Tape) Clone() Tape {
	clone := *t
	clone.pieces = slices.Clone(t.pieces)
	return clone
}

// Blobs yields the tape's segments.
func (t *Tape) Blobs() iter.Seq[*storage.Blob] { return slices.Values(t.segments) }

// EndOf returns the number that follows the hashes of a segment, if the tape has it.
func (t *Tape) EndOf(blob *storage.Blob) (end uint64, ok bool) {
	end = t.Start()
	for _, segment := range t.segments {
		if end += segment.GetSize() / 8; SameBlob(segment, blob) {
			return end, true
		}
	}
	return 0, false
}

// Scan passes the hashes numbered from up to to, in order, to visit. They are
// valid during the call only.
func (t *Tape) Scan(store *Store, from, to uint64, visit func([]uint64) error) error {
	if from >= to {
		return nil
	}
	at := t.Start()
	if from < at || to > t.end {
		return &DamageError{Cause: fmt.Errorf("hashes %d to %d are needed of a tape that has %d to %d", from, to, at, t.end)}
	}
	pass := func(hashes []uint64) error {
		start := at
		at += uint64(len(hashes))
		if at <= from || start >= to {
			return nil
		}
		return visit(hashes[max(from, start)-start : min(to, at)-start])
	}
	for _, segment := range t.segments {
		skip := min(segment.GetSize()/8, from-min(from, at))
		if at += skip; skip == segment.GetSize()/8 {
			continue
		}
		for source := store.hashesOf(segment, skip); at < to; {
			hashes, err := source()
			if err == nil {
				err = pass(hashes)
			}
			if err != nil {
				return err
			}
			if len(hashes) == 0 {
				break
			}
		}
	}
	for _, piece := range t.pieces {
		if err := pass(piece); err != nil {
			return err
		}
	}
	return nil
}

// hashesOf returns a source of a blob's hashes, after the first skip of them.
func (s *Store) hashesOf(blob *storage.Blob, skip uint64) Source {
	buffer := make([]uint64, (min(ChunkSize, blob.GetSize())+7)/8)
	offset := 8 * skip / ChunkSize * ChunkSize
	skip -= offset / 8
	return func() ([]uint64, error) {
		if offset >= blob.GetSize() {
			return nil, nil
		}
		chunk, err := s.readChunk(blob, offset, wire.HashBytes(buffer))
		hashes := buffer[skip : len(chunk)/8]
		offset, skip = offset+ChunkSize, 0
		return hashes, err
	}
}

// Capture describes the tape as it is now in record, without the segments that
// lie wholly before keepFrom.
func (t *Tape) Capture(record *storage.Tape, keepFrom uint64) Save {
	view := t.Clone()
	start := view.Start()
	for len(view.segments) > 0 && start+view.segments[0].GetSize()/8 <= keepFrom {
		start += view.segments[0].GetSize() / 8
		view.segments = view.segments[1:]
	}
	return func(batch *Batch) (func(), error) {
		from, kept := min(view.end, max(view.stored, keepFrom)), len(view.segments)
		for ; kept > 0 && from < view.end; kept-- {
			size, joined := view.segments[kept-1].GetSize(), 8*(view.end-from)
			if size > 2*joined || size+joined > mergeBytes {
				break
			}
			from -= size / 8
		}
		w := batch.Create()
		if err := view.Scan(batch.store, from, view.end, w.WriteHashes); err != nil {
			return nil, err
		}
		blob, err := w.Close()
		if err != nil {
			return nil, err
		}
		record.Segments, record.End = slices.Clone(view.segments[:kept]), view.end
		if blob != nil {
			record.Segments = append(record.Segments, blob)
		}
		return func() { t.adopt(record) }, nil
	}
}

func (t *Tape) adopt(record *storage.Tape) {
	var pieces [][]uint64
	written := record.GetEnd() - t.stored
	for _, piece := range t.pieces {
		n := min(written, uint64(len(piece)))
		if written -= n; n < uint64(len(piece)) {
			pieces = append(pieces, piece[n:])
		}
	}
	t.segments, t.stored, t.pieces = record.GetSegments(), record.GetEnd(), pieces
}
