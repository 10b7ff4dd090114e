//go:build e2e && linux

package faultfs

import (
	"maps"
	"slices"
)

const (
	sectorSize = 512
	pageSize   = 4096
)

// node is a file or a folder, as programs see it and as the disk has it.
type node struct {
	inode  uint64
	name   string
	file   *file
	folder *folder
}

func (d *Disk) newNode(name string, isFolder bool) *node {
	d.inodes++
	if isFolder {
		return &node{inode: d.inodes, name: name, folder: &folder{names: names{}, stored: names{}}}
	}
	return &node{inode: d.inodes, name: name, file: &file{pages: pages{}, stored: pages{}, dirty: map[int64]bool{}}}
}

func (n *node) crash(keep func() bool) {
	if n.file != nil {
		n.file.crash(keep)
		return
	}
	n.folder.store(keep)
	n.folder.names = maps.Clone(n.folder.stored)
	for _, name := range slices.Sorted(maps.Keys(n.folder.names)) {
		n.folder.names[name].name = name
		n.folder.names[name].crash(keep)
	}
}

type names map[string]*node

// apply makes a change, in which nil takes a name away.
func (all names) apply(change names) {
	maps.Copy(all, change)
	maps.DeleteFunc(all, func(_ string, n *node) bool { return n == nil })
}

type folder struct {
	names, stored names
	// unsynced changes are each kept whole or not at all.
	unsynced []names
}

func (f *folder) change(change names) {
	f.names.apply(change)
	f.unsynced = append(f.unsynced, change)
}

func (f *folder) store(keep func() bool) {
	for _, change := range f.unsynced {
		if keep() {
			f.stored.apply(change)
		}
	}
	f.unsynced = nil
}

// pages lacks those that are all zeros.
type pages map[int64]*[pageSize]byte

func (p pages) copyOf(number int64) *[pageSize]byte {
	if p[number] == nil {
		return new([pageSize]byte)
	}
	return new(*p[number])
}

// file shares its pages with the stored ones until they are dirty.
type file struct {
	pages, stored    pages
	size, storedSize int64
	dirty            map[int64]bool
}

func (f *file) read(into []byte, offset int64) []byte {
	into = into[:max(0, min(int64(len(into)), f.size-offset))]
	clear(into)
	for at := int64(0); at < int64(len(into)); at += pageSize - (offset+at)%pageSize {
		if page := f.pages[(offset+at)/pageSize]; page != nil {
			copy(into[at:], page[(offset+at)%pageSize:])
		}
	}
	return into
}

func (f *file) writable(number int64) *[pageSize]byte {
	if !f.dirty[number] {
		f.pages[number], f.dirty[number] = f.pages.copyOf(number), true
	}
	return f.pages[number]
}

func (f *file) write(data []byte, offset int64) {
	for len(data) > 0 {
		n := copy(f.writable(offset / pageSize)[offset%pageSize:], data)
		data, offset = data[n:], offset+int64(n)
	}
	f.size = max(f.size, offset)
}

func (f *file) resize(size int64) {
	for number := range f.pages {
		if (number+1)*pageSize > size {
			clear(f.writable(number)[max(0, size-number*pageSize):])
		}
	}
	f.size = size
}

func (f *file) sync() {
	for number := range f.dirty {
		f.stored[number] = f.pages[number]
	}
	f.storedSize = f.size
	clear(f.dirty)
}

// failSync does as Linux: the pages can still be read, but no later sync stores them.
func (f *file) failSync() { clear(f.dirty) }

func (f *file) crash(keep func() bool) {
	for _, number := range slices.Sorted(maps.Keys(f.dirty)) {
		torn := f.stored.copyOf(number)
		for at := 0; at < pageSize; at += sectorSize {
			if keep() {
				copy(torn[at:at+sectorSize], f.pages[number][at:])
			}
		}
		f.stored[number] = torn
	}
	if keep() {
		f.storedSize = f.size
	}
	f.pages = maps.Clone(f.stored)
	clear(f.dirty)
	f.resize(f.storedSize)
	f.sync()
}
