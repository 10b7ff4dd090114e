//go:build !amd64

package scan

func (s *Set) mark(dst []uint64, src []byte) { s.markPortable(dst, src) }
