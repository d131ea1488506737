package cluster

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// ExplainLimit adds the remedy to an error that means a limit of this process
// or machine is used up. It returns any other error as it is.
func ExplainLimit(err error) error {
	var errno unix.Errno
	var explained *limitError
	if !errors.As(err, &errno) || errors.As(err, &explained) {
		return err
	}
	switch errno {
	case unix.EMFILE:
		return &limitError{err, "out of descriptors: raise the hard limit with ulimit -Hn"}
	case unix.ENFILE:
		return &limitError{err, "the machine is out of descriptors: raise the sysctl fs.file-max"}
	case unix.ENOBUFS:
		return &limitError{err, "the neighbour table may be full: raise the sysctls net.ipv4.neigh.default.gc_thresh3 and net.ipv6.neigh.default.gc_thresh3"}
	case unix.ENOSPC:
		if call, ok := errors.AsType[*os.SyscallError](err); ok && call.Syscall == "unshare" {
			return &limitError{err, "out of namespaces: raise the sysctl user.max_net_namespaces"}
		}
	case unix.ENOMEM:
		return &limitError{err, "out of kernel memory: raise ulimit -l, or the cgroup's memory.max"}
	}
	return err
}

// AtLimit reports whether an error means that descriptors, namespaces or kernel
// memory ran out, which is no fault of the code under test.
func AtLimit(err error) bool {
	if err == nil {
		return false
	}
	_, ok := errors.AsType[*limitError](ExplainLimit(err))
	return ok
}

type limitError struct {
	err    error
	remedy string
}

func (e *limitError) Error() string { return fmt.Sprintf("%v (%s)", e.err, e.remedy) }
func (e *limitError) Unwrap() error { return e.err }

func raiseDescriptorLimit() error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return fmt.Errorf("read the descriptor limit: %w", err)
	}
	limit.Cur = limit.Max
	if err := unix.Setrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return fmt.Errorf("raise the descriptor limit: %w", err)
	}
	return nil
}

// CheckHeadroom fails if descriptors are about to run out, while the cause is still
// plain: a BPF loader that runs out of them blames the kernel's features.
func (c *Cluster) CheckHeadroom() error {
	const headroom = 64
	for range headroom {
		spare, err := unix.FcntlInt(uintptr(c.home), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return ExplainLimit(err)
		}
		defer unix.Close(spare)
	}
	return nil
}
