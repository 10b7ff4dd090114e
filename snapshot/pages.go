package snapshot

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/bits-and-blooms/bitset"
)

// bbolt's page layout: a header of id, flags, count and overflow, then that many
// elements. A branch's is position, key size and child; a leaf's is flags,
// position, key size and value size. A position counts from its element.
const (
	pageHeader   = 16
	elementSize  = 16
	branchPage   = 1
	leafPage     = 2
	bucketLeaf   = 1
	bucketHeader = 16 // its root page, which is zero if the page follows inline
	maxTreeDepth = 32
)

// walk reads a bbolt file without trusting it, which bbolt cannot: one flipped
// bit can send it round a cycle of pages until memory runs out. A walk passes
// over what is damaged and goes on.
type walk struct {
	file     []byte
	pageSize uint64
	seen     *bitset.BitSet
	// visit gets each value of each bucket that can be reached.
	visit func(bucket, key, value []byte)
	// damage is the first thing that was wrong.
	damage error
}

// tree is a bucket that is being walked. The root's has no name.
type tree struct {
	name []byte
	// last is the latest key, and leaf whether that was a leaf's.
	last []byte
	leaf bool
}

func (w *walk) fail(err error) {
	if w.damage == nil {
		w.damage = err
	}
}

func (w *walk) page(t *tree, id uint64, depth int) {
	pages := uint64(len(w.file)) / w.pageSize
	if id < 2 || id >= pages || depth > maxTreeDepth {
		w.fail(fmt.Errorf("page %d is not in the file", id))
		return
	}
	page := w.file[id*w.pageSize:]
	end := id + 1 + uint64(binary.LittleEndian.Uint32(page[12:]))
	if binary.LittleEndian.Uint64(page) != id || end > pages || w.seen.OnesBetween(uint(id), uint(end)) > 0 {
		w.fail(fmt.Errorf("page %d is cut off, used twice or has a bad header", id))
		return
	}
	w.seen.FlipRange(uint(id), uint(end))
	if err := w.elements(t, page[:(end-id)*w.pageSize], depth); err != nil {
		w.fail(fmt.Errorf("page %d: %w", id, err))
	}
}

func (w *walk) elements(t *tree, page []byte, depth int) error {
	kind, count := binary.LittleEndian.Uint16(page[8:]), int(binary.LittleEndian.Uint16(page[10:]))
	if kind != leafPage && (kind != branchPage || count == 0) || pageHeader+count*elementSize > len(page) {
		return errors.New("its header is bad")
	}
	for i := range count {
		element := page[pageHeader+i*elementSize:]
		field := func(n int) uint64 { return uint64(binary.LittleEndian.Uint32(element[4*n:])) }
		position, keySize, valueSize := field(0), field(1), uint64(0)
		if kind == leafPage {
			position, keySize, valueSize = field(1), field(2), field(3)
		}
		if position+keySize+valueSize > uint64(len(element)) || keySize == 0 || keySize > uint64(len(blobKey{})) {
			w.fail(errors.New("an element does not fit its page"))
			continue
		}
		key, value := element[position:][:keySize], element[position+keySize:][:valueSize]
		if order := bytes.Compare(key, t.last); order < 0 || order == 0 && t.leaf {
			w.fail(errors.New("a key is out of order"))
		}
		t.last, t.leaf = key, kind == leafPage
		switch {
		case kind == branchPage:
			w.page(t, binary.LittleEndian.Uint64(element[8:]), depth+1)
		case t.name != nil && field(0) == 0:
			w.visit(t.name, key, value)
		case t.name == nil && field(0) == bucketLeaf:
			w.bucket(key, value)
		default:
			w.fail(errors.New("an element is of the wrong kind"))
		}
	}
	return nil
}

func (w *walk) bucket(name, value []byte) {
	switch {
	case len(value) >= bucketHeader && binary.LittleEndian.Uint64(value) != 0:
		w.page(&tree{name: name}, binary.LittleEndian.Uint64(value), 0)
	case len(value) < bucketHeader+pageHeader || binary.LittleEndian.Uint16(value[bucketHeader+8:]) != leafPage:
		w.fail(errors.New("a bucket has a bad header"))
	default:
		if err := w.elements(&tree{name: name}, value[bucketHeader:], 0); err != nil {
			w.fail(err)
		}
	}
}
