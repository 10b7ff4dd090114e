package filter

import "math/bits"

// Stored filters depend on everything in this file, and the assembler kernel
// repeats it. docs/filters.md has the specification.

const (
	// SplitMix64's constants.
	mixStep   = 0x9e3779b97f4a7c15
	mixFirst  = 0xbf58476d1ce4e5b9
	mixSecond = 0x94d049bb133111eb

	positionBits = 9 // addresses one bit of a line
)

// splitMix returns output number n, from 0, of SplitMix64 seeded with seed.
func splitMix(seed, n uint64) uint64 {
	x := seed + (n+1)*mixStep
	x = (x ^ x>>30) * mixFirst
	x = (x ^ x>>27) * mixSecond
	return x ^ x>>31
}

// pick returns the n-th line of a hash, and its positions in that line, packed
// from the lowest bit up.
func (l *Layer) pick(hash uint64, n uint8) (line, positions uint64) {
	x := splitMix(hash^l.salt, uint64(n))
	line, _ = bits.Mul64(x, l.shape.Lines)
	high, low := bits.Mul64(x, mixStep)
	return line, high ^ low
}

// layerSalt returns the salt of a filter's layer number n, from 0.
func layerSalt(salt uint64, n int) uint64 {
	if n == 0 {
		return salt
	}
	return splitMix(salt, uint64(n-1))
}
