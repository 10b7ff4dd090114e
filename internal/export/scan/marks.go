package scan

import (
	"encoding/binary"
	"math/bits"
)

// Span is how many bytes one result of Marks.From covers.
const Span = 56

// Marks has a bit for each marked byte of a window, and one for its end.
// The bits after that one mean nothing.
type Marks []byte

// From returns the bits of the Span bytes that start at from.
func (m Marks) From(from int) uint64 {
	i := from >> 3
	return binary.LittleEndian.Uint64(m[i:i+8]) >> (from & 7) & (1<<Span - 1)
}

// Next returns the first set bit at or after from.
func (m Marks) Next(from int) int {
	for ; ; from += Span {
		if w := m.From(from); w != 0 {
			return from + bits.TrailingZeros64(w)
		}
	}
}
