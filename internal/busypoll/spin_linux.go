package busypoll

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// newSpinner returns a function that waits, again and again, for an event that it
// has just raised itself. Go's scheduler thus runs every other goroutine first,
// and then polls all sockets without ever sleeping. The descriptor is closed once
// the function is unreachable.
func newSpinner() (func(more func() bool), error) {
	fd, err := unix.Eventfd(0, unix.EFD_NONBLOCK|unix.EFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("eventfd", err)
	}
	event, err := os.NewFile(uintptr(fd), "eventfd").SyscallConn()
	if err != nil {
		return nil, err
	}
	return func(more func() bool) {
		// A failure only ends the polling.
		_ = event.Read(func(fd uintptr) (done bool) {
			if !more() {
				return true
			}
			one := uint64(1)
			_, _, errno := unix.RawSyscall(unix.SYS_WRITE, fd, uintptr(unsafe.Pointer(&one)), unsafe.Sizeof(one))
			return errno != 0
		})
	}, nil
}
