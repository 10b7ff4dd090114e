package filter

import (
	"math"
	"math/rand/v2"
	"unsafe"

	"github.com/spaolacci/murmur3"
)

// scratchBytes is the longest canonical spelling that costs no allocation.
const scratchBytes = 512

// Hasher turns keys into the hashes that a filter takes. It is safe for
// concurrent use.
type Hasher struct {
	KeyType KeyType
	Seed    uint32
}

// NewSeed returns an unpredictable seed above 16. Lower ones weaken murmur3 for
// keys whose length equals the seed.
func NewSeed() uint32 { return 17 + rand.Uint32N(math.MaxUint32-16) }

// Hash returns 64 bits of murmur3 of the key's canonical spelling.
func (h Hasher) Hash(key []byte) (uint64, error) {
	var hash [1]uint64
	_, err := h.HashAll([][]byte{key}, hash[:])
	return hash[0], err
}

// HashAll stores the hash of keys[i] in hashes[i]. It stops at the first bad
// key, and returns how many keys it hashed.
func (h Hasher) HashAll(keys [][]byte, hashes []uint64) (n int, err error) {
	hashes = hashes[:len(keys)]
	if h.KeyType == Text {
		for ; n < len(keys) && len(keys[n]) <= MaxKeyBytes; n++ {
			hashes[n] = murmur3.Sum64WithSeed(unescaped(keys[n]), h.Seed)
		}
		if n == len(keys) {
			return n, nil
		}
	}
	var scratch [scratchBytes]byte
	for ; n < len(keys); n++ {
		key, err := h.KeyType.Canonical(scratch[:], keys[n])
		if err != nil {
			return n, err
		}
		hashes[n] = murmur3.Sum64WithSeed(unescaped(key), h.Seed)
	}
	return n, nil
}

// unescaped lets murmur3 hash key without moving it to the heap. That library
// keeps no reference, but the compiler cannot tell, because it stores the key's
// tail through a pointer to a local. Passing the address as a number hides it.
// The result is an ordinary slice, which keeps the bytes alive.
func unescaped(key []byte) []byte {
	address := uintptr(unsafe.Pointer(unsafe.SliceData(key)))
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), len(key))
}
