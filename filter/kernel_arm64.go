package filter

// On arm64 the plain Go kernel runs, with its prefetches.

func (l *Layer) probe(hashes []uint64, absent []bool) { l.probeGo(hashes, absent) }

func (l *Layer) set(hashes []uint64, fresh []bool) (keys, ones uint64) {
	return l.setGo(hashes, fresh)
}
