package filter

import "fmt"

const (
	lineBytes = 64
	lineWords = lineBytes / 8
	lineBits  = lineBytes * 8

	maxLines       = 1 << 38 // 16 TiB
	maxLinesPerKey = 8
	maxBitsPerLine = 7 // as many 9-bit positions as one word holds
)

// Shape is the geometry of a layer: an array of 64-byte cache lines, of which
// each key picks LinesPerKey, and sets up to BitsPerLine bits in each.
type Shape struct {
	Lines                    uint64
	LinesPerKey, BitsPerLine uint8

	// Limit is how many fresh keys the layer takes before it is full. A key that
	// already tests "maybe" is not fresh, so Limit can be below the capacity.
	Limit uint64
}

// Bytes returns the size of the bit array.
func (s Shape) Bytes() uint64 { return s.Lines * lineBytes }

// Validate reports whether a layer can have this shape. Call it before trusting
// a shape that was stored or sent.
func (s Shape) Validate() error {
	for _, field := range [...]struct {
		name       string
		value, max uint64
	}{
		{"lines", s.Lines, maxLines},
		{"lines per key", uint64(s.LinesPerKey), maxLinesPerKey},
		{"bits per line", uint64(s.BitsPerLine), maxBitsPerLine},
		{"keys as its limit", s.Limit, s.Lines * lineBits},
	} {
		if field.value < 1 || field.value > field.max {
			return fmt.Errorf("invalid layer shape: %d %s, outside 1 to %d", field.value, field.name, field.max)
		}
	}
	return nil
}
