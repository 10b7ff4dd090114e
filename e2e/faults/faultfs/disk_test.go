//go:build e2e && linux

package faultfs

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/bloomery-dev/bloomery/snapshot"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// overwritten makes a file of two synced pages of "a", writes "b" over them, and calls then.
func overwritten(t *testing.T, then func(*Disk, *os.File)) (*Disk, string) {
	d := Mount(t)
	path := filepath.Join(d.Dir, "file")
	file, err := os.Create(path)
	must(t, err)
	defer file.Close()
	_, err = file.Write(bytes.Repeat([]byte("a"), 2*pageSize))
	must(t, err, file.Sync(), snapshot.SyncDir(d.Dir))
	_, err = file.WriteAt(bytes.Repeat([]byte("b"), 2*pageSize), 0)
	must(t, err)
	then(d, file)
	return d, path
}

func newBytes(t *testing.T, path string) int {
	data, err := os.ReadFile(path)
	must(t, err)
	return bytes.Count(data, []byte("b"))
}

func TestE2EAPowerCutTearsAtSectorsAndUndoesNames(t *testing.T) {
	d, path := overwritten(t, func(*Disk, *os.File) {})
	rng := rand.New(rand.NewPCG(1, 2))
	d.Reboot(rng, 0.5)
	kept := newBytes(t, path)
	if kept == 0 || kept == 2*pageSize || kept%sectorSize != 0 {
		t.Errorf("%d bytes were kept", kept)
	}
	must(t, os.Rename(path, path+".moved"))
	if d.Reboot(rng, 0); newBytes(t, path) != kept {
		t.Error("the file changed without a write")
	}
}

func TestE2EAFailedFsyncIsNotMadeGoodByTheNext(t *testing.T) {
	d, path := overwritten(t, func(d *Disk, file *os.File) {
		d.Inject(func(Step) error { return syscall.EIO })
		if err := file.Sync(); !errors.Is(err, syscall.EIO) {
			t.Errorf("the fsync returned %v", err)
		}
		d.Inject(nil)
		must(t, file.Sync())
	})
	if newBytes(t, path) != 2*pageSize {
		t.Error("the bytes cannot be read back")
	}
	if d.Reboot(rand.New(rand.NewPCG(1, 2)), 1); newBytes(t, path) != 0 {
		t.Error("the bytes were stored")
	}
}
