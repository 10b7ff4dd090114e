package filter

import "unsafe"

// prefetch starts loading one or more cache lines from p on. It exists for
// amd64 and arm64 only, the little-endian platforms that the stored format needs.
//
//go:noescape
func prefetch(p unsafe.Pointer, lines int)
