package disklog

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"go.etcd.io/raft/v3/raftpb"
)

const self = 1<<63 | 5

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func state(term, commit uint64) *raftpb.HardState {
	return &raftpb.HardState{Term: &term, Vote: new(uint64(self)), Commit: &commit}
}

func entry(term, index uint64, size int) []*raftpb.Entry {
	return []*raftpb.Entry{{Term: &term, Index: &index, Data: bytes.Repeat([]byte{byte(index)}, size)}}
}

// written returns an open log with entries 1 to count, each saved by itself.
func written(t testing.TB, count uint64, size int) (*Log, string) {
	dir := t.TempDir()
	must(t, Init(dir))
	l, err := Create(dir, state(1, 0), 0, nil)
	must(t, err)
	for index := uint64(1); index <= count; index++ {
		must(t, l.Save(state(1, index-1), entry(1, index, size)))
	}
	return l, dir
}

func reads(t *testing.T, dir string, after uint64, entries int, lost bool) Contents {
	t.Helper()
	contents, err := Read(dir, after, 1)
	if err != nil || len(contents.Entries) != entries || (contents.Lost != nil) != lost {
		t.Fatalf("read %d entries, lost: %v, error %v; want %d, lost: %v", len(contents.Entries), contents.Lost, err, entries, lost)
	}
	return contents
}

func TestATornLastWriteIsNoDamage(t *testing.T) {
	l, dir := written(t, 3, 2000)
	markBefore, err := os.ReadFile(filepath.Join(dir, MarkName))
	must(t, errors.Join(err, l.Save(state(1, 3), entry(1, 4, 2000)), l.Close()))
	segments, _ := listSegments(l.dir)
	data, err := os.ReadFile(segments[0].path)
	must(t, err)
	at := bytes.Index(data, entry(1, 4, 2000)[0].GetData())
	clear(data[at+512 : at+1024])
	must(t, os.WriteFile(segments[0].path, data, 0o600))

	reads(t, dir, 0, 3, true)
	must(t, os.WriteFile(filepath.Join(dir, MarkName), markBefore, 0o600))
	if contents := reads(t, dir, 0, 3, false); contents.LostIfAlone != nil {
		t.Error(contents.LostIfAlone)
	}
}

func TestMissingSegmentsAreNoticed(t *testing.T) {
	l, dir := written(t, 5, segmentBytes/2)
	remove, err := l.Trim(4)
	must(t, err)
	remove()
	must(t, l.Close())
	reads(t, dir, 4, 1, false)
	reads(t, dir, 1, 0, true)

	segments, _ := listSegments(l.dir)
	must(t, os.Remove(segments[len(segments)-1].path))
	reads(t, dir, 3, 1, true)
}

func TestALaterLeadersEntriesReplaceTheTail(t *testing.T) {
	l, dir := written(t, 5, 10)
	must(t, errors.Join(l.Save(state(2, 2), entry(2, 3, 10)), l.Close()))
	if contents := reads(t, dir, 1, 2, false); contents.Entries[1].GetTerm() != 2 || contents.State.GetTerm() != 2 {
		t.Errorf("got %v", contents)
	}
}

func TestAnUnfinishedReplacementDoesNotCount(t *testing.T) {
	l, dir := written(t, 3, 10)
	must(t, l.Close())
	must(t, os.Mkdir(walDir(filepath.Join(dir, logDir), 2), 0o700))
	contents := reads(t, dir, 0, 3, false)
	l, err := Create(dir, contents.State, 1, contents.Entries[1:])
	must(t, err)
	must(t, l.Close())
	reads(t, dir, 1, 2, false)
}

// FuzzRead overwrites a few bytes of a log. It must read whole, or say that it does not.
func FuzzRead(f *testing.F) {
	l, dir := written(f, 4, 30)
	must(f, errors.Join(l.Save(state(1, 4), nil), l.Close()))
	segments, _ := listSegments(l.dir)
	whole, err := os.ReadFile(segments[0].path)
	must(f, err)
	whole = whole[:len(bytes.TrimRight(whole, "\x00"))+16]
	for at := range uint16(len(whole)) {
		f.Add(at, []byte{whole[at] ^ 1})
	}
	f.Fuzz(func(t *testing.T, at uint16, patch []byte) {
		damaged := bytes.Clone(whole)
		copy(damaged[int(at)%len(whole):], patch)
		must(t, os.WriteFile(segments[0].path, damaged, 0o600))
		contents, err := Read(dir, 0, 0)
		if must(t, err); contents.Lost == nil && len(contents.Entries) != 4 || contents.State.GetVote() != self {
			t.Fatalf("read %v", contents)
		}
		for i, got := range contents.Entries {
			if !bytes.Equal(got.GetData(), entry(1, uint64(i+1), 30)[0].GetData()) {
				t.Fatalf("entry %d is %v", i+1, got)
			}
		}
	})
}
