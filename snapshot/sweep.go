package snapshot

import (
	"iter"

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
func (s *Store) Sweep() error {
	return s.update(func(tx *bolt.Tx) error {
		for key := range s.garbage(tx) {
			if err := tx.DeleteBucket(key[:]); err != nil {
				return err
			}
			s.yield()
		}
		return nil
	})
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
