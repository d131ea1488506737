package spawn

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/spawn/nodeinit"
)

// tree is a daemon's PID namespace, which lies below its node's. No descendant of the
// program can leave it. Its methods do nothing once it is closed.
type tree struct {
	// first is a pidfd of the first process, and proc is the namespace's /proc.
	first, proc *os.File
	// mu is held while the tree is frozen or thawed, through the socket requests.
	mu       sync.Mutex
	requests *os.File
}

// startTree must be called in the node's PID namespace, and in the daemon's own mounts.
// The calling thread's later children are in the tree.
func startTree() (*tree, error) {
	t := &tree{}
	if err := t.start(); err != nil {
		t.close()
		return nil, fmt.Errorf("make the daemon's PID namespace: %w", err)
	}
	return t, nil
}

func (t *tree) start() (err error) {
	var input, output, results *os.File
	if t.requests, input, err = socketPair(); err != nil {
		return err
	}
	if results, output, err = socketPair(); err != nil {
		return errors.Join(err, input.Close())
	}
	defer results.Close()
	cmd := initCommand(nodeinit.Nested)
	cmd.Stdin, cmd.Stdout = input, output
	err = errors.Join(cmd.Run(), input.Close(), output.Close())
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return syscall.Errno(exit.ExitCode())
	} else if err != nil {
		return err
	}
	if t.first, err = receiveFile(results); err != nil {
		return err
	}
	if err := readErrno(t.requests); err != nil {
		return fmt.Errorf("mount /proc: %w", err)
	}
	if _, err := os.Stat("/proc/1/schedstat"); err != nil {
		return fmt.Errorf("this kernel lacks SCHED_INFO: %w", err)
	}
	if t.proc, err = os.Open("/proc"); err != nil {
		return err
	}
	return unix.Setns(int(t.first.Fd()), unix.CLONE_NEWPID)
}

func socketPair() (ours, theirs *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	return os.NewFile(uintptr(fds[0]), "socket"), os.NewFile(uintptr(fds[1]), "socket"), nil
}

// receiveFile takes a descriptor that is waiting on the socket.
func receiveFile(socket *os.File) (*os.File, error) {
	control := make([]byte, unix.CmsgSpace(4))
	_, n, _, _, err := unix.Recvmsg(int(socket.Fd()), make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC|unix.MSG_DONTWAIT)
	if err != nil {
		return nil, os.NewSyscallError("recvmsg", err)
	}
	if messages, _ := unix.ParseSocketControlMessage(control[:n]); len(messages) == 1 {
		if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) == 1 {
			return os.NewFile(uintptr(fds[0]), "pidfd"), nil
		}
	}
	return nil, errors.New("its first process sent no descriptor")
}

// withFD calls f unless the file is nil or closed, and keeps the descriptor valid meanwhile.
func withFD(file *os.File, f func(fd int)) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { f(int(fd)) })
	}
}

// kill ends the first process, and so has the kernel kill the others.
func (t *tree) kill() {
	withFD(t.first, func(fd int) { _ = unix.PidfdSendSignal(fd, unix.SIGKILL, nil, 0) })
}

// close returns once every member has ended. The program must have been reaped.
func (t *tree) close() {
	t.kill()
	withFD(t.first, func(fd int) {
		// The first process is the last to end.
		for {
			if _, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, -1); !errors.Is(err, unix.EINTR) {
				return
			}
		}
	})
	for _, file := range []*os.File{t.first, t.proc, t.requests} {
		_ = file.Close() // It is nil if the start failed.
	}
}

// signal sends to one thread or, for 0, to every process. It fails only if they are gone.
func (t *tree) signal(thread int, signal syscall.Signal) {
	request := nodeinit.Request{Thread: int32(thread), Signal: int32(signal)}
	if _, err := t.requests.Write(request.Bytes()); err == nil {
		_ = readErrno(t.requests)
	}
}

// freeze returns once each thread has stopped, or will stop as it leaves the kernel.
func (t *tree) freeze() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.signal(0, unix.SIGSTOP)
	// The kernel gives a process's signal to one thread. If that one waits for the gate, it
	// does not act on the signal, and so the others need signals of their own.
	for {
		awake := false
		for _, thread := range t.threads() {
			awake = awake || thread.state == running || thread.state == sleeping
			if thread.state != stopped {
				t.signal(thread.id, unix.SIGSTOP)
			}
		}
		if !awake {
			return
		}
		time.Sleep(200 * time.Microsecond) // Only a parent is told when a process stops.
	}
}

func (t *tree) thaw() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.signal(0, unix.SIGCONT)
}
