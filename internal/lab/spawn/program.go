package spawn

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// maxOutput bounds what is kept of each stream.
const maxOutput = 4 << 20

// Program is a Command that has been started.
type Program struct {
	// machine is nil on an island.
	machine        Machine
	cancel         context.CancelFunc
	stdout, stderr capped

	// result and err are set before exited is closed.
	exited chan struct{}
	result Result
	err    error
}

// Exited is closed once the program has ended, after which Wait does not block.
func (p *Program) Exited() <-chan struct{} { return p.exited }

// Wait returns what the program did, once it has ended.
func (p *Program) Wait() (Result, error) {
	<-p.exited
	if p.machine != nil {
		p.machine.ProgramRan()
	}
	return p.result, p.err
}

// Kill ends the program and its process group, unless they have ended, and waits for that.
func (p *Program) Kill() {
	p.cancel()
	_, _ = p.Wait() // It reports the cancellation.
}

func start(ctx context.Context, machine Machine, c Command) (*Program, error) {
	p := &Program{machine: machine, exited: make(chan struct{})}
	cmd := &exec.Cmd{
		Path: c.Path, Args: c.Args, Env: c.Env, Dir: c.Dir,
		Stdin: bytes.NewReader(c.Stdin), Stdout: p.stdout.and(c.Stdout), Stderr: p.stderr.and(c.Stderr),
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
		// A child that left the process group may hold the pipes open.
		WaitDelay: time.Second,
	}
	if err := startLocated(cmd); err != nil {
		return nil, err
	}
	ctx, p.cancel = context.WithCancel(ctx)
	go func() {
		defer close(p.exited)
		defer p.cancel()
		p.result, p.err = p.reap(ctx, cmd, c.Timeout)
	}()
	return p, nil
}

// startLocated starts a program that is known to exist, and explains a failure.
func startLocated(cmd *exec.Cmd) error {
	err := cmd.Start()
	switch {
	case errors.Is(err, unix.ENOEXEC):
		return fmt.Errorf("%w: a script needs a first line such as #!/bin/sh, and a binary must be built for this machine", err)
	case errors.Is(err, unix.ENOENT):
		return fmt.Errorf("%s exists, but the interpreter of its #! line, or its loader, does not: %w", cmd.Path, unix.ENOENT)
	}
	return err
}

// shellStatus is 128 + N for a process that signal N ended.
func shellStatus(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

// reap runs on a goroutine of its own, so it must not touch the machine.
func (p *Program) reap(ctx context.Context, cmd *exec.Cmd, timeout time.Duration) (Result, error) {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	inTime := waitAndKillGroup(limited, cmd.Process)
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return Result{}, err
	}
	if err := context.Cause(ctx); err != nil {
		return Result{}, err
	}
	result := Result{shellStatus(cmd.ProcessState), p.stdout.kept.Bytes(), p.stderr.kept.Bytes()}
	if !inTime {
		return result, fmt.Errorf("%s did not end within %s, and %w", filepath.Base(cmd.Args[0]), timeout, ErrTimeout)
	}
	return result, nil
}

// waitAndKillGroup waits until the process exits or ctx ends.
func waitAndKillGroup(ctx context.Context, p *os.Process) (inTime bool) {
	// Until it is reaped, its ID cannot be another group's.
	defer func() { _ = unix.Kill(-p.Pid, unix.SIGKILL) }()
	stop := context.AfterFunc(ctx, func() { _ = p.Kill() })
	for errors.Is(unix.Waitid(unix.P_PID, p.Pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
	}
	return stop()
}

// capped drops what does not fit.
type capped struct{ kept bytes.Buffer }

func (c *capped) Write(p []byte) (int, error) {
	c.kept.Write(p[:min(len(p), maxOutput-c.kept.Len())])
	return len(p), nil
}

func (c *capped) and(whole io.Writer) io.Writer {
	return io.MultiWriter(c, cmp.Or(whole, io.Discard))
}
