package filter

import (
	"runtime"
	"slices"
	"unsafe"

	"github.com/bloomery-dev/bloomery/internal/prefetch"
)

const (
	counterBits  = 4
	counterFull  = 1<<counterBits - 1
	counterBytes = lineBytes * counterBits // of one line
)

// Counting is a Bloom filter that can remove keys. Beside its one layer it has
// a 4-bit counter for each bit, which checks never read. A counter that fills
// up stays full. The filter does not grow: past its capacity its rate rises.
type Counting struct {
	config   Config
	layer    *Layer
	counters *memory
}

// NewCounting returns an empty filter.
func NewCounting(config Config) (*Counting, error) {
	layer, err := config.start()
	if err != nil {
		return nil, err
	}
	counters, err := allocate(layer.shape.Lines * counterBytes)
	if err != nil {
		layer.Close()
		return nil, err
	}
	return &Counting{config: config, layer: layer, counters: counters}, nil
}

// CountingBytes returns the size of a counting filter of this shape.
func CountingBytes(s Shape) uint64 { return s.Bytes() + s.Lines*counterBytes }

// AddHashes counts each hash once more, whether or not it was added before.
func (f *Counting) AddHashes(hashes []uint64) {
	var fresh [runKeys]bool
	for run := range slices.Chunk(hashes, runKeys) {
		_, ones := f.layer.set(run, fresh[:])
		f.layer.ones += ones
		f.countUp(run)
	}
	f.layer.keys += uint64(len(hashes))
}

func (f *Counting) countUp(hashes []uint64) {
	l := f.layer
	for i, hash := range hashes {
		f.prefetchCounters(upcoming(hashes, i))
		for n := range l.shape.LinesPerKey {
			index, positions := l.pick(hash, n)
			counters := f.countersOf(index)
			for range l.shape.BitsPerLine {
				pair := &counters[positions/2%counterBytes]
				*pair = countedUp[positions%2][*pair]
				positions >>= positionBits
			}
		}
	}
	runtime.KeepAlive(f)
}

// countedUp[half][pair] is a byte of two counters after one of them has counted up.
var countedUp = func() (table [2][256]byte) {
	for half := range table {
		for pair := range table[half] {
			shift := half * counterBits
			table[half][pair] = byte(pair + bit(pair>>shift&counterFull != counterFull)<<shift)
		}
	}
	return table
}()

// RemoveHashes takes back one add of each hash, and skips those that test
// absent. Remove only what was added: removing a false positive can turn other
// keys absent.
func (f *Counting) RemoveHashes(hashes []uint64) {
	l := f.layer
	for i, hash := range hashes {
		l.prefetchAll(upcoming(hashes, i))
		f.prefetchCounters(upcoming(hashes, i))
		if !l.holds(hash) {
			continue
		}
		var cleared uint64
		for n := range l.shape.LinesPerKey {
			index, positions := l.pick(hash, n)
			line, counters := l.line(index), f.countersOf(index)
			for range l.shape.BitsPerLine {
				pair, shift := &counters[positions/2%counterBytes], positions%2*counterBits
				count := *pair >> shift & counterFull
				*pair -= byte(bit(count != 0)&bit(count != counterFull)) << shift
				last := uint64(bit(count == 1))
				cleared += last
				line[positions/64%lineWords] &^= last << (positions % 64)
				positions >>= positionBits
			}
		}
		l.ones -= cleared
		l.keys -= min(l.keys, 1)
	}
	runtime.KeepAlive(f)
}

func (f *Counting) countersOf(line uint64) *[counterBytes]byte {
	return (*[counterBytes]byte)(f.counters.bytes[line*counterBytes:])
}

func (f *Counting) prefetchCounters(hashes []uint64) {
	l := f.layer
	for _, hash := range hashes {
		for n := range l.shape.LinesPerKey {
			line, _ := l.pick(hash, n)
			prefetch.Lines(unsafe.Pointer(f.countersOf(line)), counterBytes/lineBytes)
		}
	}
}

// CheckHashes sets absent[i] to whether hashes[i] is certainly not in the filter.
func (f *Counting) CheckHashes(hashes []uint64, absent []bool) {
	f.layer.probe(hashes, absent[:len(hashes)])
}

// Layer returns the bit array, to be read only. A copy of it answers checks as
// the first layer of a [Standard] filter.
func (f *Counting) Layer() *Layer { return f.layer }

// Keys returns the number of adds less the number of removes.
func (f *Counting) Keys() uint64 { return f.layer.keys }

// Bytes returns the size of the bits and the counters.
func (f *Counting) Bytes() uint64 { return CountingBytes(f.layer.shape) }

// Fill is as [Standard.Fill].
func (f *Counting) Fill() float64 { return f.layer.fill() }

// ErrorRate is as [Standard.ErrorRate].
func (f *Counting) ErrorRate() float64 { return estimateRate(f.layer) }

// Config returns the settings, with the seed that is in use.
func (f *Counting) Config() Config { return f.config }

// Hasher returns the hasher for this filter's keys.
func (f *Counting) Hasher() Hasher { return f.config.hasher() }

// Close releases the bits and the counters, as [Layer.Close] does.
func (f *Counting) Close() {
	f.layer.Close()
	f.counters.free()
}
