//go:build e2e && linux

package faultfs

import (
	"context"
	"maps"
	"slices"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

// inode serves a node to the kernel, for the life of one mount. The kernel passes
// each write on at once, and keeps the locks itself.
type inode struct {
	fs.Inode
	disk *Disk
	node *node
}

var _ interface {
	fs.NodeLookuper
	fs.NodeReaddirer
	fs.NodeGetattrer
	fs.NodeSetattrer
	fs.NodeCreater
	fs.NodeMkdirer
	fs.NodeUnlinker
	fs.NodeRmdirer
	fs.NodeRenamer
	fs.NodeOpener
	fs.NodeReader
	fs.NodeWriter
	fs.NodeAllocater
	fs.NodeFsyncer
} = (*inode)(nil)

// lock returns the unlock.
func (i *inode) lock() func() {
	i.disk.mu.Lock()
	return i.disk.mu.Unlock
}

func (n *node) attr() fuse.Attr {
	if n.folder != nil {
		return fuse.Attr{Ino: n.inode, Mode: syscall.S_IFDIR | 0o700, Nlink: 2}
	}
	return fuse.Attr{Ino: n.inode, Mode: syscall.S_IFREG | 0o600, Nlink: 1, Size: uint64(n.file.size)}
}

func (i *inode) serve(ctx context.Context, child *node, out *fuse.EntryOut) *fs.Inode {
	out.Attr = child.attr()
	return i.NewInode(ctx, &inode{disk: i.disk, node: child}, fs.StableAttr{Mode: out.Mode & syscall.S_IFMT, Ino: child.inode})
}

func (i *inode) Lookup(ctx context.Context, name string, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	defer i.lock()()
	if child := i.node.folder.names[name]; child != nil {
		return i.serve(ctx, child, out), 0
	}
	return nil, syscall.ENOENT
}

func (i *inode) Readdir(context.Context) (fs.DirStream, syscall.Errno) {
	defer i.lock()()
	var entries []fuse.DirEntry
	for _, name := range slices.Sorted(maps.Keys(i.node.folder.names)) {
		attr := i.node.folder.names[name].attr()
		entries = append(entries, fuse.DirEntry{Name: name, Mode: attr.Mode, Ino: attr.Ino})
	}
	return fs.NewListDirStream(entries), 0
}

func (i *inode) Getattr(_ context.Context, _ fs.FileHandle, out *fuse.AttrOut) syscall.Errno {
	defer i.lock()()
	out.Attr = i.node.attr()
	return 0
}

func (i *inode) Setattr(_ context.Context, _ fs.FileHandle, in *fuse.SetAttrIn, out *fuse.AttrOut) (errno syscall.Errno) {
	defer i.lock()()
	if size, ok := in.GetSize(); ok {
		errno = i.disk.step("truncate", i.node, func() { i.node.file.resize(int64(size)) })
	}
	out.Attr = i.node.attr()
	return errno
}

func (i *inode) create(ctx context.Context, name string, isFolder bool, out *fuse.EntryOut) (created *fs.Inode, errno syscall.Errno) {
	defer i.lock()()
	child := i.disk.newNode(name, isFolder)
	errno = i.disk.step("create", child, func() {
		i.node.folder.change(names{name: child})
		created = i.serve(ctx, child, out)
	})
	return created, errno
}

func (i *inode) Create(ctx context.Context, name string, _, _ uint32, out *fuse.EntryOut) (*fs.Inode, fs.FileHandle, uint32, syscall.Errno) {
	created, errno := i.create(ctx, name, false, out)
	return created, nil, 0, errno
}

func (i *inode) Mkdir(ctx context.Context, name string, _ uint32, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	return i.create(ctx, name, true, out)
}

func (n *node) hasChildren() bool { return n != nil && n.folder != nil && len(n.folder.names) > 0 }

func (i *inode) Unlink(_ context.Context, name string) syscall.Errno {
	defer i.lock()()
	child := i.node.folder.names[name]
	if child.hasChildren() {
		return syscall.ENOTEMPTY
	}
	return i.disk.step("remove", child, func() { i.node.folder.change(names{name: nil}) })
}

func (i *inode) Rmdir(ctx context.Context, name string) syscall.Errno { return i.Unlink(ctx, name) }

// Rename works within a folder only.
func (i *inode) Rename(_ context.Context, name string, parent fs.InodeEmbedder, newName string, _ uint32) syscall.Errno {
	defer i.lock()()
	folder := i.node.folder
	if parent.EmbeddedInode() != &i.Inode {
		return syscall.EXDEV
	} else if folder.names[newName].hasChildren() {
		return syscall.ENOTEMPTY
	}
	child := folder.names[name]
	return i.disk.step("rename", child, func() {
		child.name = newName
		folder.change(names{name: nil, newName: child})
	})
}

func (i *inode) Open(context.Context, uint32) (fs.FileHandle, uint32, syscall.Errno) {
	return nil, 0, 0
}

func (i *inode) Read(_ context.Context, _ fs.FileHandle, into []byte, offset int64) (fuse.ReadResult, syscall.Errno) {
	defer i.lock()()
	return fuse.ReadResultData(i.node.file.read(into, offset)), 0
}

func (i *inode) Write(_ context.Context, _ fs.FileHandle, data []byte, offset int64) (uint32, syscall.Errno) {
	defer i.lock()()
	return uint32(len(data)), i.disk.step("write", i.node, func() { i.node.file.write(data, offset) })
}

func (i *inode) Allocate(_ context.Context, _ fs.FileHandle, offset, size uint64, mode uint32) syscall.Errno {
	if mode != 0 {
		return syscall.EOPNOTSUPP
	}
	defer i.lock()()
	return i.disk.step("fallocate", i.node, func() { i.node.file.size = max(i.node.file.size, int64(offset+size)) })
}

func (i *inode) Fsync(context.Context, fs.FileHandle, uint32) syscall.Errno {
	defer i.lock()()
	if folder := i.node.folder; folder != nil {
		return i.disk.step("fsync", i.node, func() { folder.store(func() bool { return true }) })
	}
	errno := i.disk.step("fsync", i.node, i.node.file.sync)
	if errno != 0 && errno != syscall.EINTR && !i.disk.off {
		i.node.file.failSync()
	}
	return errno
}
