package spawn

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/spawn/nodeinit"
)

// processes is the PID namespace of one boot of a node. The kernel kills all its members
// when the first one ends, and that one ends with this process, even after kill -9,
// because its standard input closes. It is a kernel.Resident, so it goes with its machine.
type processes struct {
	first *exec.Cmd
	// mu guards pidfd, which is -1 once the namespace is closed.
	mu    sync.RWMutex
	pidfd int
}

// startProcesses also mounts the namespace's /proc, in the calling thread's mounts.
func startProcesses() (*processes, error) {
	p := &processes{pidfd: -1}
	p.first = initCommand(nodeinit.First)
	p.first.SysProcAttr.Cloneflags, p.first.SysProcAttr.PidFD = unix.CLONE_NEWPID, &p.pidfd
	_, noInput := p.first.StdinPipe()
	output, noOutput := p.first.StdoutPipe()
	// Start closes the pipes if it fails.
	if err := p.first.Start(); err != nil {
		return nil, fmt.Errorf("make a PID namespace: %w", err)
	}
	err := cmp.Or(noInput, noOutput)
	if err == nil {
		err = readErrno(output)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("mount the /proc of a PID namespace: %w", err), p.Close())
	}
	return p, nil
}

func initCommand(role string) *exec.Cmd {
	return &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{nodeinit.Name}, Dir: "/",
		Env:         append(os.Environ(), nodeinit.Variable+"="+role, "GOMAXPROCS=1"),
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
}

// readErrno reads one answer of a first process.
func readErrno(r io.Reader) error {
	var errno [1]byte
	if _, err := io.ReadFull(r, errno[:]); err != nil || errno[0] == 0 {
		return err
	}
	return syscall.Errno(errno[0])
}

var errDown = errors.New("the node is not running")

// adoptChildren puts the processes that the calling thread starts into the namespace.
func (p *processes) adoptChildren() error { return p.enter(unix.CLONE_NEWPID, "PID") }

// enterNetwork moves the calling thread into the first process's network namespace,
// which is the node's.
func (p *processes) enterNetwork() error { return p.enter(unix.CLONE_NEWNET, "network") }

func (p *processes) enter(kind int, name string) error {
	if p == nil {
		return errDown
	}
	p.mu.RLock()
	defer p.mu.RUnlock()
	if p.pidfd < 0 {
		return errDown
	}
	if err := unix.Setns(p.pidfd, kind); err != nil {
		return fmt.Errorf("enter the %s namespace: %w", name, err)
	}
	return nil
}

func (p *processes) Reset() error { return p.Close() }

// Close returns once every member has ended.
func (p *processes) Close() error {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pidfd < 0 {
		return nil
	}
	err := p.first.Process.Kill()
	_ = p.first.Wait() // It reports the signal.
	err = errors.Join(err, unix.Close(p.pidfd))
	p.pidfd = -1
	return err
}
