// Package nodeinit lets any binary that imports it be the first process of a node's
// PID namespace, or of a daemon's.
//
// It does so while packages are initialised, since the main function may be a user's
// or that of a test. It imports only syscall, so that it comes before any package
// that can have side effects through os.
package nodeinit

import (
	"syscall"
	"unsafe"
)

// Name is the whole command line of the first process.
const Name = "netchurn-node-init"

// Variable is set in the environment of the first process, to First or Nested.
const Variable = "NETCHURN_NODE_INIT"

const (
	// First is for a process that was started as the first of its namespace.
	First = "1"
	// Nested is for a process that was started in a node's namespace, from outside. Only a
	// member can make a namespace below that one. The process does so, sends a pidfd of the
	// new first process to its standard output, which is a socket, and ends.
	Nested = "nested"
)

// Request asks the first process, on its standard input, to send a signal.
type Request struct {
	// Thread is an ID in the namespace, or 0 for every other process.
	Thread, Signal int32
}

// Bytes returns the request as it is sent.
func (r *Request) Bytes() []byte { return unsafe.Slice((*byte)(unsafe.Pointer(r)), unsafe.Sizeof(*r)) }

func init() {
	switch role, _ := syscall.Getenv(Variable); {
	case role != "" && syscall.Getpid() == 1:
		serve()
		syscall.Exit(0)
	case role == Nested && syscall.Getppid() == 0:
		syscall.Exit(int(errnoOf(nest())))
	}
}

// serve writes one byte to standard output, which is 0 or the errno of mounting /proc,
// and another after each Request. It returns when standard input ends.
func serve() {
	ignoreSignals()
	// Only a member of the namespace can mount a /proc that shows it.
	errno := errnoOf(syscall.Mount("netchurn", "/proc", "proc", 0, ""))
	for {
		if _, err := syscall.Write(syscall.Stdout, []byte{byte(errno)}); err != nil {
			return
		}
		var r Request
		if n, _ := syscall.Read(syscall.Stdin, r.Bytes()); n != len(r.Bytes()) {
			return
		}
		if r.Thread == 0 {
			errno = errnoOf(syscall.Kill(-1, syscall.Signal(r.Signal)))
		} else {
			_, _, errno = syscall.RawSyscall(syscall.SYS_TKILL, uintptr(r.Thread), uintptr(r.Signal), 0)
		}
	}
}

// nest gives the new first process this one's standard input, a socket, in both directions.
func nest() error {
	pidfd := -1
	_, err := syscall.ForkExec("/proc/self/exe", []string{Name}, &syscall.ProcAttr{
		Env: syscall.Environ(), Files: []uintptr{0, 0, 2},
		Sys: &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID, PidFD: &pidfd},
	})
	if err != nil {
		return err
	}
	return syscall.Sendmsg(syscall.Stdout, []byte{0}, syscall.UnixRights(pidfd), nil, 0)
}

func errnoOf(err error) syscall.Errno {
	errno, _ := err.(syscall.Errno) //nolint:errorlint // Package syscall returns a bare Errno.
	return errno
}

// ignoreSignals keeps the node's programs from ending this process. Ignoring SIGCHLD
// also has the kernel reap the orphans that it adopts.
func ignoreSignals() {
	const signals, sigIgn = 64, 1
	action := [4]uint64{sigIgn}
	for signal := uintptr(1); signal <= signals; signal++ {
		// This fails only for SIGKILL and SIGSTOP, which no member can send to the first process.
		_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, signal, uintptr(unsafe.Pointer(&action)), 0, signals/8, 0, 0)
	}
}
