package aside

import (
	"crypto/rand"
	"encoding/binary"
	"time"
)

// entry is what the cache holds for a key:
//
//	byte 0       its kind
//	bytes 1-8    until when it is fresh, in Unix nanoseconds, big-endian
//	bytes 9-16   until when it may be served
//	the rest     the encoded value
//
// A fence, which an invalidation leaves, has random text after its kind. Like
// anything that is not an entry, it answers nothing and is replaced by the next load.
type entry []byte

const (
	kindValue    = 1
	kindNotFound = 2
	kindFence    = 3

	headerBytes = 17
)

func newEntry(kind byte, freshUntil, usableUntil time.Time, payload []byte) entry {
	e := append(make(entry, 0, headerBytes+len(payload)), kind)
	e = binary.BigEndian.AppendUint64(e, uint64(freshUntil.UnixNano()))
	e = binary.BigEndian.AppendUint64(e, uint64(usableUntil.UnixNano()))
	return append(e, payload...)
}

func newFence() entry { return append(entry{kindFence}, rand.Text()...) }

// state tells whether the entry may be served, and whether it needs no refresh.
func (e entry) state(now time.Time) (usable, fresh bool) {
	if len(e) < headerBytes || e[0] != kindValue && e[0] != kindNotFound {
		return false, false
	}
	nanos := uint64(now.UnixNano())
	return nanos < binary.BigEndian.Uint64(e[9:]), nanos < binary.BigEndian.Uint64(e[1:])
}

// payload is for an entry that is not a fence.
func (e entry) payload() (value []byte, found bool) { return e[headerBytes:], e[0] == kindValue }

// unknownVersion stands for the entry of a cache that could not be read.
const unknownVersion = "unknown, and longer than a header"

// version tells a key's entries apart. It is empty for none.
func (e entry) version() string { return string(e[:min(len(e), headerBytes)]) }
