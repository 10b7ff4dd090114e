package catalog

import (
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
)

// Digest sums up the names, pauses and keys of the filters. Commands wait for it.
func (c *Catalog) Digest() (uint64, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	for _, id := range slices.Sorted(maps.Keys(c.byID)) {
		f := c.byID[id]
		stats := f.generation.Stats()
		fmt.Fprintln(sum, id, f.name, f.pause, f.journal.tape.End(), stats.Number, stats.Keys)
		if err := f.generation.Digest(sum); err != nil {
			return 0, err
		}
	}
	return uint64(sum.Sum32()), nil
}
