//go:build !linux

package rig

import (
	"errors"
	"fmt"
	"runtime"
	"syscall"
	"time"
)

// CanPin reports whether this system can hold a process to one core.
const CanPin = false

var errNotLinux = errors.New("pinning and memory figures need Linux")

func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// PinSelf refuses every core.
func PinSelf(core int) error { return onCore(core, func() error { return nil }) }

func onCore(core int, start func() error) error {
	if core >= 0 {
		return errNotLinux
	}
	return start()
}

func pin(int, int) (func(int) error, error) { return nil, errNotLinux }

func cpuTime(int) time.Duration { return 0 }

func memory(int, string) (float64, error) { return 0, errNotLinux }

// Hardware describes this machine.
func Hardware() string {
	return fmt.Sprintf("%s, %d cores, %s", runtime.GOARCH, runtime.NumCPU(), runtime.GOOS)
}
