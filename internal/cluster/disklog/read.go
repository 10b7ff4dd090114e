package disklog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"go.etcd.io/etcd/client/pkg/v3/fileutil"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/etcd/server/v3/storage/wal/walpb"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
)

// Contents is what can be read of a log.
type Contents struct {
	State *raftpb.HardState
	// Entries follow the snapshot without a gap.
	Entries []*raftpb.Entry
	// Lost says how it is known that synced entries are missing after these.
	Lost error
	// LostIfAlone is the same for a group of one, which commits an entry only
	// after syncing it. It needs no mark, so it holds after a power cut too.
	LostIfAlone error
}

type segment struct {
	path       string
	firstIndex uint64
}

func listSegments(dir string) (segments []segment, err error) {
	found, err := os.ReadDir(dir)
	for _, entry := range found {
		var sequence, index uint64
		if _, err := fmt.Sscanf(entry.Name(), "%016x-%016x.wal", &sequence, &index); err == nil {
			segments = append(segments, segment{filepath.Join(dir, entry.Name()), index})
		}
	}
	return segments, err
}

// Read returns the log that follows the snapshot at an index and term. It
// changes nothing. An error is one of the system's, not damage.
func Read(dataDir string, index, term uint64) (Contents, error) {
	root := filepath.Join(dataDir, logDir)
	number, _, err := current(root)
	var segments []segment
	if err == nil {
		segments, err = listSegments(walDir(root, number))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Contents{}, err
	}
	for len(segments) > 1 && segments[1].firstIndex <= index {
		segments = segments[1:]
	}

	r := reader{index: index, term: term, state: new(raftpb.HardState)}
	var stop error
	var rest []segment
	for i, s := range segments {
		if rest, stop = segments[i:], r.readSegment(s.path); stop != nil {
			break
		}
	}
	if _, failed := errors.AsType[*fs.PathError](stop); failed {
		return Contents{}, stop
	}

	contents := Contents{State: r.state, Entries: r.entries}
	reach := index + uint64(len(r.entries))
	m, marked := readMark(dataDir)
	switch {
	case m.index > reach:
		contents.Lost = errors.Join(fmt.Errorf("entries %d to %d of the log cannot be read", reach+1, m.index), stop)
	case !marked && (stop != nil || len(segments) == 0):
		contents.Lost = errors.Join(errors.New("both the log and its mark are damaged or missing"), stop)
	}
	if contents.LostIfAlone = contents.Lost; contents.Lost == nil {
		if committed, err := highestCommit(rest, r.offset); err != nil {
			return Contents{}, err
		} else if committed > reach {
			contents.LostIfAlone = fmt.Errorf("entries %d to %d of the log cannot be read", reach+1, committed)
		}
	}
	if r.superseded {
		contents.Entries = nil
	}
	if m.term > r.state.GetTerm() || m.term == r.state.GetTerm() && m.vote != 0 {
		r.state.Term, r.state.Vote = &m.term, &m.vote
	}
	return contents, nil
}

// reader collects records. etcd's own ReadAll returns nothing of a damaged log.
type reader struct {
	index, term uint64
	state       *raftpb.HardState
	entries     []*raftpb.Entry
	// superseded is set if the log disagrees with the snapshot about its last entry.
	superseded bool
	crc        uint32
	offset     int64 // of the end of the last good record of the last segment
}

func (r *reader) readSegment(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	decoder := wal.NewDecoder(fileutil.NewFileReader(file))
	for record := new(walpb.Record); ; {
		r.offset = decoder.LastOffset()
		err := decoder.Decode(record)
		if errors.Is(err, io.EOF) {
			r.crc = decoder.LastCRC()
			return nil
		}
		switch {
		case err != nil:
		case record.GetType() == wal.CrcType:
			if r.offset > 0 || r.crc != 0 && r.crc != record.GetCrc() {
				err = wal.ErrCRCMismatch
			}
			decoder.UpdateCRC(record.GetCrc())
		case record.GetType() == wal.EntryType:
			err = r.entry(record.GetData())
		case record.GetType() == wal.StateType:
			// No checksum covers a record's type, so an entry can pose as a state.
			state := new(raftpb.HardState)
			if err = proto.Unmarshal(record.GetData(), state); err == nil && state.GetTerm() >= r.state.GetTerm() && len(state.ProtoReflect().GetUnknown()) == 0 {
				r.state = state
			}
		}
		if err != nil {
			return err
		}
	}
}

func (r *reader) entry(data []byte) error {
	entry := new(raftpb.Entry)
	if err := proto.Unmarshal(data, entry); err != nil {
		return err
	}
	// A state that poses as an entry has a vote for its term. Node ids have their
	// top bit set, and terms never do.
	if entry.GetTerm() == 0 || entry.GetTerm() > math.MaxInt64 {
		return errors.New("a record has the wrong type")
	}
	switch index := entry.GetIndex(); {
	case index <= r.index:
		r.entries, r.superseded = nil, index == r.index && entry.GetTerm() != r.term
	case index-r.index-1 > uint64(len(r.entries)):
		return fmt.Errorf("the log jumps to entry %d", index)
	default:
		r.entries = append(r.entries[:index-r.index-1], entry)
	}
	return nil
}

// highestCommit searches what follows the last good record for states. Frames
// are aligned to eight bytes, so this needs no length field to be intact. A MiB
// of zeros is the part of a segment that was never written.
func highestCommit(segments []segment, offset int64) (highest uint64, err error) {
	const piece, maxStateRecord = 1 << 20, 64
	buffer := make([]byte, piece+8+maxStateRecord)
	for _, s := range segments {
		file, err := os.Open(s.path)
		if err != nil {
			return 0, err
		}
		defer file.Close()
		for written := true; written; offset += piece {
			n, err := file.ReadAt(buffer, offset)
			if err != nil && !errors.Is(err, io.EOF) {
				return 0, err
			}
			written = false
			for at := 0; at+8 <= n; at += 8 {
				length := binary.LittleEndian.Uint64(buffer[at:])
				written = written || length != 0
				if size := int(length & (1<<56 - 1)); size > 0 && size <= maxStateRecord && at+8+size <= n {
					highest = max(highest, commitIn(buffer[at+8:][:size]))
				}
			}
		}
		offset = 0
	}
	return highest, nil
}

// commitIn returns the commit index of a state's record, and zero for other bytes.
func commitIn(data []byte) uint64 {
	record, state := new(walpb.Record), new(raftpb.HardState)
	if proto.Unmarshal(data, record) != nil || record.GetType() != wal.StateType ||
		proto.Unmarshal(record.GetData(), state) != nil || state.GetVote() <= math.MaxInt64 {
		return 0
	}
	return state.GetCommit()
}
