package snapshot

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"

	bolt "go.etcd.io/bbolt"

	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
)

// inspect reads the manifest without writing to the file, and replaces a file
// whose tree is damaged: writing to one could overwrite pages that are in use.
func (s *Store) inspect(path string) (*storage.Manifest, error) {
	db, err := openBolt(path, true)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	s.db = db

	manifest, err := s.readManifest()
	if err != nil {
		return nil, err
	}
	if s.Repaired = s.view(checkTree); s.Repaired == nil {
		return manifest, nil
	}
	if manifest == nil {
		return nil, s.Repaired
	}
	if err := replace(path, func(to *Store) error { return s.salvage(to, manifest) }); err != nil {
		return nil, fmt.Errorf("%w; copying what is left to a new file failed: %w", s.Repaired, err)
	}
	return manifest, nil
}

// checkTree runs bbolt's own check. That check has goroutines of its own, where
// a fault would end the process, so its pages and keys are first visited from here.
func checkTree(tx *bolt.Tx) error {
	err := findsEachKey(tx.Cursor().Bucket(), len(blobKey{}))
	if err == nil {
		err = tx.ForEach(func(_ []byte, bucket *bolt.Bucket) error { return findsEachKey(bucket, 4) })
	}
	if err != nil {
		return err
	}
	stats := tx.Cursor().Bucket().Stats()
	pages := stats.BranchPageN + stats.BranchOverflowN + stats.LeafPageN + stats.LeafOverflowN
	if int64(pages)*int64(tx.DB().Info().PageSize) > tx.Size() {
		return errors.New("the tree has more pages than the file")
	}
	for found := range tx.Check() {
		err = cmp.Or(err, found)
	}
	return err
}

// findsEachKey checks that a search leads to each key of a bucket.
func findsEachKey(bucket *bolt.Bucket, maxKey int) error {
	search := bucket.Cursor()
	return bucket.ForEach(func(key, _ []byte) error {
		if len(key) > maxKey {
			return errors.New("a key is too long")
		}
		if found, _ := search.Seek(key); !bytes.Equal(found, key) {
			return errors.New("a key is out of order")
		}
		return nil
	})
}

// salvage copies every chunk that can be found. Readers check them as ever.
func (s *Store) salvage(to *Store, manifest *storage.Manifest) error {
	// Log entries may name blobs that the manifest does not. If the listing
	// breaks off, those entries find their blobs missing.
	keys := maps.Clone(s.named)
	_ = s.view(func(tx *bolt.Tx) error {
		eachBlob(tx, func(key blobKey) { keys[key] = struct{}{} })
		return nil
	})
	batch := to.NewBatch(NewGroup())
	for key := range keys {
		for number := uint32(0); ; number++ {
			var value []byte
			err := s.view(func(tx *bolt.Tx) error {
				if found := chunkValue(tx.Bucket(key[:]), number); len(found) <= maxChunkValue {
					value = append(value, found...)
				}
				return nil
			})
			if err != nil || len(value) == 0 {
				break
			}
			if err := batch.put(key, number, value); err != nil {
				return err
			}
		}
	}
	copies, err := writeManifest(batch, manifest)
	if err != nil {
		return err
	}
	for _, blob := range copies {
		s.named[keyOf(blob)] = struct{}{}
	}
	return to.switchTo(copies)
}
