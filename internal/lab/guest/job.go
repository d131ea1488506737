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

	"golang.org/x/sys/unix"
)

// sender is init's side of the port.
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
	if err := prepare(); err != nil {
		return 0, err
	}
	before, err := survey(j.Outputs)
	if err != nil {
		return 0, err
	}
	status, err := runProgram(j, host, interrupts)
	if err != nil {
		return 0, err
	}
	return status, sendChanged(j.Outputs, before, host.send)
}

func runProgram(j job, host *sender, interrupts io.Reader) (int, error) {
	cmd := exec.Command(j.Program, j.Args...)
	cmd.Dir = j.Dir
	cmd.Env = append([]string{"PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin", "HOME=/root"}, j.Env...)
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
	// Whatever the program left running in the guest would hold the pipes open.
	_ = unix.Kill(-1, unix.SIGKILL)
	copies.Wait()
	return status, errors.Join(err, outErr, errErr)
}

// reapUntil collects orphans, as init must, until the process itself ends.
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
