package spawn

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/spawn/nodeinit"
)

// processes is the PID namespace of one boot of a node. The kernel kills all its members
// when the first one ends, and that one ends with this process, even after kill -9,
// because its standard input closes. It is a kernel.Resident, so it goes with its machine.
type processes struct {
	first *exec.Cmd
	pidfd int
}

// startProcesses also mounts the namespace's /proc, in the calling thread's mounts.
func startProcesses() (*processes, error) {
	p := &processes{pidfd: -1}
	p.first = &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{nodeinit.Name}, Dir: "/",
		Env:         append(os.Environ(), nodeinit.Variable+"=1", "GOMAXPROCS=1"),
		SysProcAttr: &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWPID, Setsid: true, PidFD: &p.pidfd},
	}
	_, noInput := p.first.StdinPipe()
	output, noOutput := p.first.StdoutPipe()
	// Start closes the pipes if it fails.
	if err := p.first.Start(); err != nil {
		return nil, fmt.Errorf("make a PID namespace: %w", err)
	}
	var errno [1]byte
	err := cmp.Or(noInput, noOutput)
	if err == nil {
		_, err = io.ReadFull(output, errno[:])
	}
	if err == nil && errno[0] != 0 {
		err = syscall.Errno(errno[0])
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("mount the /proc of a PID namespace: %w", err), p.Close())
	}
	return p, nil
}

// adoptChildren puts the processes that the calling thread starts into the namespace.
func (p *processes) adoptChildren() error {
	if err := unix.Setns(p.pidfd, unix.CLONE_NEWPID); err != nil {
		return fmt.Errorf("enter the PID namespace: %w", err)
	}
	return nil
}

func (p *processes) Reset() error { return p.Close() }

// Close returns once every member has ended.
func (p *processes) Close() error {
	if p == nil || p.pidfd < 0 {
		return nil
	}
	err := p.first.Process.Kill()
	_ = p.first.Wait() // It reports the signal.
	err = errors.Join(err, unix.Close(p.pidfd))
	p.pidfd = -1
	return err
}
