//go:build !amd64

package scan

func (s *Set) mark(dst, src []byte) { s.markPortable(dst, src) }
