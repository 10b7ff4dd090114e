package filter

import (
	"runtime"

	"golang.org/x/sys/cpu"
)

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI2 && cpu.X86.HasPOPCNT

// probe is probeGo, as fast as this processor allows.
func (l *Layer) probe(hashes []uint64, absent []bool) {
	if !hasAVX2 {
		l.probeGo(hashes, absent)
		return
	}
	_, absent = l.words[0], absent[:len(hashes)] // the assembler checks no bounds
	for start := 0; start < len(hashes); start += kernelKeys {
		probeAVX2(l, &hashes[start], &absent[start], min(kernelKeys, len(hashes)-start))
	}
	runtime.KeepAlive(l)
}

// set is setGo, as fast as this processor allows. Give it one run at a time.
func (l *Layer) set(hashes []uint64, fresh []bool) (keys, ones uint64) {
	if !hasAVX2 || len(hashes) == 0 {
		return l.setGo(hashes, fresh)
	}
	_, _ = l.words[0], fresh[len(hashes)-1] // the assembler checks no bounds
	keys, ones = setAVX2(l, &hashes[0], &fresh[0], len(hashes))
	runtime.KeepAlive(l)
	return keys, ones
}

//go:noescape
func probeAVX2(l *Layer, hashes *uint64, absent *bool, n int)

//go:noescape
func setAVX2(l *Layer, hashes *uint64, fresh *bool, n int) (keys, ones uint64)
