package node

import (
	"archive/zip"
	"bytes"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/snapshot"
)

var writeFormat = flag.Bool("write-format", false, "add the present format's sample to testdata")

// writeSample saves a backup, and a crashed folder with both a snapshot and a log.
func writeSample(t *testing.T, path string) {
	h, _, _ := stocked(t)
	files := map[string][]byte{"backup": h.backup()}
	for _, name := range []string{"standard", "counting", "rebuilt"} {
		h.add(name, "only in the log")
	}
	h.crash()
	for name, f := range h.readFolder() {
		files["data/"+name] = append(f.data, make([]byte, f.size-int64(len(f.data)))...)
	}
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for name, data := range files {
		entry, err := w.Create(name)
		h.must(err)
		_, err = entry.Write(data)
		h.must(err)
	}
	h.must(w.Close())
	h.must(os.WriteFile(path, archive.Bytes(), 0o644))
}

// The samples must never change: each stands for data that a release has stored.
func TestEveryFormatOpensWhole(t *testing.T) {
	sample := func(format int) string { return fmt.Sprintf("testdata/format-%d.zip", format) }
	if *writeFormat {
		writeSample(t, sample(snapshot.Format))
	}
	for format := 1; format <= snapshot.Format; format++ {
		h, restored := harnessIn(t, filepath.Join(t.TempDir(), "data")), harnessIn(t, t.TempDir())
		archive, err := zip.OpenReader(sample(format))
		h.must(err)
		defer archive.Close()
		data, err := fs.Sub(archive, "data")
		h.must(err)
		h.must(os.CopyFS(h.settings.Dir, data))
		backup, err := archive.Open("backup")
		h.must(err)
		_, err = Restore(restored.settings, backup)
		h.must(err)

		for _, opened := range []*harness{h, restored} {
			opened.open()
			defer opened.crash()
			for _, name := range []string{"standard", "counting", "rebuilt"} {
				if opened == h {
					h.holds(name, "only in the log")
				} else {
					_, err := opened.Resume(ctx, name)
					h.must(err)
				}
				opened.holds(name, keys(0, 1600)...)
				if absent, journal := opened.absent(name, keys(2000, 3000)...), opened.info(name).GetJournalKeys(); absent < 970 || journal < 1600 {
					t.Errorf("format %d, %s: %d of 1000 strangers are absent, and the journal has %d keys", format, name, absent, journal)
				}
			}
			if opened == h {
				h.refuses(h.Load(ctx, true, export("rebuilt", keys(0, 10))), pb.Reason_REASON_LOAD_REFUSED, "400 of the last export")
				h.refuses(h.Load(ctx, true, export("rebuilt", keys(0, 1600)).with(at(time.Unix(1e9, 0)))), pb.Reason_REASON_LOAD_REFUSED, "too old")
				h.pass(4 * day)
				h.refuses(h.Load(ctx, true, export("rebuilt", keys(0, 1570))), pb.Reason_REASON_LOAD_REFUSED, "too old or cut off")
			}
			opened.add("counting", "removed")
			if retried := opened.tryRemove("counting", "request1", "removed"); retried.Err != nil || retried.Flags[0] {
				t.Errorf("format %d: a stored request was not remembered: %v", format, retried.Err)
			}
		}
	}
}
