package intercept

import (
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

var auditArch = map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}

// filter is a seccomp program that notifies of every send, and of the bpf commands on elements.
func filter(arch uint32) []unix.SockFilter {
	// These are offsets in struct seccomp_data. Both architectures are little-endian.
	const numberOffset, archOffset, firstArgumentOffset = 0, 4, 16
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	skipIf := func(value uint32, equal, unequal uint8) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jt: equal, Jf: unequal}
	}
	allow := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}
	notify := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF}

	program := []unix.SockFilter{load(archOffset), skipIf(arch, 1, 0), allow, load(numberOffset)}
	for _, number := range []uint32{unix.SYS_SENDTO, unix.SYS_SENDMSG, unix.SYS_SENDMMSG} {
		program = append(program, skipIf(number, 0, 1), notify)
	}
	program = append(program, skipIf(unix.SYS_BPF, 1, 0), allow, load(firstArgumentOffset))
	for command := range mapCommands {
		program = append(program, skipIf(command, 0, 1), notify)
	}
	return append(program, allow)
}

// installFilter filters the calling thread alone, and returns the listener.
func installFilter() (*os.File, error) {
	arch, ok := auditArch[runtime.GOARCH]
	if !ok {
		return nil, fmt.Errorf("intercept system calls: %s is not supported", runtime.GOARCH)
	}
	instructions := filter(arch)
	program := unix.SockFprog{Len: uint16(len(instructions)), Filter: &instructions[0]}
	// With the second flag, only a fatal signal interrupts a call that has been received.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	switch errno {
	case 0:
		return os.NewFile(fd, "seccomp"), nil
	case unix.EBUSY:
		return nil, fmt.Errorf("intercept system calls: another program, such as a container runtime, already does: %w", errno)
	default:
		return nil, fmt.Errorf("intercept system calls, which needs SECCOMP_FILTER and Linux 5.19: %w", errno)
	}
}
