package load

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// ticker is a kernel timer. Go's own wake an idle process up to a millisecond late.
type ticker struct{ *os.File }

func newTicker(gap time.Duration) (ticker, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return ticker{}, err
	}
	every := unix.NsecToTimespec(int64(gap))
	return ticker{os.NewFile(uintptr(fd), "timer")}, unix.TimerfdSettime(fd, 0, &unix.ItimerSpec{Interval: every, Value: every}, nil)
}

func (t ticker) wait() error {
	var expirations [8]byte
	_, err := t.Read(expirations[:])
	return err
}
