package scan

import "golang.org/x/sys/cpu"

func (s *Set) mark(dst []uint64, src []byte) {
	if cpu.X86.HasAVX2 {
		markAVX2(&dst[0], &src[0], len(dst), &s.nibbles)
	} else {
		s.markPortable(dst, src)
	}
}

// markAVX2 is markPortable for one or more words.
//
//go:noescape
func markAVX2(dst *uint64, src *byte, words int, nibbles *[16]byte)
