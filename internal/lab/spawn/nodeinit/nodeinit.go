// Package nodeinit lets any binary that imports it be the first process of a node's
// PID namespace.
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

// Variable is set in the environment of the first process.
const Variable = "NETCHURN_NODE_INIT"

// The process writes one byte to its standard output, which is 0 or the errno of
// mounting /proc. It ends when its standard input does.
func init() {
	if _, set := syscall.Getenv(Variable); !set || syscall.Getpid() != 1 {
		return
	}
	ignoreSignals()
	// Only a member of the namespace can mount a /proc that shows it.
	errno, _ := syscall.Mount("netchurn", "/proc", "proc", 0, "").(syscall.Errno) //nolint:errorlint // Mount returns a bare Errno.
	if _, err := syscall.Write(syscall.Stdout, []byte{byte(errno)}); err == nil {
		_, _ = syscall.Read(syscall.Stdin, make([]byte, 1))
	}
	syscall.Exit(0)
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
