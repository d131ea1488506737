// Package spawn runs a user's program on a node, or in one of its pods. That keeps
// the program's files and packets off the host, but is no defence against it.
package spawn

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/kernel"
)

// DefaultTimeout is in real time.
const DefaultTimeout = 30 * time.Second

// ErrTimeout is returned, wrapped, for a program that had to be killed.
var ErrTimeout = errors.New("was killed")

// Command is a program to run.
type Command struct {
	// Path is absolute. Args begin with the program's name.
	Path  string
	Args  []string
	Env   []string
	Stdin []byte
	// Stdout and Stderr, unless nil, get the whole of a stream, of which Result has the start.
	Stdout, Stderr io.Writer
	// Dir is the working folder. The program can read it, and Folders.
	Dir     string
	Folders []string
	// Sandbox gets its NetnsPath. With Inside, the program runs in it.
	Sandbox string
	Inside  bool
	Timeout time.Duration
}

// Result is what a program did. One that a signal ended has a shell's status, 128 + N.
type Result struct {
	Status         int
	Stdout, Stderr []byte
}

// Find returns the absolute path of a program. A name with a slash is relative to
// dir. Any other is looked for in PATH, and in root's, where the network tools are.
func Find(dir, name string) (string, error) {
	candidates := []string{name, "/usr/sbin/" + name, "/sbin/" + name}
	if strings.Contains(name, "/") {
		if candidates = candidates[:1]; !filepath.IsAbs(name) {
			candidates[0] = dir + "/" + name
		}
	}
	var first error
	for _, candidate := range candidates {
		path, err := exec.LookPath(candidate)
		if err == nil {
			return filepath.Abs(path)
		}
		if first == nil {
			first = err
		}
	}
	beside := name
	if !filepath.IsAbs(name) {
		beside = filepath.Join(dir, name)
	}
	info, err := os.Stat(beside)
	switch {
	case err != nil || !info.Mode().IsRegular():
	case !strings.Contains(name, "/"):
		return "", fmt.Errorf("%s is not in PATH: for the file beside the scenario, write ./%[1]s", name)
	case info.Mode()&0o111 == 0:
		return "", fmt.Errorf("%s is not executable: chmod +x it", beside)
	}
	return "", first
}

// Run returns when the program has ended, and ends what is left of its process group. A
// process that has left the group runs until the node reboots or the files are closed.
func (f *Files) Run(c Command) (Result, error) {
	program, err := f.Start(c)
	if err != nil {
		return Result{}, err
	}
	return program.Wait()
}

// Start is like Run, but returns while the program runs. The caller must call Wait or Kill.
func (f *Files) Start(c Command) (program *Program, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	inNetwork := f.inNetwork
	switch {
	case f.machine == nil && (c.Inside || c.Sandbox != ""):
		return nil, fmt.Errorf("sandbox %s: only a node has sandboxes", c.Sandbox)
	case c.Inside:
		sandbox, ok := f.machine.Sandbox(c.Sandbox)
		if !ok {
			return nil, fmt.Errorf("sandbox %s is gone", c.Sandbox)
		}
		inNetwork = onSpareThreadIn(sandbox)
	case f.machine != nil:
		inNetwork = onSpareThreadIn(f.machine)
	}
	err = inNetwork(func() (err error) {
		if err = f.enterFor(&c); err == nil {
			program, err = start(f.ctx, f.machine, c)
		}
		return err
	})
	return program, err
}

func onSpareThreadIn(network kernel.Netns) func(func() error) error {
	return func(f func() error) error { return onSpareThread(func() error { return network.Do(f) }) }
}

// enterFor moves the thread into the node's files and PID namespace, and adds what the command needs.
func (f *Files) enterFor(c *Command) error {
	if err := f.enterWith(&c.Path, &c.Dir, c.Folders); err != nil || f.machine == nil {
		return err
	}
	if err := nameSandboxes(f.machine, c.Sandbox, f.named); err != nil || !c.Inside {
		return err
	}
	// The pod's /sys goes in a copy of the node's mounts.
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return fmt.Errorf("enter sandbox %s: %w", c.Sandbox, err)
	}
	return mount("sysfs", "/sys")
}

// enterWith moves the thread into the node's files and PID namespace, and shows the
// given paths of the host there.
func (f *Files) enterWith(program, dir *string, folders []string) error {
	var hidden []*hostPath
	paths := []*string{dir}
	for _, folder := range folders {
		paths = append(paths, &folder)
	}
	for _, path := range append(paths, program) {
		h, err := locate(path)
		if err != nil {
			return err
		}
		if h != nil {
			defer unix.Close(h.tree)
			hidden = append(hidden, h)
		}
	}
	if err := cmp.Or(f.enter(), f.processes.Load().adoptChildren()); err != nil {
		return err
	}
	for _, h := range hidden {
		if err := h.expose(); err != nil {
			return err
		}
	}
	return nil
}

// locate follows the links in *path, since their targets may be hidden.
func locate(path *string) (_ *hostPath, err error) {
	if *path, err = filepath.Abs(*path); err != nil {
		return nil, err
	}
	if *path, err = filepath.EvalSymlinks(*path); err != nil {
		return nil, err
	}
	return openHostPath(*path)
}
