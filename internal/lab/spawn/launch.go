package spawn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/intercept"
)

// DaemonCommand is a program that runs until it is stopped.
type DaemonCommand struct {
	// Path, Args, Env, Dir and Folders are as in Command.
	Path      string
	Args, Env []string
	Dir       string
	Folders   []string
	// Hostname, unless empty, is the name in the daemon's own UTS namespace.
	Hostname string
	// Files are written on the node before the program starts, with their folders. A path
	// is absolute, and under /etc, /opt, /run, /var or /tmp.
	Files map[string][]byte
	// OnLine, unless nil, gets each line of both streams, in order and cut at 4 KiB, on
	// another goroutine.
	OnLine func(line string)
	// Gate, unless nil, decides each operation. It is called on many goroutines at once,
	// perhaps before StartDaemon has returned, and may block.
	Gate func(intercept.Operation) intercept.Verdict
}

// StartDaemon starts a program as a container would: it shares the node's network and
// files, but sees only its own processes, and cannot write machine-wide settings.
// It does not touch the machine, and is safe from any goroutine.
func (f *Files) StartDaemon(c DaemonCommand) (*Daemon, error) {
	if err := cmp.Or(context.Cause(f.ctx), checkFiles(c.Files)); err != nil {
		return nil, err
	}
	output, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	f.mu.Lock()
	defer f.mu.Unlock()
	d := &Daemon{exited: make(chan struct{})}
	err = onSpareThread(func() (err error) {
		if err := f.enterForDaemon(&c); err != nil {
			return err
		}
		if d.tree, err = startTree(); err != nil {
			return err
		}
		if err = d.launch(c, input); err != nil {
			d.tree.close()
		}
		return err
	})
	if err != nil {
		d.supervisor.Wait()
		return nil, errors.Join(err, output.Close())
	}
	go d.watch(f.ctx, output, c.OnLine)
	return d, nil
}

// enterForDaemon prepares the node's files, and leaves the thread in a copy of its mounts.
func (f *Files) enterForDaemon(c *DaemonCommand) error {
	hostMounts, noMounts := mountPoints()
	hostSockets, noSockets := boundSockets()
	if err := cmp.Or(noMounts, noSockets, f.processes.Load().enterNetwork()); err != nil {
		return err
	}
	if err := f.enterWith(&c.Path, &c.Dir, c.Folders); err != nil {
		return err
	}
	if err := f.makeWritable(hostMounts); err != nil {
		return err
	}
	if err := writeFiles(c.Files); err != nil {
		return err
	}
	// Sandboxes that get their paths later then show in the copy too.
	if err := unix.Mount("", "/run", "", unix.MS_SHARED, ""); err != nil {
		return fmt.Errorf("share /run: %w", err)
	}
	if err := unix.Unshare(unix.CLONE_NEWNS | unix.CLONE_NEWUTS); err != nil {
		return fmt.Errorf("make the daemon's namespaces: %w", err)
	}
	if c.Hostname != "" {
		if err := unix.Sethostname([]byte(c.Hostname)); err != nil {
			return fmt.Errorf("set the host name %q, which may have 64 bytes: %w", c.Hostname, err)
		}
	}
	return hideSockets(hostSockets)
}

// launch restricts the calling thread, and starts the program, which inherits that.
func (d *Daemon) launch(c DaemonCommand, output *os.File) (err error) {
	if err := cmp.Or(guardSettings(), dropCapabilities()); err != nil {
		return err
	}
	if c.Gate != nil {
		if d.supervisor, err = intercept.Install(c.Gate); err != nil {
			return err
		}
	}
	d.cmd = &exec.Cmd{
		Path: c.Path, Args: c.Args, Env: c.Env, Dir: c.Dir, Stdout: output, Stderr: output,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	return startLocated(d.cmd)
}
