package intercept

import (
	"os"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// notification is struct seccomp_notif.
type notification struct {
	id     uint64
	thread uint32
	_      uint32
	number int32
	_      uint32
	_      uint64
	args   [6]uint64
}

// response is struct seccomp_notif_resp.
type response struct {
	id    uint64
	_     int64
	errno int32
	flags uint32
}

// Supervisor answers the filtered calls of a thread and its descendants. A nil Supervisor
// stands for a thread with no filter.
type Supervisor struct {
	gate     func(Operation) Verdict
	listener *os.File
	// pending counts the calls that have been received and not answered.
	pending atomic.Int32
	// mu is held for reading while a verdict is carried out, and guards stopped.
	mu      sync.RWMutex
	stopped bool
	done    chan struct{}
}

// Install filters the calling thread, and every process that it goes on to start. The
// goroutine must be locked to its thread and end without unlocking, since a filter cannot
// be removed. The gate is called on a goroutine for each Operation, and may block.
func Install(gate func(Operation) Verdict) (*Supervisor, error) {
	listener, err := installFilter()
	if err != nil {
		return nil, err
	}
	s := &Supervisor{gate: gate, listener: listener, done: make(chan struct{})}
	go s.serve()
	return s, nil
}

// Stop leaves every call unanswered from now on, so that none takes effect. The caller
// must then kill the processes. The gate may call it.
func (s *Supervisor) Stop() {
	if s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.stopped = true
	}
}

// Wait returns once the thread and all its descendants have ended and been reaped, at
// which the Supervisor closes itself. It does not wait for a gate that is blocked.
func (s *Supervisor) Wait() {
	if s != nil {
		<-s.done
	}
}

// Busy reports whether some call waits for its answer.
func (s *Supervisor) Busy() bool {
	if s == nil {
		return false
	}
	events := s.poll(0)
	return events&unix.POLLHUP == 0 && (events&unix.POLLIN != 0 || s.pending.Load() > 0)
}

func (s *Supervisor) serve() {
	defer close(s.done)
	defer s.listener.Close()
	for s.poll(-1)&unix.POLLHUP == 0 {
		s.pending.Add(1)
		n := new(notification)
		// This fails if a signal has withdrawn the call, which is then made again.
		if s.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(n)) != nil {
			s.pending.Add(-1)
			continue
		}
		go func() {
			defer s.pending.Add(-1)
			s.answer(n)
		}()
	}
}

// call is a system call that is an Operation.
type call interface {
	// apply makes the call on behalf of its thread.
	apply(*caller)
}

func (s *Supervisor) answer(n *notification) {
	var verdict Verdict
	c, operation := decode(n)
	// What was read of a thread that has ended may be another's, which took its ID.
	if c != nil && s.waiting(n) {
		verdict = s.gate(operation)
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.stopped {
		return
	}
	r := response{id: n.id, errno: -int32(verdict.Errno)}
	if verdict.Errno == 0 {
		r.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	} else if verdict.Apply {
		s.apply(n, c)
	}
	_ = s.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r)) // The thread may have been killed.
}

func (s *Supervisor) apply(n *notification, c call) {
	from, err := openCaller(int(n.thread))
	if err != nil {
		return
	}
	defer from.close()
	if s.waiting(n) {
		c.apply(from)
	}
}

// decode returns nil for a call that is no Operation. That includes one with a bad
// descriptor or address, which the kernel will refuse.
func decode(n *notification) (call, Operation) {
	from, err := openCaller(int(n.thread))
	if err != nil {
		return nil, Operation{}
	}
	defer from.close()
	if n.number == unix.SYS_BPF {
		return decodeMapCall(from, n.args)
	}
	return decodeSend(from, n.number, n.args)
}

// waiting reports whether the call's thread still waits, and may yet be answered.
func (s *Supervisor) waiting(n *notification) bool {
	return s.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&n.id)) == nil
}

// poll returns POLLHUP once the listener is closed. The runtime's poller cannot serve,
// since the listener reports POLLERR when a signal interrupts it.
func (s *Supervisor) poll(timeout int) int16 {
	fds := []unix.PollFd{{Events: unix.POLLIN, Revents: unix.POLLHUP}}
	s.control(func(fd uintptr) {
		for fds[0].Fd = int32(fd); ; {
			if _, err := unix.Poll(fds, timeout); err == nil && fds[0].Revents&unix.POLLERR == 0 {
				return
			}
		}
	})
	return fds[0].Revents
}

func (s *Supervisor) ioctl(request uintptr, argument unsafe.Pointer) error {
	errno := unix.EBADF
	s.control(func(fd uintptr) {
		for errno = unix.EINTR; errno == unix.EINTR; {
			_, _, errno = unix.Syscall(unix.SYS_IOCTL, fd, request, uintptr(argument))
		}
	})
	if errno != 0 {
		return errno
	}
	return nil
}

// control calls f unless the listener is closed.
func (s *Supervisor) control(f func(fd uintptr)) {
	if raw, err := s.listener.SyscallConn(); err == nil {
		_ = raw.Control(f)
	}
}
