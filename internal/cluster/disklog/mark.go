package disklog

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"

	"github.com/bloomery-dev/bloomery/snapshot"
)

const (
	// MarkName is the file that Init makes.
	MarkName = "log.mark"
	markSize = 28
)

// mark is how far the log is known to reach. A WAL that has lost its end looks
// whole by itself, so the mark is a file of its own. It is written after each
// fsync of the log and synced later: it is exact after a crash of the process,
// and may lag after a power cut, but it never runs ahead.
type mark struct{ index, term, vote uint64 }

type markFile struct {
	mark
	file  *os.File
	dirty bool
}

func readMark(dataDir string) (m mark, ok bool) {
	data, err := os.ReadFile(filepath.Join(dataDir, MarkName))
	if err != nil || len(data) != markSize || crc32.ChecksumIEEE(data[:24]) != binary.LittleEndian.Uint32(data[24:]) {
		return mark{}, false
	}
	word := binary.LittleEndian.Uint64
	return mark{word(data), word(data[8:]), word(data[16:])}, true
}

func openMark(dataDir string) (*markFile, error) {
	m, ok := readMark(dataDir)
	flags := os.O_WRONLY | os.O_CREATE
	if !ok {
		flags |= os.O_TRUNC
	}
	file, err := os.OpenFile(filepath.Join(dataDir, MarkName), flags, 0o600)
	if err != nil {
		return nil, err
	}
	return &markFile{mark: m, file: file}, nil
}

func (f *markFile) write(m mark) error {
	data := make([]byte, 0, markSize)
	for _, word := range []uint64{m.index, m.term, m.vote} {
		data = binary.LittleEndian.AppendUint64(data, word)
	}
	f.mark, f.dirty = m, true
	_, err := f.file.WriteAt(binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data)), 0)
	return err
}

func (f *markFile) sync() error {
	if !f.dirty {
		return nil
	}
	f.dirty = false
	return f.file.Sync()
}

// lower must come before the log is cut back to index.
func (f *markFile) lower(index uint64) error {
	if f.index <= index {
		return nil
	}
	return inTurn(func() error { return f.write(mark{index, f.term, f.vote}) }, f.sync)
}

// Init prepares a new data folder, before its first manifest is written.
func Init(dataDir string) error {
	f, err := openMark(dataDir)
	if err != nil {
		return err
	}
	return errors.Join(f.write(mark{}), f.sync(), f.file.Close(), snapshot.SyncDir(dataDir))
}

// Used reports whether a data folder has had a log.
func Used(dataDir string) bool {
	m, _ := readMark(dataDir)
	number, _, _ := current(filepath.Join(dataDir, logDir))
	return m.index > 0 || number > 0
}
