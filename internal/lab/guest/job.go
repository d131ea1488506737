package guest

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// supervise returns only if the host cannot be reached: otherwise the host ends
// the guest once it has read the last message.
func supervise() error {
	port, err := openPort(jobPort)
	if err != nil {
		return err
	}
	host := &sender{encoder: gob.NewEncoder(port)}
	go func() {
		status, err := runJob(host, port)
		last := message{Kind: msgExit, Status: status}
		if err != nil {
			last = message{Kind: msgFailure, Data: []byte(err.Error())}
		}
		_ = host.send(last) // The next heartbeat fails too.
	}()
	for beat := time.Tick(heartbeatEvery); ; <-beat {
		if err := host.send(message{Kind: msgHeartbeat}); err != nil {
			return err
		}
	}
}

// sender is the supervisor's side of the job's port.
type sender struct {
	mu      sync.Mutex
	encoder *gob.Encoder
}

func (s *sender) send(m message) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.encoder.Encode(m)
}

// stream is the program's standard output or error.
type stream struct {
	host *sender
	kind messageKind
}

func (s stream) Write(p []byte) (int, error) {
	if err := s.host.send(message{Kind: s.kind, Data: p}); err != nil {
		return 0, err
	}
	return len(p), nil
}

func readJob() (j job, err error) {
	f, err := os.Open(jobFile)
	if err != nil {
		return j, err
	}
	defer f.Close()
	err = gob.NewDecoder(f).Decode(&j)
	return j, err
}

// runJob runs the program and sends its files.
func runJob(host *sender, interrupts io.Reader) (int, error) {
	j, err := readJob()
	if err != nil {
		return 0, fmt.Errorf("read the job: %w", err)
	}
	if err := prepare(j); err != nil {
		return 0, err
	}
	var written string
	if canSeeHost() {
		written, err = enterRoot()
	} else {
		_, err = fmt.Fprintln(stream{host, msgStderr}, "netchurn: this kernel lacks FUSE_FS or OVERLAY_FS, so the guest has only the files that the run names; add others with --input")
	}
	if err != nil {
		return 0, err
	}
	before, err := survey(written, j.Outputs)
	if err != nil {
		return 0, err
	}
	status, err := runProgram(j, host, interrupts)
	if err != nil {
		return 0, err
	}
	return status, sendChanged(written, j.Outputs, before, host.send)
}

// prepare gives the guest what a booted distribution would have, and room for
// a large cluster.
func prepare(j job) error {
	const descriptors = 1 << 20
	if err := unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: descriptors, Max: descriptors}); err != nil {
		return fmt.Errorf("raise the descriptor limit: %w", err)
	}
	if err := netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: 1}}); err != nil {
		return fmt.Errorf("set lo up: %w", err)
	}
	if err := unix.Sethostname([]byte(j.Hostname)); err != nil {
		return fmt.Errorf("set the host name: %w", err)
	}
	for _, name := range j.Modules {
		_ = modprobe([]string{name}) // A kernel without it can still run what does not need it.
	}
	return nil
}

func runProgram(j job, host *sender, interrupts io.Reader) (int, error) {
	cmd := exec.Command(j.Program, j.Args...)
	cmd.Dir = j.Dir
	cmd.Env = j.Env
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return 0, err
	}
	stderr, err := cmd.StderrPipe()
	if err != nil {
		return 0, err
	}
	if err := errors.Join(host.send(message{Kind: msgStarted}), cmd.Start()); err != nil {
		return 0, err
	}
	var copies sync.WaitGroup
	var outErr, errErr error
	copies.Go(func() { _, outErr = io.Copy(stream{host, msgStdout}, stdout) })
	copies.Go(func() { _, errErr = io.Copy(stream{host, msgStderr}, stderr) })
	go func() {
		if _, err := interrupts.Read(make([]byte, 1)); err == nil {
			_ = cmd.Process.Signal(os.Interrupt) // It may have ended already.
			time.AfterFunc(interruptGrace, func() { _ = cmd.Process.Kill() })
		}
	}()

	status, err := reapUntil(cmd.Process.Pid)
	// Whatever the program left running in the guest would hold the pipes open. This spares init.
	_ = unix.Kill(-1, unix.SIGKILL)
	copies.Wait()
	return status, errors.Join(err, outErr, errErr)
}

// reapUntil collects children, which for init include orphans, until the process itself ends.
func reapUntil(pid int) (int, error) {
	for {
		var status unix.WaitStatus
		got, err := unix.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return 0, fmt.Errorf("wait for the program: %w", err)
		case got == pid && status.Signaled():
			return 128 + int(status.Signal()), nil
		case got == pid:
			return status.ExitStatus(), nil
		}
	}
}
