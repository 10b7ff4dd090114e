package rig

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"
)

// CanPin reports whether this system can hold a process to one core.
const CanPin = true

func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

func only(core int) *unix.CPUSet {
	var set unix.CPUSet
	set.Set(core)
	return &set
}

// PinSelf holds this process to a core. It starts the program anew if need be,
// so that the runtime is set up for that one core.
func PinSelf(core int) error {
	var now unix.CPUSet
	if err := unix.SchedGetaffinity(0, &now); err != nil || core < 0 || now == *only(core) {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return onCore(core, func() error { return syscall.Exec(self, os.Args, os.Environ()) })
}

// onCore runs start on a thread that is held to a core, as the programs that it starts will be.
func onCore(core int, start func() error) error {
	if core < 0 {
		return start()
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var before unix.CPUSet
	if err := errors.Join(unix.SchedGetaffinity(0, &before), unix.SchedSetaffinity(0, only(core))); err != nil {
		return fmt.Errorf("cannot use core %d (%w): choose others with --server-core and --load-core, or -1 for none", core, err)
	}
	return errors.Join(start(), unix.SchedSetaffinity(0, &before))
}

// pin holds a running process to a core. unpin gives a process the cores that this one had.
func pin(pid, core int) (unpin func(pid int) error, err error) {
	var before unix.CPUSet
	if err := unix.SchedGetaffinity(pid, &before); err != nil {
		return nil, err
	}
	return func(pid int) error { return setCores(pid, &before) }, setCores(pid, only(core))
}

func setCores(pid int, cores *unix.CPUSet) error {
	threads, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	for _, thread := range threads {
		if id, notID := strconv.Atoi(thread.Name()); notID == nil {
			err = errors.Join(err, unix.SchedSetaffinity(id, cores))
		}
	}
	return err
}

func cpuTime(pid int) time.Duration {
	var spent unix.Timespec
	// The clock's id is made as clock_getcpuclockid(3) makes it.
	if pid == 0 || unix.ClockGettime(int32(^pid<<3|2), &spent) != nil {
		return 0
	}
	return time.Duration(spent.Nano())
}

// procField returns the value of a "name: value" line of a file under /proc.
func procField(file, name string) (string, error) {
	text, err := os.ReadFile("/proc/" + file)
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value), nil
		}
	}
	return "", fmt.Errorf("/proc/%s has no %s", file, name)
}

func procBytes(file, name string) (float64, error) {
	value, err := procField(file, name)
	if err != nil {
		return 0, err
	}
	kib, err := strconv.ParseFloat(strings.TrimSuffix(value, " kB"), 64)
	return 1024 * kib, err
}

func memory(pid int, field string) (float64, error) {
	return procBytes(strconv.Itoa(pid)+"/status", field)
}

// Hardware describes this machine.
func Hardware() string {
	model, err := procField("cpuinfo", "model name")
	if err != nil {
		model = runtime.GOARCH
	}
	// What cannot be read is shown as 0.
	cpus, _ := os.ReadFile("/proc/cpuinfo")
	total, _ := procBytes("meminfo", "MemTotal")
	return fmt.Sprintf("%s, %d cores, %s, Linux", model, strings.Count(string(cpus), "processor\t"), humanize.IBytes(uint64(total)))
}
