// Package prefetch asks the processor for memory ahead of its use. It builds on
// amd64 and arm64 only, the little-endian platforms that the stored format needs.
package prefetch

import "unsafe"

// lineBytes is the size of a cache line.
const lineBytes = 64

// Lines starts loading one or more cache lines from p on. It never faults.
//
//go:noescape
func Lines(p unsafe.Pointer, lines int)

// Bytes starts loading all of data, which is not empty.
func Bytes(data []byte) {
	start := unsafe.Pointer(&data[0])
	Lines(start, (int(uintptr(start)%lineBytes)+len(data)+lineBytes-1)/lineBytes)
}
