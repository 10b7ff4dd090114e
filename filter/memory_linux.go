package filter

import "golang.org/x/sys/unix"

// adviseHugePages spares probes most TLB misses. A kernel without transparent
// huge pages refuses, which costs only speed.
func adviseHugePages(b []byte) { _ = unix.Madvise(b, unix.MADV_HUGEPAGE) }
