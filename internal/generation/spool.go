package generation

import (
	"os"

	"github.com/bloomery-dev/bloomery/proto/wire"
	"github.com/bloomery-dev/bloomery/snapshot"
)

const (
	spoolReadHashes = 8 << 10
	// sortHashes is the length of a sorted run. Sorting takes 16 bytes a hash of
	// memory, and merging 64 KiB a run.
	sortHashes = 1 << 20
)

// Spool keeps the hashes of a load in a file without a name, which no crash can
// leave behind. It is for one goroutine.
type Spool struct {
	dir   string
	file  *os.File
	count uint64
}

// NewSpool returns an empty spool whose file will be on the disk of dir.
func NewSpool(dir string) *Spool { return &Spool{dir: dir} }

// Add appends hashes.
func (s *Spool) Add(hashes []uint64) (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.dir, SpoolPattern); err != nil {
			return err
		}
		if err := os.Remove(s.file.Name()); err != nil {
			return err
		}
	}
	s.count += uint64(len(hashes))
	_, err = s.file.Write(wire.HashBytes(hashes))
	return err
}

// SpoolPattern matches the name that a spool's file has for a moment.
const SpoolPattern = "spool-*"

// Scan passes every hash to visit. The slice is valid during the call only.
func (s *Spool) Scan(visit func([]uint64) error) error {
	for source := s.source(0, s.count); ; {
		hashes, err := source()
		if err != nil || len(hashes) == 0 {
			return err
		}
		if err := visit(hashes); err != nil {
			return err
		}
	}
}

func (s *Spool) source(from, to uint64) snapshot.Source {
	buffer := make([]uint64, min(to-from, spoolReadHashes))
	return func() ([]uint64, error) {
		hashes := buffer[:min(to-from, spoolReadHashes)]
		if len(hashes) == 0 {
			return nil, nil
		}
		_, err := s.file.ReadAt(wire.HashBytes(hashes), int64(8*from))
		from += uint64(len(hashes))
		return hashes, err
	}
}

// Close frees the disk.
func (s *Spool) Close() {
	if s.file != nil {
		_ = s.file.Close()
	}
}

// sorter is an external sort: a spool of ascending runs.
type sorter struct {
	spool            *Spool
	yield            func()
	reserve          func(bytes uint64) error
	unsorted, sorted []uint64
	ends             []uint64
}

func (s *sorter) add(hashes []uint64) (err error) {
	for len(hashes) > 0 && err == nil {
		n := min(len(hashes), sortHashes-len(s.unsorted))
		if err := s.reserve(uint64(16*max(len(s.sorted), len(s.unsorted)+n) + 8*spoolReadHashes*len(s.ends))); err != nil {
			return err
		}
		s.unsorted, hashes = append(s.unsorted, hashes[:n]...), hashes[n:]
		if len(s.unsorted) == sortHashes {
			err = s.endRun()
		}
	}
	return err
}

func (s *sorter) endRun() error {
	if len(s.sorted) < len(s.unsorted) {
		s.sorted = make([]uint64, len(s.unsorted))
	}
	sorted := s.sorted[:len(s.unsorted)]
	snapshot.SortHashes(sorted, s.unsorted, s.yield)
	s.unsorted = s.unsorted[:0]
	err := s.spool.Add(sorted)
	s.ends = append(s.ends, s.spool.count)
	return err
}

// mergeInto makes the hashes a column of merge.
func (s *sorter) mergeInto(merge *snapshot.Merge, column int) error {
	err := s.endRun()
	s.unsorted, s.sorted = nil, nil
	from := uint64(0)
	for _, to := range s.ends {
		merge.Add(s.spool.source(from, to), column, 1)
		from = to
	}
	return err
}

func (s *sorter) empty() bool { return len(s.unsorted) == 0 && s.spool.count == 0 }
