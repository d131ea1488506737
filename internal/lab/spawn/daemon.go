package spawn

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/intercept"
)

// maxLine bounds a line of a daemon's output.
const maxLine = 4 << 10

// Daemon is a DaemonCommand that has been started. Its methods are safe from any
// goroutine, from inside its Gate, and after it has exited.
type Daemon struct {
	cmd  *exec.Cmd
	tree *tree
	// supervisor is nil without a Gate.
	supervisor *intercept.Supervisor
	status     atomic.Int32
	exited     chan struct{}
}

// Exited is closed once the program and all its descendants are gone, and OnLine has had
// every line. When the program ends, its descendants are killed.
func (d *Daemon) Exited() <-chan struct{} { return d.exited }

// Status is valid once Exited is closed. It is 128 + N for a program that signal N ended.
func (d *Daemon) Status() int { return int(d.status.Load()) }

// Kill kills the program and all its descendants, and does not wait for them. No operation
// that the Gate has yet to decide takes effect.
func (d *Daemon) Kill() {
	d.supervisor.Stop()
	// The program goes first, so that it cannot react to the death of a child.
	_ = d.cmd.Process.Kill() // It may have ended.
	d.tree.kill()
}

// Terminate sends SIGTERM to the program, and does not wait.
func (d *Daemon) Terminate() { _ = d.cmd.Process.Signal(unix.SIGTERM) }

// Freeze returns once no thread of the program or its descendants can run. An operation
// that is with the Gate still gets its verdict.
func (d *Daemon) Freeze() { d.tree.freeze() }

// Thaw undoes Freeze.
func (d *Daemon) Thaw() { d.tree.thaw() }

// Usage describes all the threads of a daemon and its descendants.
type Usage struct {
	// Runnable says that some thread runs, could run, is busy in the kernel, or waits for the Gate.
	Runnable bool
	// CPU is the time that the present threads have run. It changes whenever one has run,
	// come or gone, and so it can fall.
	CPU time.Duration
}

// Usage is zero once the daemon has exited.
func (d *Daemon) Usage() Usage {
	// A thread may reach the Gate, or leave it, while the others are read.
	usage := Usage{Runnable: d.supervisor.Busy()}
	for _, t := range d.tree.threads() {
		usage.Runnable = usage.Runnable || t.state == running || t.state == uninterruptible
		usage.CPU += max(t.cpu, 1)
	}
	usage.Runnable = usage.Runnable || d.supervisor.Busy()
	return usage
}

// watch reaps the program without waiting for OnLine or the Gate, since the node's PID
// namespace cannot end before that.
func (d *Daemon) watch(ctx context.Context, output *os.File, onLine func(string)) {
	defer close(d.exited)
	defer context.AfterFunc(ctx, d.Kill)()
	read := make(chan struct{})
	go func() {
		defer close(read)
		defer output.Close()
		readLines(output, onLine)
	}()
	_ = d.cmd.Wait() // It reports the status.
	d.supervisor.Stop()
	if d.cmd.ProcessState != nil {
		d.status.Store(int32(shellStatus(d.cmd.ProcessState)))
	}
	d.tree.close()
	d.supervisor.Wait()
	<-read
}

func readLines(r io.Reader, onLine func(string)) {
	reader := bufio.NewReaderSize(r, maxLine)
	for cut := false; ; {
		line, err := reader.ReadSlice('\n')
		if len(line) > 0 && !cut && onLine != nil {
			onLine(strings.TrimSuffix(string(line), "\n"))
		}
		if cut = errors.Is(err, bufio.ErrBufferFull); err != nil && !cut {
			return
		}
	}
}
