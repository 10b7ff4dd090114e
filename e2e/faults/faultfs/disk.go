//go:build e2e && linux

// Package faultfs is a file system in memory, served over FUSE, that can fail any
// step and lose power. It keeps only what POSIX promises: a file's bytes once the
// file is synced, and a name once its folder is.
package faultfs

import (
	"errors"
	"math/rand/v2"
	"regexp"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

// Step is a kind of change to a kind of file.
type Step struct {
	// Op is create, write, truncate, fallocate, fsync, rename or remove.
	Op string
	// Name has N for each number, and ends with a slash for a folder.
	Name string
}

func (s Step) String() string { return s.Op + " " + s.Name }

// ErrPowerCut is the fault that fails a step and every later one, until Reboot.
var ErrPowerCut = errors.New("power cut")

// Fault is asked before each step, one at a time. It returns nil, a syscall.Errno
// or ErrPowerCut. An fsync that fails forgets its pages, unless with EINTR.
type Fault func(Step) error

// Disk is a mounted file system.
type Disk struct {
	// Dir is the mount point.
	Dir string

	t      testing.TB
	server *fuse.Server

	mu     sync.Mutex
	root   *node
	inodes uint64
	fault  Fault
	off    bool
}

// Mount mounts an empty disk in a temporary folder until the test ends. Whatever
// uses it must end first.
func Mount(t testing.TB) *Disk {
	t.Helper()
	d := &Disk{Dir: t.TempDir(), t: t}
	d.root = d.newNode("", true)
	t.Cleanup(d.unmount)
	d.mount()
	return d
}

func (d *Disk) mount() {
	d.t.Helper()
	server, err := fs.Mount(d.Dir, &inode{disk: d, node: d.root}, &fs.Options{
		MountOptions: fuse.MountOptions{Name: "faultfs", DirectMount: true, DisableXAttrs: true, MaxWrite: 1 << 20, ExplicitDataCacheControl: true},
		EntryTimeout: new(time.Hour),
		AttrTimeout:  new(time.Hour),
	})
	if err != nil {
		d.t.Fatalf("mounting over FUSE, which needs /dev/fuse, and root or fusermount3: %v", err)
	}
	d.server = server
}

func (d *Disk) unmount() {
	if d.server == nil {
		return
	}
	// The mount is busy until the kernel has released the files of a killed process.
	err := d.server.Unmount()
	for start := time.Now(); err != nil && time.Since(start) < 10*time.Second; {
		err = d.server.Unmount()
	}
	if err != nil {
		d.t.Errorf("unmounting %s: %v; detaching it: %v", d.Dir, err, syscall.Unmount(d.Dir, syscall.MNT_DETACH))
	}
	d.server = nil
}

// Inject replaces the fault, which may be nil.
func (d *Disk) Inject(fault Fault) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.fault = fault
}

// Off reports whether the power has been cut.
func (d *Disk) Off() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.off
}

// Reboot cuts the power if it is on, and mounts what is left, with no fault. Of
// the sectors, sizes and changes of names that were not synced, each is kept with
// the given chance. No file may be open.
func (d *Disk) Reboot(rng *rand.Rand, chance float64) {
	d.t.Helper()
	d.unmount()
	d.mu.Lock()
	d.root.crash(func() bool { return rng.Float64() < chance })
	d.fault, d.off = nil, false
	d.mu.Unlock()
	d.mount()
}

var numbers = regexp.MustCompile(`[0-9a-f]{16}|[0-9]+`)

// step makes a change to a node, unless a fault fails it. d.mu is held.
func (d *Disk) step(op string, n *node, change func()) syscall.Errno {
	if d.fault != nil && !d.off {
		name := numbers.ReplaceAllString(n.name, "N")
		if n.folder != nil {
			name += "/"
		}
		err := d.fault(Step{op, name})
		if errno, failed := errors.AsType[syscall.Errno](err); failed {
			return errno
		}
		d.off = errors.Is(err, ErrPowerCut)
	}
	if d.off {
		return syscall.EIO
	}
	change()
	return 0
}
