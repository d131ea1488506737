package intercept

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// maxRead bounds what one call can make this process copy.
const maxRead = 256 << 20

// caller is a thread that waits in a system call.
type caller struct {
	thread, pidfd int
	// borrowed are this process's copies of the thread's descriptors.
	borrowed []int
}

func openCaller(thread int) (*caller, error) {
	const pidfdThread = unix.O_EXCL
	pidfd, err := unix.PidfdOpen(thread, pidfdThread)
	if errors.Is(err, unix.EINVAL) {
		// Before Linux 6.9, only a process has a pidfd.
		pidfd, err = openProcessOf(thread)
	}
	if err != nil {
		return nil, err
	}
	return &caller{thread: thread, pidfd: pidfd}, nil
}

func openProcessOf(thread int) (pidfd int, err error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", thread))
	if err != nil {
		return -1, err
	}
	_, rest, _ := strings.Cut(string(status), "\nTgid:")
	var process int
	if _, err := fmt.Sscan(rest, &process); err != nil {
		return -1, err
	}
	return unix.PidfdOpen(process, 0)
}

func (c *caller) close() {
	for _, fd := range append(c.borrowed, c.pidfd) {
		_ = unix.Close(fd)
	}
}

// borrow returns a copy of one of the caller's descriptors, which lasts until close.
// It returns -1, which every system call refuses, if there is no such descriptor.
func (c *caller) borrow(theirs uint32) int {
	ours, err := unix.PidfdGetfd(c.pidfd, int(int32(theirs)), 0)
	if err != nil {
		return -1
	}
	c.borrowed = append(c.borrowed, ours)
	return ours
}

// translate replaces the number of a descriptor, at the start of field, with that of a copy.
func (c *caller) translate(field data) {
	if len(field) >= 4 && int32(field.u32(0)) >= 0 {
		native.PutUint32(field, uint32(c.borrow(field.u32(0))))
	}
}

// read returns nil unless it can read all of the memory.
func (c *caller) read(address, size uint64) data {
	if size == 0 || size > maxRead {
		return nil
	}
	buffer := make(data, size)
	local := []unix.Iovec{{Base: &buffer[0]}}
	local[0].SetLen(len(buffer))
	if n, _ := unix.ProcessVMReadv(c.thread, local, []unix.RemoteIovec{{Base: uintptr(address), Len: len(buffer)}}, 0); n != len(buffer) {
		return nil
	}
	return buffer
}
