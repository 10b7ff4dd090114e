package scan

import "golang.org/x/sys/cpu"

func (s *Set) mark(dst, src []byte) {
	if cpu.X86.HasAVX2 {
		markAVX2(&dst[0], &src[0], len(dst)/8, &s.nibbles)
	} else {
		s.markPortable(dst, src)
	}
}

// markAVX2 is markPortable for one or more words of 64 bits.
//
//go:noescape
func markAVX2(dst, src *byte, words int, nibbles *[16]byte)
