package filter

import (
	"runtime"

	"github.com/bits-and-blooms/bitset"
)

// Layer is one bit array of a filter. It is exposed so that it can be stored
// and sent: its shape, salt, key count and bytes are its whole state.
type Layer struct {
	words  []uint64 // a view of memory
	shape  Shape
	salt   uint64
	ones   uint64 // set bits
	keys   uint64
	memory *memory
}

// NewLayer returns an empty layer. Layers with different salts have unrelated
// false positives.
func NewLayer(shape Shape, salt uint64) (*Layer, error) {
	if err := shape.Validate(); err != nil {
		return nil, err
	}
	m, err := allocate(shape.Bytes())
	if err != nil {
		return nil, err
	}
	return &Layer{words: m.words(), shape: shape, salt: salt, memory: m}, nil
}

// Shape returns the layer's geometry.
func (l *Layer) Shape() Shape { return l.shape }

// Salt returns the value that is mixed into every hash.
func (l *Layer) Salt() uint64 { return l.salt }

// Keys returns the layer's key count.
func (l *Layer) Keys() uint64 { return l.keys }

// Bytes returns the live array, as little-endian words, to copy out or to fill
// in. It is valid until Close, and only while the layer is reachable: the slice
// alone does not keep a large array mapped.
func (l *Layer) Bytes() []byte { return l.memory.bytes }

// Restored must be called once Bytes has been filled in. It sets the key count
// and reads the whole array.
func (l *Layer) Restored(keys uint64) {
	l.keys = keys
	l.ones = uint64(bitset.From(l.words).Count())
	runtime.KeepAlive(l)
}

// Close releases the array, which the garbage collector would otherwise do
// later. It is a write, and idempotent. Checking or adding afterwards panics.
func (l *Layer) Close() {
	l.words = nil
	l.memory.free()
}

func (l *Layer) fill() float64 { return float64(l.ones) / float64(l.shape.Lines*lineBits) }

// room returns how many more fresh keys the layer takes.
func (l *Layer) room() uint64 { return l.shape.Limit - min(l.keys, l.shape.Limit) }

// estimateRate returns the chance that a stranger passes any of the layers.
func estimateRate(layers ...*Layer) (rate float64) {
	for _, l := range layers {
		rate += (1 - rate) * min(l.shape.rateAtFill(l.fill())+float64(l.keys)/hashSpace, 1)
	}
	return rate
}
