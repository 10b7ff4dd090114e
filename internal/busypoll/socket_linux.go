package busypoll

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// maxTransfer bounds one system call, during which Go cannot preempt its goroutine.
const maxTransfer = 256 << 10

// Socket is a connection that tells a poller of its traffic. Its reads and writes
// never block a thread, so it makes them without telling Go's scheduler, which
// would wake other threads to stand in for that one.
type Socket struct {
	*net.TCPConn
	poller  *Poller
	in, out direction
}

// Watch returns conn as a Socket.
func (p *Poller) Watch(conn *net.TCPConn) (*Socket, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	s := &Socket{TCPConn: conn, poller: p}
	s.in = direction{op: "read", trap: unix.SYS_READ, await: raw.Read, attempt: s.in.call}
	s.out = direction{op: "write", trap: unix.SYS_WRITE, await: raw.Write, attempt: s.out.call}
	return s, nil
}

func (s *Socket) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	s.in.mu.Lock()
	defer s.in.mu.Unlock()
	n, err := s.in.transfer(s, p)
	if n > 0 {
		s.poller.Received()
	} else if err == nil {
		err = io.EOF
	}
	return n, err
}

func (s *Socket) Write(p []byte) (written int, err error) {
	s.out.mu.Lock()
	defer s.out.mu.Unlock()
	for written < len(p) && err == nil {
		var n int
		n, err = s.out.transfer(s, p[written:])
		written += n
	}
	s.poller.Replied()
	return written, err
}

// direction is the reading or the writing of a socket.
type direction struct {
	op    string
	trap  uintptr
	await func(func(fd uintptr) bool) error
	// attempt is call, bound once so that a transfer allocates nothing.
	attempt func(fd uintptr) bool

	// mu guards the argument and the results of call.
	mu    sync.Mutex
	data  []byte
	moved uintptr
	errno syscall.Errno
}

// transfer waits until it can move some of data. Its errors are those of package net.
func (d *direction) transfer(conn net.Conn, data []byte) (int, error) {
	d.data = data[:min(len(data), maxTransfer)]
	err := d.await(d.attempt)
	d.data = nil
	if err == nil && d.errno == 0 {
		return int(d.moved), nil
	}
	if err = errors.Unwrap(err); err == nil {
		err = os.NewSyscallError(d.op, d.errno)
	}
	return 0, &net.OpError{Op: d.op, Net: "tcp", Source: conn.LocalAddr(), Addr: conn.RemoteAddr(), Err: err}
}

func (d *direction) call(fd uintptr) (done bool) {
	for {
		d.moved, _, d.errno = unix.RawSyscall(d.trap, fd, uintptr(unsafe.Pointer(unsafe.SliceData(d.data))), uintptr(len(d.data)))
		if d.errno != unix.EINTR {
			return d.errno != unix.EAGAIN
		}
	}
}
