package snapshot

import (
	"encoding/binary"
	"iter"
	"math"

	bolt "go.etcd.io/bbolt"

	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
)

// Hold keeps blobs that no manifest names from being swept.
type Hold struct {
	store *Store
	group uint64
	keys  []blobKey
}

// HoldGroup holds every blob of a group, also those not written yet.
func (s *Store) HoldGroup(group uint64) *Hold { return s.hold(&Hold{store: s, group: group}) }

// HoldBlobs holds the given blobs.
func (s *Store) HoldBlobs(blobs iter.Seq[*storage.Blob]) *Hold {
	h := &Hold{store: s}
	for blob := range blobs {
		h.keys = append(h.keys, keyOf(blob))
	}
	return s.hold(h)
}

func (s *Store) hold(h *Hold) *Hold {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.holds[h] = struct{}{}
	return h
}

// Release ends the hold. It may be repeated.
func (h *Hold) Release() {
	h.store.mu.Lock()
	defer h.store.mu.Unlock()
	delete(h.store.holds, h)
}

// Sweep deletes every blob that is neither named by the manifest nor held. The
// file does not shrink: later blobs take the room.
func (s *Store) Sweep() (err error) {
	for more := true; more && err == nil; {
		// bbolt frees each page by itself, which for a large blob takes too long to do at once.
		budget := math.MaxInt
		if s.yield() {
			budget = busySweepChunks
		}
		err = s.update(func(tx *bolt.Tx) (err error) {
			more, err = s.sweep(tx, budget)
			return err
		})
	}
	return err
}

const busySweepChunks = 128

// sweep deletes garbage, but stops after cutting budget chunks off a larger blob.
func (s *Store) sweep(tx *bolt.Tx, budget int) (more bool, err error) {
	for key := range s.garbage(tx) {
		bucket := tx.Bucket(key[:])
		if last, _ := bucket.Cursor().Last(); len(last) == 4 && int(binary.BigEndian.Uint32(last)) >= budget {
			for number, left := binary.BigEndian.Uint32(last), budget; left > 0 && err == nil; number, left = number-1, left-1 {
				err = bucket.Delete(chunkKey(number))
			}
			return true, err
		}
		if err := tx.DeleteBucket(key[:]); err != nil {
			return false, err
		}
		s.yield()
	}
	return false, nil
}

func (s *Store) garbage(tx *bolt.Tx) map[blobKey]struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	groups := map[uint64]bool{}
	for h := range s.holds {
		groups[h.group] = true
	}
	garbage := map[blobKey]struct{}{}
	eachBlob(tx, func(key blobKey) {
		if _, named := s.named[key]; !named && !groups[key.group()] {
			garbage[key] = struct{}{}
		}
	})
	for h := range s.holds {
		for _, key := range h.keys {
			delete(garbage, key)
		}
	}
	return garbage
}
